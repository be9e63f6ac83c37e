//! Watches one libtest process to its end, and enforces the time limits.

use std::time::{Duration, Instant};

use crate::libtest_output::progress::Progress;
use crate::model::{Cause, Failure};
use crate::subprocess::{Received, Running};

const LIBTEST_FAILURE: i32 = 101;
/// The loop wakes far more often than this, so a longer gap is a Ctrl-Z, and counts as this long.
const LONGEST_STEP: Duration = Duration::from_millis(500);
const EXIT_POLL: Duration = Duration::from_micros(200);
/// Under `--fail-fast`, how long libtest gets to finish and print the output of its failure.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Limits {
    pub test: Option<Duration>,
    /// For the time before the first test, and after the last.
    pub outside: Option<Duration>,
    pub fail_fast: bool,
}

pub enum End {
    /// libtest printed its summary, and its exit code agreed.
    Finished,
    /// It printed its summary, and then the process ended with this failure.
    FailedAtExit(Failure),
    /// It crashed, exited early, or was killed for time.
    Died(Failure),
    /// It was killed under `--fail-fast`.
    Stopped,
}

/// Calls `on_progress` many times a second.
pub fn watch(
    mut program: Running,
    progress: &mut Progress,
    limits: Limits,
    on_progress: &mut dyn FnMut(&mut Progress),
) -> End {
    let mut last = Instant::now();
    loop {
        let received = program.receive();
        let now = Instant::now();
        progress.advance((now - std::mem::replace(&mut last, now)).min(LONGEST_STEP));
        match received {
            Received::Output(_, bytes) => progress.read(&bytes),
            Received::Silence => progress.flush(),
            Received::End if program.has_exited() => return exited(program, progress),
            // A test that closed the pipe may still hang.
            Received::End => std::thread::sleep(EXIT_POLL),
        }
        on_progress(progress);
        if let Some(limit) = exceeded(progress, limits) {
            let failure = Failure::caused(Cause::Timeout, format!("timed out after {limit:?}"));
            return match progress.close(None) {
                Some(_) => End::FailedAtExit(failure),
                None => End::Died(failure),
            };
        }
        if let Some(index) = progress.first_failure.filter(|_| limits.fail_fast)
            && progress.now() > progress.tests[index].ended + GRACE
            && !progress.running.is_empty()
        {
            progress.close(None);
            return End::Stopped;
        }
    }
}

/// A hung test is left alone while any other makes progress, so that no other has to run twice.
fn exceeded(progress: &Progress, limits: Limits) -> Option<Duration> {
    match progress.youngest() {
        Some(time) => limits.test.filter(|&limit| time > limit),
        None => limits.outside.filter(|&limit| progress.now() - progress.changed > limit),
    }
}

fn exited(mut program: Running, progress: &mut Progress) -> End {
    let succeeded = match program.wait().ok().and_then(|status| status.code()) {
        Some(0) => Some(true),
        Some(LIBTEST_FAILURE) => Some(false),
        _ => None,
    };
    let failures = progress.close(succeeded);
    if failures.is_some_and(|failures| succeeded == Some(failures == 0)) {
        return End::Finished;
    }
    let last_output = progress.running.first().map(|&index| &progress.tests[index].uncaptured);
    let mut death = program.death(&last_output.unwrap_or(&progress.outside).clone().take());
    if failures.is_none() {
        return End::Died(death);
    }
    death.message = death.message.replacen(" early,", "", 1);
    End::FailedAtExit(death)
}
