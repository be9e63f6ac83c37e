//! A worker's end of one channel, which any of its threads may report through.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use super::channel::{self, ALL_OUTPUT, Channel, ExitReason, Flag, SlotFlag};
use super::protocol::Notice;
use super::{capture, connection};
use crate::case;
use crate::locking::lock;
use crate::message::{Message, Phase};
use crate::model::{Attempt, Ending};
use crate::slot::{self, Slot};
use crate::sys::{self, AtomicU64, Ring};
use crate::wire::Wire;

/// What has happened since [`Port::take_traces`], as bits.
pub mod trace {
    pub const FAILED: u32 = 1;
    /// Something other than a plain pass was reported.
    pub const EVENTFUL: u32 = 2;
    pub const LINK_BROKEN: u32 = 4;
}

const FULL_RING_PAUSE: Duration = Duration::from_micros(50);
const ORPHAN_CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// The tests of this process that have begun, times [`BEGUN`], plus those that are running.
static TEST_COUNTS: AtomicU64 = AtomicU64::new(0);
const BEGUN: u64 = 1 << 24;

pub struct Port {
    pub channel: usize,
    reports: Mutex<Ring>,
    commands: Mutex<Ring>,
    traces: AtomicU32,
    /// [`TEST_COUNTS`] just after the running test began.
    test_counts: AtomicU64,
    /// [`Flag::Paused`] when its body began.
    paused: AtomicU64,
}

static PORTS: OnceLock<Vec<Port>> = OnceLock::new();

pub fn open(channels: Vec<Channel>) {
    PORTS.get_or_init(|| channels.into_iter().enumerate().map(Port::new).collect());
}

/// One for each channel.
pub fn all() -> &'static [Port] {
    PORTS.get().expect("only a worker asks, once it has connected")
}

pub fn of(slot: &Slot) -> &'static Port {
    &all()[slot.index + slot::is_shared() as usize]
}

/// Passes on what a slot's test says.
pub fn deliver(slot: &Slot, message: Message) {
    if sys::is_stray_fork() {
        return message.end_stray_fork();
    }
    let (port, interrupted) = (of(slot), connection::get().interrupted.load(SeqCst));
    match message {
        Message::Started(_) | Message::Finished(_) if interrupted => sys::park(),
        _ if interrupted => {}
        Message::Started(position) => port.begin(slot, position as usize),
        Message::Finished(attempt) => port.finish(slot, attempt),
        Message::Entered(Phase::Body) => {
            port.paused.store(connection::get().status.get(Flag::Paused), Relaxed);
            port.forward(message, false);
        }
        Message::Subtest { ref attempt, .. } if attempt.failure().is_some() => {
            port.forward(message, true);
        }
        _ => port.forward(message, false),
    }
}

impl Port {
    fn new((channel, Channel { reports, commands }): (usize, Channel)) -> Self {
        Self {
            channel,
            reports: Mutex::new(reports),
            commands: Mutex::new(commands),
            traces: AtomicU32::new(0),
            test_counts: AtomicU64::new(0),
            paused: AtomicU64::new(0),
        }
    }

    /// Waits for the next thing that the supervisor sends. Only a worker that
    /// `outlives` it needs to notice that it has gone, and then gets `None`.
    pub fn receive<T: Wire>(&self, outlives: bool) -> Option<T> {
        let (link, mut ring) = (&connection::get().link, lock(&self.commands));
        let mut words = Vec::new();
        loop {
            if let Some((mut bytes, _)) = channel::payload(&words) {
                return T::take(&mut bytes);
            }
            // No more than this one, since the next may be meant for a fork.
            let (seen, lacking) =
                (ring.written().load(SeqCst), channel::length(&words) - words.len());
            if ring.pull(&mut words, lacking) > 0 {
                continue;
            } else if outlives && link.is_orphaned() {
                return None;
            } else if !words.is_empty() {
                link.wake_supervisor();
            }
            sys::wait_for_change(ring.written(), seen, outlives.then_some(ORPHAN_CHECK_INTERVAL));
        }
    }

    pub fn notify(&self, notice: Notice) {
        self.push(&channel::value(&notice));
    }

