//! One worker's shared memory: flags, and for each channel a ring in each direction.
//!
//! Writing a frame takes no system call and wakes nobody, and a test cannot close the memory. The
//! frames that every passing test sends are plain words; all else is a [`Notice`].

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::protocol::Notice;
use crate::sys::{self, AtomicU64, Crash, Exit, Flags, Ring, SharedMemory};
use crate::wire::Wire;

/// The flags of the whole process. Each side writes to a cache line of its own.
#[derive(Clone, Copy)]
pub enum Flag {
    /// The process that runs tests, which is not the worker's own if that is a template.
    /// It is set once start-up is over.
    Pid = 0,
    /// How that process left, if it got to the end of its teardowns.
    ExitReason,
    /// How a template's child died: see [`Status::death`].
    Death,
    /// The crash of a thread that belongs to no running test.
    StrayCrash,
    /// The channel and the count of the test that started that thread, if it is known.
    StrayOrigin,
    /// Set if the print macros' output is captured for each test, and so dies with the process.
    BuffersOutput,
    /// The answer to `Quit`.
    Flushed,
    /// How far it has got with taking [`Stacks`].
    Stacks,
    Channels = 8,
    /// Twice the bytes of output read so far, plus one during a read.
    OutputRead,
    /// Set when the worker must begin no other test.
    Halt,
    /// Set when it is about to be killed, and should save what it can.
    Quit,
    /// Nanoseconds that the run has spent stopped by Ctrl-Z.
    Paused,
    /// Changes whenever the monitor has something to look at.
    Alert,
    /// Set if it is to take stacks at all.
    TakesStacks,
    /// Set if they are to show the frames inside dependencies.
    FullStacks,
}

/// The values of [`Flag::ExitReason`], which stays zero after a crash.
#[derive(Clone, Copy)]
pub enum ExitReason {
    Replace = 1,
    Dismissed,
}

#[derive(Clone, Copy)]
pub enum Stacks {
    Taking = 1,
    Taken,
    Lost,
}

/// The flags of one channel.
#[derive(Clone, Copy)]
pub enum SlotFlag {
    /// One more than the slot's number in the run, once it is in use.
    Number = 0,
    /// Set while it takes tests from the queue, which a template's next child goes on with.
    Claiming,
    /// The crash of one of its threads.
    Crash,
    /// The count of the test that has run out of time.
    TimedOut,
    /// Set if other threads are busy, so that the process's CPU time says nothing of the test.
    HasBackground,
    /// Set if the stacks of its test are to be taken before the process is killed.
    WantsStacks,
}

const FLAGS: usize = 16;
const SLOT_FLAGS: usize = 8;
/// After the flags: a length, and then that many words of frames that each hold a channel's stacks.
/// They are written by a copy of the worker, in which a ring might be locked for good.
const STACK_WORDS: usize = if sys::stacks::ARE_READABLE { 32 * 1024 } else { 1 };
const REPORT_WORDS: usize = 32 * 1024;
const COMMAND_WORDS: usize = 4 * 1024;

/// Channel 0 carries the configuration. It then serves a private worker's slot, or a shared one's monitor.
pub struct Channel {
    pub reports: Ring,
    pub commands: Ring,
}

pub struct Status(pub Flags);

pub fn create(channels: usize) -> io::Result<(Status, Vec<Channel>)> {
    let (flags, capacities) = layout(channels);
    let memory = SharedMemory::new(SharedMemory::size_for(flags, &capacities))?;
    memory.atomics()[Flag::Channels as usize].store(channels as u64, SeqCst);
    Ok(open(memory))
}

pub fn open(memory: SharedMemory) -> (Status, Vec<Channel>) {
    let count = memory.atomics()[Flag::Channels as usize].load(SeqCst);
    let (flags, capacities) = layout(count as usize);
    let (flags, rings) = memory.split(flags, &capacities);
    let (mut rings, mut channels) = (rings.into_iter(), Vec::new());
    while let (Some(reports), Some(commands)) = (rings.next(), rings.next()) {
        channels.push(Channel { reports, commands });
    }
    (Status(flags), channels)
}

fn layout(channels: usize) -> (usize, Vec<usize>) {
    (FLAGS + SLOT_FLAGS * channels + STACK_WORDS, [REPORT_WORDS, COMMAND_WORDS].repeat(channels))
}

impl Status {
    pub fn word(&self, flag: Flag) -> &AtomicU64 {
        self.0.at(flag as usize)
    }

    pub fn get(&self, flag: Flag) -> u64 {
        self.0.at(flag as usize).load(SeqCst)
    }

    pub fn set(&self, flag: Flag, value: u64) {
        self.0.at(flag as usize).store(value, SeqCst);
    }

