//! What happens in a run, in the order that the supervisor saw it. Reports only translate these.

use std::time::Duration;

use crate::model::{Ending, Outcome, Tallies, Tally, Test, ThreadPanic, Verdict};

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// Selection kept or dropped a test. Sent only at verbosity 3, before `RunStarted`.
    Considered {
        test: &'a Test,
        kept: bool,
        reason: &'a str,
    },
    /// `tests` are the selected ones, which under `--repeat` make one round.
    RunStarted {
        tests: &'a [Test],
        shuffle_seed: Option<u64>,
        workers: usize,
    },
    /// The tests that `--changed` passed over. They are not among those of `RunStarted`.
    Unchanged(&'a [Test]),
    /// Under `--repeat`, every test has had its result and they start again. The first is number 2.
    RoundStarted(usize),
    /// Comes once before each `Finished`, even for a test that never runs.
    Started(&'a Test),
    /// The test has run for a long time, and goes on.
    StillRunning {
        test: &'a Test,
        elapsed: Duration,
    },
    /// A child that had no name until now. `name` is relative to `parent`.
    Subtest {
        parent: &'a Test,
        name: &'a str,
        verdict: &'a Verdict,
    },
    /// A try failed, and another follows. The subtests reported so far belonged to that try.
    Retrying {
        test: &'a Test,
        verdict: &'a Verdict,
    },
    /// The death of its process cut a try short, and another follows that counts as the same one.
    /// The subtests reported so far are void.
    Restarting(&'a Test),
    /// Comes once a round for each selected test, and for each entry of `Source::Harness` that a failure
    /// outside any test adds to the run.
    Finished {
        test: &'a Test,
        verdict: &'a Verdict,
    },
    /// What a test's last try adds to its driver's own summary.
    Tallied {
        test: &'a Test,
        tallies: &'a Tallies,
    },
    /// Something that the user should know, and that changes no result.
    Note(&'a str),
    RunFinished(&'a Summary),
}

/// Why a run ended before its tests did.
#[derive(Clone, Copy)]
pub enum Stop {
    Signal(i32),
    FailFast,
    MaxFail,
    RunTimeout,
    /// A report could not be written, or workers could not be started.
    Broken,
    /// A test could not unwind, and there is no other process to go on in.
    Aborted,
}

impl Stop {
    /// The ending of a test that it cuts short, or keeps from starting.
    pub fn ending(self) -> Ending {
        let reason = match self {
            Stop::Signal(_) => "interrupted",
            Stop::FailFast => "--fail-fast",
            Stop::MaxFail => "--max-fail",
            Stop::RunTimeout => "--run-timeout",
            Stop::Broken => "the run could not go on",
            Stop::Aborted => "another test ended the process",
        };
        Ending::Cancelled(reason.into())
    }
}

/// How many ended in each way.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub ignored: usize,
    /// How many of `failed` took their process with them.
    pub crashed: usize,
    by_outcome: [usize; Outcome::ALL.len()],
}

impl Counts {
    pub fn add(&mut self, verdict: &Verdict) {
        self.by_outcome[verdict.outcome as usize] += 1;
        match verdict.tally {
            Tally::Passed => self.passed += 1,
            Tally::Ignored => self.ignored += 1,
            Tally::Failed => {
                self.failed += 1;
                self.crashed += verdict.failure().is_some_and(|it| it.cause.is_crash()) as usize;
            }
        }
    }

    pub fn of(&self, outcome: Outcome) -> usize {
        self.by_outcome[outcome as usize]
    }
}

/// How often a test went wrong under `--repeat`.
#[derive(Clone)]
pub struct Rate {
    pub test: &'static Test,
    /// The rounds in which it ran to its end.
    pub runs: usize,
    pub failed: usize,
    pub first_bad_round: usize,
}

#[derive(Clone, Default)]
pub struct Summary {
    /// Under `--repeat`: how many rounds began, and each test that ran in any.
    pub rounds: usize,
    pub rates: Vec<Rate>,
    pub tests: Counts,
    pub subtests: Counts,
    pub filtered_out: usize,
    pub elapsed: Duration,
    pub stop: Option<Stop>,
    /// How many workers were replaced, by cause.
    pub replacements: Vec<(&'static str, usize)>,
    pub thread_panics: Vec<PassedPanic>,
}

/// The first panic on another thread of a test, where that failed nothing.
#[derive(Clone)]
pub struct PassedPanic {
    /// `None` if the thread was traced to no test.
    pub test: Option<&'static Test>,
    pub panic: ThreadPanic,
    /// Whether the test was over by then.
    pub is_late: bool,
}

/// The exit code of a failed run, and of a usage error.
pub const FAILURE_CODE: i32 = 101;

impl Summary {
    pub fn exit_code(&self) -> i32 {
        match self.stop {
            Some(Stop::Signal(number)) => 128 + number,
            Some(
                Stop::FailFast | Stop::MaxFail | Stop::RunTimeout | Stop::Broken | Stop::Aborted,
            ) => FAILURE_CODE,
            None if self.tests.failed > 0 => FAILURE_CODE,
            None => 0,
        }
    }
}
