//! When each test began and ended, which a run keeps only if some test goes wrong.

use std::time::Duration;

use super::binary::PendingHistory;
use crate::history::{FailedRun, Span, Store, test_key};
use crate::model::{Policy, Source, Test};
use crate::sorting;

pub struct Timeline {
    /// By rank, with no keys yet. One that has not begun begins at 0.
    spans: Box<[Span]>,
    now: u32,
    threads: usize,
    has_failure: bool,
    /// The first bad round is over, and its times stand.
    is_frozen: bool,
}

impl Timeline {
    pub fn new(tests: usize, threads: usize) -> Self {
        let spans = vec![Span::default(); tests].into_boxed_slice();
        Self { spans, now: 1, threads, has_failure: false, is_frozen: false }
    }

    pub fn tick(&mut self) {
        self.now = self.now.saturating_add(1);
    }

    pub fn begin(&mut self, rank: usize) {
        if !self.is_frozen {
            (self.spans[rank].began, self.spans[rank].ended) = (self.now, u32::MAX);
        }
    }

    /// Takes the end of any try.
    pub fn end(&mut self, rank: usize, went_wrong: bool) {
        let span = &mut self.spans[rank];
        if span.ended == u32::MAX {
            span.ended = self.now;
        }
        span.failed |= went_wrong;
        self.has_failure |= went_wrong;
    }

    pub fn end_round(&mut self) {
        self.is_frozen = self.has_failure;
    }

    /// Records each binary's results, and then what ran around its failures. Returns notes for the user.
    pub fn save(
        &self,
        histories: Vec<Option<PendingHistory>>,
        tests: &[Test],
        policies: &[Policy],
    ) -> Vec<String> {
        let (mut stores, mut notes) = (Vec::new(), Vec::new());
        for pending_history in histories {
            let store = pending_history.as_ref().filter(|_| self.has_failure);
            let store = store.map(|pending_history| pending_history.recording.store.clone());
            let note = pending_history.and_then(PendingHistory::save);
            // A store that could not be written may be a newer release's.
            stores.push(store.filter(|_| note.is_none()));
            notes.extend(note);
        }
        for (binary, policy) in policies.iter().enumerate() {
            self.save_failures(tests, &stores, binary, policy.timeout);
        }
        notes
    }

    /// Adds to the store of the binary `own`, if any of its tests went wrong. `stores` are all
    /// the binaries'.
    fn save_failures(
        &self,
        tests: &[Test],
        stores: &[Option<Store>],
        own: usize,
        timeout: Option<Duration>,
    ) {
        let Some(store) = &stores[own] else { return };
        let mut spans = Vec::new();
        let (mut failures, mut window) = (Vec::new(), Span { began: u32::MAX, ..Span::default() });
        for (rank, test) in tests.iter().enumerate() {
            if self.spans[rank].failed && test.target as usize == own {
                let span = self.span(rank, test, store);
                failures.push(span.test);
                (window.began, window.ended) =
                    (window.began.min(span.began), window.ended.max(span.ended));
            }
        }
        if failures.is_empty() {
            return;
        }
        store.add_failures(failures);
        for (rank, test) in tests.iter().enumerate() {
            if let Some(store) = &stores[test.target as usize]
                && self.spans[rank].began > 0
                && let span = self.span(rank, test, store)
                && (test.target as usize == own || span.overlaps(&window))
            {
                spans.push(span);
            }
        }
        // A test that ran by itself, as under nextest, says nothing of the others.
        if spans.len() > 1 {
            sorting::sort_by_key(&mut spans, |span| span.began);
            store.set_failed_run(&FailedRun { threads: self.threads, timeout, spans });
        }
    }

    fn span(&self, rank: usize, test: &Test, store: &Store) -> Span {
        let span = Span { test: test_key(&store.target, test.name), ..self.spans[rank] };
        // Another harness reports a test only once it is over, so its start is not known.
        if test.source == Source::FOREIGN { Span { began: 1, ..span } } else { span }
    }
}
