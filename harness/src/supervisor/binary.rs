//! A test binary, as a run needs to know it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::driver::Batching;
use crate::history::{Known, Recording};
use crate::model::{Attempt, Policy, Source, Test};
use crate::sys::Executable;
use crate::worker::protocol::Briefing;

/// How to start its workers.
#[derive(Clone, Debug)]
pub struct Program {
    pub executable: Executable,
    pub directory: Option<PathBuf>,
    pub variables: Vec<(OsString, OsString)>,
    pub briefing: Briefing,
    pub capture: bool,
    /// Bytes kept of each test's output.
    pub max_output: usize,
}

pub struct Binary {
    pub program: Program,
    pub policy: Policy,
    /// Its tests must share one worker, however many the run has.
    pub single: bool,
    /// Where serial groups meet those of other runs; `None` for a run that a test started.
    pub lock_dir: Option<PathBuf>,
    pub batching: Vec<(Source, Batching)>,
    /// The results of its `Source::Harness` entries, by key.
    pub foregone: Vec<Attempt>,
    /// The per-run setups that its selected tests need, outermost first.
    pub run_setups: Vec<u32>,
    /// `None` if the run leaves no history.
    pub memory: Option<Memory>,
}

/// Where a binary's results are recorded, and which of its tests exist.
pub struct Memory {
    pub recording: Recording,
    pub native: Box<dyn Fn() -> Vec<&'static str> + Send>,
    pub mounted: Vec<&'static str>,
    pub unlisted: Vec<&'static str>,
}

impl Memory {
    /// Returns a note for the user, if there was trouble.
    pub fn save(self) -> Option<String> {
        let Self { recording, native, mounted, unlisted } = self;
        recording.save(Known { native: &native, mounted: &mounted, unlisted: &unlisted })
    }
}

impl Binary {
    pub fn batching_of(&self, source: Source) -> Batching {
        let listed = self.batching.iter().find(|(mount, _)| *mount == source);
        listed.map_or(Batching::OneByOne, |(_, batching)| *batching)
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
    pub considered: Vec<(Test, bool, String)>,
}
