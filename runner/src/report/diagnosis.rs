//! `--diagnose`: a mark for each run as it ends, and then what they showed.

use std::time::Duration;

use termcolor::Color as Hue;

use super::describe::{self, Rerun};
use super::text::{self, put};
use super::{Reports, RunInfo};
use crate::event::Stop;
use crate::model::{Source, Test, Verdict};
use crate::options::{Options, ReportOptions};

const LABEL_WIDTH: usize = 28;
const MARKS_PER_LINE: usize = 48;
/// More tests than this are counted, and neither named nor put in a command.
const MOST_NAMED: usize = 40;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Count {
    pub failed: usize,
    pub runs: usize,
}

/// Other tests with which the one in question fails.
pub struct Culprits<'a> {
    /// Those tests and the diagnosed one, in the order that they start.
    pub tests: Vec<&'a Test>,
    /// With one thread, it runs after them.
    pub threads: usize,
    /// `None` if the search was cut short, so that fewer may do.
    pub count: Option<Count>,
}

pub struct Finding<'a> {
    pub test: &'a Test,
    pub alone: Count,
    pub in_all: Count,
    pub culprits: Option<Culprits<'a>>,
    /// The latest of its failures.
    pub failure: Option<&'a Verdict>,
    pub stop: Option<Stop>,
    pub elapsed: Duration,
}

pub struct Diagnosis {
    reports: Reports,
    rerun: Rerun,
    has_retries: bool,
    /// What the marks on the present line are for, and how many there are.
    label: String,
    marks: usize,
}

impl Diagnosis {
    /// It is for people, so no format or file that the options ask for applies.
    pub fn open(options: &Options, run: RunInfo) -> Result<Self, String> {
        let reports = ReportOptions { color: options.reports.color, ..ReportOptions::default() };
        Ok(Self {
            rerun: Rerun::new(options, &run),
            reports: Reports::open(&Options { reports, ..Options::default() }, run)?,
            has_retries: options.policy.retries > 0,
            label: String::new(),
            marks: 0,
        })
    }

    pub fn begin(&mut self, test: &Test, limit: Duration, is_recorded: bool) {
        let (name, limit) = (self.reports.names.shown(test), humantime::format_duration(limit));
        put!(self.reports.buffer, "\ndiagnosing {name}, for at most {limit}\n");
        if !is_recorded {
            self.reports
                .tell("note: no failed run of it is on record, so tests go in order of name\n");
        }
    }

    /// Fails if nobody is reading.
    pub fn begin_run(&mut self, others: usize, threads: usize) -> Result<(), Stop> {
        let label = match (others, threads) {
            (0, _) => "by itself".into(),
            (_, 1) => format!("after {}", text::counted(others, "test")),
            _ => format!("beside {}", text::counted(others, "test")),
        };
        if label != self.label || self.marks == MARKS_PER_LINE {
            let end = if self.label.is_empty() { "" } else { "\n" };
            put!(self.reports.buffer, "{end}    {label:0$}", LABEL_WIDTH - 4);
            (self.label, self.marks) = (label, 0);
        }
        self.reports.flush().map_err(|_| Stop::Broken)
    }

    pub fn end_run(&mut self, failed: bool) {
        let (hue, mark) = if failed { (Hue::Red, "F") } else { (Hue::Green, ".") };
        self.reports.buffer += &self.reports.style.paint(hue, mark);
        self.marks += 1;
    }

    /// Ends the line of marks, before an error.
    pub fn abandon(&mut self) {
        self.reports.buffer.push('\n');
        let _ = self.reports.flush();
    }