    pub fn push(&self, mut words: &[u64]) {
        let mut ring = lock(&self.reports);
        loop {
            let (count, is_half_full) = ring.push(words);
            if is_half_full || count < words.len() {
                connection::get().link.wake_supervisor();
            }
            if count == words.len() {
                return;
            }
            words = &words[count..];
            std::thread::sleep(FULL_RING_PAUSE);
        }
    }

    pub fn traces(&self) -> u32 {
        self.traces.load(Relaxed)
    }

    pub fn take_traces(&self) -> u32 {
        self.traces.swap(0, Relaxed)
    }

    /// Sets what was written to descriptors 1 and 2 so far apart from what follows.
    pub fn settle_output(&self) {
        self.push(&[self.settled(false)]);
    }

    pub fn begin(&self, slot: &Slot, position: usize) {
        self.push(&[channel::started(position)]);
        self.paused.store(connection::get().status.get(Flag::Paused), Relaxed);
        if !slot.is_running() {
            self.test_counts.store(TEST_COUNTS.fetch_add(BEGUN + 1, Relaxed) + BEGUN + 1, Relaxed);
        }
        slot.begin();
        capture::begin(slot);
    }

    fn forward(&self, message: Message, has_failed: bool) {
        let failed = if has_failed { trace::FAILED } else { 0 };
        self.traces.fetch_or(trace::EVENTFUL | failed, Relaxed);
        self.notify(Notice::Message(message));
    }

    fn finish(&self, slot: &Slot, mut attempt: Attempt) {
        let (connection, was_running) = (connection::get(), slot.is_running());
        if !slot.finish() {
            sys::park();
        }
        let test_counts = self.test_counts.load(Relaxed);
        let overlapped = was_running
            && (TEST_COUNTS.fetch_sub(1, Relaxed) != test_counts || test_counts % BEGUN > 1);
        if connection.status.get(Flag::Paused) != 0 {
            let paused = connection.paused() - Duration::from_nanos(self.paused.load(Relaxed));
            attempt.wall = attempt.wall.saturating_sub(paused);
        }
        let printed = capture::end(slot);
        if !printed.is_empty() {
            self.push(&channel::printed(self.channel, &printed));
        }
        let has_failed = match attempt {
            Attempt {
                ending: Ending::Passed, teardown: None, tolerated: None, wall, cpu, ..
            } => {
                self.push(&channel::passed(wall, cpu));
                false
            }
            _ => {
                let has_failed = attempt.failure().is_some();
                self.forward(Message::Finished(attempt), has_failed);
                has_failed
            }
        };
        if !slot::is_shared() {
            // If a test has kept either lock, the worker must hang here, where it is soon replaced.
            sys::flush_or(leave_with_output_locked);
        } else if connection.link.is_captured() && (has_failed || !capture::is_enabled()) {
            capture::flush_stdout();
        }
        self.push(&[self.settled(overlapped)]);
    }

    fn settled(&self, overlapped: bool) -> u64 {
        let mark = connection::get().output_mark();
        if mark.is_none() {
            self.traces.fetch_or(trace::LINK_BROKEN, Relaxed);
        }
        channel::settled(mark.unwrap_or(ALL_OUTPUT), overlapped)
    }
}

/// Tears down the shared setups, and reports how that goes.
pub fn tear_down(port: &Port) {
    let announced = Cell::new(false);
    let failures = case::tear_down_shared(&|name| {
        announced.set(true);
        port.notify(Notice::Undoing(Some(name.into())));
    });
    for (name, failure) in failures {
        // The next test must wait, or its output would be taken for the teardown's.
        connection::get().status.set_at(port.channel, SlotFlag::Claiming, 0);
        port.notify(Notice::TeardownFailed(name, failure));
    }
    if announced.get() || slot::is_shared() {
        port.notify(Notice::Undoing(None));
    }
}

/// Ends a private worker whose own thread is stuck, so that its teardowns and exit handlers still run.
fn leave_with_output_locked() -> ! {
    let (connection, slot) = (connection::get(), &slot::all()[0]);
    connection.status.set(Flag::ExitReason, ExitReason::Dismissed as u64);
    slot.serve();
    tear_down(of(slot));
    sys::allow_exit();
    sys::exit(0)
}
