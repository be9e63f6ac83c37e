//! One worker process, read as a stream of happenings with each test's output set apart.

use std::time::Duration;

use super::output::Output;
use crate::message::Message;
use crate::model::{Attempt, Ending};
use crate::sys::{Child, Exit};
use crate::wire::Wire;
use crate::worker::protocol::{self, Notice};
use crate::worker::ring::{self, Flag, Frame, Ring};

/// As much as one turn reads, so that a flood starves no other worker.
const GULP: usize = 256 * 1024;
/// A last read stops here, in case something that left the group is still writing.
const LAST_GULPS: usize = 16;

pub enum Happening {
    Started(usize),
    Message(Message),
    /// The output since the last of these.
    Settled(Vec<u8>),
    Notice(Notice),
    Gone(Exit, Vec<u8>),
}

pub struct Process {
    pub child: Child,
    pub id: u32,
    ring: Ring,
    words: Vec<u64>,
    words_decoded: usize,
    /// `buffer[start..end]` was read, and may belong to tests whose frames are yet to be decoded.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// Bytes of output read in all.
    read: u64,
    output: Output,
    exit: Option<Exit>,
}

impl Process {
    pub fn new(child: Child, id: u32, ring: Ring, max_output: usize) -> Self {
        Self {
            child,
            id,
            ring,
            words: Vec::new(),
            words_decoded: 0,
            buffer: vec![0; GULP],
            start: 0,
            end: 0,
            read: 0,
            output: Output::new(max_output),
            exit: None,
        }
    }

    pub fn send(&mut self, value: &impl Wire) {
        self.child.send(&protocol::packet(value));
    }

    /// While set, the worker begins no other test.
    pub fn halt(&self, halt: bool) {
        self.ring.set(Flag::Halt, halt as u64);
    }

    /// Whether it got to the end of its teardowns, which an exit code of 0 does not prove.
    pub fn took_leave(&self) -> bool {
        self.ring.get(Flag::Farewell) != 0
    }

    /// Whether it was ended by a thread that may be older than the running test.
    pub fn was_haunted(&self) -> bool {
        self.ring.get(Flag::Haunted) != 0
    }

    pub fn cpu_time(&self) -> Option<Duration> {
        self.child.cpu_time(self.ring.get(Flag::Pid) as u32)
    }

    /// Takes in what the worker has done, for [`Self::next`]. Returns how much it printed.
    ///
    /// The order matters. A worker that has exited has written all it will; and a test reports
    /// its end before the next prints, so every boundary within the output is among the frames.
    pub fn gather(&mut self) -> usize {
        self.exit = self.child.poll_exit();
        self.gather_while_stopped()
    }

    /// Unlike [`Self::gather`], this leaves a stopped worker stopped.
    pub fn gather_while_stopped(&mut self) -> usize {
        let printed = self.refill(GULP);
        self.words.drain(..self.words_decoded);
        self.words_decoded = 0;
        self.ring.pull(&mut self.words);
        printed
    }

    pub fn next(&mut self) -> Option<Happening> {
        Some(match ring::decode(&self.words, &mut self.words_decoded) {
            Some(Frame::Started(position)) => Happening::Started(position),
            Some(Frame::Passed { wall, cpu }) => {
                let mut attempt = Attempt::new(Ending::Passed);
                (attempt.wall, attempt.cpu) = (wall, cpu);
                Happening::Message(Message::Finished(attempt))
            }
            Some(Frame::Settled(mark)) => Happening::Settled(self.output_until(mark)),
            Some(Frame::Notice(notice)) => match *notice {
                Notice::Message(message) => Happening::Message(message),
                notice => Happening::Notice(notice),
            },
            Some(Frame::Garbled) => {
                self.child.kill();
                self.words_decoded = self.words.len();
                return self.next();
            }
            None => {
                self.keep(self.end - self.start);
                let exit = self.exit.take()?;
                Happening::Gone(self.ring.death().unwrap_or(exit), self.take_output())
            }
        })
    }

    /// All output so far, for when the worker is running no test.
    pub fn take_output(&mut self) -> Vec<u8> {
        self.output_until(ring::ALL_OUTPUT)
    }

    fn output_until(&mut self, mark: u64) -> Vec<u8> {
        if self.read == 0 && mark == 0 {
            return Vec::new();
        }
        let unkept = self.end - self.start;
        self.keep(unkept - (self.read.saturating_sub(mark).min(unkept as u64) as usize));
        for _ in 0..LAST_GULPS {
            if mark <= self.read || self.refill((mark - self.read).min(GULP as u64) as usize) == 0 {
                break;
            }
            self.keep(self.end);
        }
        self.output.take()
    }

    fn keep(&mut self, count: usize) {
        self.output.push(&self.buffer[self.start..self.start + count]);
        self.start += count;
    }

    fn refill(&mut self, most: usize) -> usize {
        self.ring.set(Flag::OutputRead, self.read * 2 + 1);
        (self.start, self.end) = (0, self.child.read_output(&mut self.buffer[..most]));
        self.read += self.end as u64;
        self.ring.set(Flag::OutputRead, self.read * 2);
        self.end
    }
}
