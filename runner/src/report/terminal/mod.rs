//! The report that people read. It keeps libtest's lines, so tools that scrape those still work.

mod assertion;
mod blocks;
mod closing;
mod dots;
pub mod progress;
mod rounds;
mod suites;
mod tallies;

use termcolor::Color as Hue;

use self::blocks::Section;
use self::closing::Slowest;
use self::dots::Dots;
use self::rounds::Rounds;
use self::suites::Suites;
use self::tallies::Tables;
use super::RunInfo;
use super::describe::{self, Names, Rerun};
use super::style::{self, Style};
use super::subtests::Held;
use super::text::{self, put};
use crate::event::{Event, Summary};
use crate::model::{Outcome, Tally, Test, Verdict};
use crate::options::{Format, Options};

pub struct Terminal {
    names: Names,
    style: Style,
    rerun: Rerun,
    verbosity: u8,
    show_times: bool,
    all_ignored: bool,
    watched: bool,
    unchanged: usize,
    /// The end of a passing test's line, made once.
    passed: String,
    /// A limit of failures may cancel thousands, which the closing lines count.
    hides_cancelled: bool,
    rounds: Option<Rounds>,
    dots: Option<Dots>,
    suites: Option<Suites>,
    slowest: Option<Slowest>,
    tables: Tables,
    failed_subtests: Held,
    successes: Option<Section>,
    failures: Section,
    /// The name and the `rerun:` line of each test that passed only when retried.
    retried: String,
}

impl Terminal {
    pub fn new(options: &Options, run: &RunInfo, style: Style) -> Self {
        let reports = &options.reports;
        let verbosity = if reports.format == Format::Terse { 0 } else { reports.verbosity };
        Self {
            names: Names::new(run),
            rerun: Rerun::new(options, run),
            verbosity,
            show_times: reports.report_time || verbosity >= 2,
            all_ignored: options.running.bench_only,
            watched: options.running.watched,
            unchanged: 0,
            passed: format!(" ... {}\n", style.paint(Hue::Green, "ok")),
            hides_cancelled: options.running.failure_limit().is_some() && verbosity < 2,
            rounds: options.running.repeat.map(|repeat| Rounds::new(repeat, verbosity >= 2)),
            dots: (verbosity == 0).then(|| Dots::new(options.running.no_capture)),
            suites: (verbosity >= 2).then(Suites::default),
            slowest: reports.timings.then(Slowest::default),
            tables: Tables::default(),
            failed_subtests: Held::default(),
            successes: reports.show_output.then(|| Section::new("successes")),
            failures: Section::new("failures"),
            retried: String::new(),
            style,
        }
    }

