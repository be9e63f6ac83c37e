//! Follows one slot's tests from message to message, and hands over their results.

use std::time::{Duration, Instant};

use super::output::{Written, add_line, add_lines, add_note};
use super::results::Results;
use super::running::Running;
use crate::event::Event;
use crate::message::{Message, Origin};
use crate::model::{Attempt, Ending, ThreadPanic};

#[derive(Default)]
pub struct Tracker {
    pub current: Option<Running>,
    /// The ranks of the tests that have begun, in order.
    pub begun: Vec<usize>,
    /// Ranks of tests to retry, with their delays, for the caller to take.
    pub retries: Vec<(usize, Duration)>,
    /// A note to add to each failure.
    pub note: Option<String>,
    /// The index of its binary.
    pub target: u32,
    /// The ranks of the batch in hand, and whether each has begun.
    batch: Vec<(usize, bool)>,
}

impl Tracker {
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

    pub fn begin_in_batch(&mut self, position: usize, results: &mut Results, now: Instant) {
        if self.current.is_some() {
            let ending = Ending::failed("the driver went on without giving a result for this test");
            self.cut_short(ending, Written::default(), results, now);
        }
        match self.batch.get_mut(position) {
            Some((rank, begun @ false)) => {
                *begun = true;
                let rank = *rank;
                self.begin(rank, results, now);
            }
            _ => {
                self.complain(
                    "the driver started a test twice, or one that it was not given",
                    results,
                );
                // The worker counts it all the same.
                self.begun.extend(self.near());
            }
        }
    }

    pub fn begin(&mut self, rank: usize, results: &mut Results, now: Instant) {
        results.begin(rank);
        self.begun.push(rank);
        let mut running = Running::new(rank, results.tests[rank].annotations, now);
        if let Some(rerun) = results.take_rerun(rank) {
            running.details().rerun = Some(rerun);
        }
        self.current = Some(running);
    }

    pub fn receive(&mut self, message: Message, results: &mut Results, now: Instant) {
        let running = match (&mut self.current, &message) {
            (_, Message::Started(position)) => {
                return self.begin_in_batch(*position as usize, results, now);
            }
            (_, Message::ThreadPanicked(panic, origin)) => {
                return self.receive_thread_panic(panic, *origin, results);
            }
            (Some(running), _) => running,
            (None, Message::Finished(attempt)) => return self.receive_unclaimed(attempt, results),
            (None, Message::Subtest { attempt, .. }) => {
                return self.receive_unclaimed(attempt, results);
            }
            (None, _) => return,
        };
        match message {
            Message::Finished(attempt) => running.finish(attempt, now),
            Message::Started(_) | Message::ThreadPanicked(..) => {}
            Message::Evaluated(annotations) => running.details().annotations = Some(*annotations),
            Message::Annotated(mut annotations) => {
                annotations.inherit(running.annotations());
                running.details().annotations = Some(*annotations);
            }
            Message::Entered(phase) => running.enter(phase, now),
            Message::BodyEnded(attempt) => running.details().body = Some(*attempt),
            Message::Tallied(tallies) => running.details().tallies = Some(tallies),
            Message::Panicked(failure) => running.panicked(failure),
            Message::Aborted(ending) => running.abort(*ending),
            Message::Attached(attachment) => running.details().attachments.push(attachment),
            Message::Subtest { name, mut attempt, annotations } => {
                running.details().thread_panics.end_subtest(&mut attempt);
                if let Some(failure) = results.subtest(running.rank, &name, *attempt, annotations) {
                    running.details().failed_subtest.get_or_insert(failure);
                }
            }
        }
    }

    fn receive_thread_panic(&mut self, panic: &ThreadPanic, origin: Origin, results: &mut Results) {
        let count = match origin {
            Origin::Test(count) => count as usize,
            Origin::Running => self.begun.len(),
            Origin::Unknown => 0,
        };
        match &mut self.current {
            Some(running) if running.ended.is_none() && count == self.begun.len() => {
                running.details().thread_panics.add(panic);
            }
            _ => {
                let rank = count.checked_sub(1).and_then(|index| self.begun.get(index));
                results.late_thread_panic(self.target, rank.copied(), panic);
            }
        }
    }

    /// Takes what the print macros wrote for the current test.
    pub fn printed(&mut self, bytes: Vec<u8>) {
        if let Some(running) = &mut self.current {
            running.details().printed = bytes;
        }
    }

