//! One worker's shared memory: a ring of frames towards the supervisor, and a few flags.
//!
//! Writing a frame takes no system call and wakes nobody. The frames that every passing test
//! sends are plain words; all else is a [`Notice`].

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::protocol::Notice;
use crate::sys::{self, Exit, SharedMemory};
use crate::wire::Wire;

/// The words before the ring. Each side writes to a cache line of its own.
#[derive(Clone, Copy)]
pub enum Flag {
    /// Words written so far.
    Head = 0,
    /// The process that runs tests, which is not the worker's own if that is a template.
    Pid,
    /// Whether a template's next child should go on drawing from the lane.
    Drawing,
    /// How the process that runs tests took its leave.
    Farewell,
    /// How a template's child died: see [`Ring::death`].
    Death,
    /// Set if a thread that an earlier test may have left behind is ending the process.
    Haunted,
    /// Words read so far.
    Tail = 8,
    /// Twice the bytes of output read so far, plus one during a read.
    OutputRead,
    /// Set when the worker must begin no other test.
    Halt,
}

const FLAGS: usize = 16;
const CAPACITY: usize = 16 * 1024;

const KIND_BITS: u32 = 8;
const STARTED: u64 = 1;
const PASSED: u64 = 2;
const SETTLED: u64 = 3;
const NOTICE: u64 = 4;

/// A mark that takes in all output so far.
pub const ALL_OUTPUT: u64 = u64::MAX >> KIND_BITS;

#[derive(Debug)]
pub enum Frame {
    /// The test at this position of the lane or batch begins.
    Started(usize),
    /// Short for a `Finished` message with nothing else to say.
    Passed {
        wall: Duration,
        cpu: Duration,
    },
    /// Follows each finish: the test's output ends at this many bytes.
    Settled(u64),
    Notice(Box<Notice>),
    /// A test has written over the ring.
    Garbled,
}

pub fn started(position: usize) -> [u64; 1] {
    [STARTED | (position as u64) << KIND_BITS]
}

pub fn passed(wall: Duration, cpu: Duration) -> [u64; 3] {
    [PASSED, wall.as_nanos() as u64, cpu.as_nanos() as u64]
}

pub fn settled(mark: u64) -> [u64; 1] {
    [SETTLED | mark << KIND_BITS]
}

pub fn notice(notice: &Notice) -> Vec<u64> {
    let mut bytes = Vec::new();
    notice.put(&mut bytes);
    let mut words = vec![0; 1 + bytes.len().div_ceil(size_of::<u64>())];
    words[0] = NOTICE | (bytes.len() as u64) << KIND_BITS;
    sys::as_bytes_mut(&mut words[1..])[..bytes.len()].copy_from_slice(&bytes);
    words
}

/// The frame at `*at`, which moves past it; `None` if it has not all arrived.
pub fn decode(words: &[u64], at: &mut usize) -> Option<Frame> {
    let first = *at;
    if first >= words.len() {
        return None;
    }
    let (kind, value) = (words[first] & ((1 << KIND_BITS) - 1), words[first] >> KIND_BITS);
    let end = match kind {
        PASSED => first + 3,
        NOTICE => first + 1 + (value as usize).div_ceil(size_of::<u64>()),
        _ => first + 1,
    };
    if end > words.len() {
        return None;
    }
    *at = end;
    Some(match kind {
        STARTED => Frame::Started(value as usize),
        PASSED => Frame::Passed {
            wall: Duration::from_nanos(words[first + 1]),
            cpu: Duration::from_nanos(words[first + 2]),
        },
        SETTLED => Frame::Settled(value),
        NOTICE => Notice::take(&mut &sys::as_bytes(&words[first + 1..end])[..value as usize])
            .map_or(Frame::Garbled, |notice| Frame::Notice(Box::new(notice))),
        _ => Frame::Garbled,
    })
}

pub struct Ring(pub SharedMemory);

impl Ring {
    pub fn new() -> io::Result<Self> {
        SharedMemory::new(FLAGS + CAPACITY).map(Self)
    }

    fn flag(&self, flag: Flag) -> &AtomicU64 {
        &self.0.atomics()[flag as usize]
    }

    pub fn get(&self, flag: Flag) -> u64 {
        self.flag(flag).load(SeqCst)
    }

    pub fn set(&self, flag: Flag, value: u64) {
        self.flag(flag).store(value, SeqCst);
    }

    pub fn record_death(&self, exit: Exit) {
        self.set(
            Flag::Death,
            match exit {
                Exit::Code(code) => 1 << 32 | code as u32 as u64,
                Exit::Signal(number) => 2 << 32 | number as u32 as u64,
            },
        );
    }

    /// How a template's child died, which matters more than how the template then ended.
    pub fn death(&self) -> Option<Exit> {
        let death = self.get(Flag::Death);
        match death >> 32 {
            1 => Some(Exit::Code(death as i32)),
            2 => Some(Exit::Signal(death as i32)),
            _ => None,
        }
    }

    /// Writes all of `words`, calling `wake` as the ring fills. One writer at a time.
    pub fn push(&self, mut words: &[u64], wake: &dyn Fn()) {
        let flags = self.0.atomics();
        loop {
            let head = flags[Flag::Head as usize].load(SeqCst) as usize;
            let used = head.wrapping_sub(flags[Flag::Tail as usize].load(SeqCst) as usize);
            let offset = head % CAPACITY;
            let room = CAPACITY - if used > offset { used } else { offset };
            let fits = words.len() <= room;
            let part = if fits { words } else { &words[..room] };
            self.0.write(FLAGS + offset, part);
            flags[Flag::Head as usize].store(head.wrapping_add(part.len()) as u64, SeqCst);
            if used == CAPACITY || (used < CAPACITY / 2 && used + part.len() >= CAPACITY / 2) {
                wake();
            }
            if fits {
                return;
            }
            words = &words[room..];
            if room == 0 {
                std::thread::sleep(Duration::from_micros(200));
            }
        }
    }

    /// Appends all that has been written since the last call.
    pub fn pull(&self, out: &mut Vec<u64>) {
        let (head, tail) = (self.get(Flag::Head) as usize, self.get(Flag::Tail) as usize);
        let count = head.wrapping_sub(tail).min(CAPACITY);
        let offset = tail % CAPACITY;
        let before_wrap = count.min(CAPACITY - offset);
        self.0.read(FLAGS + offset, before_wrap, out);
        self.0.read(FLAGS, count - before_wrap, out);
        self.set(Flag::Tail, head as u64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_of_any_size_arrive_whole_and_in_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let lengths: Vec<usize> =
            (0..200).map(|_| random.usize(..1 << 19) >> random.usize(..20)).collect();
        let ring = Ring::new().unwrap();
        let mut received = Vec::new();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for &length in &lengths {
                    ring.push(
                        &notice(&Notice::Retiring { cause: Some("x".repeat(length)) }),
                        &|| (),
                    );
                }
            });
            let (mut words, mut at) = (Vec::new(), 0);
            while received.len() < lengths.len() {
                ring.pull(&mut words);
                while let Some(frame) = decode(&words, &mut at) {
                    let Frame::Notice(notice) = frame else { panic!("{frame:?}") };
                    let Notice::Retiring { cause } = *notice else { panic!("{notice:?}") };
                    received.push(cause.unwrap().len());
                }
            }
        });
        assert_eq!(received, lengths);
    }
}
