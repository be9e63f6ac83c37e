//! A worker's ties to the supervisor, which all its threads share.

use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use super::channel::{self, Flag, Status};
use super::port::Port;
use super::queues::Queues;
use crate::slot::{self, Owner, Slot};
use crate::sys::{Crash, Link};

static CONNECTION: OnceLock<Connection> = OnceLock::new();

pub struct Connection {
    pub link: Link,
    pub status: Status,
    pub queues: Queues,
    /// One for each channel.
    pub ports: Vec<Port>,
}

pub fn open(token: &str) -> io::Result<&'static Connection> {
    let (link, [channels, queues]) = Link::connect(token)?;
    let (status, channels) = channel::open(channels);
    let ports = channels.into_iter().enumerate().map(Port::new).collect();
    Ok(CONNECTION.get_or_init(|| Connection { link, status, queues: Queues(queues), ports }))
}

pub fn get() -> &'static Connection {
    CONNECTION.get().expect("only a worker asks, once it has connected")
}

impl Connection {
    pub fn port_of(&self, slot: &Slot) -> &Port {
        &self.ports.as_slice()[slot.index + slot::is_shared() as usize]
    }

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

/// Runs on the thread that crashed, in a signal handler.
pub fn report_crash(crash: Crash) {
    if let Some(connection) = CONNECTION.get() {
        super::stacks::around_crash(crash, &|| record_crash(connection, crash));
    }
}

/// Returns whether a slot is to blame.
fn record_crash(connection: &Connection, crash: Crash) -> bool {
    let channel = |slot| connection.port_of(slot).channel;
    connection.status.set(Flag::Halt, 1);
    let blamed = match slot::owner() {
        Some(Owner { slot, test }) if slot.crash(test) => Ok(channel(slot)),
        owner => Err(owner.map(|Owner { slot, test }| (channel(slot), test))),
    };
    connection.status.record_crash(crash, blamed);
    connection.status.alert_monitor();
    connection.link.wake_supervisor();
    blamed.is_ok()
}
