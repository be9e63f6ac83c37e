//! Collects one process's results, and adds them to the store.

use std::borrow::Cow;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use super::contents::Contents;
use super::file::{Block, Problem};
use super::journal::{Existing, Head, Journal, Part};
use super::reason::Reason;
use super::score::Score;
use super::store::Store;
use crate::fingerprint::{fingerprint, mix};
use crate::model::{Test, Verdict, is_within};
use crate::wire::wire;

/// The journal may grow to this share of the table before it is folded. A fold costs as much as
/// the table is large, so a process per test still adds up to linear time.
const JOURNAL_SHARE: usize = 8;
const SMALLEST_FULL_JOURNAL: usize = 16 << 10;
/// About what a result takes in the journal.
const RESULT_BYTES: usize = 32;
/// Only a fold removes unused rosters, so this many trigger one.
const MOST_NEW_ROSTERS: usize = 16;

/// Which run results belong to.
#[derive(Clone, Default)]
pub struct RunKey {
    /// Processes with the same id, such as nextest's, make up one run. With none, this one does.
    pub id: Option<String>,
    /// Changes whenever the native tests may have.
    pub build: u64,
}

/// The tests that exist, selected or not, by which UNAVAILABLE is told from filtered out.
pub struct ExistingTests<'a> {
    /// The names of all native tests. Called only when the build is new to the store.
    pub native: &'a dyn Fn() -> Vec<&'static str>,
    /// The names of all tests of the mounted suites that were listed.
    pub mounted: &'a [&'static str],
    /// The mounted suites that were not listed, or failed to list.
    pub unlisted: &'a [&'a str],
}

pub struct Recording {
    pub store: Store,
    build: u64,
    part: Part,
}
wire!(struct Recording { store, build, part });

impl Store {
    /// Touches no file.
    pub fn recording(&self, key: RunKey) -> Recording {
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let part = Part::new(key.id, started);
        Recording { store: self.clone(), build: key.build, part }
    }
}

impl Recording {
    pub fn add(&mut self, test: &Test, verdict: &Verdict, reason: Option<Reason>) {
        let score = Score::new(verdict.outcome, verdict.fails_run(), verdict.attempt.wall);
        self.part.results.push((Cow::Borrowed(test.name), score.0));
        if let Some(reason) = reason {
            self.part.reasons.0.push(((fingerprint(test.name), score.0), reason));
        }
    }

    /// Marks the results so far as failed, for an entry that is no test: those of its module, as for
    /// a teardown, or else all. `--only-failed` then runs them, and so meets the failure again.
    pub fn involve_in(&mut self, entry: &str) {
        let results = &mut self.part.results;
        let module = entry.rsplit_once("::").map(|(module, _)| module);
        let module =
            module.filter(|module| results.iter().any(|(name, _)| is_within(name, module)));
        for (name, score) in results {
            let failed = Score(*score).as_failed().0;
            if *score != failed && module.is_none_or(|module| is_within(name, module)) {
                *score = failed;
                let message = format!("involved in the failure of {entry}");
                let reason = Reason { message, location: None };
                self.part.reasons.0.push(((fingerprint(name), failed), reason));
            }
        }
    }

    /// Records at once that the test failed, in case it takes this process with it. Its real
    /// result, once saved, takes the place of this one.
    pub fn presume_crash(&mut self, test: &Test) {
        let started = self.part.started;
        let own_id = || format!("{}-{}", crate::sys::process_id(), started.as_nanos());
        let run_id = Some(self.part.run_id.get_or_insert_with(own_id).clone());
        let results = vec![(Cow::Borrowed(test.name), Score::presumed_crash().0)];
        // `save` meets any other problem again, and reports it.
        if let Ok(true) = self.write(Part { results, ..Part::new(run_id, started) }, None) {
            self.store.seen_damaged.store(true, Ordering::Relaxed);
        }
    }

    /// Writes what was added. History never fails a run, so trouble is only a note for the user.
    pub fn save(mut self, known: ExistingTests<'_>) -> Option<String> {
        if self.part.results.is_empty() {
            return None;
        }
        let part = std::mem::replace(&mut self.part, Part::new(None, Duration::ZERO));
        let folder = self.store.folder.display();
        match self.write(part, Some(known)) {
            Ok(false) => None,
            Ok(true) => Some(format!("the history in {folder} was damaged; earlier runs are lost")),
            Err(problem) => Some(format!("this run is not recorded in {folder}: {problem}")),
        }
    }

    /// Returns whether the store was damaged.
    fn write(&self, mut part: Part, known: Option<ExistingTests<'_>>) -> Result<bool, Problem> {
        let Store { folder, target, profile, seen_damaged } = &self.store;
        let (mut journal, started_afresh) = Journal::open_to_write(folder, target, profile)?;
        if let Some(known) = known {
            part.existing = Some(self.existing(known, &mut journal.head)?);
        }
        let damaged = seen_damaged.swap(false, Ordering::Relaxed) || started_afresh;
        let Head { table_bytes, appended_bytes, new_rosters, .. } = journal.head;
        let room = (table_bytes / JOURNAL_SHARE).max(SMALLEST_FULL_JOURNAL);
        let fits =
            appended_bytes + part.results.len() * RESULT_BYTES + part.reasons.bytes() <= room;
        if fits && !damaged && new_rosters <= MOST_NEW_ROSTERS {
            journal.append(&part)?;
            return Ok(false);
        }
        let mut contents = Contents::load(folder, &mut journal)?;
        let damaged = damaged || contents.damaged;
        contents.apply(&part);
        contents.fold(folder, &mut journal)?;
        Ok(damaged)
    }

    fn existing(&self, known: ExistingTests<'_>, head: &mut Head) -> Result<Existing, Problem> {
        if head.roster == 0 || head.build != self.build {
            head.roster = self.roster(&(known.native)(), head)?;
            head.build = self.build;
        }
        let mut rosters = vec![head.roster];
        if !known.mounted.is_empty() {
            rosters.push(self.roster(known.mounted, head)?);
        }
        Ok(Existing { rosters, unlisted: known.unlisted.iter().map(|&it| it.into()).collect() })
    }

    /// Writes a roster of these names unless it exists, and returns its number. Their order does
    /// not matter.
    fn roster(&self, names: &[&str], head: &mut Head) -> Result<u64, Problem> {
        let mut keys = vec![0; names.len()].into_boxed_slice();
        let (mut sum, mut at) = (0u64, 0);
        while at < names.len() {
            keys[at] = fingerprint(names[at]);
            sum = sum.wrapping_add(keys[at]);
            at += 1;
        }
        let number = mix(sum, names.len() as u64).max(1);
        if !Block::Roster(number).is_whole(&self.store.folder, keys.len()) {
            Block::Roster(number).write(&self.store.folder, &keys, &[])?;
            head.new_rosters += 1;
        }
        Ok(number)
    }
}
