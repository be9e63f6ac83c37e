//! The table of options. A row here is a flag, its variable and its entry in `--help`.

use super::{
    Action, Color, CriticalTimes, Format, Ignored, Isolation, MaxTime, Options, Repeat, Shard,
};
use crate::value::{Value, comma_separated_names, comma_separated_pairs};

pub struct Flag {
    /// Without dashes.
    pub name: &'static str,
    pub short: Option<char>,
    pub takes: Takes,
    /// Empty for a flag that `--help` leaves out.
    pub help: &'static str,
    /// Not called for a switch that is turned off.
    pub set: Setter,
    has_variable: bool,
    /// How one variable holds several values, where a value is not itself a list.
    pub split_variable: Option<fn(&str) -> Vec<String>>,
}

type Setter = fn(&mut Options, Value<'_>) -> Result<(), String>;

/// What follows a flag, with the word that stands for it in `--help`.
#[derive(Clone, Copy)]
pub enum Takes {
    /// A switch, which may still be turned off with `=false`.
    Nothing,
    /// A number that may be left out.
    Number {
        or: &'static str,
    },
    One(&'static str),
    /// One value, and the flag may be repeated.
    Many(&'static str),
}
use Takes::{Many, Nothing, Number, One};

const VARIABLE_PREFIX: &[u8; 9] = b"VERDICTS_";
pub const LONGEST_VARIABLE: usize = 40;

impl Flag {
    const fn new(name: &'static str, takes: Takes, help: &'static str, set: Setter) -> Self {
        Self { name, short: None, takes, help, set, has_variable: true, split_variable: None }
    }

    const fn short(self, letter: char) -> Self {
        Self { short: Some(letter), ..self }
    }

    /// For aliases, and for flags that run no tests: a stray variable would make every run green.
    const fn no_variable(self) -> Self {
        Self { has_variable: false, ..self }
    }

    const fn split_variable(self, split: fn(&str) -> Vec<String>) -> Self {
        Self { split_variable: Some(split), ..self }
    }

    pub fn spelling(&self) -> String {
        match self.name.len() {
            0 => "a filter".into(),
            1 => ["-", self.name].concat(),
            _ => ["--", self.name].concat(),
        }
    }

    /// Spells the variable's name in `buffer`, since every start asks for all of them.
    pub fn variable<'a>(&self, buffer: &'a mut [u8; LONGEST_VARIABLE]) -> Option<&'a str> {
        if !self.has_variable {
            return None;
        }
        *buffer.first_chunk_mut()? = *VARIABLE_PREFIX;
        let (mut rest, mut length) = (self.name.as_bytes(), VARIABLE_PREFIX.len());
        while let [byte, tail @ ..] = rest {
            buffer[length] = if *byte == b'-' { b'_' } else { byte.to_ascii_uppercase() };
            (rest, length) = (tail, length + 1);
        }
        str::from_utf8(&buffer[..length]).ok()
    }
}

/// A row of the table. After the help comes a statement, which may use `?` on the value.
macro_rules! flag {
    ($name:literal, $takes:expr, $help:literal, |$options:pat_param, $value:pat_param| $set:expr) => {
        Flag::new($name, $takes, $help, |$options, $value| {
            $set;
            Ok(())
        })
    };
}

pub static POSITIONAL: Flag =
    flag!("", Many("FILTER"), "", |o, v| o.selection.filters.push(v.text()?.into()));

pub static GROUPS: [(&str, &[Flag]); 7] = [
    ("Choosing tests by name", BY_NAME),
    ("Choosing tests in other ways", BY_OTHER_MEANS),
    ("Running", RUNNING),
    ("Limits and outcomes", LIMITS),
    ("Reports", REPORTS),
    ("History", HISTORY),
    ("Instead of running", ACTIONS),
];

pub fn all() -> impl Iterator<Item = &'static Flag> {
    GROUPS.iter().flat_map(|group| group.1)
}

pub fn named(name: &str) -> Option<&'static Flag> {
    all().find(|flag| flag.name == name)
}

