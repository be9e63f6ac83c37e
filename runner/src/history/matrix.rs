//! A store as people read it: tests against recent runs, and what stands out.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use super::contents::read_roster;
use super::file::Problem;
use super::journal::Existing;
use super::past::Past;
use super::reason::{Reason, Reasons};
use super::score::{Latest, Score};
use super::store::Store;
use crate::fingerprint::{Index, fingerprint};
use crate::model::Tally;
use crate::sorting;

/// A test has slowed down when it takes this many times its usual time, and this much longer.
const SLOWER_FACTOR: f64 = 1.5;
const SLOWER_BY: Duration = Duration::from_millis(20);

/// All that a store holds.
pub struct History {
    /// Oldest first.
    pub runs: Vec<RunResults>,
    pub past: Past,
    rosters: HashMap<u64, Option<Index>>,
}

pub struct RunResults {
    /// Counted from 1 over the life of the store.
    pub number: u32,
    pub started: SystemTime,
    /// Fingerprints and scores in turn.
    results: Vec<u64>,
    reasons: Reasons,
    existing: Option<Existing>,
}

/// What became of one test in one run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Ran(Latest),
    /// It existed, as far as is known, and was not selected.
    FilteredOut,
    /// It did not yet, or no longer, exist.
    Unavailable,
}

/// One test against the runs.
pub struct Line<'a> {
    pub name: &'a str,
    /// Its latest result, which may be older than every run.
    pub latest: Option<Latest>,
    /// One for each run; a word takes a third of the room of a [`Cell`].
    scores: Vec<u64>,
    /// Each with the index of its run, oldest first.
    pub reasons: Vec<(usize, &'a Reason)>,
}

const UNAVAILABLE: u64 = 0;
const FILTERED_OUT: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slowdown {
    /// The median of its earlier passes.
    pub usual: Duration,
    pub latest: Duration,
}

impl Store {
    /// Reads everything. A store that was never written has no runs.
    pub fn history(&self) -> Result<History, String> {
        let unreadable =
            |problem| format!("cannot read the history in {}: {problem}", self.folder.display());
        let (contents, _lock) = self.read().map_err(unreadable)?;
        if contents.damaged {
            return Err(unreadable(Problem::Damaged));
        }
        let (mut runs, mut rosters) = (Vec::new(), HashMap::new());
        for mut run in contents.runs {
            let ((results, mut reasons), entry) = (run.take_results(&self.folder), run.entry);
            reasons.add_crashes(&results);
            for &roster in entry.existing.iter().flat_map(|existing| &existing.rosters) {
                rosters.entry(roster).or_insert_with(|| read_roster(&self.folder, roster));
            }
            // A run has results unless its file is damaged, and then its tests would seem filtered out.
            if !results.is_empty() {
                let started = SystemTime::UNIX_EPOCH + entry.started;
                let (number, existing) = (entry.number, entry.existing);
                runs.push(RunResults { number, started, results, reasons, existing });
            }
        }
        Ok(History { runs, past: contents.past, rosters })
    }
}

impl History {
    /// The names of the tests that have a result, in no order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.past.rows().filter_map(|row| {
            str::from_utf8(row.name).ok().filter(|name| fingerprint(name) == row.key)
        })
    }

    /// A line for each of these distinct names, whether or not it has ever run.
    pub fn lines<'a>(&'a self, names: &[&'a str]) -> Vec<Line<'a>> {
        let keys: Vec<u64> = names.iter().map(|name| fingerprint(name)).collect();
        let mut places = Index::with_capacity(keys.len());
        let mut lines = Vec::with_capacity(keys.len());
        for (&name, &key) in names.iter().zip(&keys) {
            places.get_or_insert(key, lines.len());
            let scores = vec![FILTERED_OUT; self.runs.len()];
            let latest = self.past.latest_named(name);
            lines.push(Line { name, latest, scores, reasons: Vec::new() });
        }
        for (column, run) in self.runs.iter().enumerate() {
            for [key, score] in run.results.as_chunks().0 {
                if let Some(at) = places.get(*key) {
                    lines[at].scores[column] = *score;
                }
            }
            for ((key, _), reason) in &run.reasons.0 {
                if let Some(at) = places.get(*key) {
                    lines[at].reasons.push((column, reason));
                }
            }
            let Some((existing, rosters)) = self.rosters_of(run) else { continue };
            for (line, key) in lines.iter_mut().zip(&keys) {
                if line.scores[column] == FILTERED_OUT
                    && rosters.iter().all(|roster| roster.get(*key).is_none())
                    && !existing.may_hide(line.name)
                {
                    line.scores[column] = UNAVAILABLE;
                }
            }
        }
        lines
    }

    /// `None` if it is not known which tests existed.
    fn rosters_of<'a>(&'a self, run: &'a RunResults) -> Option<(&'a Existing, Vec<&'a Index>)> {
        let existing = run.existing.as_ref()?;
        let rosters = existing.rosters.iter().map(|roster| self.rosters.get(roster)?.as_ref());
        Some((existing, rosters.collect::<Option<_>>()?))
    }
}

impl Line<'_> {
    /// One for each run, oldest first.
    pub fn cells(&self) -> impl DoubleEndedIterator<Item = Cell> {
        self.scores.iter().map(|&score| match score {
            UNAVAILABLE => Cell::Unavailable,
            FILTERED_OUT => Cell::FilteredOut,
            score => Cell::Ran(Score(score).unpack()),
        })
    }

    /// Why it failed in the run of this index.
    pub fn reason(&self, run: usize) -> Option<&Reason> {
        self.reasons.iter().find(|(index, _)| *index == run).map(|(_, reason)| *reason)
    }

    /// The results of the runs in which it ran to an end, each with the index of its run.
    pub fn verdicts(&self) -> impl Iterator<Item = (usize, Latest)> {
        self.cells().enumerate().filter_map(|(run, cell)| match cell {
            Cell::Ran(result) if result.failed || result.outcome.tally() != Tally::Ignored => {
                Some((run, result))
            }
            _ => None,
        })
    }

    /// How often it went from passing to failing, or back, whatever its annotations made of that.
    pub fn flips(&self) -> usize {
        let mut previous = None;
        let ran = self.verdicts().filter(|(_, it)| it.outcome.tally() != Tally::Ignored);
        let failed = ran.map(|(_, it)| it.has_failure());
        failed.filter(|now| previous.replace(*now).is_some_and(|before| before != *now)).count()
    }

    /// Present if its latest pass took much longer than those before.
    pub fn slowdown(&self) -> Option<Slowdown> {
        let passes = self
            .verdicts()
            .filter(|(_, it)| it.outcome.tally() == Tally::Passed && !it.outcome.is_red());
        let mut times: Vec<Duration> = passes.map(|(_, result)| result.wall).collect();
        let latest = times.pop().filter(|latest| *latest >= SLOWER_BY)?;
        sorting::sort(&mut times);
        let usual = *times.get(times.len() / 2)?;
        (latest >= usual.mul_f64(SLOWER_FACTOR) && latest >= usual + SLOWER_BY)
            .then_some(Slowdown { usual, latest })
    }
}
