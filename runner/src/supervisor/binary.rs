//! A test binary, as a run needs to know it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::driver::Batching;
use crate::history::{ExistingTests, Recording, Store};
use crate::model::{Attempt, Ending, Policy, Source, Test};
use crate::options::RunOptions;
use crate::schedule::Handling;
use crate::suites::RunSetup;
use crate::sys::Executable;
use crate::wire::{Wire, wire};
use crate::worker::protocol::WorkerConfig;

/// How to start its workers.
#[derive(Clone)]
pub struct Program {
    pub executable: Executable,
    pub arguments: Vec<OsString>,
    pub directory: Option<PathBuf>,
    pub variables: Vec<(OsString, OsString)>,
    pub config: WorkerConfig,
    pub capture: bool,
    /// Its workers keep the supervisor's stdin and terminal.
    pub attached: bool,
    /// Whether it writes a coverage profile, or checks for leaks, as it exits.
    pub instrumented: bool,
    /// The number of its first slot. Under nextest, other runs have those below.
    pub first_slot: usize,
}
wire!(struct Program { executable, arguments, directory, variables, config, capture, attached, instrumented, first_slot });

pub struct Binary {
    pub program: Program,
    pub policy: Policy,
    /// Its tests share one process.
    pub shares: bool,
    /// Its tests must run one at a time, however many workers the run has.
    pub single: bool,
    /// Where serial groups meet those of other runs; `None` for a run that a test started.
    pub lock_dir: Option<PathBuf>,
    pub handling: Vec<(Source, Handling)>,
    /// The results of its `Source::Harness` entries, by key.
    pub decided: Vec<Attempt>,
    /// The per-run setups that its selected tests need, outermost first.
    pub run_setups: Vec<RunSetup>,
    /// `None` if the run leaves no history.
    pub pending_history: Option<PendingHistory>,
    /// Whether it has constructors that have yet to run.
    pub has_constructors: bool,
}
wire!(struct Binary {
    program, policy, shares, single, lock_dir, handling, decided, run_setups, pending_history,
    has_constructors,
});

/// Where a binary's results are recorded, and which of its tests exist.
pub struct PendingHistory {
    pub recording: Recording,
    pub native: NativeNames,
    pub mounted: Vec<&'static str>,
    pub unlisted: Vec<&'static str>,
}
wire!(struct PendingHistory { recording, native, mounted, unlisted });

/// Gives the names of a binary's native tests, which history seldom needs.
pub struct NativeNames(pub Box<dyn Fn() -> Vec<&'static str> + Send + Sync>);

impl Wire for NativeNames {
    fn put(&self, out: &mut Vec<u8>) {
        self.0().put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let names = Vec::take(input)?;
        Some(Self(Box::new(move || names.clone())))
    }
}

impl PendingHistory {
    /// Returns a note for the user, if there was trouble.
    pub fn save(self) -> Option<String> {
        let Self { recording, native, mounted, unlisted } = self;
        recording.save(ExistingTests { native: &native.0, mounted: &mounted, unlisted: &unlisted })
    }
}

impl Binary {
    /// The result of a test that needs no worker.
    pub fn decided_result(&self, test: &Test, options: &RunOptions) -> Option<Attempt> {
        let annotations = test.annotations;
        let ending = match &annotations.ignore {
            _ if matches!(test.source, Source::Harness) => {
                return self.decided.get(test.key as usize).cloned();
            }
            Some(mark) if options.bench_only || !self.program.config.run_ignored => {
                Ending::Skipped(mark.reason.clone().unwrap_or_default())
            }
            _ if options.bench_only => Ending::Skipped(String::new()),
            _ if annotations.is_plain() => return None,
            _ => annotations.skip_reason()?,
        };
        Some(Attempt::new(ending))
    }

    pub fn handling_of(&self, source: Source) -> Handling {
        let listed = self.handling.iter().find(|(mount, _)| *mount == source);
        let native = Handling { batching: Batching::OneByOne, is_external: false };
        listed.map_or(native, |(_, handling)| *handling)
    }
}

/// What selection made of a binary's tests.
#[derive(Default)]
pub struct Selected {
    /// In order of name.
    pub tests: Vec<Test>,
    /// How long each last took; empty if there is no history.
    pub expected: Vec<Option<Duration>>,
    pub filtered_out: usize,
    /// At verbosity 3: every test, whether it was kept, and why.
    pub considered: Vec<(Test, (bool, String))>,
    /// Where its history is, even if this run adds nothing to it.
    pub store: Option<Store>,
}
wire!(struct Selected { tests, expected, filtered_out, considered, store });
