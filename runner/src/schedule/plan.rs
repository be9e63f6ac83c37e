//! Sorts tests into queues and jobs.

use std::collections::HashMap;
use std::time::Duration;

use super::{Job, Placement};
use crate::driver::Batching;
use crate::model::{Limits, Policy, Source, Test};
use crate::sorting;

/// Enough batches to even out the load, and few enough that starting programs costs little.
const BATCHES_PER_WORKER: u32 = 4;
/// A batch known to be quicker than this would not repay the start of its program.
const SMALLEST_BATCH: Duration = Duration::from_millis(100);
/// Tests that need no batch are still sent several at a time, or round trips would cost more than
/// they do. This many bounds what is sent again after a failure.
const LARGEST_CHUNK: usize = 64;
const LONGEST_CHUNK: Duration = Duration::from_millis(5);
/// Chunks shrink towards the end of a suite, so that workers finish together.
const CHUNKS_PER_WORKER: usize = 16;

/// What a mounted suite's driver asks for.
#[derive(Clone, Copy, PartialEq)]
pub struct Handling {
    pub batching: Batching,
    /// Its tests run in other programs, so they get private workers.
    pub is_external: bool,
}
crate::wire::wire!(struct Handling { batching, is_external });

/// What decides how tests are shared out.
pub struct Planner<'a> {
    pub workers: usize,
    /// For each binary.
    pub policies: &'a [Policy],
    /// For each binary, whether it asked for a single worker.
    pub single: &'a [bool],
    /// For each binary, whether its tests share a process.
    pub shares: &'a [bool],
    /// For each queue, its binary. Each binary's first queue has the binary's own index.
    pub binaries: &'a [usize],
    /// Asked only if some binary has more than one.
    pub queue_of: &'a dyn Fn(&Test) -> usize,
    /// Asked only about mounted tests.
    pub handling: &'a dyn Fn(&Test) -> Handling,
    /// Empty if there is no history.
    pub expected: &'a [Option<Duration>],
    pub isolate: bool,
    pub fail_fast: bool,
    /// A private worker that is killed loses the coverage of all the tests it ran.
    pub protect_coverage: bool,
}

#[derive(Clone, Default)]
pub struct PlannedQueue {
    pub binary: usize,
    pub placement: Placement,
    pub ranks: Vec<usize>,
}

pub struct Plan {
    pub queues: Vec<PlannedQueue>,
    pub jobs: Vec<Job>,
    /// The name and the `max` of each serial group. Each binary has two with neither: one that
    /// holds it to a single worker, and one for its main thread.
    pub groups: Vec<Option<(String, usize)>>,
}

