//! The options once parsed. The default is a plain `cargo test`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::model::{Policy, TargetKind};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub action: Action,
    /// The name that `--diagnose` was given.
    pub diagnosed: String,
    pub selection: SelectionOptions,
    pub running: RunOptions,
    pub policy: Policy,
    pub reports: ReportOptions,
    pub history: HistoryOptions,
    /// Each option that was given, with where it came from, for verbosity 3.
    pub in_force: Vec<String>,
    /// Those of the arguments that libtest would accept, which are all that tests see.
    pub libtest_arguments: Vec<OsString>,
    /// The file that Bazel wants touched, as a sign that its shards are honoured.
    pub shard_status_file: Option<PathBuf>,
}

impl Options {
    /// Settles what depends on the kind of test binary: the limit of `--ensure-time`.
    pub fn adapt_to(&mut self, kind: TargetKind) {
        self.policy.critical_time = self.running.critical_times.map(|times| match kind {
            TargetKind::Lib | TargetKind::Bin => times.unit,
            TargetKind::Test | TargetKind::Bench | TargetKind::Example => times.integration,
        });
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    #[default]
    Run,
    List,
    History,
    Diagnose,
    Help,
    Version,
}

#[derive(Clone, Debug, Default)]
pub struct SelectionOptions {
    /// libtest's positional filters.
    pub filters: Vec<String>,
    pub skip: Vec<String>,
    pub exact: bool,
    pub ignored: Ignored,
    pub exclude_should_panic: bool,
    /// One expression each.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub regexes: Vec<super::Regex>,
    pub under: Option<String>,
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub only_failed: bool,
    pub skip_failed: bool,
    pub max_time: Option<MaxTime>,
    pub shard: Option<Shard>,
    pub shard_timings: Option<PathBuf>,
}

/// What becomes of `#[ignore]`d tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ignored {
    #[default]
    Skip,
    Only,
    Include,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MaxTime {
    Fixed(Duration),
    Percentile(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// Counted from 0.
    pub index: u32,
    pub count: u32,
}

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// `None` is one for each core.
    pub threads: Option<usize>,
    pub isolation: Isolation,
    pub main_thread: bool,
    pub serial_targets: bool,
    pub no_capture: bool,
    /// `--bench` without `--test`: every test counts as ignored.
    pub bench_only: bool,
    pub fail_fast: bool,
    /// Under `cargo verdicts watch`, where the first failure is wanted as early as can be.
    pub watched: bool,
    pub max_fail: Option<usize>,
    pub repeat: Option<Repeat>,
    pub in_order: bool,
    pub shuffle: bool,
    pub shuffle_seed: Option<u64>,
    /// `None` is 1 MiB.
    pub max_output: Option<usize>,
    pub run_timeout: Option<Duration>,
    /// Parsing has already turned capture off and chosen one thread.
    pub display: bool,
    pub regenerate: bool,
    /// From `--option key=value`.
    pub user_options: Vec<(String, String)>,
    /// Present under `--ensure-time`.
    pub critical_times: Option<CriticalTimes>,
}

impl RunOptions {
    /// How many failures stop the run.
    pub fn failure_limit(&self) -> Option<usize> {
        self.max_fail.or(self.fail_fast.then_some(1))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repeat {
    /// More than once.
    Times(usize),
    /// No round begins after this long.
    For(Duration),
}

/// The times at which libtest fails each kind of test.
#[derive(Clone, Copy, Debug, Default)]
pub struct CriticalTimes {
    pub unit: Duration,
    pub integration: Duration,
    pub doctest: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Isolation {
    #[default]
    Shared,
    Worker,
    Process,
    None,
}

impl Isolation {
    /// Whether a binary's tests share one process.
    pub fn shares(self) -> bool {
        matches!(self, Isolation::Shared | Isolation::None)
    }
}

#[derive(Clone, Debug)]
pub struct ReportOptions {
    pub format: Format,
    pub verbosity: u8,
    pub color: Color,
    pub show_output: bool,
    pub report_time: bool,
    pub timings: bool,
    /// Levels of the tree that `--list` shows; `None` is every leaf.
    pub depth: Option<usize>,
    /// As given; a relative path starts at the workspace's root.
    pub xml: Option<PathBuf>,
    pub logfile: Option<PathBuf>,
    pub github_annotations: bool,
}

impl Default for ReportOptions {
    fn default() -> Self {
        Self {
            format: Format::Pretty,
            verbosity: 1,
            color: Color::Auto,
            show_output: false,
            report_time: false,
            timings: false,
            depth: None,
            xml: None,
            logfile: None,
            github_annotations: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Pretty,
    /// Verbosity 0; in a listing, no closing count.
    Terse,
    Json,
    Tap,
    Junit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    Auto,
    Always,
    Never,
}

#[derive(Clone, Debug, Default)]
pub struct HistoryOptions {
    pub directory: Option<PathBuf>,
    pub no_record: bool,
}
