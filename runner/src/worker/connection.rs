//! A worker's ties to the supervisor, which all its threads share.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::channel::{self, Channel, Flag, Status};
use super::queues::Queues;
use crate::sys::Link;

static CONNECTION: OnceLock<Connection> = OnceLock::new();

pub struct Connection {
    pub link: Link,
    pub status: Status,
    pub queues: Queues,
    /// Taking stacks may have disturbed the tests, so what they report from then on is ignored.
    pub interrupted: AtomicBool,
}

pub fn open(token: &str) -> io::Result<(&'static Connection, Vec<Channel>)> {
    let (link, [channels, queues]) = Link::connect(token)?;
    let (status, channels) = channel::open(channels);
    let (queues, interrupted) = (Queues(queues), AtomicBool::new(false));
    Ok((CONNECTION.get_or_init(|| Connection { link, status, queues, interrupted }), channels))
}

pub fn get() -> &'static Connection {
    CONNECTION.get().expect("only a worker asks, once it has connected")
}

impl Connection {
    pub fn is_halted(&self) -> bool {
        self.status.get(Flag::Halt) != 0
    }

    pub fn paused(&self) -> Duration {
        Duration::from_nanos(self.status.get(Flag::Paused))
    }

    /// Where the output to descriptors 1 and 2 ends so far; `None` if a test closed the means of
    /// knowing. It does not wait for the supervisor to read that far.
    pub fn output_mark(&self) -> Option<u64> {
        loop {
            let read = self.status.get(Flag::OutputRead);
            let unread = self.link.unread_output()?;
            if read & 1 == 0 && read == self.status.get(Flag::OutputRead) {
                return Some(read / 2 + unread);
            }
            std::thread::yield_now();
        }
    }
}
