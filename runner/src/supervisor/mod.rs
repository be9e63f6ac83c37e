//! Runs the selected tests to the end, and sees that each gets exactly one outcome.

mod binary;
mod dispatch;
mod exports;
mod helpers;
mod locks;
mod output;
mod pool;
mod process;
mod results;
mod rounds;
mod running;
mod supervision;
mod thread_panics;
mod timeline;
mod tracker;
mod trial;
mod unsupervised;
mod worker;

pub use binary::{Binary, NativeNames, PendingHistory, Program, Selected};
pub use helpers::{list, skip_reasons};
pub use supervision::Supervisor;
pub use trial::trial;
pub use unsupervised::prepare_process;

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use crate::event::{Event, Stop};
use crate::history::{Store, test_key};
use crate::leak::keep_reachable;
use crate::model::{Ending, Failure, Source, Test, is_within};
use crate::options::{Options, RunOptions};
use crate::report::Reports;
use crate::schedule::{self, Order, Planner};
use crate::sys;
use exports::Exports;
use helpers::Hosts;
use pool::Pool;
use results::Results;

/// Where tests run.
pub enum RunMode {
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
pub struct PreparedRun {
    options: RunOptions,
    binaries: Vec<Binary>,
    /// For each test; empty if there is no history.
    expected: Vec<Option<Duration>>,
    /// The most tests that run at once.
    workers: usize,
}

/// Runs every binary's tests, and returns the exit code.
pub fn run(
    options: &Options,
    parts: Vec<(Binary, Selected)>,
    mut reports: Reports,
    mode: RunMode,
) -> i32 {
    let running = options.running.clone();
    let count = parts.iter().map(|(_, selected)| selected.tests.len()).sum::<usize>();
    // Asking the system for its cores takes longer than running a test.
    let workers = if count > 1 { workers(&running) } else { 1 };
    let (mut binaries, mut tests, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    let (mut filtered_out, mut stores) = (0, Vec::new());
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
        stores.push(selected.store);
    }
    if !expected.is_empty() {
        expected.resize(tests.len(), None);
    }

    let shuffle_seed = (running.shuffle && !running.in_order)
        .then(|| running.shuffle_seed.unwrap_or_else(|| RandomState::new().hash_one(())));
    let single = || binaries.iter().map(|binary| binary.single).collect::<Vec<_>>();
    match shuffle_seed {
        Some(seed) => schedule::arrange(&mut tests, &mut expected, Order::Shuffled { seed }),
        None if running.in_order => {
            let place = |test: &Test| first_filter(options, &binaries[test.target as usize], test);
            schedule::arrange(&mut tests, &mut expected, Order::By(&place));
        }
        None if (running.watched || running.failure_limit().is_some()) && !expected.is_empty() => {
            put_failures_first(&mut tests, &mut expected, &single(), &stores);
        }
        None if workers > 1 => {
            schedule::arrange(
                &mut tests,
                &mut expected,
                Order::LongestFirst { single: &single(), workers },
            );
        }
        None => {}
    }
    let tests: &'static [Test] = keep_reachable(tests.leak());
    reports.event(&Event::RunStarted { tests, shuffle_seed, workers });

    let mut results = Results::new(tests, &mut binaries, reports, &running, workers, filtered_out);
    results.plain = matches!(mode, RunMode::Nested);
    let run = PreparedRun {
        options: running,
        binaries,
        expected,
        workers: workers.min(tests.len().max(1)),
    };
    match mode {
        RunMode::Workers(mut supervisor) => {
            run.in_workers(&mut results, &mut supervisor);
            results.close()
        }
        RunMode::Here | RunMode::Nested => unsupervised::run(run, results),
    }
}

/// The position of the first filter that selects the test.
fn first_filter(options: &Options, binary: &Binary, test: &Test) -> usize {
    let prefix = binary.program.config.settings.target.id() + " ";
    let selects = |filter: &String| {
        let name = filter.strip_prefix(&prefix).unwrap_or(filter);
        if options.selection.exact { is_within(test.name, name) } else { test.name.contains(name) }
    };
    options.selection.filters.iter().position(selects).unwrap_or(usize::MAX)
}

fn put_failures_first(
    tests: &mut Vec<Test>,
    expected: &mut Vec<Option<Duration>>,
    single: &[bool],
    stores: &[Option<Store>],
) {
    let mut failures = Vec::new();
    for store in stores {
        let mut places = std::collections::HashMap::new();
        for (place, key) in
            store.as_ref().map_or(Vec::new(), Store::recent_failures).iter().enumerate()
        {
            places.insert(*key, place);
        }
        failures.push(places);
    }
    let recency = &|test: &Test| {
        let places = &failures[test.target as usize];
        let store = stores[test.target as usize].as_ref().filter(|_| !places.is_empty())?;
        places.get(&test_key(&store.target, test.name)).copied()
    };
    schedule::arrange(tests, expected, Order::FailuresFirst { single, recency });
}

impl PreparedRun {
    fn in_workers(mut self, results: &mut Results, supervisor: &mut Supervisor) {
        let mut hosts = Hosts::start(supervisor, &mut self.binaries, results);
        let (exports, idle) = (Exports::of(&self.binaries), self.idle_constructors(results));
        // Each round has workers of its own, so a test never meets what it left in a static.
        loop {
            results.stop(supervisor.stop());
            let ranks = results.waiting(0..results.tests.len());
            if !results.is_stopped() && !ranks.is_empty() {
                let plan = self.plan(results, &exports, &ranks);
                let pool = Pool::new(plan, &self, &exports, results, &mut hosts);
                if let Err(error) = pool.map(|mut pool| supervisor.supervise(&mut pool)) {
                    let failure =
                        Failure::new(format!("cannot share memory with workers: {error}"));
                    results.stray(0, "starting workers", Ending::SetupFailed(failure), Vec::new());
                    results.stop(Some(Stop::Broken));
                }
            }
            if !results.next_round() {
                break;
            }
        }
        for index in idle {
            if !results.is_stopped() {
                helpers::start_and_exit(supervisor, &self.binaries, index, results);
            }
        }
        hosts.dismiss(supervisor, results);
        sys::end_descendants();
        results.stop(supervisor.stop());
    }

    /// The binaries whose constructors no test would cause to run.
    fn idle_constructors(&self, results: &Results) -> Vec<usize> {
        let mut idle: Vec<bool> = self.binaries.iter().map(|it| it.has_constructors).collect();
        if idle.contains(&true) {
            for test in
                results.waiting(0..results.tests.len()).into_iter().map(|rank| &results.tests[rank])
            {
                idle[test.target as usize] &=
                    test.source.is_built_in() || test.source == Source::Harness;
            }
        }
        (0..idle.len()).filter(|&index| idle[index]).collect()
    }

    /// How long the test took the last time.
    fn expected(&self, rank: usize) -> Option<Duration> {
        *self.expected.get(rank)?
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
            isolate: self.binaries.iter().all(|binary| binary.program.config.isolate),
            fail_fast: self.options.failure_limit().is_some(),
            protect_coverage: self.binaries.iter().any(|binary| binary.program.instrumented),
        }
        .plan(results.tests, ranks)
    }
}
