//! How a driver reports on the tests it runs.

use std::time::{Duration, Instant};

use crate::message::{self, Message, Phase};
use crate::model::{Annotations, Attempt, Ending, Failure, Tallies};
use crate::slot::{self, Owner};

/// Takes a driver's results. Each reaches the supervisor at once, so a crash loses none.
#[derive(Debug)]
pub struct Recorder {
    /// The wall clock and the CPU clock when the current test started.
    started: Option<(Instant, Duration)>,
    teardown: Option<Box<Failure>>,
    #[doc(hidden)]
    pub run_ignored: bool,
    /// Whether this process must run no more tests.
    #[doc(hidden)]
    pub is_spent: fn() -> bool,
    #[doc(hidden)]
    pub scope: Scope,
    /// A driver may report from a thread of its own.
    #[doc(hidden)]
    pub owner: Option<Owner>,
}

/// Where the driver that is running is mounted, and how far it is with its batch.
#[derive(Debug, Default)]
pub struct Scope {
    /// What comes before a node's name in that of its test.
    pub prefix: String,
    /// The indices of the registry's levels that the suite is inside.
    pub levels: Vec<usize>,
    pub main_thread: bool,
    /// For a driver inside another: the position of each of its nodes in the whole batch.
    pub positions: Option<Vec<usize>>,
    /// When the rest of the batch should go back, for other workers to share.
    pub deadline: Option<Instant>,
    pub has_started: bool,
    /// The suite's key, and what evaluates its annotations. Few drivers need them.
    pub mount: Option<(u32, Evaluate)>,
    /// For a driver inside others: its annotations in each, outermost first.
    pub inner: Vec<Annotations>,
}

type Evaluate = fn(u32) -> Annotations;

impl Scope {
    /// What all the driver's tests inherit.
    pub fn annotations(&self) -> Annotations {
        let outermost = self.mount.map(|(key, evaluate)| evaluate(key)).unwrap_or_default();
        self.inner.iter().cloned().fold(outermost, |outer, mut inner| {
            inner.inherit(&outer);
            inner
        })
    }

    fn position_in_batch(&self, position: usize) -> usize {
        match &self.positions {
            Some(positions) => positions.get(position).copied().unwrap_or(u32::MAX as usize),
            None => position,
        }
    }
}

impl Recorder {
    #[doc(hidden)]
    pub fn new(run_ignored: bool) -> Self {
        let (scope, owner) = (Scope::default(), slot::owner());
        Self { started: None, teardown: None, run_ignored, is_spent: || false, scope, owner }
    }

    fn send(&self, message: Message) {
        if let Some(owner) = self.owner {
            message::send_for(owner.slot, message);
        }
    }

    /// Whether the run asked for ignored tests, with `--ignored` or `--include-ignored`.
    pub fn runs_ignored(&self) -> bool {
        self.run_ignored
    }

    /// Begins the test at `position` among the nodes given to
    /// [`Driver::run_all`](super::Driver::run_all). From now on output, time and crashes are its.
    pub fn start(&mut self, position: usize) {
        self.scope.has_started = true;
        self.send(Message::Started(self.scope.position_in_batch(position) as u32));
        self.started = Some((Instant::now(), slot::cpu_time()));
    }

    /// Whether [`Driver::run_all`](super::Driver::run_all) should return rather than start another
    /// test in this process, say because the last one failed or changed it. The rest are offered again.
    pub fn should_stop(&self) -> bool {
        self.is_running()
            || matches!(self.scope.deadline, Some(deadline) if Instant::now() > deadline)
            || (self.is_spent)()
    }

    /// Counts the current test in a table that closes the terminal report: a column for each
    /// `group`, and a row for each label. A later call replaces this one, so a driver can first say
    /// how a crash would count. Skipped and cancelled tests, and tries that are retried, never count.
    pub fn tally(&mut self, group: &str, counts: &[(&str, u32)]) {
        self.send(Message::Tallied(Tallies::new(group, counts)));
    }

    /// Lends this to a driver that is mounted under `name`, and was given these of the nodes.
    #[doc(hidden)]
    pub fn within(&mut self, name: &str, nodes: &[usize], work: &mut dyn FnMut(&mut Self)) {
        let positions = nodes.iter().map(|&node| self.scope.position_in_batch(node)).collect();
        let (outer, length) = (self.scope.positions.replace(positions), self.scope.prefix.len());
        self.scope.prefix.extend([name, "::"]);
        work(self);
        self.scope.prefix.truncate(length);
        self.scope.positions = outer;
    }

    /// Builds something for the current test, under no time limit. The test's time starts afresh.
    #[doc(hidden)]
    pub fn untimed(&mut self, build: &mut dyn FnMut()) {
        self.send(Message::Entered(Phase::Build));
        build();
        self.send(Message::Entered(Phase::Body));
        self.started = Some((Instant::now(), slot::cpu_time()));
    }

    /// Adds annotations that came to light only now, such as a TAP `TODO`.
    pub fn annotate(&mut self, annotations: Annotations) {
        self.send(Message::Annotated(Box::new(annotations)));
    }

    /// Reports a child of the current test. If it counts as a failure, so does the test.
    pub fn subtest(&mut self, name: impl Into<String>, ending: Ending, annotations: Annotations) {
        self.send(Message::Subtest {
            name: name.into(),
            attempt: Box::new(Attempt::new(ending)),
            annotations: (annotations != *Annotations::none()).then(|| Box::new(annotations)),
        });
    }

    /// Ends the current test, which took the time since it started.
    pub fn finish(&mut self, ending: Ending) {
        let (wall, cpu) = match self.started {
            Some((wall, cpu)) => (wall.elapsed(), slot::cpu_time().saturating_sub(cpu)),
            None => Default::default(),
        };
        self.finish_timed(ending, wall, cpu);
    }

    /// Ends the current test with the times that its own framework measured.
    pub fn finish_timed(&mut self, ending: Ending, wall: Duration, cpu: Duration) {
        let teardown = self.teardown.take();
        self.conclude(Attempt { wall, cpu, teardown, ..Attempt::new(ending) });
    }

    /// Fails the current test even if its own failure is expected. The first call stands.
    #[doc(hidden)]
    pub fn fail_teardown(&mut self, failure: Failure) {
        self.teardown.get_or_insert(Box::new(failure));
    }

    #[doc(hidden)]
    pub fn is_running(&self) -> bool {
        self.started.is_some()
    }

    #[doc(hidden)]
    pub fn conclude(&mut self, attempt: Attempt) {
        self.started = None;
        self.send(Message::Finished(attempt));
    }
}