#[rustfmt::skip]
const BY_NAME: &[Flag] = &[
    flag!("exact", Nothing, "Match FILTER and --skip against whole names",
        |o, _| o.selection.exact = true),
    flag!("skip", Many("FILTER"), "Leave out tests whose names hold FILTER",
        |o, v| o.selection.skip.push(v.text()?.into())).split_variable(comma_separated_names),
    flag!("include", Many("EXPR,..."),
        "Keep tests that match suite:case, suite:, :case or a bare pattern; * and ? are wildcards",
        |o, v| o.selection.include.extend(comma_separated_names(v.text()?))),
    flag!("exclude", Many("EXPR,..."), "Leave out tests that match",
        |o, v| o.selection.exclude.extend(comma_separated_names(v.text()?))),
    flag!("regex", Many("REGEX"), "Keep tests whose names hold a match; needs the feature regex",
        |o, v| o.selection.regexes.push(super::Regex::new(v.text()?).map_err(|why| why.to_string())?)),
    flag!("under", One("NAME"), "Keep this node and all below it",
        |o, v| o.selection.under = Some(v.text()?.into())),
];

#[rustfmt::skip]
const BY_OTHER_MEANS: &[Flag] = &[
    flag!("tag", Many("TAG,..."), "Keep tests with any of these tags; annotations such as xfail count",
        |o, v| o.selection.tags.extend(v.list()?)),
    flag!("skip-tag", Many("TAG,..."), "Leave out tests with any of these tags",
        |o, v| o.selection.skip_tags.extend(v.list()?)),
    flag!("ignored", Nothing, "Run only the ignored tests",
        |o, _| o.selection.ignored = Ignored::Only),
    flag!("include-ignored", Nothing, "Run the ignored tests too",
        |o, _| o.selection.ignored = Ignored::Include),
    flag!("exclude-should-panic", Nothing, "Leave out #[should_panic] tests",
        |o, _| o.selection.exclude_should_panic = true),
    flag!("only-failed", Nothing, "Keep tests that last failed or were cancelled",
        |o, _| o.selection.only_failed = true),
    flag!("skip-failed", Nothing, "Leave out tests whose latest result was red",
        |o, _| o.selection.skip_failed = true),
    flag!("max-time", One("TIME|pN"), "Keep tests that last took at most this (2s), or this percentile (p90)",
        |o, v| o.selection.max_time = Some(max_time(v)?)),
    flag!("shard", One("M/N"), "Keep the Mth of N disjoint parts",
        |o, v| o.selection.shard = Some(shard(v)?)),
    flag!("shard-timings", One("FILE"), "Balance the parts by the times in FILE",
        |o, v| o.selection.shard_timings = Some(v.path()?)),
    flag!("bench", Nothing, "Count every test as ignored, as `cargo bench` asks",
        |o, _| o.running.bench_only = true).no_variable(),
    flag!("test", Nothing, "Run the tests even under --bench", |_, _| {}).no_variable(),
];

