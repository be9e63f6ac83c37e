//! Why a test failed, in the few lines that are stored beside its result.

use std::collections::HashMap;

use super::file::{put_frame, take_frame};
use super::score::Score;
use crate::wire::{Wire, wire};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reason {
    pub message: String,
    /// As `file:line:column`.
    pub location: Option<String>,
}
wire!(struct Reason { message, location });

/// Reasons, each under the fingerprint and the score of its result. So a result that replaces
/// another, as under `--repeat`, never inherits that one's reason.
#[derive(Default)]
pub struct Reasons(pub Vec<((u64, u64), Reason)>);

impl Wire for Reasons {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        // In format 1, a part of the journal ends where its reasons would start.
        if input.is_empty() { Some(Self::default()) } else { Vec::take(input).map(Self) }
    }
}

impl Reasons {
    /// From the tail of a run's file, which in format 1 is empty. Damage costs only the reasons.
    pub fn from_tail(mut tail: &[u8]) -> Self {
        take_frame(&mut tail).unwrap_or_default()
    }

    pub fn to_tail(&self) -> Vec<u8> {
        let mut tail = Vec::new();
        if !self.0.is_empty() {
            put_frame(self, &mut tail);
        }
        tail
    }

    /// Keeps one reason for each of these results, which are fingerprints and scores in turn.
    pub fn keep_for(&mut self, results: &[u64]) {
        if self.0.is_empty() {
            return;
        }
        let mut all: HashMap<_, _> = self.0.drain(..).collect();
        let results = results.as_chunks().0.iter();
        self.0.extend(results.filter_map(|&[key, score]| all.remove_entry(&(key, score))));
    }

    /// Explains the results of tests that started and never reported.
    pub fn add_crashes(&mut self, results: &[u64]) {
        let crash = Score::presumed_crash().0;
        for &[key, score] in results.as_chunks().0 {
            if score == crash {
                let message = "its process ended while it was running".into();
                self.0.push(((key, score), Reason { message, location: None }));
            }
        }
    }

    /// About what they take when stored.
    pub fn bytes(&self) -> usize {
        let text = |it: &Reason| it.message.len() + it.location.as_ref().map_or(0, String::len);
        self.0.iter().map(|(_, reason)| 25 + text(reason)).sum()
    }
}