    pub fn event(&mut self, out: &mut String, event: &Event) {
        match *event {
            Event::Started(_) => {}
            Event::Unchanged(tests) => self.unchanged = tests.len(),
            // Under `watch` a save cancels the rest of a run, whose lines would scroll its failures
            // away.
            Event::Finished { verdict, .. }
                if self.watched && verdict.outcome == Outcome::Cancelled => {}
            Event::Finished { test, verdict } => self.finished(out, test, verdict),
            Event::RunStarted { tests, shuffle_seed, workers, .. } => {
                if self.verbosity >= 3 {
                    put!(out, "workers: {workers}\n");
                }
                put!(out, "\nrunning {}", text::counted(tests.len(), "test"));
                if let Some(rounds) = &self.rounds {
                    rounds.push_plan(out);
                }
                if let Some(seed) = shuffle_seed {
                    put!(out, " (shuffle seed: {seed})");
                }
                out.push('\n');
                if let Some(dots) = &mut self.dots {
                    dots.total = tests.len();
                }
            }
            Event::RoundStarted(number) => {
                self.end_row(out);
                if let Some(rounds) = &mut self.rounds {
                    rounds.begin(out, number);
                }
            }
            Event::StillRunning { test, elapsed } => {
                self.end_row(out);
                let (name, seconds) = (self.names.shown(test), elapsed.as_secs());
                put!(out, "test {name} has been running for over {seconds} seconds\n");
            }
            Event::Subtest { parent, name, verdict } => {
                if verdict.fails_run() {
                    self.failed_subtests.add(parent, name, verdict);
                }
                if self.shows_details() {
                    out.push_str("subtest ");
                    self.names.push(out, parent, text::push_inline);
                    out.push_str("::");
                    text::push_inline(out, name);
                    self.push_result(out, verdict, false);
                }
            }
            Event::Restarting(test) => drop(self.failed_subtests.take(test)),
            Event::Retrying { test, verdict } => {
                self.failed_subtests.take(test);
                if self.shows_details() {
                    let message = text::headline(&describe::message(verdict).unwrap_or_default());
                    let (name, number) = (self.names.shown(test), verdict.earlier.len() + 1);
                    let retrying = self.style.paint(Hue::Yellow, "retrying");
                    put!(out, "{retrying} {name} after try {number}: {message}\n");
                }
            }
            Event::Considered { .. } | Event::Note(_) => {
                self.end_row(out);
                push_remark(out, &self.names, event);
            }
            Event::Tallied { test, tallies } => self.tables.add(test, tallies),
            Event::RunFinished(summary) => self.run_finished(out, summary),
        }
        if let Some(suites) = &mut self.suites {
            suites.event(out, &self.names, event);
        }
    }

    fn finished(&mut self, out: &mut String, test: &Test, verdict: &Verdict) {
        if let Some(slowest) = &mut self.slowest {
            slowest.consider(&self.names, test, verdict);
        }
        let failed = verdict.fails_run();
        let mut is_hidden = self.hides_cancelled
            && matches!(verdict.outcome, Outcome::Cancelled)
            && verdict.attempt.wall.is_zero()
            && !failed;
        if let Some(rounds) = &mut self.rounds {
            is_hidden = is_hidden || !rounds.admit(out, test, verdict);
        }
        if is_hidden {
            return drop(self.failed_subtests.take(test));
        }
        if !failed && describe::passed_on_retry(test, verdict) {
            let (name, label) = (self.names.shown(test), self.style.paint(Hue::Cyan, "rerun:"));
            put!(self.retried, "    {name}\n    {label} {}\n", self.rerun.command(test, verdict));
        }
        match &mut self.dots {
            None => {
                let ignored =
                    matches!(verdict.outcome, Outcome::Skip) && self.is_plain_ignore(test, verdict);
                out.push_str("test ");
                self.names.push(out, test, text::push_inline);
                if test.annotations.should_panic && !ignored {
                    out.push_str(" - should panic");
                }
                self.push_result(out, verdict, ignored);
            }
            Some(dots) if failed => {
                dots.end_row(out);
                dots.done += 1;
                put!(
                    out,
                    "{} --- {}\n",
                    self.names.shown(test),
                    self.style.paint(Hue::Red, "FAILED")
                );
            }
            Some(dots) => dots.add(out, &self.style, verdict),
        }
        if failed || self.successes.is_some() || !self.failed_subtests.is_empty() {
            self.keep_block(out, test, verdict);
        }
    }

    fn keep_block(&mut self, out: &mut String, test: &Test, verdict: &Verdict) {
        let subtests = self.failed_subtests.take(test);
        let (section, block) = match &mut self.successes {
            _ if verdict.fails_run() => {
                let rerun = self.rerun.command(test, verdict);
                (
                    &mut self.failures,
                    blocks::of_failure(&self.style, test, verdict, &subtests, &rerun),
                )
            }
            Some(successes) if verdict.tally == Tally::Passed => {
                (successes, blocks::of_success(&self.style, verdict))
            }
            _ => return,
        };
        let is_awaited = self.watched && verdict.fails_run() && section.is_empty();
        section.add(self.names.shown(test), &block);
        if is_awaited || section.is_full() {
            if let Some(dots) = &mut self.dots {
                dots.end_row(out);
            }
            section.print_blocks(out);
        }
    }

