//! Which runs to make, and what they show. It starts no process, so its tests need none.

use std::time::Duration;

use crate::event::Stop;
use crate::report::diagnosis::Count;

/// Up to this many tests are started at once, which makes sure that they overlap.
const MOST_AT_ONCE: usize = 16;
/// Failures that confirm a set of culprits, and the runs that may be spent on getting them.
const CONFIRMATIONS: usize = 4;
const CONFIRMING_RUNS: usize = 20;
/// How many runs are spent looking for a race that has not yet been seen.
const RACE_TRIES: usize = 8;

/// Tests are numbered in the order that they began in the failed run.
pub trait Bench {
    /// Whether the test in question fails with these others, which ascend. With one thread it runs last.
    fn fails(&mut self, others: &[usize], threads: usize) -> Result<bool, Stop>;

    fn elapsed(&self) -> Duration;
}

/// What the failed run says of the other tests.
#[derive(Default)]
pub struct Suspects {
    /// Those that could have left something behind for it.
    pub earlier: Vec<usize>,
    pub overlapping: Vec<usize>,
    /// Both kinds.
    pub all: Vec<usize>,
    pub threads: usize,
}

/// How a set of suspects is run.
#[derive(Clone, Copy)]
enum Manner {
    InTurn,
    /// All at once if they are few, and else on so many threads.
    AtOnce(usize),
    OnThreads(usize),
}

impl Manner {
    fn threads(self, others: usize) -> usize {
        match self {
            Manner::InTurn => 1,
            Manner::AtOnce(_) if others < MOST_AT_ONCE => others + 1,
            Manner::AtOnce(threads) | Manner::OnThreads(threads) => threads.min(others + 1),
        }
    }
}

/// What is known so far, which stands even if the search is stopped.
#[derive(Default)]
pub struct Evidence {
    pub alone: Count,
    pub in_all: Count,
    /// The fewest others that it has failed with, and on how many threads.
    pub culprits: Option<(Vec<usize>, usize)>,
    /// How often it fails with those, once they are narrowed and confirmed.
    pub confirmed: Option<Count>,
}

pub struct Search<'a> {
    pub bench: &'a mut dyn Bench,
    pub evidence: Evidence,
}

impl Search<'_> {
    /// Tries the cheap and certain explanations first.
    pub fn run(&mut self, suspects: &Suspects) -> Result<(), Stop> {
        let Suspects { earlier, overlapping, all, threads } = suspects;
        let at_once = Manner::AtOnce(*threads);
        let is_replay_new = all != overlapping || at_once.threads(all.len()) > *threads;
        let _is_explained = self.fails_alone(3, Duration::MAX)?
            || self.blame(earlier, Manner::InTurn, 1)?
            || self.fails_alone(30, Duration::from_secs(10))?
            || (*threads > 1 && self.blame(overlapping, at_once, RACE_TRIES)?)
            || (*threads > 1
                && is_replay_new
                && self.blame(all, Manner::OnThreads(*threads), RACE_TRIES)?)
            || self.fails_alone(200, Duration::from_secs(20))?;
        Ok(())
    }

    fn fails(&mut self, others: &[usize], threads: usize) -> Result<bool, Stop> {
        let failed = self.bench.fails(others, threads)?;
        let Evidence { alone, in_all, culprits, .. } = &mut self.evidence;
        in_all.add(failed);
        if others.is_empty() {
            alone.add(failed);
        } else if failed {
            *culprits = Some((others.to_vec(), threads));
        }
        Ok(failed)
    }

    /// Runs it by itself until it has had so many such runs, or for so long. If it fails, goes on
    /// to measure how often.
    fn fails_alone(&mut self, runs: usize, time: Duration) -> Result<bool, Stop> {
        let began = self.bench.elapsed();
        loop {
            let alone = self.evidence.alone;
            let (runs, time) = match alone.failed {
                0 => (runs, time),
                _ if alone.runs < 5 => (5, Duration::MAX),
                failed => (if failed == alone.runs { 20 } else { 50 }, Duration::from_secs(10)),
            };
            if alone.runs >= runs || self.bench.elapsed() - began > time {
                return Ok(alone.failed > 0);
            }
            self.fails(&[], 1)?;
        }
    }

    /// How many runs it took to fail with these others, if it did within `tries`.
    fn tries_to_fail(
        &mut self,
        others: &[usize],
        manner: Manner,
        tries: usize,
    ) -> Result<Option<usize>, Stop> {
        for taken in 1..tries + 1 {
            if self.fails(others, manner.threads(others.len()))? {
                return Ok(Some(taken));
            }
        }
        Ok(None)
    }

    /// Whether the failure is explained, by some of `suspects` or else by the test itself.
    fn blame(&mut self, suspects: &[usize], manner: Manner, tries: usize) -> Result<bool, Stop> {
        if suspects.is_empty() {
            return Ok(false);
        }
        let Some(taken) = self.tries_to_fail(suspects, manner, tries)? else { return Ok(false) };
        let tries = if tries == 1 { 1 } else { 4 * taken };
        if let Some(culprits) = self.narrow(suspects, manner, tries)? {
            let mut count = Count::default();
            while count.failed < CONFIRMATIONS && count.runs < CONFIRMING_RUNS {
                count.add(self.fails(&culprits, manner.threads(culprits.len()))?);
            }
            if count.failed > 1 {
                // It may have failed by chance, which twice as many runs without them should show.
                let runs = self.evidence.alone.runs + 2 * count.runs;
                self.evidence.confirmed = Some(count);
                self.fails_alone(runs, Duration::MAX)?;
                return Ok(true);
            }
        }
        self.evidence.culprits = None;
        Ok(false)
    }

    /// Some of `rest` that it fails with, and of which none can be spared. `None` if it stops
    /// failing even with them all.
    ///
    /// The shortest prefix of the list that it fails with ends in a culprit. So each culprit takes
    /// one binary search, and a test that undoes another's harm does not mislead it.
    fn narrow(
        &mut self,
        mut rest: &[usize],
        manner: Manner,
        tries: usize,
    ) -> Result<Option<Vec<usize>>, Stop> {
        let mut fails = |first: &[usize], second: &[usize]| {
            Ok(self.tries_to_fail(&[first, second].concat(), manner, tries)?.is_some())
        };
        let mut culprits = Vec::new();
        loop {
            let (mut passing, mut failing) = (0, rest.len());
            while failing - passing > 1 {
                let middle = (passing + failing) / 2;
                *if fails(&rest[..middle], &culprits)? { &mut failing } else { &mut passing } =
                    middle;
            }
            let has_failed = failing < rest.len();
            culprits.insert(0, rest[failing - 1]);
            rest = &rest[..failing - 1];
            if rest.is_empty() || fails(&[], &culprits)? {
                break;
            }
            if !has_failed && !fails(rest, &culprits)? {
                return Ok(None);
            }
        }
        // A run that passed by luck has put the blame on a later test as well.
        for index in (1..culprits.len()).rev() {
            if fails(&culprits[..index], &culprits[index + 1..])? {
                culprits.remove(index);
            }
        }
        Ok(Some(culprits))
    }
}

