//! `--repeat`: whether another round is due, and how often each test has gone wrong.

use std::collections::VecDeque;
use std::time::Duration;

use crate::event::Rate;
use crate::model::{Attempt, Outcome, Tally, Test, Verdict};
use crate::options::Repeat;

pub struct Rounds {
    repeat: Repeat,
    /// From 1.
    pub number: usize,
    /// The results that every round has without running their tests.
    pub decided: VecDeque<(usize, Attempt)>,
    /// By rank.
    rates: Vec<Rate>,
}

impl Rounds {
    pub fn new(
        repeat: Repeat,
        tests: &'static [Test],
        decided: VecDeque<(usize, Attempt)>,
    ) -> Self {
        let mut rates = Vec::with_capacity(tests.len());
        for test in tests {
            rates.push(Rate { test, runs: 0, failed: 0, first_bad_round: 0 });
        }
        Self { repeat, number: 1, decided, rates }
    }

    pub fn is_another_due(&self, elapsed: Duration) -> bool {
        match self.repeat {
            Repeat::Times(count) => self.number < count,
            Repeat::For(time) => elapsed < time && self.decided.len() < self.rates.len(),
        }
    }

    /// Returns whether history needs the result. It keeps a run's worst, and rounds may be millions.
    pub fn add(&mut self, rank: usize, verdict: &Verdict) -> bool {
        let rate = &mut self.rates[rank];
        if verdict.went_wrong() {
            (rate.runs, rate.failed) = (rate.runs + 1, rate.failed + 1);
            if rate.failed == 1 {
                rate.first_bad_round = self.number;
            }
            return true;
        }
        let has_run = !matches!(verdict.tally, Tally::Ignored);
        rate.runs += usize::from(has_run);
        self.number == 1 || (has_run && !matches!(verdict.outcome, Outcome::Pass))
    }

    pub fn into_rates(mut self) -> Vec<Rate> {
        self.rates.retain(|rate| rate.runs > 0);
        self.rates
    }
}
