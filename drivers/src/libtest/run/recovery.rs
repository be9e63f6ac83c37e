//! After a process has died: runs tests alone, to find the culprit and the output that was lost.

use std::time::Duration;

use super::super::process::{End, Limits, watch};
use super::super::reporter::TestResult;
use super::{Execution, SHORTEST_LIMIT};
use crate::libtest_output::progress::{Status, Test};
use crate::model::{Cause, Ending, Failure};

/// Without `--timeout`, a test that runs alone gets this many times as long as it had run.
const ALONE_FACTOR: u32 = 10;

impl Execution<'_> {
    /// For a failure whose captured output went with the process. It stays a failure.
    pub(super) fn recover_output(&mut self, position: usize, test: &mut Test) {
        let again = self.alone(position, test, false);
        let result = if let Ending::Failed(_) = again.ending {
            again.with_note("its process ended early, so this output is from running it again")
        } else {
            let message = "the test failed, and its process ended before printing why. \
                           It did not fail so when run alone";
            TestResult { ending: Ending::failed(message), ..self.result(test, None) }
        };
        self.report_result(position, result);
    }

    /// Reports on the suspects, which had no clear result when their process died.
    pub(super) fn find_culprit(
        &mut self,
        death: Failure,
        suspects: Vec<(usize, &mut Test)>,
        was_alone: bool,
        outside: &str,
    ) {
        let is_hang = death.cause == Cause::Timeout;
        let (mut results, mut culprits) = (Vec::new(), Vec::new());
        for (position, test) in suspects {
            let again = match was_alone && self.settings.no_capture {
                true => self.result(test, Some(death.clone())),
                false => self.try_suspect(position, test, is_hang),
            };
            let is_culprit = cause(&again) == Some(death.cause);
            culprits.extend(is_culprit.then(|| format!("`{}`", test.name)));
            results.push((position, test, again, is_culprit));
        }

        let (mut running, mut output) = (Vec::new(), outside.to_owned());
        // With no culprit found, the running tests are still to blame for a hang, or if one ran
        // alone.
        let blames_running = culprits.is_empty() && (is_hang || was_alone);
        for (position, test, again, is_culprit) in results {
            let was_running = test.status == Status::Running;
            let result = if is_culprit {
                again
            } else if was_running && blames_running {
                culprits.push(format!("`{}`", test.name));
                self.result(test, Some(death.clone()))
                    .with_note("this did not recur when run alone")
            } else {
                if was_running {
                    running.push(format!("`{}`", test.name));
                    // The last to start has what was written last.
                    output = test.uncaptured.take();
                }
                again.with_note(&format!("it ran again, alone, after its process {}", verb(&death)))
            };
            self.report_result(position, result);
        }

        if !culprits.is_empty() {
            self.last_death = Some(format!("{} {}", culprits.join(" and "), verb(&death)));
            return;
        }
        self.last_death = Some(format!("an earlier one {}", verb(&death)));
        let when = match running.join(", ").as_str() {
            "" => "while no test was running".into(),
            names => format!(
                "while running {names}, but not when each ran alone. A thread that an earlier \
                 test left running is a likely cause"
            ),
        };
        self.blame_process(death, &when, &output);
    }

    /// Capture is off, so that the output outlives another death.
    fn try_suspect(&mut self, position: usize, test: &Test, is_hang: bool) -> TestResult {
        let result = self.alone(position, test, true);
        // Without capture, `println!` can wait for a lock that it otherwise does not take.
        if cause(&result) == Some(Cause::Timeout) && !is_hang && !self.settings.no_capture {
            return self.alone(position, test, false);
        }
        result
    }

    fn alone(&mut self, position: usize, earlier: &Test, uncaptured: bool) -> TestResult {
        let program = match self.start(&self.exactly(position), uncaptured) {
            Ok(program) => program,
            Err(ending) => {
                return TestResult { ending, time: Duration::ZERO, output: String::new() };
            }
        };
        let derived = (earlier.ended.saturating_sub(earlier.started) * ALONE_FACTOR)
            .max(self.settings.policy.scale(SHORTEST_LIMIT));
        let limits = Limits {
            test: self.limits.test.or(Some(derived)),
            outside: self.limits.outside.or(Some(derived)),
            fail_fast: false,
        };
        let mut progress = self.progress(&[position]);
        let death = match watch(program, &mut progress, limits, &mut |_| self.reporter.keep_alive())
        {
            End::Finished | End::Stopped => None,
            End::FailedAtExit(death) | End::Died(death) => Some(death),
        };
        self.result(&mut progress.tests[0], death)
    }
}

fn cause(result: &TestResult) -> Option<Cause> {
    result.ending.failure().map(|failure| failure.cause)
}

fn verb(death: &Failure) -> &'static str {
    match death.cause {
        Cause::Timeout => "timed out",
        Cause::Exit(_) => "exited",
        _ => "crashed",
    }
}
