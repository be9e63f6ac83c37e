//! `--format tap`, in version 13, since `prove` rejects 14.
//!
//! The plan comes last: a failure outside any test adds a point, and a stream that is cut short
//! then has no plan, which is a failure.

use super::describe::{self, Names};
use super::json;
use super::subtests::Held;
use super::text::{self, put};
use crate::event::{Event, Stop, Summary};
use crate::model::{Outcome, Test, Verdict};
use crate::options::Options;

/// Perl's pattern for a quoted string gives up on long ones.
const LONGEST_SCALAR: usize = 4 << 10;

pub struct Tap {
    names: Names,
    show_output: bool,
    subtests: Held,
    points: usize,
}

impl Tap {
    pub fn new(options: &Options, names: Names) -> Self {
        let subtests = Held::default();
        Self { names, show_output: options.reports.show_output, subtests, points: 0 }
    }

    pub fn event(&mut self, out: &mut String, event: &Event) {
        match *event {
            Event::RunStarted { shuffle_seed, .. } => {
                out.push_str("TAP version 13\n");
                if let Some(seed) = shuffle_seed {
                    put!(out, "# shuffle seed: {seed}\n");
                }
            }
            Event::StillRunning { test, elapsed } => {
                put!(
                    out,
                    "# still running after {}s: {}\n",
                    elapsed.as_secs(),
                    self.names.shown(test)
                );
            }
            Event::Subtest { parent, name, verdict } => self.subtests.add(parent, name, verdict),
            Event::Unchanged(tests) => {
                let verdict = &describe::unchanged();
                for test in tests {
                    self.event(out, &Event::Finished { test, verdict });
                }
            }
            Event::Restarting(test) => drop(self.subtests.take(test)),
            Event::Retrying { test, .. } => {
                self.subtests.take(test);
                put!(out, "# retrying: {}\n", self.names.shown(test));
            }
            Event::Finished { test, verdict } => {
                if !self.subtests.is_empty() {
                    self.push_subtests(out, test, verdict);
                }
                self.points += 1;
                let mut name = String::new();
                self.names.push(&mut name, test, push_escaped);
                self.push_point(out, self.points, &name, verdict, false);
            }
            Event::Considered { .. }
            | Event::RoundStarted(_)
            | Event::Started(_)
            | Event::Tallied { .. }
            | Event::Note(_)
            | Event::RunFinished(_) => {}
        }
    }

    /// Indented, which readers of version 14 understand and those of 13 pass over.
    fn push_subtests(&mut self, out: &mut String, parent: &Test, verdict: &Verdict) {
        let subtests = self.subtests.take(parent);
        if subtests.is_empty() {
            return;
        }
        let mut parent_name = String::new();
        self.names.push(&mut parent_name, parent, push_escaped);
        put!(out, "# Subtest: {parent_name}\n");
        for (index, subtest) in subtests.iter().enumerate() {
            let (mut name, mut point) = (format!("{parent_name}::"), String::new());
            push_escaped(&mut name, &subtest.name);
            self.push_point(&mut point, index + 1, &name, &subtest.verdict, !verdict.fails_run());
            push_lines(out, "    ", &point);
        }
        put!(out, "    1..{}\n", subtests.len());
    }

    fn push_point(
        &self,
        out: &mut String,
        number: usize,
        name: &str,
        verdict: &Verdict,
        excused: bool,
    ) {
        use Outcome::*;
        let (status, directive) = match verdict.outcome {
            _ if verdict.fails_run() && excused => ("not ok ", Some("TODO")),
            _ if verdict.fails_run() => ("not ok ", None),
            Fail | WipFail | Upass | Timeout | SetupFail | CompileFail => ("not ok ", None),
            Pass | Fast | Slow | Tolerable | FlakyPass | WipPass => ("ok ", None),
            Xfail | FlakyFail => ("not ok ", Some("TODO")),
            Skip | Missing | Cancelled | Unavailable => ("ok ", Some("SKIP")),
        };
        out.push_str(status);
        out.push_str(itoa::Buffer::new().format(number));
        out.push_str(" - ");
        out.push_str(name);
        if let Some(directive) = directive {
            put!(out, " # {directive} ");
            push_escaped(out, verdict.reason.as_deref().unwrap_or(verdict.outcome.name()));
        }
        out.push('\n');
        if !describe::is_plain_pass(verdict) {
            push_diagnostics(out, verdict);
        }
        if verdict.fails_run() || self.show_output {
            let output = String::from_utf8_lossy(&verdict.attempt.output);
            // The bar keeps a printed `Subtest: x` from opening one.
            push_lines(out, "# | ", &text::printable(&output, false));
        }
    }

    pub fn close(&self, out: &mut String, summary: &Summary, ok: bool) {
        match self.points {
            0 if ok => out.push_str("1..0 # SKIP no test was selected\n"),
            points => put!(out, "1..{points}\n"),
        }
        match summary.stop {
            Some(Stop::FailFast | Stop::MaxFail) => {}
            Some(stop) => put!(out, "Bail out! {}\n", describe::stop(stop)),
            None if !ok && summary.tests.failed == 0 => {
                out.push_str("Bail out! a report was not written\n")
            }
            None => {}
        }
    }
}

/// A YAML block. A JSON string is a YAML one too.
fn push_diagnostics(out: &mut String, verdict: &Verdict) {
    put!(out, "  ---\n  outcome: {}\n", verdict.outcome);
    let failure = verdict.failure();
    let fields = [
        ("message", describe::message(verdict)),
        ("cause", failure.map(|failure| failure.cause.name().to_owned())),
        ("at", failure.and_then(|failure| failure.location.as_ref()).map(|at| at.to_string())),
    ];
    for (key, value) in fields {
        let Some(value) = value else { continue };
        put!(out, "  {key}: \"");
        let value = text::excerpt(value.as_bytes(), LONGEST_SCALAR);
        json::push_escaped(out, &text::printable(&value, false));
        out.push_str("\"\n");
    }
    out.push_str("  ...\n");
}

fn push_lines(out: &mut String, prefix: &str, text: &str) {
    for line in text.lines() {
        put!(out, "{prefix}{line}\n");
    }
}

/// Keeps text on its line, and keeps a `#` in it from starting a directive.
fn push_escaped(out: &mut String, text: &str) {
    if text::is_plain(text) {
        return out.push_str(text);
    }
    out.push_str(&text::inline(text).replace('\\', "\\\\").replace('#', "\\#"));
}
