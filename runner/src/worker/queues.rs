//! Queues of tests in shared memory, from which workers help themselves.
//!
//! Waking the supervisor for each test would cost more than most tests take. There is one queue
//! for each test binary and set of exported variables. A cell holds a test's key and, once claimed, its claimant's id, so a test
//! is never taken without a trace of who took it.

use std::io;
use std::sync::atomic::Ordering::SeqCst;

use crate::sys::SharedMemory;

/// A cache line for each queue.
const HEADER: usize = 8;
const FIRST_CELL: usize = 0;
/// No cell before this one is unclaimed.
const CURSOR: usize = 1;
/// Workers stop here, and ask the supervisor.
const LIMIT: usize = 2;
const OWNER_SHIFT: u32 = 32;

pub struct Queues(pub SharedMemory);

impl Queues {
    /// Closed queues that hold these keys.
    pub fn new(queues: &[Vec<u64>]) -> io::Result<Self> {
        let mut words = vec![0; HEADER * queues.len()];
        for (queue, keys) in queues.iter().enumerate() {
            words[HEADER * queue + FIRST_CELL] = words.len() as u64;
            words.extend_from_slice(keys);
        }
        SharedMemory::with_words(&words).map(Self)
    }

    pub fn cursor(&self, queue: usize) -> usize {
        self.0.atomics()[HEADER * queue + CURSOR].load(SeqCst) as usize
    }

    pub fn set_limit(&self, queue: usize, limit: usize) {
        self.0.atomics()[HEADER * queue + LIMIT].store(limit as u64, SeqCst);
    }

    /// Takes the next test: its position in the queue, and its key.
    pub fn claim(&self, queue: usize, claimant: u32) -> Option<(usize, u32)> {
        let words = self.0.atomics();
        let header = HEADER * queue;
        let first = words[header + FIRST_CELL].load(SeqCst) as usize;
        loop {
            let position = words[header + CURSOR].load(SeqCst);
            if position >= words[header + LIMIT].load(SeqCst) {
                return None;
            }
            let cell = &words[first + position as usize];
            let key = cell.load(SeqCst) as u32;
            let claimed = key as u64 | (claimant as u64) << OWNER_SHIFT;
            let won = cell.compare_exchange(key as u64, claimed, SeqCst, SeqCst).is_ok();
            words[header + CURSOR].fetch_max(position + 1, SeqCst);
            if won {
                return Some((position as usize, key));
            }
        }
    }

    /// The first of `positions` that `claimant` has claimed.
    pub fn claimed_by(
        &self,
        queue: usize,
        claimant: u32,
        positions: std::ops::Range<usize>,
    ) -> Option<usize> {
        let words = self.0.atomics();
        let first = words[HEADER * queue + FIRST_CELL].load(SeqCst) as usize;
        positions
            .map(|position| {
                (position, (words[first + position].load(SeqCst) >> OWNER_SHIFT) as u32)
            })
            .take_while(|&(_, owner)| owner != 0)
            .find_map(|(position, owner)| (owner == claimant).then_some(position))
    }
}
