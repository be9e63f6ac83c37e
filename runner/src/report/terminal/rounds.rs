//! `--repeat`: later rounds show only what is new, and the run ends with each test's rate.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use termcolor::Color as Hue;

use crate::event::{Rate, Summary};
use crate::model::{Outcome, Test, Verdict};
use crate::options::Repeat;
use crate::report::describe::Names;
use crate::report::style::Style;
use crate::report::text::{self, put};
use crate::sorting;

/// A log has no progress bar, so it gets a line this often.
const SIGN_OF_LIFE: Duration = Duration::from_secs(30);

pub struct Rounds {
    repeat: Repeat,
    number: usize,
    /// The last round that had a heading, and when.
    headed: (usize, Instant),
    /// The target, and the outcome and name, of each bad result that was shown.
    shown: HashSet<(u32, String)>,
    shows_all: bool,
}

impl Rounds {
    pub fn new(repeat: Repeat, shows_all: bool) -> Self {
        Self { repeat, number: 1, headed: (1, Instant::now()), shown: HashSet::new(), shows_all }
    }

    pub fn push_plan(&self, out: &mut String) {
        match self.repeat {
            Repeat::Times(count) => put!(out, ", {count} times"),
            Repeat::For(time) => put!(out, ", for {}", humantime::format_duration(time)),
        }
    }

    pub fn begin(&mut self, out: &mut String, number: usize) {
        self.number = number;
        if self.shows_all || self.headed.1.elapsed() > SIGN_OF_LIFE {
            self.push_heading(out);
        }
    }

    fn push_heading(&mut self, out: &mut String) {
        if self.headed.0 != self.number {
            self.headed = (self.number, Instant::now());
            put!(out, "round {}\n", self.number);
        }
    }

    pub fn is_quiet(&self) -> bool {
        self.number > 1 && !self.shows_all
    }

    /// Whether the result is to be shown. If so, it has its round's heading above it.
    pub fn admit(&mut self, out: &mut String, test: &Test, verdict: &Verdict) -> bool {
        let is_new = verdict.went_wrong()
            && self.shown.insert((test.target, format!("{} {}", verdict.outcome, test.name)));
        let was_cut_short =
            verdict.outcome == Outcome::Cancelled && !verdict.attempt.wall.is_zero();
        let is_shown = is_new || was_cut_short || !self.is_quiet();
        if is_shown {
            self.push_heading(out);
        }
        is_shown
    }
}

pub fn print_rates(out: &mut String, style: &Style, names: &Names, summary: &Summary) {
    let mut bad = summary.rates.clone();
    bad.retain(|rate| rate.failed > 0);
    sorting::sort_by_key(&mut bad, |rate| {
        (rate.runs - rate.failed) as u64 * 1_000_000 / rate.runs as u64
    });
    put!(out, "\nin {}:\n", text::counted(summary.rounds, "round"));
    if !bad.is_empty() {
        out.push_str("     rate          failed  first bad round\n");
    }
    for Rate { test, runs, failed, first_bad_round } in &bad {
        let percent = 100.0 * *failed as f64 / *runs as f64;
        let rate = if percent < 0.05 { "<0.1%".into() } else { format!("{percent:.1}%") };
        let (rate, share) =
            (style.paint(Hue::Red, &format!("{rate:>9}")), format!("{failed} of {runs}"));
        put!(out, "{rate} {share:>15} {first_bad_round:>16}  {}\n", names.shown(test));
    }
    if summary.rates.len() > bad.len() {
        put!(out, "    {} never failed\n", text::counted(summary.rates.len() - bad.len(), "test"));
    }
}
