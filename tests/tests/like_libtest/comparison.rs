//! Runs one input of the `like_libtest` fixture under both harnesses, and compares what they did.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use tempfile::TempDir;
use tests::{Fixture, Run};

use crate::trial::Trial;

#[derive(Clone, Copy, PartialEq)]
pub enum Harness {
    Libtest,
    Verdicts,
}

/// The second run of verdicts has the history of the first.
pub const RUNS: [Harness; 3] = [Harness::Libtest, Harness::Verdicts, Harness::Verdicts];

pub struct Input {
    target: &'static str,
    filter: Option<String>,
    variables: Vec<(&'static str, String)>,
    history: TempDir,
}

impl Input {
    /// A whole target, run with no arguments.
    pub fn target(target: &'static str) -> Self {
        Self { target, filter: None, variables: Vec::new(), history: TempDir::new().unwrap() }
    }

    /// One module of the target `modules`.
    pub fn module(name: &str) -> Self {
        Self { filter: Some(format!("{name}::")), ..Self::target("modules") }
    }

    pub fn env(mut self, name: &'static str, value: impl ToString) -> Self {
        self.variables.push((name, value.to_string()));
        self
    }

    pub fn run(&self, harness: Harness) -> Report {
        self.run_with(harness, |_| {})
    }

    /// Runs on two threads, with a new scratch folder, a deadline and a process group of its own.
    pub fn run_with(&self, harness: Harness, adjust: impl FnOnce(&mut Command)) -> Report {
        let suffix = if harness == Harness::Libtest { "_stock" } else { "" };
        let fixture = Fixture::new("like_libtest", &format!("{}{suffix}", self.target));
        let mut command = fixture.command();
        command.env("RUST_TEST_THREADS", "2").env("VERDICTS_HISTORY_DIR", self.history.path());
        command.envs(self.variables.iter().cloned()).args(&self.filter);
        adjust(&mut command);
        let trial = KillOnDrop(Trial(fixture));
        let run = trial.0.run(&mut command);
        Report { run, record: fs::read_to_string(trial.0.0.path("record")).unwrap_or_default() }
    }

    /// Asserts that every run is green and like libtest's, which is returned.
    #[track_caller]
    pub fn expect_green(&self) -> Report {
        self.expect_failures(&[])
    }

    /// The same, where just these tests fail.
    #[track_caller]
    pub fn expect_failures(&self, names: &[&str]) -> Report {
        compare(names, |harness| self.run(harness))
    }

    /// For an input that takes libtest's process down, leaving no results to compare.
    #[track_caller]
    pub fn expect_death(&self, libtest_code: Option<i32>) {
        let [stock, ours @ ..] = RUNS.map(|harness| self.run(harness).run);
        assert_eq!(stock.code, libtest_code, "under libtest: {stock}");
        for run in ours {
            assert!(run.code.is_some_and(|code| code != 0), "{run}");
        }
    }
}

/// Asserts that libtest fails just these tests, and that verdicts does as it does.
#[track_caller]
pub fn compare(failures: &[&str], run: impl Fn(Harness) -> Report) -> Report {
    let code = if failures.is_empty() { 0 } else { 101 };
    let stock = run(RUNS[0]);
    let results = stock.results();
    let failed = results.iter().filter(|(_, result)| **result == "FAILED").map(|(name, _)| *name);
    assert!(!results.is_empty(), "libtest ran nothing: {}", stock.run);
    assert_eq!(failed.collect::<Vec<_>>(), failures, "under libtest: {}", stock.run);
    assert_eq!(stock.run.code, Some(code), "under libtest: {}", stock.run);

    for (index, &harness) in RUNS.iter().enumerate().skip(1) {
        let ours = run(harness);
        assert_eq!(
            (ours.run.code, ours.results(), ours.said(), &ours.record),
            (Some(code), stock.results(), stock.said(), &stock.record),
            "in run {index} of verdicts (left): {}",
            ours.run
        );
    }
    stock
}

pub struct Report {
    pub run: Run,
    /// What the input wrote through `support::record`.
    pub record: String,
}

impl Report {
    /// The word after each test's name. Libtest's binaries hold no doctests, so those are left out.
    fn results(&self) -> BTreeMap<&str, &str> {
        let lines = self.run.stdout.lines().take_while(|line| *line != "failures:");
        lines
            .filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "))
            .filter(|(name, _)| !name.starts_with("doctests::"))
            .collect()
    }

    /// The lines that start with "said", by the `---- name stdout ----` block that they are in.
    pub fn said(&self) -> BTreeMap<&str, Vec<&str>> {
        let (mut blocks, mut name) = (BTreeMap::<_, Vec<_>>::new(), "");
        for line in self.run.stdout.lines() {
            if let Some(header) = line.strip_prefix("---- ") {
                name = header.trim_end_matches(" stdout ----");
            } else if line.starts_with("said ") {
                blocks.entry(name).or_default().push(line);
            }
        }
        blocks
    }
}

/// Ends the descendants of a run that missed its deadline.
struct KillOnDrop(Trial);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        for status in self.0.processes() {
            if let Some(Ok(pid)) = status.split(' ').next().map(str::parse) {
                // SAFETY: takes no pointer. Only this run's processes have its scratch folder.
                unsafe { libc::kill(pid, libc::SIGKILL) };
            }
        }
    }
}