#[rustfmt::skip]
const RUNNING: &[Flag] = &[
    flag!("test-threads", One("N"), "Run N tests at once [default: one per core]",
        |o, v| o.running.threads = Some(v.count()?)),
    flag!("isolation", One("MODE"), "shared (default): threads of one process; worker: a pool of processes; process: one per test; none: shared, one at a time, with the terminal",
        |o, v| o.running.isolation = v.choice(&[
            ("shared", Isolation::Shared), ("worker", Isolation::Worker),
            ("process", Isolation::Process), ("none", Isolation::None),
        ])?),
    flag!("force-run-in-process", Nothing, "The same as --isolation none",
        |o, _| o.running.isolation = Isolation::None).no_variable(),
    flag!("main-thread", Nothing, "Run tests on their process's main thread; implies --isolation worker",
        |o, _| o.running.main_thread = true),
    flag!("serial-targets", Nothing, "Under cargo verdicts run, run one test binary at a time",
        |o, _| o.running.serial_targets = true),
    flag!("no-capture", Nothing, "Let tests print as they run; also --nocapture",
        |o, _| o.running.no_capture = true),
    flag!("nocapture", Nothing, "", |o, _| o.running.no_capture = true).no_variable(),
    flag!("display", Nothing, "Let tests plot: one at a time, without capture",
        |o, _| o.running.display = true),
    flag!("fail-fast", Nothing, "Cancel the rest after the first failure",
        |o, _| o.running.fail_fast = true),
    flag!("max-fail", One("N"), "Cancel the rest after N failures",
        |o, v| o.running.max_fail = Some(v.count()?)),
    flag!("retries", One("N"), "Try a failed test up to N more times",
        |o, v| o.policy.retries = v.number(0, u32::MAX.into())? as u32),
    flag!("repeat", One("N|TIME"), "Run each test N times, or again and again for this long",
        |o, v| o.running.repeat = repeat(v)?),
    flag!("in-order", Nothing, "Start tests in the order of their FILTERs", |o, _| o.running.in_order = true),
    flag!("shuffle", Nothing, "Run in a random order", |o, _| o.running.shuffle = true),
    flag!("shuffle-seed", One("N"), "Run in the random order that this seed gives",
        |o, v| o.running.shuffle_seed = Some(v.number(0, u64::MAX)?)),
    flag!("option", Many("KEY=VALUE"), "Hand a value to tests, for Context::option",
        |o, v| set_user_option(o, v.pair()?)).split_variable(comma_separated_pairs),
    flag!("regenerate", Nothing, "Rewrite the selected tests' reference files",
        |o, _| o.running.regenerate = true),
    flag!("Z", Many("unstable-options"), "", |_, v| v.choice(&[("unstable-options", ())])?)
        .short('Z').no_variable(),
];

#[rustfmt::skip]
const LIMITS: &[Flag] = &[
    flag!("timeout", One("TIME"), "Kill a test after this long (250ms, 1.5s, 2m), unless it has its own timeout",
        |o, v| o.policy.timeout = Some(v.time_limit()?)),
    flag!("run-timeout", One("TIME"), "Stop and fail the whole run after this long",
        |o, v| o.running.run_timeout = Some(v.time_limit()?)),
    flag!("time-scale", One("FACTOR"), "Stretch every budget and limit, for slow machines",
        |o, v| o.policy.time_scale = v.factor()?),
    flag!("ensure-time", Nothing, "Fail tests that reach the critical time in RUST_TEST_TIME_UNIT or _INTEGRATION",
        |o, _| o.running.critical_times = Some(CriticalTimes::default())),
    flag!("max-output", One("SIZE"), "Keep this much of a test's output [default: 1MiB]",
        |o, v| o.running.max_output = Some(v.size()?)),
    flag!("thread-panics", One("WHAT"), "If a passing test's other thread panics: note (default) or fail",
        |o, v| o.policy.denies_thread_panics = v.choice(&[("note", false), ("fail", true)])?),
    flag!("deny", Many("OUTCOME,..."), "Fail the run on these outcomes, as in missing,slow",
        |o, v| o.policy.deny.extend(v.outcomes()?)),
];

#[rustfmt::skip]
const REPORTS: &[Flag] = &[
    flag!("format", One("FORMAT"), "pretty (default), terse, json, tap or junit",
        |o, v| set_format(o, v.choice(&[
            ("pretty", Format::Pretty), ("terse", Format::Terse), ("json", Format::Json),
            ("tap", Format::Tap), ("junit", Format::Junit),
        ])?)),
    flag!("quiet", Nothing, "Print a character per test", |o, _| set_verbosity(o, 0)).short('q'),
    flag!("verbose", Number { or: "2" },
        "0: as --quiet; 1 (default): a line per test; 2: suites and times; 3: options and filters",
        |o, v| set_verbosity(o, v.number(0, 3)? as u8)).short('v'),
    flag!("color", One("WHEN"), "auto (default), always or never",
        |o, v| o.reports.color = v.choice(&[
            ("auto", Color::Auto), ("always", Color::Always), ("never", Color::Never),
        ])?),
    flag!("show-output", Nothing, "Show what passing tests printed",
        |o, _| o.reports.show_output = true),
    flag!("report-time", Nothing, "Show each test's time", |o, _| o.reports.report_time = true),
    flag!("timings", Nothing, "List the ten slowest tests", |o, _| o.reports.timings = true),
    flag!("xml", One("FILE"), "Also write a JUnit report; a relative path starts at the workspace's root",
        |o, v| o.reports.xml = Some(v.path()?)),
    flag!("logfile", One("FILE"), "Also write a line per test to FILE",
        |o, v| o.reports.logfile = Some(v.path()?)),
    flag!("github-annotations", Nothing, "Annotate failures [default: under GitHub Actions]",
        |o, _| o.reports.github_annotations = true),
];

