//! Every test's name and latest result.

use std::time::Duration;

use super::score::{Latest, Score};
use crate::fingerprint::{Index, fingerprint};
use crate::model::{Outcome, Source, Test};

/// The words of a row: the name's fingerprint, the latest score, and the number of the run that
/// gave it above the length of the name.
const ROW: usize = 3;
const SCORE: usize = 1;
const STAMP: usize = 2;

/// In the history of 0.1.0, the one test that held every doctest under nextest.
const ALL_DOCTESTS: &str = "doctests::all";

/// The latest result of each test of one target.
pub struct Past {
    /// The rows, end to end, as they are stored.
    pub(super) words: Vec<u64>,
    /// The rows' names, end to end.
    pub(super) names: Vec<u8>,
    /// Where in `words` each fingerprint's row starts.
    index: Index,
}

pub(super) struct Row<'a> {
    pub key: u64,
    pub score: Score,
    pub run: u32,
    pub name: &'a [u8],
}

impl Past {
    pub fn none() -> Self {
        Self::from_stored(Vec::new(), Vec::new())
    }

    pub(super) fn from_stored(words: Vec<u64>, names: Vec<u8>) -> Self {
        let mut index = Index::with_capacity(words.len() / ROW);
        let (mut rest, mut at) = (words.as_slice(), 0);
        while let [key, _, _, tail @ ..] = rest {
            index.get_or_insert(*key, at);
            (rest, at) = (tail, at + ROW);
        }
        Self { words, names, index }
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn latest(&self, test: &Test) -> Option<Latest> {
        self.latest_named(test.name)
    }

    pub(super) fn latest_named(&self, name: &str) -> Option<Latest> {
        let at = self.index.get(fingerprint(name))?;
        Some(Score(self.words[at + SCORE]).unpack())
    }

    /// Whether the test failed or was cancelled, or its suite has since failed as a whole.
    pub fn needs_rerun(&self, test: &Test) -> bool {
        let is_unfinished = |score: Score| {
            let latest = score.unpack();
            latest.failed || latest.outcome == Outcome::Cancelled
        };
        let look_up = |name| {
            let at = self.index.get(fingerprint(name))?;
            Some((
                (self.words[at + STAMP] >> 32) as u32,
                is_unfinished(Score(self.words[at + SCORE])),
            ))
        };
        let suite = match test.source {
            Source::DOCTESTS => look_up(test.suite).max(look_up(ALL_DOCTESTS)),
            Source::Suite(_) => look_up(test.suite),
            _ => None,
        };
        match (look_up(test.name), suite) {
            (Some((run, false)), Some((suite_run, true))) => suite_run > run,
            (Some((_, unfinished)), _) | (None, Some((_, unfinished))) => unfinished,
            (None, None) => false,
        }
    }

    /// How long each test took when it last ran.
    pub fn expected(&self, tests: &[Test]) -> Vec<Option<Duration>> {
        let mut expected = vec![None; tests.len()];
        let (times, words) = (expected.as_mut_slice(), self.words.as_slice());
        let mut next = if words.is_empty() { tests.len() } else { 0 };
        while next < tests.len() {
            if let Some(at) = self.index.get(fingerprint(tests[next].name)) {
                times[next] = Some(Score(words[at + SCORE]).wall());
            }
            next += 1;
        }
        expected
    }

    pub(super) fn reserve(&mut self, rows: usize) {
        self.index.reserve(rows.saturating_sub(self.words.len() / ROW));
    }

    /// Makes `score`, from the run of this number, a test's latest.
    pub(super) fn record(&mut self, key: u64, name: &[u8], score: Score, run: u32) {
        let stamp = (run as u64) << 32 | name.len() as u64;
        match self.index.get_or_insert(key, self.words.len()) {
            Some(at) => {
                let words = self.words.as_mut_slice();
                words[at + SCORE] = score.following(Score(words[at + SCORE])).0;
                words[at + STAMP] = stamp;
            }
            None => {
                self.words.extend_from_slice(&[key, score.0, stamp]);
                self.names.extend_from_slice(name);
            }
        }
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let mut names = self.names.as_slice();
        self.words.as_chunks::<ROW>().0.iter().map(move |&[key, score, stamp]| {
            let name;
            (name, names) = names.split_at_checked(stamp as u32 as usize).unwrap_or_default();
            Row { key, score: Score(score), run: (stamp >> 32) as u32, name }
        })
    }

    /// The fingerprints of the tests that have had no result since before run `oldest`.
    pub(super) fn idle_since(&self, oldest: u32) -> Vec<u64> {
        let (mut rest, mut idle) = (self.words.as_slice(), Vec::new());
        while let [key, _, stamp, tail @ ..] = rest {
            if *stamp >> 32 < oldest as u64 {
                idle.push(*key);
            }
            rest = tail;
        }
        idle
    }

    /// A past in which these tests had these results, for tests of its readers.
    #[cfg(test)]
    pub fn of(results: &[(&str, Outcome, Duration)]) -> Self {
        let mut past = Self::none();
        for (run, &(name, outcome, wall)) in results.iter().enumerate() {
            let score = Score::new(outcome, outcome.is_failure(), wall);
            past.record(fingerprint(name), name.as_bytes(), score, run as u32);
        }
        past
    }
}
