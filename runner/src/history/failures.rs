//! What only a run with failures leaves: which tests they were, and what ran around them.
//!
//! Neither file is more than a hint, so one that cannot be written or read is passed over.

use std::fs;
use std::time::Duration;

use super::file::{PREAMBLE, past_preamble, put_frame, take_frame};
use super::store::Store;
use crate::fingerprint::{fingerprint, mix};
use crate::model::Target;
use crate::wire::{Wire, wire};

const FAILURES: &str = "failures";
const FAILED_RUN: &str = "failed-run";
const MOST_FAILURES: usize = 100;

/// Stands for a test among those of all targets.
pub fn test_key(target: &Target, name: &str) -> u64 {
    mix(fingerprint(&target.id()), fingerprint(name))
}

/// When a test's first try ran, counted in the supervisor's polls of its workers.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub test: u64,
    pub began: u32,
    pub ended: u32,
    pub failed: bool,
}
wire!(struct Span { test, began, ended, failed });

impl Span {
    /// Whether the two may have run at once. Workers are polled in turn, so a time may be one poll
    /// late.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.began <= other.ended.saturating_add(1) && other.began <= self.ended.saturating_add(1)
    }
}

pub struct FailedRun {
    pub threads: usize,
    pub timeout: Option<Duration>,
    /// The target's tests, and those of others that overlapped its failures, as they began.
    pub spans: Vec<Span>,
}
wire!(struct FailedRun { threads, timeout, spans });

impl Store {
    /// The [keys](test_key) of the tests that have failed, latest first.
    pub fn recent_failures(&self) -> Vec<u64> {
        self.read_hint(FAILURES).unwrap_or_default()
    }

    pub fn failed_run(&self) -> Option<FailedRun> {
        self.read_hint(FAILED_RUN)
    }

    pub fn add_failures(&self, mut keys: Vec<u64>) {
        keys.truncate(MOST_FAILURES);
        for key in self.recent_failures() {
            if keys.len() < MOST_FAILURES && !keys.contains(&key) {
                keys.push(key);
            }
        }
        self.write_hint(FAILURES, &keys);
    }

    pub fn set_failed_run(&self, run: &FailedRun) {
        self.write_hint(FAILED_RUN, run);
    }

    fn read_hint<T: Wire>(&self, name: &str) -> Option<T> {
        take_frame(&mut past_preamble(&fs::read(self.folder.join(name)).ok()?).ok()?)
    }

    fn write_hint(&self, name: &str, value: &impl Wire) {
        let mut bytes = PREAMBLE.to_vec();
        put_frame(value, &mut bytes);
        let _ = fs::write(self.folder.join(name), bytes);
    }
}
