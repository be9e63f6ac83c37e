//! Runs the selected tests to the end, and sees that each gets exactly one outcome.

mod binary;
mod crew;
mod desk;
mod errands;
mod ledger;
mod local;
mod locks;
mod output;
mod pool;
mod process;
mod running;
mod seat;

pub use binary::{Binary, Memory, Program, Selected};
pub use crew::Crew;
pub use errands::{excuses, list};
pub use local::Supervision;

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use crate::event::{Event, Stop};
use crate::lasting::lasting;
use crate::model::{Ending, Failure, Test};
use crate::options::{Options, RunOptions};
use crate::report::Reports;
use crate::schedule::{self, Order, Planner};
use errands::Hosts;
use ledger::Ledger;
use locks::Locks;
use pool::Pool;

/// Where tests run.
pub enum Venue {
    Workers(Crew),
    ThisProcess(Supervision),
}

/// How many workers these options ask for.
pub fn workers(options: &RunOptions) -> usize {
    options.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// A run that is ready to start.
pub struct Run {
    options: RunOptions,
    binaries: Vec<Binary>,
    /// For the tests of one round; empty if there is no history.
    expected: Vec<Option<Duration>>,
    /// How many tests there are in one round of `--repeat`.
    round: usize,
    workers: usize,
    locks: Locks,
}

/// Runs every binary's tests, and returns the exit code.
pub fn run(
    options: &Options,
    parts: Vec<(Binary, Selected)>,
    mut reports: Reports,
    venue: Venue,
) -> i32 {
    let running = options.running.clone();
    let workers = if let Venue::Workers(_) = venue { workers(&running) } else { 1 };
    let (mut binaries, mut tests, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    let mut filtered_out = 0;
    for (index, (binary, mut selected)) in parts.into_iter().enumerate() {
        for (test, (kept, reason)) in &mut selected.considered {
            test.target = index as u32;
            reports.event(&Event::Considered { test, kept: *kept, reason });
        }
        if !selected.expected.is_empty() {
            expected.resize(tests.len(), None);
            expected.append(&mut selected.expected);
        }
        if index == 0 {
            tests = selected.tests;
        } else {
            tests.extend(
                selected.tests.into_iter().map(|test| Test { target: index as u32, ..test }),
            );
        }
        filtered_out += selected.filtered_out;
        binaries.push(binary);
    }
    if !expected.is_empty() {
        expected.resize(tests.len(), None);
    }

    let shuffle_seed = running
        .shuffle
        .then(|| running.shuffle_seed.unwrap_or_else(|| RandomState::new().hash_one(())));
    match shuffle_seed {
        Some(seed) => schedule::arrange(&mut tests, &mut expected, Order::Shuffled { seed }),
        None if workers > 1 => {
            let single: Vec<bool> = binaries.iter().map(|binary| binary.single).collect();
            schedule::arrange(
                &mut tests,
                &mut expected,
                Order::LongestFirst { single: &single, workers },
            );
        }
        None => {}
    }
    let round = tests.len();
    for _ in 1..running.repeat.unwrap_or(1) {
        tests.extend_from_within(..round);
    }
    let tests: &'static [Test] = lasting(tests.leak());
    reports.event(&Event::RunStarted { tests, shuffle_seed, workers });

    let ledger = Ledger::new(tests, &mut binaries, reports, &running, filtered_out);
    let locks = Locks::new(binaries.iter().find_map(|binary| binary.lock_dir.clone()));
    let run = Run { options: running, binaries, expected, round, workers, locks };
    match venue {
        Venue::Workers(crew) => run.in_workers(ledger, crew),
        Venue::ThisProcess(supervision) => local::run(run, ledger, supervision),
    }
}

impl Run {
    /// Runs whichever tests are still waiting.
    fn in_workers(mut self, mut ledger: Ledger, mut crew: Crew) -> i32 {
        let mut hosts = Hosts::start(&mut crew, &mut self.binaries, &mut ledger);
        // Each round has workers of its own, so a test never meets what it left in a static.
        for start in (0..ledger.tests.len()).step_by(self.round.max(1)) {
            ledger.stop(crew.stop());
            let ranks = ledger.waiting(start..start + self.round);
            if ledger.is_stopped() || ranks.is_empty() {
                continue;
            }
            let plan = self.plan(&ledger, &ranks);
            match Pool::new(plan, &mut self, &mut ledger, &mut crew, &mut hosts) {
                Ok(pool) => pool.run(),
                Err(error) => {
                    let failure =
                        Failure::new(format!("cannot share memory with workers: {error}"));
                    ledger.stray(0, "starting workers", Ending::SetupFailed(failure), Vec::new());
                    ledger.stop(Some(Stop::Broken));
                }
            }
        }
        self.locks.leave();
        hosts.dismiss(&mut crew, &mut ledger);
        ledger.stop(crew.stop());
        ledger.close()
    }

    fn plan(&self, ledger: &Ledger, ranks: &[usize]) -> schedule::Plan {
        let single = |binary: &Binary| binary.single && self.workers > 1;
        Planner {
            workers: self.workers,
            policies: &ledger.policies,
            single: &self.binaries.iter().map(single).collect::<Vec<_>>(),
            batching: &|test| self.binaries[test.target as usize].batching_of(test.source),
            expected: &self.expected,
            isolate: self.binaries.iter().all(|binary| binary.program.briefing.isolate),
            fail_fast: self.options.fail_fast,
            protect_coverage: self.binaries.iter().any(|binary| binary.instrumented),
        }
        .plan(ledger.tests, ranks)
    }
}
