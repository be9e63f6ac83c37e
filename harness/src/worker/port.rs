//! A worker's side of the conversation, which any of its threads may join.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use super::protocol::Notice;
use super::ring::{self, Flag, Ring};
use crate::case;
use crate::message::{self, Message};
use crate::model::{Attempt, Ending};
use crate::sys::{self, Link};
use crate::wire::Wire;

/// What has happened since [`Port::take_traces`], as bits.
pub mod trace {
    pub const FAILED: u32 = 1;
    /// Something other than a plain pass was reported.
    pub const EVENTFUL: u32 = 2;
    /// A test ran for long enough to have done much to its process.
    pub const LENGTHY: u32 = 4;
    pub const LINK_BROKEN: u32 = 8;
}

/// About what three system calls take. Looking for all that a test might have changed takes thirty.
const TOO_BRIEF_TO_MEDDLE: Duration = Duration::from_micros(1);

static PORT: OnceLock<Port> = OnceLock::new();
static HAS_FINISHED_A_TEST: AtomicBool = AtomicBool::new(false);

thread_local!(static IS_MAIN_THREAD: Cell<bool> = const { Cell::new(false) });

/// Runs on the thread that ends the process. Any but the test's own may be an earlier test's.
extern "C" fn witness_death() {
    let is_foreign = !IS_MAIN_THREAD.get() && !case::is_watched_thread();
    if is_foreign
        && HAS_FINISHED_A_TEST.load(Relaxed)
        && !sys::is_stray_fork()
        && let Some(port) = PORT.get()
    {
        port.ring.set(Flag::Haunted, 1);
    }
}

pub struct Port {
    pub link: Link,
    pub ring: Ring,
    writing: Mutex<()>,
    traces: AtomicU32,
}

impl Port {
    /// From now on this process's messages go to the supervisor.
    pub fn open(link: Link, ring: Ring) -> &'static Self {
        message::deliver_to(|message| {
            if let Some(port) = PORT.get() {
                port.forward(message);
            }
        });
        IS_MAIN_THREAD.set(true);
        sys::on_exit(witness_death);
        sys::on_fatal_signal(|| witness_death());
        PORT.get_or_init(|| Self { link, ring, writing: Mutex::new(()), traces: AtomicU32::new(0) })
    }

    /// `None` if the supervisor has gone.
    pub fn receive<T: Wire>(&self) -> Option<T> {
        let mut length = [0; size_of::<u64>()];
        self.link.receive(&mut length).ok()?;
        let mut bytes = vec![0; u64::from_le_bytes(length) as usize];
        self.link.receive(&mut bytes).ok()?;
        T::take(&mut &bytes[..])
    }

    pub fn notify(&self, notice: Notice) {
        self.push(&ring::notice(&notice));
    }

    pub fn started(&self, position: usize) {
        self.push(&ring::started(position));
    }

    pub fn take_traces(&self) -> u32 {
        self.traces.swap(0, Relaxed)
    }

    /// Whether the supervisor has called a halt, or the last test has spoiled this process.
    pub fn is_spent() -> bool {
        let Some(port) = PORT.get() else { return false };
        let traces = port.traces.load(Relaxed);
        port.ring.get(Flag::Halt) != 0
            || traces & (trace::FAILED | trace::LINK_BROKEN) != 0
            || sys::baseline::change(traces & trace::LENGTHY != 0).is_some()
    }

    fn push(&self, words: &[u64]) {
        let _turn = self.writing.lock();
        self.ring.push(words, &|| self.link.ring());
    }

    fn forward(&self, message: Message) {
        if sys::is_stray_fork() {
            return message.end_stray_fork();
        }
        match message {
            Message::Started(position) => self.started(position as usize),
            Message::Finished(Attempt {
                ending: Ending::Passed,
                teardown: None,
                tolerated: None,
                wall,
                cpu,
                ..
            }) => {
                if wall > TOO_BRIEF_TO_MEDDLE {
                    self.traces.fetch_or(trace::LENGTHY, Relaxed);
                }
                self.push(&ring::passed(wall, cpu));
                self.finish_test();
            }
            message => {
                let (failed, finished) = match &message {
                    Message::Finished(attempt) => (attempt.failure().is_some(), true),
                    Message::Subtest { attempt, .. } => (attempt.failure().is_some(), false),
                    _ => (false, false),
                };
                let failed = if failed { trace::FAILED } else { 0 };
                self.traces.fetch_or(trace::EVENTFUL | trace::LENGTHY | failed, Relaxed);
                self.notify(Notice::Message(message));
                if finished {
                    self.finish_test();
                }
            }
        }
    }

    fn finish_test(&self) {
        HAS_FINISHED_A_TEST.store(true, Relaxed);
        // If a test has kept this lock, the worker must hang here, where it is soon replaced.
        drop(std::io::stderr().lock());
        self.settle();
    }

    /// Says where the output so far ends, without waiting for the supervisor to read it.
    pub fn settle(&self) {
        sys::flush_output();
        let mark = loop {
            let read = self.ring.get(Flag::OutputRead);
            let Some(unread) = self.link.unread_output() else {
                self.traces.fetch_or(trace::LINK_BROKEN, Relaxed);
                break ring::ALL_OUTPUT;
            };
            if read & 1 == 0 && read == self.ring.get(Flag::OutputRead) {
                break read / 2 + unread;
            }
            std::thread::yield_now();
        };
        self.push(&ring::settled(mark));
    }
}
