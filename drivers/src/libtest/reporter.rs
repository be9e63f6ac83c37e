//! Passes results, which are known only once a test is over, to a recorder that follows one test
//! at a time.

use std::time::{Duration, Instant};

use crate::driver::Recorder;
use crate::model::{Ending, Failure};
use crate::subprocess::print;

const KEEP_ALIVE: Duration = Duration::from_millis(250);

pub struct TestResult {
    pub ending: Ending,
    pub time: Duration,
    pub output: String,
}

impl TestResult {
    /// Adds a line to the message, if this is a failure.
    pub fn with_note(mut self, note: &str) -> Self {
        if let Ending::Failed(failure) | Ending::TimedOut(failure) = &mut self.ending {
            failure.message += &format!("\nnote: {note}");
        }
        self
    }
}

pub struct Reporter<'a> {
    recorder: &'a mut Recorder,
    /// The test that was started ahead of its result. Other results wait for it.
    open: Option<usize>,
    deferred: Vec<(usize, TestResult)>,
    kept_alive: Instant,
    longest_silence: Duration,
}

impl<'a> Reporter<'a> {
    pub fn new(recorder: &'a mut Recorder, limit: Option<Duration>) -> Self {
        // Under `Driver::run` the one test has been started already.
        let open = recorder.is_running().then_some(0);
        let longest_silence = limit.map_or(KEEP_ALIVE, |limit| KEEP_ALIVE.min(limit / 4));
        Self { recorder, open, deferred: Vec::new(), kept_alive: Instant::now(), longest_silence }
    }

    pub fn report(&mut self, position: usize, result: TestResult) {
        self.show_running(position);
        if self.open != Some(position) {
            return self.deferred.push((position, result));
        }
        if !result.output.is_empty() {
            print(result.output.as_bytes());
        }
        self.recorder.finish_timed(result.ending, result.time, Duration::ZERO);
        self.open = None;
        for (position, result) in std::mem::take(&mut self.deferred) {
            self.report(position, result);
        }
    }

    /// Lets the supervisor name a test that may be hung. It also applies any limit from now on.
    pub fn show_running(&mut self, position: usize) {
        if self.open.is_none() {
            self.open = Some(position);
            self.recorder.start(position);
        }
    }

    /// Fails the run with an entry that is no test's. Every test must have its result by now.
    pub fn report_outside(&mut self, failure: Failure) {
        self.recorder.finish(Ending::Failed(failure));
    }

    /// Under a limit the supervisor kills a worker that is silent for long, and results can take
    /// longer. A pass outside any test serves as a heartbeat, and is otherwise ignored.
    pub fn keep_alive(&mut self) {
        if self.open.is_none() && self.kept_alive.elapsed() > self.longest_silence {
            self.kept_alive = Instant::now();
            self.recorder.finish(Ending::Passed);
        }
    }
}
