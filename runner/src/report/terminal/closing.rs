//! The end of a run: the slowest tests, the counts, and libtest's last line.

use std::time::Duration;

use termcolor::Color as Hue;

use crate::event::{Counts, PassedPanic, Summary};
use crate::model::{Outcome, Tally, Test, Verdict};
use crate::report::describe::{self, Names};
use crate::report::style::{self, Style};
use crate::report::text::{self, put};

const COLUMNS: usize = 80;
const SLOWEST_SHOWN: usize = 10;
const PANICS_SHOWN: usize = 20;

/// Wall time, CPU time and name, slowest first.
#[derive(Default)]
pub struct Slowest(Vec<(Duration, Duration, String)>);

impl Slowest {
    pub fn consider(&mut self, names: &Names, test: &Test, verdict: &Verdict) {
        let wall = verdict.attempt.wall;
        let too_quick = self.0.len() == SLOWEST_SHOWN && wall <= self.0[SLOWEST_SHOWN - 1].0;
        if too_quick || (verdict.tally == Tally::Ignored && wall.is_zero()) {
            return;
        }
        let rank = self.0.partition_point(|other| other.0 >= wall);
        self.0.insert(rank, (wall, verdict.attempt.cpu, names.shown(test)));
        self.0.truncate(SLOWEST_SHOWN);
    }

    pub fn print(&self, out: &mut String) {
        if !self.0.is_empty() {
            out.push_str("\nslowest tests:\n      wall       cpu\n");
        }
        for (wall, cpu, name) in &self.0 {
            put!(out, "{:9.3}s{:9.3}s  {name}\n", wall.as_secs_f64(), cpu.as_secs_f64());
        }
    }
}

pub fn print_thread_panics(out: &mut String, style: &Style, names: &Names, all: &[PassedPanic]) {
    if all.is_empty() {
        return;
    }
    put!(out, "\n{}\n", style.paint(Hue::Yellow, "panics on other threads:"));
    for PassedPanic { test, panic, is_late } in all.iter().take(PANICS_SHOWN) {
        let name = test.map_or("(traced to no test)".into(), |test| names.shown(test));
        put!(out, "    {name}{}\n", if *is_late { " (after it had ended)" } else { "" });
        put!(out, "        {} panicked", text::inline(&panic.thread()));
        if let Some(location) = &panic.failure.location {
            put!(out, " at {}", style.location(location));
        }
        put!(out, ":\n        {}\n", text::headline(&panic.failure.message));
    }
    if all.len() > PANICS_SHOWN {
        put!(out, "    and {} more\n", all.len() - PANICS_SHOWN);
    }
    out.push_str("--thread-panics=fail fails these; #[test_case(thread_panics)] allows them\n");
}

/// `3 PASS` and so on, for each outcome that occurred.
pub fn by_outcome(counts: &Counts) -> impl Iterator<Item = (Outcome, String)> {
    let occurred = Outcome::ALL.iter().filter(|outcome| counts.of(**outcome) > 0);
    occurred.map(|&outcome| (outcome, format!("{} {outcome}", counts.of(outcome))))
}

pub fn print_counts(
    out: &mut String,
    style: &Style,
    summary: &Summary,
    unchanged: usize,
    verbosity: u8,
) {
    let Summary { tests, filtered_out, replacements, .. } = summary;
    out.push('\n');
    if tests.passed + tests.failed + tests.ignored + unchanged == 0 {
        match filtered_out {
            0 => out.push_str("no tests to run\n"),
            _ => put!(out, "no tests matched the selection ({filtered_out} filtered out)\n"),
        }
    }
    print_outcomes(out, style, "outcomes:", tests);
    print_outcomes(out, style, "subtests:", &summary.subtests);
    if unchanged > 0 {
        put!(out, "unchanged: {}, not run\n", text::counted(unchanged, "test"));
    }
    if tests.crashed > 0 {
        put!(out, "crashes:  {} of {}\n", tests.crashed, text::counted(tests.failed, "failure"));
    }
    if verbosity >= 2 {
        let causes = replacements.iter().filter(|(_, count)| *count > 0);
        let causes: Vec<_> = causes.map(|(cause, count)| format!("{cause}: {count}")).collect();
        match replacements.iter().map(|(_, count)| count).sum::<usize>() {
            0 => out.push_str("workers replaced: 0\n"),
            total => put!(out, "workers replaced: {total} ({})\n", causes.join(", ")),
        }
    }
    if let Some(stop) = summary.stop {
        put!(out, "{}\n", style.paint(Hue::Red, &describe::stop(stop)));
    }
}

fn print_outcomes(out: &mut String, style: &Style, label: &str, counts: &Counts) {
    let mut column = 0;
    for (outcome, count) in by_outcome(counts) {
        if column == 0 {
            out.push_str(label);
            column = label.len();
        } else if column + count.len() + ", ,".len() > COLUMNS {
            put!(out, ",\n{:1$}", "", label.len());
            column = label.len();
        } else {
            out.push(',');
            column += 1;
        }
        put!(out, " {}", style.paint(style::hue(outcome), &count));
        column += 1 + count.len();
    }
    text::end_line(out);
}

pub fn print_last_line(out: &mut String, style: &Style, summary: &Summary, ok: bool) {
    let Counts { passed, failed, ignored, .. } = summary.tests;
    let result = if ok { style.paint(Hue::Green, "ok") } else { style.paint(Hue::Red, "FAILED") };
    put!(out, "\ntest result: {result}. {passed} passed; {failed} failed; {ignored} ignored; ");
    let (filtered_out, seconds) = (summary.filtered_out, summary.elapsed.as_secs_f64());
    put!(out, "0 measured; {filtered_out} filtered out; finished in {seconds:.2}s\n\n");
}