    pub fn get_at(&self, channel: usize, flag: SlotFlag) -> u64 {
        self.0.at(FLAGS + SLOT_FLAGS * channel + flag as usize).load(SeqCst)
    }

    pub fn set_at(&self, channel: usize, flag: SlotFlag, value: u64) {
        self.0.at(FLAGS + SLOT_FLAGS * channel + flag as usize).store(value, SeqCst);
    }

    fn stack_word(&self, index: usize) -> &AtomicU64 {
        self.0.at(self.0.count() - STACK_WORDS + index)
    }

    /// What does not fit is left out.
    pub fn add_stacks(&self, channel: usize, text: &str) {
        let (words, used) = (printed(channel, text.as_bytes()), self.stack_word(0).load(SeqCst));
        if !text.is_empty() && used as usize + words.len() < STACK_WORDS {
            for (index, &word) in words.iter().enumerate() {
                self.stack_word(1 + used as usize + index).store(word, SeqCst);
            }
            self.stack_word(0).store(used + words.len() as u64, SeqCst);
        }
    }

    /// The last that were taken for a channel.
    pub fn stacks(&self, channel: usize) -> Option<Vec<u8>> {
        let end = (self.stack_word(0).load(SeqCst) as usize).saturating_add(1).min(STACK_WORDS);
        let words: Vec<_> = (1..end).map(|index| self.stack_word(index).load(SeqCst)).collect();
        let (mut at, mut last) = (0, None);
        while let Some((Frame::Printed(of, text), length)) = decode(&words, at) {
            (at, last) = (at + length, if of == channel { Some(text) } else { last });
        }
        last
    }

    /// Safe in a signal handler.
    pub fn alert_monitor(&self) {
        self.word(Flag::Alert).fetch_add(1, SeqCst);
        sys::wake_waiters(self.word(Flag::Alert));
    }

    pub fn record_death(&self, exit: Exit) {
        let word = match exit {
            Exit::Code(code) => tagged(1, code),
            Exit::Signal(number) => tagged(2, number),
        };
        self.set(Flag::Death, word);
    }

    /// How a template's child died, which matters more than how the template then ended.
    pub fn death(&self) -> Option<Exit> {
        match untagged(self.get(Flag::Death)) {
            (1, code) => Some(Exit::Code(code)),
            (2, number) => Some(Exit::Signal(number)),
            _ => None,
        }
    }

    /// Blames a channel's test, or else a thread with this origin. The first crash of each stands.
    pub fn record_crash(&self, crash: Crash, channel: Result<usize, Option<(usize, u64)>>) {
        let word = match crash {
            Crash::Exit => tagged(1, 0),
            Crash::Signal(number) => tagged(2, number),
            Crash::StackOverflow(number) => tagged(3, number),
        };
        match channel {
            Ok(channel) if self.crash(channel).is_none() => {
                self.set_at(channel, SlotFlag::Crash, word);
            }
            Err(origin) if self.stray_crash().is_none() => {
                let origin =
                    origin.map_or(0, |(channel, test)| tagged(channel as u32, test as i32));
                self.set(Flag::StrayOrigin, origin);
                self.set(Flag::StrayCrash, word);
            }
            _ => {}
        }
    }

    pub fn crash(&self, channel: usize) -> Option<Crash> {
        crash(self.get_at(channel, SlotFlag::Crash))
    }

    pub fn stray_crash(&self) -> Option<Crash> {
        crash(self.get(Flag::StrayCrash))
    }

    /// The channel, and the count from 1, of the test that started the stray thread.
    pub fn stray_origin(&self) -> Option<(usize, u64)> {
        let (channel, test) = untagged(self.get(Flag::StrayOrigin));
        (test > 0).then_some((channel as usize, test as u64))
    }
}

fn tagged(tag: u32, number: i32) -> u64 {
    u64::from(tag) << 32 | u64::from(number as u32)
}

fn untagged(word: u64) -> (u32, i32) {
    ((word >> 32) as u32, word as i32)
}

fn crash(word: u64) -> Option<Crash> {
    match untagged(word) {
        (1, _) => Some(Crash::Exit),
        (2, number) => Some(Crash::Signal(number)),
        (3, number) => Some(Crash::StackOverflow(number)),
        _ => None,
    }
}

const KIND_BITS: u32 = 8;
const STARTED: u64 = 1;
const PASSED: u64 = 2;
const SETTLED: u64 = 3;
const SETTLED_OVERLAPPED: u64 = 4;
const VALUE: u64 = 5;
const PRINTED: u64 = 6;

/// A mark that takes in all output so far.
pub const ALL_OUTPUT: u64 = u64::MAX >> KIND_BITS;

