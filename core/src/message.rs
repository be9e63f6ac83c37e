//! The messages that running test code sends to the supervisor.

use std::sync::OnceLock;

use crate::event::FAILURE_CODE;
use crate::model::{Annotations, Attachment, Attempt, Ending, Failure, Tallies, ThreadPanic};
use crate::slot::{self, Slot};
use crate::sys;
use crate::wire::wire;

/// The part of a test that is running. Only the body is held to its budgets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Setup,
    Body,
    Teardown,
    /// The compiler runs for it. No limit applies, and its time starts afresh afterwards.
    Build,
}
wire!(enum Phase { 0 => Setup, 1 => Body, 2 => Teardown, 3 => Build });

/// Which of a slot's tests a thread belongs to.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    /// The one with this count, from 1, which may be over.
    Test(u64),
    /// The one that is running, since no other is.
    Running,
    Unknown,
}
wire!(enum Origin { 0 => Test(count), 1 => Running, 2 => Unknown });

/// All but `Started` and `ThreadPanicked` are about the test that last started.
#[derive(Clone, Debug)]
pub enum Message {
    /// The test at this position of the job begins.
    Started(u32),
    /// Its annotations, with conditions evaluated. They replace the listed ones.
    Evaluated(Box<Annotations>),
    /// Annotations that were found as it ran. They override the others.
    Annotated(Box<Annotations>),
    /// A test with setups, teardowns or conditions moves on. One without them is all `Body`.
    Entered(Phase),
    /// How the body ended, sent before teardowns in case one of them takes the process down.
    BodyEnded(Box<Attempt>),
    /// Sent from the panic hook, in case the process does not live to finish the test.
    Panicked(Failure),
    /// `name` is relative to the test. A subtest that counts as a failure fails the test.
    Subtest {
        name: String,
        attempt: Box<Attempt>,
        annotations: Option<Box<Annotations>>,
    },
    Attached(Attachment),
    Finished(Attempt),
    /// Replaces any that it sent before.
    Tallied(Tallies),
    /// How the test ended, where that could not unwind. The process is about to exit.
    Aborted(Box<Ending>),
    ThreadPanicked(Box<ThreadPanic>, Origin),
}
wire!(enum Message {
    0 => Started(position),
    1 => Evaluated(annotations),
    2 => Annotated(annotations),
    3 => Entered(phase),
    4 => BodyEnded(attempt),
    5 => Panicked(failure),
    6 => Subtest { name, attempt, annotations },
    7 => Attached(attachment),
    8 => Finished(attempt),
    9 => Tallied(tallies),
    10 => Aborted(ending),
    11 => ThreadPanicked(panic, origin),
});

impl Message {
    /// For a copy of the process that a test forked: it exits if it has returned from the test.
    pub fn end_stray_fork(self) {
        if let Message::Finished(attempt) = self {
            sys::exit_at_once(if attempt.failure().is_some() { FAILURE_CODE } else { 0 });
        }
    }
}

type Outbox = fn(&Slot, Message);

static OUTBOX: OnceLock<Outbox> = OnceLock::new();

/// Says where this process's messages go. The first call decides.
pub fn deliver_to(outbox: Outbox) {
    OUTBOX.get_or_init(|| outbox);
}

/// Sends for this thread's test. A thread that has none sends for one of the running tests.
pub fn send(message: Message) {
    if let Some(slot) = slot::current().or_else(|| slot::candidates().pop()) {
        send_for(slot, message);
    }
}

/// Outside a run, messages are dropped.
pub fn send_for(slot: &Slot, message: Message) {
    if let Some(outbox) = OUTBOX.get() {
        outbox(slot, message);
    }
}