impl Count {
    fn add(&mut self, failed: bool) {
        (self.failed, self.runs) = (self.failed + usize::from(failed), self.runs + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl<F: FnMut(&[usize], usize) -> bool> Bench for F {
        fn fails(&mut self, others: &[usize], threads: usize) -> Result<bool, Stop> {
            Ok(self(others, threads))
        }

        fn elapsed(&self) -> Duration {
            Duration::ZERO
        }
    }

    fn search(mut fails: impl FnMut(&[usize], usize) -> bool) -> Evidence {
        let (all, overlapping): (Vec<_>, _) = ((0..1000).collect(), (960..1000).collect());
        let mut search = Search { bench: &mut fails, evidence: Evidence::default() };
        assert!(
            search.run(&Suspects { earlier: all.clone(), overlapping, all, threads: 4 }).is_ok()
        );
        search.evidence
    }

    #[test]
    fn any_one_culprit_among_a_thousand_takes_under_thirty_runs() {
        for culprit in 0..1000 {
            let found = search(|others, _| others.binary_search(&culprit).is_ok());
            assert_eq!(found.culprits, Some((vec![culprit], 1)));
            assert!(found.in_all.runs < 30, "{:?}", found.in_all);
        }
    }

    #[test]
    fn tests_that_undo_the_harm_do_not_hide_those_that_do_it() {
        let found = search(|others, _| {
            let last = others.iter().rfind(|test| [100, 400, 700].contains(*test));
            matches!(last, Some(100 | 700)) && others.contains(&5)
        });
        let (culprits, _) = found.culprits.unwrap();
        assert!(culprits == [5, 100] || culprits == [5, 700], "{culprits:?}");
    }

    #[test]
    fn chance_is_seldom_blamed_on_another_test_and_a_race_is_mostly_found() {
        let (mut blamed, mut found) = (0, 0);
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let percent = random.u8(3..70);
            let chance = search(|_, _| random.u8(..100) < percent);
            blamed += usize::from(chance.alone.failed == 0 && chance.culprits.is_some());
            let race =
                search(|others, threads| threads > 1 && others.contains(&977) && random.bool());
            found += usize::from(race.culprits == Some((vec![977], 2)));
        }
        assert!(blamed <= 1 && found >= 190, "{blamed} blamed, {found} found");
    }
}
