//! How a driver reports on the tests it runs.

use std::time::{Duration, Instant};

use crate::message::{Message, send};
use crate::model::{Annotations, Attempt, Ending};
use crate::sys;

/// Takes a driver's results. Each reaches the supervisor at once, so a crash loses none.
#[derive(Debug)]
pub struct Recorder {
    /// The wall clock and the CPU clock when the current test started.
    started: Option<(Instant, Duration)>,
    pub(crate) run_ignored: bool,
}

impl Recorder {
    pub(crate) fn new(run_ignored: bool) -> Self {
        Self { started: None, run_ignored }
    }

    /// Whether the run asked for ignored tests, with `--ignored` or `--include-ignored`.
    pub fn runs_ignored(&self) -> bool {
        self.run_ignored
    }

    /// Begins the test at `position` among the nodes given to
    /// [`Driver::run_all`](super::Driver::run_all). From now on output, time and crashes are its.
    pub fn start(&mut self, position: usize) {
        send(Message::Started(position as u32));
        self.started = Some((Instant::now(), sys::cpu_time()));
    }

    /// Adds annotations that came to light only now, such as a TAP `TODO`.
    pub fn annotate(&mut self, annotations: Annotations) {
        send(Message::Annotated(Box::new(annotations)));
    }

    /// Reports a child of the current test. If it counts as a failure, so does the test.
    pub fn subtest(&mut self, name: impl Into<String>, ending: Ending, annotations: Annotations) {
        send(Message::Subtest {
            name: name.into(),
            attempt: Box::new(Attempt::new(ending)),
            annotations: (annotations != *Annotations::none()).then(|| Box::new(annotations)),
        });
    }

    /// Ends the current test, which took the time since it started.
    pub fn finish(&mut self, ending: Ending) {
        let (wall, cpu) = match self.started {
            Some((wall, cpu)) => (wall.elapsed(), sys::cpu_time().saturating_sub(cpu)),
            None => Default::default(),
        };
        self.finish_timed(ending, wall, cpu);
    }

    /// Ends the current test with the times that its own framework measured.
    pub fn finish_timed(&mut self, ending: Ending, wall: Duration, cpu: Duration) {
        self.conclude(Attempt { wall, cpu, ..Attempt::new(ending) });
    }

    pub(crate) fn is_running(&self) -> bool {
        self.started.is_some()
    }

    pub(crate) fn conclude(&mut self, attempt: Attempt) {
        self.started = None;
        send(Message::Finished(attempt));
    }
}
