//! Runs the selected tests to the end, and sees that each gets exactly one outcome.

mod binary;
mod dispatch;
mod exports;
mod helpers;
mod locks;
mod pool;
mod process;
mod results;
mod running;
mod supervision;
mod thread_panics;
mod tracker;
mod unsupervised;
mod worker;

pub use binary::{Binary, Memory, NativeNames, Program, Selected};
pub use helpers::{excuses, list};
pub use supervision::Supervisor;
pub use unsupervised::prepare_process;

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use crate::event::{Event, Stop};
use crate::lasting::lasting;
use crate::model::{Ending, Failure, Source, Test};
use crate::options::{Options, RunOptions};
use crate::report::Reports;
use crate::schedule::{self, Order, Planner};
use crate::sys;
use exports::Exports;
use helpers::Hosts;
use pool::Pool;
use results::Results;

/// Where tests run.
pub enum Venue {
    Workers(Supervisor),
    /// In this process, which a debugger is attached to, or which can start no workers.
    Here,
    /// In this process, which one of its own tests started. They are judged as libtest would.
    Nested,
}

/// How many tests these options ask for at once.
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
    /// The most tests that run at once.
    workers: usize,
}

/// Runs every binary's tests, and returns the exit code.
pub fn run(
    options: &Options,
    parts: Vec<(Binary, Selected)>,
    mut reports: Reports,
    venue: Venue,
) -> i32 {
    let running = options.running.clone();
    let count = parts.iter().map(|(_, selected)| selected.tests.len()).sum::<usize>();
    // Asking the system for its cores takes longer than running a test.
    let workers = if count > 1 { workers(&running) } else { 1 };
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

    let mut results = Results::new(tests, &mut binaries, reports, &running, filtered_out);
    results.plain = matches!(venue, Venue::Nested);
    let run =
        Run { options: running, binaries, expected, round, workers: workers.min(round.max(1)) };
    match venue {
        Venue::Workers(supervisor) => run.in_workers(results, supervisor),
        Venue::Here | Venue::Nested => unsupervised::run(run, results),
    }
}

impl Run {
    fn in_workers(mut self, mut results: Results, mut supervisor: Supervisor) -> i32 {
        let mut hosts = Hosts::start(&mut supervisor, &mut self.binaries, &mut results);
        let (exports, idle) = (Exports::of(&self.binaries), self.idle_constructors(&results));
        // Each round has workers of its own, so a test never meets what it left in a static.
        for start in (0..results.tests.len()).step_by(self.round.max(1)) {
            results.stop(supervisor.stop());
            let ranks = results.waiting(start..start + self.round);
            if results.is_stopped() || ranks.is_empty() {
                continue;
            }
            let plan = self.plan(&results, &exports, &ranks);
            let pool = Pool::new(plan, &self, &exports, &mut results, &mut hosts);
            if let Err(error) = pool.map(|mut pool| supervisor.supervise(&mut pool)) {
                let failure = Failure::new(format!("cannot share memory with workers: {error}"));
                results.stray(0, "starting workers", Ending::SetupFailed(failure), Vec::new());
                results.stop(Some(Stop::Broken));
            }
        }
        for index in idle {
            if !results.is_stopped() {
                helpers::start_and_exit(&mut supervisor, &self.binaries, index, &mut results);
            }
        }
        hosts.dismiss(&mut supervisor, &mut results);
        sys::end_descendants();
        results.stop(supervisor.stop());
        results.close()
    }

    /// The binaries whose constructors no test would cause to run.
    fn idle_constructors(&self, results: &Results) -> Vec<usize> {
        let mut idle: Vec<bool> = self.binaries.iter().map(|it| it.has_constructors).collect();
        if idle.contains(&true) {
            for test in results.waiting(0..self.round).into_iter().map(|rank| &results.tests[rank])
            {
                idle[test.target as usize] &=
                    test.source.is_guest() || test.source == Source::Harness;
            }
        }
        (0..idle.len()).filter(|&index| idle[index]).collect()
    }

    /// How long the test took the last time.
    fn expected(&self, rank: usize) -> Option<Duration> {
        *self.expected.get(rank % self.round)?
    }

    fn plan(&self, results: &Results, exports: &Exports, ranks: &[usize]) -> schedule::Plan {
        let single = |binary: &Binary| binary.single && self.workers > 1;
        Planner {
            workers: self.workers,
            policies: &results.policies,
            single: &self.binaries.iter().map(single).collect::<Vec<_>>(),
            shares: &self.binaries.iter().map(|binary| binary.shares).collect::<Vec<_>>(),
            binaries: &exports.binaries,
            queue_of: &|test| exports.queue_of(test),
            handling: &|test| self.binaries[test.target as usize].handling_of(test.source),
            expected: &self.expected,
            isolate: self.binaries.iter().all(|binary| binary.program.briefing.isolate),
            fail_fast: self.options.fail_fast,
            protect_coverage: self.binaries.iter().any(|binary| binary.program.instrumented),
        }
        .plan(results.tests, ranks)
    }
}