impl Planner<'_> {
    /// Plans the tests at `ranks`, which ascend.
    pub fn plan(&self, tests: &[Test], ranks: &[usize]) -> Plan {
        const NATIVE: Handling = Handling { batching: Batching::OneByOne, is_external: false };
        let binaries = self.single.len();
        let empty = |&binary: &usize| PlannedQueue {
            binary,
            placement: if self.shares[binary] { Placement::Shared } else { Placement::Private },
            ranks: Vec::new(),
        };
        let mut plan = Plan {
            queues: self.binaries.iter().map(empty).collect(),
            jobs: Vec::new(),
            groups: vec![None; 2 * binaries],
        };
        let mut group_numbers: HashMap<&(String, usize), usize> = HashMap::new();
        let mut batches: Vec<(Job, Batching)> = Vec::new();
        let mut batch_numbers = HashMap::new();
        let mut streaks: Vec<Job> = Vec::new();

        for &rank in ranks {
            let test = &tests[rank];
            let (binary, annotations) = (test.target as usize, test.annotations);
            let queue = if self.binaries.len() > binaries { (self.queue_of)(test) } else { binary };
            let (single, native) = (self.single[binary], matches!(test.source, Source::Native));
            let Handling { batching, is_external } =
                if native { NATIVE } else { (self.handling)(test) };
            let shares = self.shares[binary] && !is_external && !annotations.isolate;
            let fresh = annotations.isolate
                || (self.protect_coverage
                    && !shares
                    && (annotations.unevaluated
                        || Limits::of(annotations, &self.policies[binary]).any()));
            let constrained = !annotations.is_plain()
                && (annotations.exclusive
                    || !annotations.serial.is_empty()
                    || needs_quiet(test)
                    || (shares && annotations.main_thread)
                    // An unexpected pass may fail the run too.
                    || self.fail_fast);
            if native && !(single || fresh || constrained) {
                plan.queues[queue].ranks.push(rank);
                continue;
            }

            let placement = match (shares, fresh) {
                (true, _) => Placement::Shared,
                (false, true) => Placement::Fresh,
                (false, false) => Placement::Private,
            };
            let is_free = !(native || fresh || constrained || self.isolate || self.fail_fast);
            if is_free && batching == Batching::OneByOne {
                // With one worker, tests must keep their order among those of other suites.
                let goes_on = |last: usize| {
                    (tests[last].target, tests[last].source) == (test.target, test.source)
                        && (last + 1 == rank || (self.workers > 1 && !single))
                };
                match streaks.last_mut() {
                    Some(streak) if goes_on(streak.tests[streak.tests.len() - 1]) => {
                        streak.tests.push(rank)
                    }
                    _ => {
                        let groups = if single { vec![binary] } else { Vec::new() };
                        let tests = vec![rank];
                        streaks.push(Job { tests, queue, groups, exclusive: false, placement });
                    }
                }
                continue;
            }

            // Another harness's binary shares one process too, whose locks a retry could not see.
            let single = single || (test.source == Source::FOREIGN && batching == Batching::Whole);
            let mut groups: Vec<usize> = (annotations.serial.iter())
                // A test and its suite may both name a group, and then the lower limit holds.
                .filter(|(name, max)| {
                    !annotations.serial.iter().any(|it| it.0 == *name && it.1 < *max)
                })
                .map(|group| {
                    *group_numbers.entry(group).or_insert_with(|| {
                        plan.groups.push(Some(group.clone()));
                        plan.groups.len() - 1
                    })
                })
                .chain(single.then_some(binary))
                .chain((shares && annotations.main_thread).then_some(binaries + binary))
                .collect();
            sorting::sort(&mut groups);
            groups.dedup();
            // Beside others in its process, its CPU time could not be told from theirs.
            let exclusive = annotations.exclusive || (shares && needs_quiet(test));
            let job = Job { tests: vec![rank], queue, groups, exclusive, placement };
            let alone = batching == Batching::OneByOne
                || annotations.isolate
                || (self.isolate && batching == Batching::Split);
            if alone {
                plan.jobs.push(job);
                continue;
            }
            let kind =
                (queue, test.source, job.groups.clone(), job.exclusive, annotations.exclusive);
            let number = *batch_numbers.entry(kind).or_insert(batches.len());
            match batches.get_mut(number) {
                Some((batch, _)) => batch.tests.push(rank),
                None => batches.push((job, batching)),
            }
        }
        for (job, batching) in batches {
            let divisible = self.workers > 1 && job.groups.is_empty() && !job.exclusive;
            if batching == Batching::Split && divisible {
                self.split(job, &mut plan.jobs);
            } else {
                plan.jobs.push(job);
            }
        }
        streaks.iter().for_each(|streak| self.split_streak(streak, &mut plan.jobs));
        plan
    }

    /// Cuts a run of one suite's tests into chunks.
    fn split_streak(&self, streak: &Job, jobs: &mut Vec<Job>) {
        let mut rest = streak.tests.as_slice();
        while !rest.is_empty() {
            let most = (rest.len() / (CHUNKS_PER_WORKER * self.workers)).clamp(1, LARGEST_CHUNK);
            let (mut size, mut time) = (0, Duration::ZERO);
            while size < most && time < LONGEST_CHUNK {
                if let Some(Some(expected)) = self.expected.get(rest[size]) {
                    time += *expected;
                }
                size += 1;
            }
            jobs.push(Job {
                tests: rest[..size].to_vec(),
                groups: streak.groups.clone(),
                ..*streak
            });
            rest = &rest[size..];
        }
    }

    /// Cuts a job into parts of about equal expected time.
    fn split(&self, mut job: Job, jobs: &mut Vec<Job>) {
        let time =
            |rank: usize| self.expected.get(rank).copied().flatten().unwrap_or(SMALLEST_BATCH);
        let ranks = std::mem::take(&mut job.tests);
        let total: Duration = ranks.iter().map(|&rank| time(rank)).sum();
        let share = (total / (BATCHES_PER_WORKER * self.workers as u32)).max(SMALLEST_BATCH);
        let mut filled = share;
        for rank in ranks {
            if filled + time(rank) / 2 >= share {
                jobs.push(job.clone());
                filled = Duration::ZERO;
            }
            filled += time(rank);
            if let Some(part) = jobs.last_mut() {
                part.tests.push(rank);
            }
        }
    }
}

/// Whether other threads' CPU time would change the test's outcome.
pub fn needs_quiet(test: &Test) -> bool {
    test.annotations.cpu_max.is_some() || test.annotations.cpu_min.is_some()
}
