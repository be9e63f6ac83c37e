//! The order in which tests start.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use super::needs_quiet;
use crate::model::{Source, Test};
use crate::sorting;

/// Tests that are quicker than this cannot hold up a run, and keep their order.
const BRIEF: Duration = Duration::from_millis(2);
/// With several binaries, a worker that changes over must be replaced, which brief tests do not repay.
const BRIEF_AMONG_BINARIES: Duration = Duration::from_millis(20);
/// Nor do those that fit this often into the whole run: left to the end, they barely lengthen it.
const BRIEF_TESTS_PER_RUN: u32 = 50;
/// A test with no history might be long, so it goes before those known to be brief.
const UNKNOWN: Duration = Duration::from_millis(100);

/// For less than this, tests start in the order that libtest would start them in.
const WORTH_SAVING: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub enum Order<'a> {
    Shuffled {
        seed: u64,
    },
    /// By this number, and otherwise as they stand.
    By(&'a dyn Fn(&Test) -> usize),
    /// So that a failure comes soon: the tests that failed most recently, and then the quickest.
    FailuresFirst {
        /// For each binary, whether it has a single worker, and so keeps its order.
        single: &'a [bool],
        /// How many of its binary's tests have failed since this one did, if it has.
        recency: &'a dyn Fn(&Test) -> Option<usize>,
    },
    /// So that the run ends when its longest test, or its longest serial group, does.
    LongestFirst {
        /// For each binary, whether it has a single worker, which makes it such a group.
        single: &'a [bool],
        workers: usize,
    },
}

/// Reorders `tests`, and their `expected` times with them. Those are empty if there is no history.
pub fn arrange(tests: &mut Vec<Test>, expected: &mut Vec<Option<Duration>>, how: Order) {
    let order = match how {
        Order::Shuffled { seed } => {
            let mut order: Vec<usize> = (0..tests.len()).collect();
            fastrand::Rng::with_seed(seed).shuffle(&mut order);
            order
        }
        Order::By(place) => ordered(tests.len(), &|index| place(&tests[index]) as u64),
        Order::FailuresFirst { single, recency } => {
            let brief = if single.len() > 1 { BRIEF_AMONG_BINARIES } else { BRIEF };
            // The number of recent failures is far below that of the nanoseconds in `brief`.
            ordered(tests.len(), &|index| {
                let (test, time) = (&tests[index], expected.get(index).copied().flatten());
                match recency(test) {
                    _ if single[test.target as usize] => brief.as_nanos() as u64,
                    Some(later_failures) => later_failures as u64,
                    None if test.annotations.exclusive || needs_quiet(test) => u64::MAX,
                    None => time.unwrap_or_default().max(brief).as_nanos() as u64,
                }
            })
        }
        Order::LongestFirst { single, workers } => {
            match longest_first(tests, expected, single, workers) {
                Some(order) => order,
                None => return,
            }
        }
    };
    if !expected.is_empty() {
        *expected = order.iter().map(|&index| expected[index]).collect();
    }
    *tests = order.iter().map(|&index| tests[index].clone()).collect();
}

/// The indices below `count`, in order of key.
fn ordered(count: usize, key: &dyn Fn(usize) -> u64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    sorting::sort_by_key(&mut order, |&index| key(index));
    order
}

/// `None` if the order stands.
fn longest_first(
    tests: &[Test],
    expected: &[Option<Duration>],
    single: &[bool],
    workers: usize,
) -> Option<Vec<usize>> {
    let several_binaries = tests.first()?.target != tests.last()?.target;
    let brief = if several_binaries {
        let length = expected.iter().flatten().sum::<Duration>() / workers as u32;
        BRIEF_AMONG_BINARIES.max(length / BRIEF_TESTS_PER_RUN)
    } else {
        BRIEF
    };
    let (mut early, mut late) = (Vec::new(), Vec::new());
    let mut chains: HashMap<&str, Duration> = HashMap::new();
    let mut single_chains = vec![Duration::ZERO; single.len()];
    for (index, test) in tests.iter().enumerate() {
        let is_single = single[test.target as usize];
        let is_chained = is_single || !test.annotations.serial.is_empty();
        let time = match (expected.get(index), test.source) {
            (Some(Some(time)), _) => *time,
            (None, Source::Native) if !is_chained => Duration::ZERO,
            _ => UNKNOWN.max(brief),
        };
        if test.annotations.exclusive || needs_quiet(test) {
            late.push(index);
        } else if time >= brief || is_chained {
            early.push((index, time));
            if is_single {
                single_chains[test.target as usize] += time;
            }
            for (group, max) in &test.annotations.serial {
                *chains.entry(group).or_default() += time.div_f64(*max as f64);
            }
        }
    }
    if early.is_empty() && late.is_empty() {
        return None;
    }
    let is_free = chains.is_empty() && !several_binaries && !single.contains(&true);
    if is_free && !expected.is_empty() && !is_worth_reordering(expected, &early, workers) {
        early.clear();
    }
    // Whoever starts a member of a serial group starts the wait for all the rest.
    sorting::sort_by_key(&mut early, |&(index, time)| {
        let chain = tests[index].annotations.serial.iter().map(|(group, _)| chains[&**group]).max();
        Reverse(chain.unwrap_or(time).max(time).max(single_chains[tests[index].target as usize]))
    });
    let mut moved = vec![false; tests.len()];
    let mut order: Vec<usize> = early.into_iter().map(|(index, _)| index).collect();
    for &index in order.iter().chain(&late) {
        moved[index] = true;
    }
    order.extend((0..tests.len()).filter(|&index| !moved[index]));
    order.extend(late);
    Some(order)
}

/// Whether the run would end noticeably later in its present order than it could. `long` are the
/// tests that are not brief, with their times.
fn is_worth_reordering(
    expected: &[Option<Duration>],
    long: &[(usize, Duration)],
    workers: usize,
) -> bool {
    let mut ends = vec![Duration::ZERO; workers.min(expected.len())];
    let (mut passed, mut brief_total, mut longest) = (0, Duration::ZERO, Duration::ZERO);
    for &(index, time) in long {
        // The brief tests before it go to whichever worker is free.
        brief_total += expected[passed..index].iter().flatten().sum::<Duration>();
        ends.iter_mut().min().into_iter().for_each(|end| *end += time);
        (passed, longest) = (index + 1, longest.max(time));
    }
    let share = |total: Duration| total / ends.len() as u32;
    let as_it_is = ends.iter().copied().max().unwrap_or_default() + share(brief_total);
    as_it_is > longest.max(share(ends.iter().sum::<Duration>() + brief_total)) + WORTH_SAVING
}