#[rustfmt::skip]
const HISTORY: &[Flag] = &[
    flag!("history-dir", One("DIR"), "Keep history here [default: target/verdicts]",
        |o, v| o.history.directory = Some(v.path()?)),
    flag!("no-record", Nothing, "Leave history as it is", |o, _| o.history.no_record = true),
];

#[rustfmt::skip]
const ACTIONS: &[Flag] = &[
    flag!("list", Nothing, "List the chosen tests", |o, _| set_action(o, Action::List))
        .no_variable(),
    flag!("depth", One("N"), "With --list, show only N levels of the tree",
        |o, v| o.reports.depth = Some(v.count()?)),
    flag!("history", Nothing, "Show the chosen tests against recent runs",
        |o, _| set_action(o, Action::History)).no_variable(),
    flag!("diagnose", One("NAME"), "Find out why this test failed: by itself, or after or beside which others",
        |o, v| { o.diagnosed = v.text()?.into(); set_action(o, Action::Diagnose) }).no_variable(),
    flag!("help", Nothing, "Show this help", |o, _| o.action = Action::Help)
        .short('h').no_variable(),
    flag!("version", Nothing, "Show the harness's version", |o, _| set_action(o, Action::Version))
        .short('V').no_variable(),
];

fn set_action(options: &mut Options, action: Action) {
    if !matches!(options.action, Action::Help | Action::Version) {
        options.action = action;
    }
}

fn max_time(value: Value) -> Result<MaxTime, String> {
    let Some(rank) = value.word()?.strip_prefix(['p', 'P']) else {
        return value.duration().map(MaxTime::Fixed);
    };
    let rank = rank.parse().ok().filter(|rank| *rank > 0.0 && *rank <= 100.0);
    rank.map(MaxTime::Percentile)
        .ok_or_else(|| "expected a percentile above p0 and up to p100, such as p90".into())
}

fn repeat(value: Value) -> Result<Option<Repeat>, String> {
    if value.word()?.ends_with(char::is_alphabetic) {
        return Ok(Some(Repeat::For(value.time_limit()?)));
    }
    Ok(Some(Repeat::Times(value.count()?)).filter(|times| *times != Repeat::Times(1)))
}

fn shard(value: Value) -> Result<Shard, String> {
    let number = |part: &str| part.trim().parse::<u32>().ok();
    match value.word()?.split_once('/').map(|(part, count)| (number(part), number(count))) {
        Some((Some(part), Some(count))) if (1..=count).contains(&part) => {
            Ok(Shard { index: part - 1, count })
        }
        _ => Err("expected M/N with M from 1 to N, such as 2/5".into()),
    }
}

fn set_user_option(options: &mut Options, (key, value): (String, String)) {
    options.running.user_options.retain(|(earlier, _)| *earlier != key);
    options.running.user_options.push((key, value));
}

/// The terse format and verbosity 0 are one thing, so each of these two keeps the other in step.
fn set_verbosity(options: &mut Options, verbosity: u8) {
    let reports = &mut options.reports;
    reports.verbosity = verbosity;
    if matches!(reports.format, Format::Pretty | Format::Terse) {
        reports.format = if verbosity == 0 { Format::Terse } else { Format::Pretty };
    }
}

fn set_format(options: &mut Options, format: Format) {
    let reports = &mut options.reports;
    reports.format = format;
    match format {
        Format::Terse => reports.verbosity = 0,
        Format::Pretty => reports.verbosity = reports.verbosity.max(1),
        Format::Json | Format::Tap | Format::Junit => {}
    }
}
