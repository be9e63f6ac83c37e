//! A store in memory: its table with the journal's parts applied, and the fold that writes it back.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use super::file::{Block, Problem, put_frame, take_frame};
use super::journal::{Existing, Journal, Part};
use super::past::Past;
use super::reason::Reasons;
use super::score::Score;
use crate::fingerprint::{Index, fingerprint};
use crate::wire::wire;

pub const MOST_RUNS: usize = 50;
/// A very large suite keeps fewer runs: as many as take the room of this many results.
const MOST_RESULTS: usize = 2_000_000;
const RESULT_BYTES: usize = 16;
const FEWEST_RUNS: usize = 10;

/// A run, as the table lists it.
pub struct RunHeader {
    /// Counted from 1 over the life of the store.
    pub number: u32,
    pub id: Option<String>,
    pub started: Duration,
    pub existing: Option<Existing>,
    /// The number of its file, if it has one yet.
    file: Option<u64>,
    /// The room that it takes, reasons included, in results.
    size: usize,
}
wire!(struct RunHeader { number, id, started, existing, file, size });

pub struct StoredRun {
    pub entry: RunHeader,
    /// Results that are not yet in its file, part by part: fingerprint, score, fingerprint...
    unfiled: Vec<Vec<u64>>,
    unfiled_reasons: Reasons,
}

impl StoredRun {
    fn new(entry: RunHeader) -> Self {
        Self { entry, unfiled: Vec::new(), unfiled_reasons: Reasons::default() }
    }

    /// Fingerprints and scores in turn, and the reasons for those that have one.
    pub fn take_results(&mut self, folder: &Path) -> (Vec<u64>, Reasons) {
        let mut parts = std::mem::take(&mut self.unfiled);
        let mut reasons = std::mem::take(&mut self.unfiled_reasons);
        if let Some(Ok((words, tail))) = self.entry.file.map(|file| Block::Run(file).read(folder)) {
            parts.insert(0, words);
            reasons.0.splice(..0, Reasons::from_tail(&tail).0);
        }
        let results = Self::merge(parts);
        reasons.keep_for(&results);
        (results, reasons)
    }

    /// A later part's result replaces an earlier one's.
    fn merge(mut parts: Vec<Vec<u64>>) -> Vec<u64> {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let mut merged = Vec::new();
        let mut places = Index::with_capacity(parts.iter().map(Vec::len).sum::<usize>() / 2);
        for pair in parts.concat().as_chunks::<2>().0 {
            match places.get_or_insert(pair[0], merged.len()) {
                Some(at) => merged[at + 1] = pair[1],
                None => merged.extend_from_slice(pair),
            }
        }
        merged
    }
}

pub struct Contents {
    pub past: Past,
    /// Oldest first.
    pub runs: Vec<StoredRun>,
    /// Whether something could not be read, and is left out.
    pub damaged: bool,
}

impl Contents {
    pub fn empty() -> Self {
        Self { past: Past::none(), runs: Vec::new(), damaged: false }
    }

    pub fn load(folder: &Path, journal: &mut Journal) -> Result<Self, Problem> {
        let mut contents = match Self::read_table(folder, journal.head.table) {
            Err(Problem::Damaged) => Self { damaged: true, ..Self::empty() },
            table => table?,
        };
        let (parts, whole) = journal.parts()?;
        contents.damaged |= !whole;
        parts.iter().for_each(|part| contents.apply(part));
        Ok(contents)
    }

    fn read_table(folder: &Path, number: u64) -> Result<Self, Problem> {
        if number == 0 {
            return Ok(Self::empty());
        }
        let (rows, tail) = Block::Table(number).read(folder)?;
        let mut names = tail.as_slice();
        let (entries, names_length): (Vec<RunHeader>, usize) =
            take_frame(&mut names).ok_or(Problem::Damaged)?;
        if names.len() != names_length {
            return Err(Problem::Damaged);
        }
        let runs = entries.into_iter().map(StoredRun::new).collect();
        Ok(Self { past: Past::from_stored(rows, names.to_vec()), runs, damaged: false })
    }

