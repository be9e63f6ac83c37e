//! What a process must be told before it runs tests.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use crate::leak::keep_reachable;
use crate::model::{Ending, Policy, Target};
use crate::wire::wire;

#[derive(Clone)]
pub struct Settings {
    /// Tells this run from earlier ones.
    pub run: u64,
    pub main_thread: bool,
    pub display: bool,
    pub regenerate: bool,
    /// Under `regenerate`, the mounted tests that are `xfail`. A native test knows that itself.
    pub expected_failures: Vec<String>,
    pub user_options: Vec<(String, String)>,
    /// `target/verdicts`.
    pub state_dir: PathBuf,
    pub target: Target,
    pub manifest_dir: PathBuf,
    /// What [`start_run_setup`](super::start_run_setup) gave, by key. A per-run setup that is
    /// not here runs in this process when a test needs it.
    pub run_values: Vec<(u32, Result<String, Ending>)>,
    pub libtest: LibtestOptions,
}
wire!(struct Settings {
    run, main_thread, display, regenerate, user_options, state_dir, target, manifest_dir,
    run_values, expected_failures, libtest,
});

/// The options that a libtest binary, or its driver, must apply: the supervisor sees its tests
/// only once they have ended.
#[derive(Clone, Default)]
pub struct LibtestOptions {
    /// Whether tests may run at once in one process.
    pub shares: bool,
    pub threads: Option<usize>,
    pub no_capture: bool,
    pub show_output: bool,
    pub fail_fast: bool,
    pub max_output: Option<usize>,
    pub policy: Policy,
}
wire!(struct LibtestOptions { shares, threads, no_capture, show_output, fail_fast, max_output, policy });

impl Settings {
    /// A value for `run`. Each of nextest's retries is a new process, and still the same run.
    pub fn new_run() -> u64 {
        match std::env::var("NEXTEST_RUN_ID") {
            Ok(id) => crate::fingerprint::fingerprint(&id),
            Err(_) => RandomState::new().hash_one(()),
        }
    }
}

/// Only read while tests run, so a copy that one of them forks never finds it locked.
static CURRENT: RwLock<Option<&'static Settings>> = RwLock::new(None);

pub fn set(settings: Settings) {
    *CURRENT.write().unwrap_or_else(PoisonError::into_inner) =
        Some(keep_reachable(Box::leak(Box::new(settings))));
}

pub fn get() -> &'static Settings {
    CURRENT.read().unwrap_or_else(PoisonError::into_inner).expect("`init` comes before any test")
}

/// `None` for a driver that is used outside a run.
pub fn libtest_options() -> Option<&'static LibtestOptions> {
    CURRENT.read().unwrap_or_else(PoisonError::into_inner).map(|settings| &settings.libtest)
}