    /// A result came while no test was running. If it is a failure, it must not vanish.
    fn receive_unclaimed(&self, attempt: &Attempt, results: &mut Results) {
        if let Some(failure) = attempt.failure() {
            self.complain(&format!("a failure outside any test: {}", failure.message), results);
        }
    }

    fn near(&self) -> Option<usize> {
        self.batch.first().map(|&(rank, _)| rank).or(self.begun.last().copied())
    }

    fn complain(&self, message: &str, results: &mut Results) {
        let near = self.near().map(|rank| &results.tests[rank]);
        let (target, suite) = near.map_or((0, ""), |test| (test.target, test.suite));
        results.stray(target, &format!("running {suite}"), Ending::failed(message), Vec::new());
    }

    /// The current test's output is whole. If the test has been reported, that concludes it.
    pub fn settle(&mut self, written: Written, results: &mut Results) {
        let Some(running) = &mut self.current else { return };
        let Some(mut attempt) = running.ended.take() else { return };
        let rank = running.rank;
        running.complete(&mut attempt, results.policy_of(rank));
        if !written.bytes.is_empty() {
            written.append_to(&mut attempt.output);
        }
        if let Some(stacks) = running.stacks() {
            add_lines(&mut attempt.output, stacks);
            // No report shows the output of such a test.
            if let Ending::Cancelled(_) = attempt.ending {
                let (name, stacks) = (results.tests[rank].name, String::from_utf8_lossy(stacks));
                let note = format!("{name} had been running for {:.1?}\n{stacks}", attempt.wall);
                results.emit(&Event::Note(note.trim_end()));
            }
        }
        if let Some(panics) = running.take_thread_panics()
            && let Some(panic) =
                panics.end_test(&mut attempt, running.annotations(), results.policy_of(rank))
        {
            results.passed_thread_panic(rank, panic);
        }
        if attempt.failure().is_some() {
            let arguments = results.tests[rank].arguments;
            if !arguments.is_empty() {
                add_line(&mut attempt.output, &format!("arguments: {arguments}"));
            }
            let notes =
                [self.note.clone(), results.overlap(rank, running.began), terminal_hint(&attempt)];
            notes.iter().flatten().for_each(|note| add_note(&mut attempt.output, note));
        }
        let tallies = match attempt.ending {
            Ending::Skipped(_) | Ending::Missing(_) | Ending::Cancelled(_) => None,
            _ => running.tallies(),
        };
        if results.conclude(rank, running.annotations(), attempt) {
            self.retries.push((rank, running.annotations().retry_delay.unwrap_or_default()));
        } else if let Some(tallies) = tallies {
            results.emit(&Event::Tallied { test: &results.tests[rank], tallies });
        }
        self.current = None;
    }

    /// Concludes the current test with this ending, unless it has given its own.
    pub fn cut_short(
        &mut self,
        ending: Ending,
        written: Written,
        results: &mut Results,
        now: Instant,
    ) {
        if let Some(running) = self.current.as_mut().filter(|running| running.ended.is_none()) {
            running.ended = Some(running.cut_short(ending, now));
        }
        self.settle(written, results);
    }

    /// Gives every test of the batch that never began this ending, and the first the output.
    pub fn give_up(
        &mut self,
        ending: &Ending,
        mut bytes: Vec<u8>,
        results: &mut Results,
        now: Instant,
    ) {
        for rank in self.take_unbegun() {
            self.begin(rank, results, now);
            let written = Written { bytes: std::mem::take(&mut bytes), overlapped: false };
            self.cut_short(ending.clone(), written, results, now);
        }
    }
}

/// Opening `/dev/tty` without a terminal gives ENXIO, which hardly anything else does.
fn terminal_hint(attempt: &Attempt) -> Option<String> {
    const SEARCHED: usize = 16 << 10;
    let tail = &attempt.output[attempt.output.len().saturating_sub(SEARCHED)..];
    let said = String::from_utf8_lossy(tail) + attempt.failure()?.message.as_str();
    let is_enxio =
        said.contains("No such device or address") || said.contains("Device not configured");
    is_enxio.then(|| "tests have no terminal; to open /dev/tty, run with --isolation none".into())
}

/// The ending of each test of a batch whose driver returned without starting any.
pub fn never_started() -> Ending {
    Ending::failed("the driver listed this test, but never ran it")
}