    pub fn close(&mut self, finding: &Finding) -> Result<(), String> {
        let Finding { in_all, elapsed, .. } = finding;
        let (runs, seconds) = (text::counted(in_all.runs, "run"), elapsed.as_secs_f64());
        let mut out = format!("\n{runs} in {seconds:.2}s\n");
        match finding.stop {
            None => {}
            Some(Stop::RunTimeout) => {
                out +=
                    "the time ran out; --run-timeout gives more, and --timeout ends a hung test\n";
            }
            Some(stop) => put!(out, "{}\n", describe::stop(stop)),
        }
        let (tests, flags) = self.push_conclusion(&mut out, finding);
        if let Some(verdict) = finding.failure {
            let style = &self.reports.style;
            put!(out, "{}", style.paint(Hue::Red, verdict.outcome.name()));
            if let Some(location) = describe::location(finding.test, verdict) {
                put!(out, " at {}", style.location(location));
            }
            put!(out, ": {}\n", text::headline(&describe::message(verdict).unwrap_or_default()));
            if !tests.is_empty() {
                let retries = if self.has_retries { " --retries 0" } else { "" };
                let flags = [self.rerun.isolation(), retries, &flags].concat();
                let command = self.rerun.command_for(&tests, verdict, &flags);
                put!(out, "{} {command}\n", style.paint(Hue::Cyan, "rerun:"));
            }
        }
        self.reports.tell(&(out + "\n"));
        self.reports.flush().map_err(|error| format!("cannot write to stdout: {error}"))
    }

    /// Returns the tests and the flags of the command that shows it.
    fn push_conclusion<'a>(
        &self,
        out: &mut String,
        finding: &Finding<'a>,
    ) -> (Vec<&'a Test>, String) {
        let Finding { test, alone, in_all, .. } = *finding;
        let Reports { names, style, .. } = &self.reports;
        let mut conclude = |hue, conclusion: &str| {
            put!(out, "\n{} {}\n", names.shown(test), style.paint(hue, conclusion));
        };
        if in_all.runs == 0 {
            conclude(Hue::Yellow, "had not ended its first run");
            return (Vec::new(), String::new());
        }
        if alone.failed > 0 && alone.failed == alone.runs {
            conclude(Hue::Red, "always fails");
            put!(out, "it failed {} by itself\n", share(alone));
            return (vec![test], String::new());
        }
        if alone.failed > 0 {
            let times = text::counted(alone.failed, "time");
            conclude(Hue::Red, &format!("fails {times} in {} by itself", alone.runs));
            return (vec![test], repeat(alone));
        }
        let Some(Culprits { tests, threads, count }) = &finding.culprits else {
            conclude(Hue::Yellow, &format!("failed {}", share(in_all)));
            out.push_str("the failure could not be reproduced\n");
            return (Vec::new(), String::new());
        };
        let others = tests.len() - 1;
        let them = if others == 1 { "it" } else { "them" };
        let these = if others == 1 { "this test".into() } else { format!("these {others} tests") };
        conclude(
            Hue::Red,
            &format!("fails {} {these}:", if *threads == 1 { "after" } else { "beside" }),
        );
        if others > MOST_NAMED {
            out.push_str("    (too many to name, since the search was cut short)\n");
            return (Vec::new(), String::new());
        }
        let (mut flags, mut is_sorted) = (format!(" --test-threads {threads}"), true);
        for (index, other) in tests.iter().enumerate() {
            is_sorted &= index == 0 || tests[index - 1].name < other.name;
            if !std::ptr::eq(*other, test) {
                put!(out, "    {}\n", names.shown(other));
            }
        }
        // With several threads, history could change the order. Nothing changes libtest's.
        if (!is_sorted || (2..tests.len()).contains(threads)) && test.source != Source::FOREIGN {
            flags += " --in-order";
        }
        match *count {
            Some(count) => {
                put!(
                    out,
                    "it failed {} with {them}, and {} by itself\n",
                    share(count),
                    share(alone)
                )
            }
            None => out.push_str("the search was cut short, so fewer may do\n"),
        }
        if *threads > 1 || count.is_some_and(|count| count.failed < count.runs) {
            flags += &repeat(count.unwrap_or_default());
        }
        (tests.clone(), flags)
    }
}

fn share(Count { failed, runs }: Count) -> String {
    format!("{failed} of {}", text::counted(runs, "run"))
}

/// Enough rounds to expect five failures.
fn repeat(Count { failed, runs }: Count) -> String {
    format!(" --repeat {}", (5 * runs / failed.max(1)).max(1).next_multiple_of(10))
}