    pub fn apply(&mut self, part: &Part) {
        let at = self.run_for(part);
        let (run, results) = (&mut self.runs[at], part.results.as_slice());
        match (&mut run.entry.existing, &part.existing) {
            (Some(existing), Some(more)) => existing.absorb(more),
            (unknown @ None, existing) => unknown.clone_from(existing),
            (Some(_), None) => {}
        }

        self.past.reserve(results.len());
        let mut places = Index::with_capacity(results.len());
        let mut pairs = vec![0; results.len() * 2];
        let (words, mut used, mut rest) = (pairs.as_mut_slice(), 0, results);
        while let [(name, score), tail @ ..] = rest {
            let name: &str = name;
            let (key, mut score) = (fingerprint(name), Score(*score));
            if let Some(at) = places.get_or_insert(key, used) {
                // Under `--repeat`, the worst stands.
                score = score.worse(Score(words[at + 1]));
                words[at + 1] = score.0;
            } else {
                (words[used], words[used + 1]) = (key, score.0);
                used += 2;
            }
            self.past.record(key, name.as_bytes(), score, run.entry.number);
            rest = tail;
        }
        pairs.truncate(used);
        run.entry.size += used / 2 + part.reasons.bytes() / RESULT_BYTES;
        run.unfiled_reasons.0.extend_from_slice(&part.reasons.0);
        run.unfiled.push(pairs);
    }

    /// Where the part's run is among the runs, after adding it if it is new.
    fn run_for(&mut self, part: &Part) -> usize {
        if part.run_id.is_some()
            && let Some(at) = self.runs.iter().rposition(|run| run.entry.id == part.run_id)
        {
            return at;
        }
        let number = self.runs.last().map_or(1, |run| run.entry.number.saturating_add(1));
        let (id, started) = (part.run_id.clone(), part.started);
        let entry = RunHeader { number, id, started, existing: None, file: None, size: 0 };
        if self.runs.len() >= MOST_RUNS {
            self.runs.remove(0);
        }
        self.runs.push(StoredRun::new(entry));
        self.runs.len() - 1
    }

    /// Writes everything out as a new table, empties the journal, and removes what is then unused.
    pub fn fold(mut self, folder: &Path, journal: &mut Journal) -> Result<(), Problem> {
        let mut size: usize = self.runs.iter().map(|run| run.entry.size).sum();
        while size > MOST_RESULTS && self.runs.len() > FEWEST_RUNS {
            size -= self.runs.remove(0).entry.size;
        }
        self.forget_removed_tests(folder);

        let table = journal.head.table + 1;
        let mut keep = vec![Block::Table(table), Block::Roster(journal.head.roster)];
        let mut entries = Vec::new();
        for mut run in self.runs {
            if !run.unfiled.is_empty() {
                let (pairs, reasons) = run.take_results(folder);
                let file = table << 32 | run.entry.number as u64;
                let bytes = Block::Run(file).write(folder, &pairs, &[&reasons.to_tail()])?;
                (run.entry.file, run.entry.size) = (Some(file), bytes / RESULT_BYTES);
            }
            keep.extend(run.entry.file.map(Block::Run));
            for roster in run.entry.existing.iter().flat_map(|existing| &existing.rosters) {
                keep.push(Block::Roster(*roster));
            }
            entries.push(run.entry);
        }
        let Past { words, names, .. } = &self.past;
        let mut frame = Vec::new();
        put_frame(&(entries, names.len()), &mut frame);
        journal.restart(table, Block::Table(table).write(folder, words, &[&frame, names])?)?;
        Block::sweep(folder, &keep);
        Ok(())
    }

    /// Drops the tests that are in no kept run and are known to exist no more.
    fn forget_removed_tests(&mut self, folder: &Path) {
        let Some(existing) = self.runs.iter().rev().find_map(|run| run.entry.existing.as_ref())
        else {
            return;
        };
        let mut idle = self.past.idle_since(self.runs[0].entry.number);
        for roster in &existing.rosters {
            if idle.is_empty() {
                return;
            }
            let Some(roster) = read_roster(folder, *roster) else { return };
            idle.retain(|key| roster.get(*key).is_none());
        }
        if idle.is_empty() {
            return;
        }
        let idle: HashSet<u64> = idle.into_iter().collect();
        let mut kept = Past::none();
        for row in self.past.rows() {
            if !idle.contains(&row.key) || existing.may_hide(&String::from_utf8_lossy(row.name)) {
                kept.record(row.key, row.name, row.score, row.run);
            }
        }
        self.past = kept;
    }
}

pub fn read_roster(folder: &Path, number: u64) -> Option<Index> {
    let (keys, _) = Block::Roster(number).read(folder).ok()?;
    let mut roster = Index::with_capacity(keys.len());
    for key in keys {
        roster.get_or_insert(key, 0);
    }
    Some(roster)
}