    /// Whether libtest would have skipped it too, and for the same reason.
    fn is_plain_ignore(&self, test: &Test, verdict: &Verdict) -> bool {
        let ignore = test.annotations.ignore.as_ref();
        self.all_ignored || ignore.is_some_and(|mark| mark.reason == verdict.reason)
    }

    /// All that follows the name on a test's line.
    fn push_result(&self, out: &mut String, verdict: &Verdict, plain_ignore: bool) {
        use Outcome::*;
        if !self.show_times && describe::is_plain_pass(verdict) {
            return out.push_str(&self.passed);
        }
        let (name, reason) = (verdict.outcome.name(), describe::reason(verdict));
        let (word, detail) = match verdict.outcome {
            _ if describe::is_denied(verdict) => ("FAILED", reason),
            Pass => ("ok", None),
            Fail => ("FAILED", None),
            Skip if plain_ignore => ("ignored", reason),
            Timeout | SetupFail | CompileFail => (name, describe::message(verdict)),
            Fast | Slow | Tolerable | Xfail | FlakyPass | FlakyFail | WipPass | WipFail | Upass => {
                (name, reason)
            }
            Skip | Missing | Cancelled | Unavailable => (name, reason),
        };
        put!(out, " ... {}", self.style.paint(style::hue_of_verdict(verdict), word));
        if let Some(detail) = detail {
            put!(out, ", {}", text::headline(&detail));
        }
        if self.show_times && !plain_ignore {
            put!(out, " <{:.3}s>", verdict.attempt.wall.as_secs_f64());
        }
        out.push('\n');
    }

    /// Whether subtests and retries get lines.
    fn shows_details(&self) -> bool {
        self.dots.is_none() && !self.rounds.as_ref().is_some_and(Rounds::is_quiet)
    }

    fn end_row(&mut self, out: &mut String) {
        if let Some(dots) = &mut self.dots {
            dots.end_row(out);
        }
    }

    fn run_finished(&mut self, out: &mut String, summary: &Summary) {
        self.end_row(out);
        if let Some(successes) = &mut self.successes {
            successes.print(out);
        }
        if !self.failures.is_empty() {
            self.failures.print(out);
        }
        if !self.retried.is_empty() {
            put!(
                out,
                "\npassed only when retried in a new process, so another test may be the cause:\n{}",
                self.retried
            );
        }
        if summary.rounds > 0 {
            rounds::print_rates(out, &self.style, &self.names, summary);
        }
        if let Some(slowest) = &self.slowest {
            slowest.print(out);
        }
        self.tables.print(out, &self.names, self.verbosity >= 2);
        closing::print_thread_panics(out, &self.style, &self.names, &summary.thread_panics);
        closing::print_counts(out, &self.style, summary, self.unchanged, self.verbosity);
    }

    pub fn close(&self, out: &mut String, summary: &Summary, ok: bool) {
        closing::print_last_line(out, &self.style, summary, ok);
    }
}

/// Appends the events that are for people alone, and that formats for programs leave to stderr.
pub fn push_remark(out: &mut String, names: &Names, event: &Event) {
    match *event {
        Event::Considered { test, kept, reason } => {
            let decision = if kept { "kept" } else { "dropped" };
            put!(out, "{decision:7} {}: {}\n", names.shown(test), text::inline(reason));
        }
        Event::Note(note) => blocks::push_echo(out, &Style::default(), &format!("note: {note}")),
        _ => {}
    }
}

pub fn push_options(out: &mut String, in_force: &[String]) {
    put!(out, "options in force:{}\n", if in_force.is_empty() { " the defaults" } else { "" });
    for option in in_force {
        put!(out, "    {}\n", text::inline(option));
    }
}