#[derive(Debug)]
pub enum Frame {
    /// The test at this position of the queue or batch begins.
    Started(usize),
    /// Short for a `Finished` message with nothing else to say.
    Passed {
        wall: Duration,
        cpu: Duration,
    },
    /// What the print macros wrote for the test of this channel. It replaces any sent before.
    Printed(usize, Vec<u8>),
    /// Follows each finish: the test's part of descriptors 1 and 2 ends at this many bytes.
    Settled {
        mark: u64,
        overlapped: bool,
    },
    Notice(Box<Notice>),
    /// A test has written over the ring.
    Garbled,
}

pub fn started(position: usize) -> u64 {
    STARTED | (position as u64) << KIND_BITS
}

pub fn passed(wall: Duration, cpu: Duration) -> [u64; 3] {
    [PASSED, wall.as_nanos() as u64, cpu.as_nanos() as u64]
}

pub fn settled(mark: u64, overlapped: bool) -> u64 {
    (if overlapped { SETTLED_OVERLAPPED } else { SETTLED }) | mark << KIND_BITS
}

pub fn printed(channel: usize, bytes: &[u8]) -> Vec<u64> {
    with_bytes(PRINTED, channel as u64, bytes)
}

/// A notice, a configuration or a command.
pub fn value(value: &impl Wire) -> Vec<u64> {
    let mut bytes = Vec::new();
    value.put(&mut bytes);
    with_bytes(VALUE, 0, &bytes)
}

fn with_bytes(kind: u64, label: u64, bytes: &[u8]) -> Vec<u64> {
    let mut words = vec![0; 2 + bytes.len().div_ceil(size_of::<u64>())];
    (words[0], words[1]) = (kind | (bytes.len() as u64) << KIND_BITS, label);
    sys::as_bytes_mut(&mut words[2..])[..bytes.len()].copy_from_slice(bytes);
    words
}

/// The length of the frame of bytes that `words` start with, as far as they tell.
pub fn length(words: &[u64]) -> usize {
    2 + words.first().map_or(0, |head| ((head >> KIND_BITS) as usize).div_ceil(size_of::<u64>()))
}

/// Its bytes, and its length; `None` if it has not all arrived.
pub fn payload(words: &[u64]) -> Option<(&[u8], usize)> {
    let end = length(words);
    Some((&sys::as_bytes(words.get(2..end)?)[..(words[0] >> KIND_BITS) as usize], end))
}

/// The frame at `at`, and its length; `None` if it has not all arrived.
pub fn decode(words: &[u64], at: usize) -> Option<(Frame, usize)> {
    if at >= words.len() {
        return None;
    }
    let (kind, value) = (words[at] & ((1 << KIND_BITS) - 1), words[at] >> KIND_BITS);
    Some(match kind {
        STARTED => (Frame::Started(value as usize), 1),
        PASSED if at + 3 > words.len() => return None,
        PASSED => {
            let wall = Duration::from_nanos(words[at + 1]);
            (Frame::Passed { wall, cpu: Duration::from_nanos(words[at + 2]) }, 3)
        }
        SETTLED | SETTLED_OVERLAPPED => {
            (Frame::Settled { mark: value, overlapped: kind == SETTLED_OVERLAPPED }, 1)
        }
        PRINTED => {
            let (bytes, length) = payload(&words[at..])?;
            (Frame::Printed(words[at + 1] as usize, bytes.to_vec()), length)
        }
        VALUE => {
            let (mut bytes, length) = payload(&words[at..])?;
            let notice = Notice::take(&mut bytes).map(Box::new);
            (notice.map_or(Frame::Garbled, Frame::Notice), length)
        }
        _ => (Frame::Garbled, 1),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_of_any_size_arrive_whole_and_in_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let lengths: Vec<usize> =
            (0..200).map(|_| random.usize(..1 << 19) >> random.usize(..20)).collect();
        let mut ring = create(1).unwrap().1.remove(0).reports;
        let (mut words, mut at, mut received) = (Vec::new(), 0, Vec::new());
        for &length in &lengths {
            let mut unsent = &value(&Notice::Retiring { cause: Some("x".repeat(length)) })[..];
            while !unsent.is_empty() {
                unsent = &unsent[ring.push(unsent).0..];
                ring.pull(&mut words, usize::MAX);
                while let Some((frame, length)) = decode(&words, at) {
                    let Frame::Notice(notice) = frame else { panic!("{frame:?}") };
                    let Notice::Retiring { cause } = *notice else { panic!("{notice:?}") };
                    received.push(cause.unwrap().len());
                    at += length;
                }
            }
        }
        assert_eq!(received, lengths);
    }
}
