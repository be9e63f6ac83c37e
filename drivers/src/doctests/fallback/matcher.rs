//! Matches rustdoc's results with the nodes of a batch, so that each ends exactly once.

use std::collections::{HashMap, HashSet};

use super::{RustdocError, failure};
use crate::driver::Recorder;
use crate::libtest_output::{Reported, Status};
use crate::model::Ending;
use crate::sorting;

#[derive(Default)]
struct Unfinished {
    /// The nodes of this name that have not ended.
    positions: Vec<usize>,
    shares_name: bool,
}

pub struct Matcher<'a> {
    recorder: &'a mut Recorder,
    starts_tests: bool,
    entries: HashMap<String, Unfinished>,
    /// The names that the current run of rustdoc is for, and has yet to end.
    round: HashSet<String>,
    unfiltered: bool,
    /// Results that wait for the end of the round, since a failure may yet overrule them.
    held: Vec<Reported>,
    seen_failure: bool,
}

impl<'a> Matcher<'a> {
    pub fn new(recorder: &'a mut Recorder) -> Self {
        Self {
            recorder,
            starts_tests: true,
            entries: HashMap::new(),
            round: HashSet::new(),
            unfiltered: false,
            held: Vec::new(),
            seen_failure: false,
        }
    }

    /// For a single node that the caller has started.
    pub fn for_started_test(recorder: &'a mut Recorder) -> Self {
        Self { starts_tests: false, ..Self::new(recorder) }
    }

    pub fn runs_ignored(&self) -> bool {
        self.recorder.runs_ignored()
    }

    /// A second node with a name that rustdoc has once is a repeat. It is left unstarted, and so
    /// is offered again.
    pub fn expect(&mut self, name: &str, position: usize, shares_name: bool) {
        let entry = self.entries.entry(name.into()).or_default();
        entry.shares_name = shares_name;
        if shares_name || entry.positions.is_empty() {
            entry.positions.insert(0, position);
        }
    }

    pub fn awaited(&self) -> Vec<String> {
        sorting::entries(&self.entries).into_iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn begin_round(&mut self, names: &[String], unfiltered: bool) {
        self.round = names.iter().cloned().collect();
        self.unfiltered = unfiltered;
        self.seen_failure = false;
    }

    pub fn take(&mut self, result: Reported) {
        let failed = matches!(result.status, Status::Failed(_));
        if !self.round.contains(&result.name) {
            // Filters may let through a doctest that nobody asked for. Without filters, this is
            // one that the listing lacked, and its failure must not go unnoticed.
            self.seen_failure |= failed && !self.unfiltered;
            return;
        }
        self.seen_failure |= failed;
        let shares_name = self.entries[&result.name].shares_name;
        if shares_name && matches!(result.status, Status::Ignored(_)) {
            // It is about an ignored namesake, which has a round of its own.
            return;
        }
        // The last result is held back, so that there is a test to fail if rustdoc exits badly.
        if !failed && (result.doubtful || shares_name || self.round.len() == 1) {
            self.held.push(result);
        } else {
            self.end(&result.name, &mut || failure::conclude(&result.name, result.status.clone()));
        }
    }

    pub fn end_round(&mut self, trouble: Option<RustdocError>) {
        let mut held = std::mem::take(&mut self.held);
        held.retain(|result| self.round.contains(&result.name));
        let explained =
            |trouble: &RustdocError| self.seen_failure && trouble.follows_from_a_failure;
        let blamed = trouble.as_ref().is_some_and(|trouble| !explained(trouble));
        let open: usize = self.round.iter().map(|name| self.entries[name].positions.len()).sum();
        let mut passes_left = open.saturating_sub(usize::from(blamed));
        for Reported { name, status, .. } in held {
            if passes_left > 0 && self.round.contains(&name) {
                passes_left -= 1;
                self.end(&name, &mut || failure::conclude(&name, status.clone()));
            }
        }
        let silence = || Ending::failed("rustdoc gave no result for this doctest");
        let ending = trouble.map_or_else(silence, |trouble| trouble.ending);
        let mut names: Vec<_> = self.round.iter().cloned().collect();
        sorting::sort(&mut names);
        self.end_each(&names, &ending);
    }

    pub fn end_all(&mut self, ending: &Ending) {
        self.end_each(&self.awaited(), ending);
    }

    fn end_each(&mut self, names: &[String], ending: &Ending) {
        for name in names {
            while self.entries.contains_key(name) {
                self.end(name, &mut || ending.clone());
            }
        }
    }

    /// Ends one node of this name. What `conclude` prints is that node's output.
    fn end(&mut self, name: &str, conclude: &mut dyn FnMut() -> Ending) {
        let Some(entry) = self.entries.get_mut(name) else { return };
        if let Some(position) = entry.positions.pop() {
            if self.starts_tests {
                self.recorder.start(position);
            }
            self.recorder.finish(conclude());
        }
        if entry.positions.is_empty() {
            self.entries.remove(name);
            self.round.remove(name);
        }
    }
}
