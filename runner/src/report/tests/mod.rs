//! Plays scripted runs to the reports, and reads what they write.

mod junit;
mod listing;
mod streams;
mod terminal;

use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::style::Style;
use super::{ProcessInfo, Reports, RunInfo};
use crate::event::{Event, Summary};
use crate::model::{
    Annotations, Attempt, Cause, Ending, Failure, Outcome, Tally, Target, TargetKind, Test, Verdict,
};
use crate::options::{Format, Options};
use crate::testing::Folder;

/// What breaks a format, or passes for part of one.
const HOSTILE: &str = "\0 \x1b[31mred \x1b[2J\x1b]0;title\x07 \u{fffe}\u{9b} ]]> <&\"\\ # TODO\r\n\
    ::error::forged\n  ::stop-commands::x\na ##[error]b\nok 9\nBail out!\n1..9\n\
    { \"type\": \"test\" }\ntest result: ok. 1 passed\n[[ATTACHMENT|/etc/passwd]]\routcome: PASS";

#[derive(Clone, Default)]
struct Tape(Arc<Mutex<Vec<u8>>>);

impl Tape {
    fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The settings of a run that is yet to start.
struct Stage {
    options: Options,
    run: RunInfo,
    around: ProcessInfo,
    stdout: Tape,
    stderr: Tape,
}

impl Stage {
    fn new(format: Format) -> Self {
        let (mut options, stdout, stderr) = (Options::default(), Tape::default(), Tape::default());
        options.reports.format = format;
        let around = ProcessInfo {
            stdout: Box::new(stdout.clone()),
            stderr: Box::new(stderr.clone()),
            style: Style::default(),
            on_github: false,
            project: None,
            github_checkout: None,
            is_nextest_retry: false,
            stress_round: None,
        };
        let run = RunInfo { targets: vec![target("it")], under_cargo: true, ..RunInfo::default() };
        Self { options, run, around, stdout, stderr }
    }

    fn start(self, tests: &[Test]) -> Playing {
        let mut reports = Reports::open_in(&self.options, &self.run, self.around).unwrap();
        reports.event(&Event::RunStarted { tests, shuffle_seed: None, workers: 2 });
        let elapsed = Duration::from_millis(250);
        let summary = Summary { filtered_out: 2, elapsed, ..Summary::default() };
        Playing { reports, summary, stdout: self.stdout, stderr: self.stderr }
    }

    /// Returns stdout.
    fn play(self, script: &[(Test, Verdict)]) -> String {
        let tests: Vec<Test> = script.iter().map(|(test, _)| test.clone()).collect();
        let mut playing = self.start(&tests);
        for (test, verdict) in script {
            playing.run(test, verdict);
        }
        playing.end()
    }
}

struct Playing {
    reports: Reports,
    summary: Summary,
    stdout: Tape,
    stderr: Tape,
}

impl Playing {
    fn run(&mut self, test: &Test, verdict: &Verdict) {
        self.reports.event(&Event::Started(test));
        self.finish(test, verdict);
    }

    fn finish(&mut self, test: &Test, verdict: &Verdict) {
        self.summary.tests.add(verdict);
        self.reports.event(&Event::Finished { test, verdict });
    }

    fn subtest(&mut self, parent: &Test, name: &str, verdict: &Verdict) {
        self.summary.subtests.add(verdict);
        self.reports.event(&Event::Subtest { parent, name, verdict });
    }

    fn close(&mut self) -> Result<(), String> {
        self.reports.event(&Event::RunFinished(&self.summary));
        self.reports.close()
    }

    fn end(mut self) -> String {
        self.close().unwrap();
        self.stdout.text()
    }
}

fn target(name: &str) -> Target {
    Target { package: "pkg".into(), kind: TargetKind::Test, name: name.into() }
}

fn annotated(name: &str, annotations: Annotations) -> Test {
    Test { annotations: annotations.leak(), ..Test::named(name) }
}

fn verdict(outcome: Outcome) -> Verdict {
    let failure = Failure::caused(Cause::Panic, "boom").at("src/a b.rs", 7);
    let fails = outcome.is_red() && outcome != Outcome::Upass;
    let mut attempt = Attempt::new(if fails { Ending::Failed(failure) } else { Ending::Passed });
    if let (Outcome::SetupFail, Ending::Failed(failure)) = (outcome, &attempt.ending) {
        attempt.ending = Ending::SetupFailed(failure.clone());
    }
    (attempt.wall, attempt.cpu) = (Duration::from_millis(1500), Duration::from_micros(20));
    Verdict { outcome, tally: outcome.tally(), reason: None, attempt, earlier: Vec::new() }
}

fn because(outcome: Outcome, reason: &str) -> Verdict {
    Verdict { reason: Some(reason.into()), ..verdict(outcome) }
}

fn printing(outcome: Outcome, output: impl Into<Vec<u8>>) -> Verdict {
    let mut verdict = verdict(outcome);
    verdict.attempt.output = output.into();
    verdict
}

fn denied(outcome: Outcome) -> Verdict {
    Verdict { tally: Tally::Failed, ..verdict(outcome) }
}

/// One of each kind of line.
fn mixed() -> Vec<(Test, Verdict)> {
    vec![
        (Test::named("a::passes"), verdict(Outcome::Pass)),
        (Test::named("a::fails"), printing(Outcome::Fail, "said")),
        (
            annotated("b::ignored", Annotations::new().ignore("slow")),
            because(Outcome::Skip, "slow"),
        ),
        (Test::named("b::known"), because(Outcome::Xfail, "bug 12")),
        (Test::named("b::needs"), denied(Outcome::Missing)),
    ]
}

/// Each outcome as it is and denied, named for which it is.
fn every_outcome() -> Vec<(Test, Verdict)> {
    let both = |&outcome: &Outcome| {
        let plain = (Test::named(format!("plain::{outcome}")), verdict(outcome));
        [plain, (Test::named(format!("denied::{outcome}")), denied(outcome))]
    };
    Outcome::ALL.iter().flat_map(both).collect()
}

/// A failure and a skip with hostile text wherever text can be.
fn hostile() -> Vec<(Test, Verdict)> {
    let mut failed = printing(Outcome::Fail, [HOSTILE.as_bytes(), b"\xff\xc3"].concat());
    failed.attempt.ending = Ending::Failed(Failure::new(format!("!{HOSTILE}")).at(HOSTILE, 1));
    failed.earlier.push(failed.attempt.clone());
    let skipped = because(Outcome::Skip, HOSTILE);
    vec![(Test::named(HOSTILE), failed), (Test::named(format!("2{HOSTILE}")), skipped)]
}
