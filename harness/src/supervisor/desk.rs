//! Follows one process's tests from message to message, and hands their results to the ledger.

use std::time::Instant;

use super::ledger::Ledger;
use super::running::Running;
use crate::event::Event;
use crate::message::Message;
use crate::model::{Attempt, Ending, Failure};

#[derive(Default)]
pub struct Desk {
    pub current: Option<Running>,
    /// The rank of the last test that began.
    pub last: Option<usize>,
    /// Ranks of tests that have earned another try, for the caller to take.
    pub retries: Vec<usize>,
    /// The ranks of the batch in hand, and whether each has begun.
    batch: Vec<(usize, bool)>,
}

impl Desk {
    pub fn assign(&mut self, ranks: &[usize]) {
        self.batch = ranks.iter().map(|&rank| (rank, false)).collect();
    }

    pub fn has_begun_batch(&self) -> bool {
        self.batch.iter().any(|&(_, begun)| begun)
    }

    /// Ends the batch, and returns the tests that never began.
    pub fn take_unbegun(&mut self) -> Vec<usize> {
        self.batch.drain(..).filter(|&(_, begun)| !begun).map(|(rank, _)| rank).collect()
    }

    pub fn begin_in_batch(&mut self, position: usize, ledger: &mut Ledger, now: Instant) {
        if self.current.is_some() {
            let ending = Ending::failed("the driver went on without giving a result for this test");
            self.cut_short(ending, Vec::new(), ledger);
        }
        match self.batch.get_mut(position) {
            Some((rank, begun @ false)) => {
                *begun = true;
                let rank = *rank;
                self.begin(rank, ledger, now);
            }
            _ => self
                .complain("the driver started a test twice, or one that it was not given", ledger),
        }
    }

    pub fn begin(&mut self, rank: usize, ledger: &mut Ledger, now: Instant) {
        ledger.begin(rank);
        self.last = Some(rank);
        self.current = Some(Running::new(rank, ledger.tests[rank].annotations, now));
    }

    pub fn hear(&mut self, message: Message, ledger: &mut Ledger, now: Instant) {
        let running = match (&mut self.current, &message) {
            (_, Message::Started(position)) => {
                return self.begin_in_batch(*position as usize, ledger, now);
            }
            (Some(running), _) => running,
            (None, Message::Finished(attempt)) => return self.hear_unclaimed(attempt, ledger),
            (None, Message::Subtest { attempt, .. }) => {
                return self.hear_unclaimed(attempt, ledger);
            }
            (None, _) => return,
        };
        match message {
            Message::Finished(attempt) => (running.ended, running.since) = (Some(attempt), now),
            Message::Started(_) => {}
            Message::Evaluated(annotations) => running.details().annotations = Some(*annotations),
            Message::Annotated(mut annotations) => {
                annotations.inherit(running.annotations());
                running.details().annotations = Some(*annotations);
            }
            Message::Entered(phase) => running.details().phase = Some((phase, now)),
            Message::BodyEnded(attempt) => running.details().body = Some(*attempt),
            Message::Tallied(tallies) => running.details().tallies = Some(tallies),
            Message::Panicked(failure) => running.panicked(failure),
            Message::Attached(attachment) => running.details().attachments.push(attachment),
            Message::Subtest { name, attempt, annotations } => {
                if let Some(failure) = ledger.subtest(running.rank, &name, *attempt, annotations) {
                    running.details().failed_subtest.get_or_insert(failure);
                }
            }
        }
    }

    /// A result came while no test was running. If it is a failure, it must not vanish.
    fn hear_unclaimed(&self, attempt: &Attempt, ledger: &mut Ledger) {
        if let Some(failure) = attempt.failure() {
            self.complain(&format!("a failure outside any test: {}", failure.message), ledger);
        }
    }

    fn complain(&self, message: &str, ledger: &mut Ledger) {
        let near = self.last.or(self.batch.first().map(|&(rank, _)| rank));
        let (target, suite) =
            near.map_or((0, ""), |rank| (ledger.tests[rank].target, ledger.tests[rank].suite));
        ledger.stray(target, &format!("running {suite}"), Ending::failed(message), Vec::new());
    }

    /// The current test's output is whole. If the test has been reported, that concludes it.
    pub fn settle(&mut self, output: Vec<u8>, ledger: &mut Ledger) {
        let Some(running) = &mut self.current else { return };
        let Some(mut attempt) = running.ended.take() else { return };
        attempt.output = output;
        let rank = running.rank;
        running.complete(&mut attempt, ledger.policy_of(rank));
        let tallies = match attempt.ending {
            Ending::Skipped(_) | Ending::Missing(_) | Ending::Cancelled(_) => None,
            _ => running.tallies(),
        };
        if ledger.conclude(rank, running.annotations(), attempt) {
            self.retries.push(rank);
        } else if let Some(tallies) = tallies {
            ledger.tell(&Event::Tallied { test: &ledger.tests[rank], tallies });
        }
        self.current = None;
    }

    /// Concludes the current test with this ending, unless it has given its own.
    pub fn cut_short(&mut self, ending: Ending, output: Vec<u8>, ledger: &mut Ledger) {
        if let Some(running) = self.current.as_mut().filter(|running| running.ended.is_none()) {
            running.ended = Some(running.cut_short(ending));
        }
        self.settle(output, ledger);
    }

    /// The current test's process died so, but perhaps of another test's doing. A fresh process
    /// will show.
    pub fn try_afresh(&mut self, death: Failure, output: Vec<u8>, ledger: &mut Ledger) {
        if let Some(running) = self.current.take() {
            ledger.reserve_judgement(running.rank, death, output);
            self.retries.push(running.rank);
        }
    }

    /// Gives every test of the batch that never began this ending, and the first the output.
    pub fn give_up(&mut self, ending: &Ending, mut output: Vec<u8>, ledger: &mut Ledger) {
        for rank in self.take_unbegun() {
            self.begin(rank, ledger, Instant::now());
            self.cut_short(ending.clone(), std::mem::take(&mut output), ledger);
        }
    }
}

/// The ending of each test of a batch whose driver returned without starting any.
pub fn never_started() -> Ending {
    Ending::failed("the driver listed this test, but never ran it")
}
