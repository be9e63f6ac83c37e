//! Memory that two processes share, as atomic words and as rings.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::{AtomicU64, SharedMemory};

/// A ring's two counters, each on a cache line of its own.
const COUNTERS: usize = 16;
const WRITTEN: usize = 0;
const READ: usize = 8;

impl SharedMemory {
    pub fn with_words(words: &[u64]) -> std::io::Result<Self> {
        let memory = Self::new(words.len())?;
        // SAFETY: the mapping is that long, and nothing else can reach it yet.
        unsafe { std::ptr::copy_nonoverlapping(words.as_ptr(), memory.base, words.len()) };
        Ok(memory)
    }

    pub fn atomics(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned, `words` long, and lives as long as `self`.
        unsafe { std::slice::from_raw_parts(self.base.cast(), self.words) }
    }

    /// How many words [`split`](Self::split) needs.
    pub fn size_for(flags: usize, capacities: &[usize]) -> usize {
        flags + capacities.iter().map(|capacity| COUNTERS + capacity).sum::<usize>()
    }

    /// Divides it into that many atomic words, and a ring of each capacity.
    pub fn split(self, flags: usize, capacities: &[usize]) -> (Flags, Vec<Ring>) {
        assert!(Self::size_for(flags, capacities) <= self.words);
        let (base, memory) = (self.base, Arc::new(self));
        let (mut rings, mut start) = (Vec::new(), flags);
        for &capacity in capacities {
            let counters =
                Flags { first: base.wrapping_add(start), count: COUNTERS, memory: memory.clone() };
            rings.push(Ring { counters, capacity });
            start += COUNTERS + capacity;
        }
        (Flags { first: base, count: flags, memory }, rings)
    }
}

// SAFETY: the mapping belongs to no thread, and is reached only through the types here.
unsafe impl Send for SharedMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for SharedMemory {}

/// Atomic words within shared memory.
pub struct Flags {
    first: *mut u64,
    count: usize,
    pub(super) memory: Arc<SharedMemory>,
}

// SAFETY: it gives out only atomics, of a mapping that it keeps alive.
unsafe impl Send for Flags {}
// SAFETY: as for `Send`.
unsafe impl Sync for Flags {}

impl Flags {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn at(&self, index: usize) -> &AtomicU64 {
        assert!(index < self.count);
        // SAFETY: the word is inside the mapping, and no ring's contents overlap it.
        unsafe { &*(self.first.add(index) as *const AtomicU64) }
    }
}

/// A queue of words that one process writes and the other reads, with no system call.
pub struct Ring {
    counters: Flags,
    capacity: usize,
}

impl Ring {
    /// Counts the words that were ever written, so a reader can wait for it to change.
    pub fn written(&self) -> &AtomicU64 {
        self.counters.at(WRITTEN)
    }

    /// Appends as many of `words` as fit. Returns how many, and whether that made it half full.
    pub fn push(&mut self, words: &[u64]) -> (usize, bool) {
        let (written, capacity) = (self.counters.at(WRITTEN), self.capacity);
        let head = written.load(SeqCst) as usize;
        let used = head.wrapping_sub(self.counters.at(READ).load(SeqCst) as usize);
        let offset = head % capacity;
        let room = capacity.saturating_sub(used);
        let count = if words.len() < room { words.len() } else { room };
        let before_end = if count < capacity - offset { count } else { capacity - offset };
        // SAFETY: both ranges are inside this ring's contents, to which no reference points.
        unsafe {
            let (contents, source) = (self.counters.first.add(COUNTERS), words.as_ptr());
            std::ptr::copy_nonoverlapping(source, contents.add(offset), before_end);
            if count > before_end {
                std::ptr::copy_nonoverlapping(source.add(before_end), contents, count - before_end);
            }
        }
        written.store(head.wrapping_add(count) as u64, SeqCst);
        (count, used < capacity / 2 && used + count >= capacity / 2)
    }

    /// Appends to `out` what has been written, up to `most` words. Returns how many.
    pub fn pull(&mut self, out: &mut Vec<u64>, most: usize) -> usize {
        let (head, read) = (self.written().load(SeqCst), self.counters.at(READ));
        let tail = read.load(SeqCst) as usize;
        let count = (head as usize).wrapping_sub(tail).min(self.capacity).min(most);
        if count > 0 {
            let offset = tail % self.capacity;
            let before_end = count.min(self.capacity - offset);
            out.reserve(count);
            // SAFETY: the sources are inside this ring's contents, where any bits are a valid
            // `u64`, and `out` has room.
            unsafe {
                let contents = self.counters.first.add(COUNTERS);
                let end = out.as_mut_ptr().add(out.len());
                std::ptr::copy_nonoverlapping(contents.add(offset), end, before_end);
                std::ptr::copy_nonoverlapping(contents, end.add(before_end), count - before_end);
                out.set_len(out.len() + count);
            }
            read.store(tail.wrapping_add(count) as u64, SeqCst);
        }
        count
    }
}

pub fn as_bytes(words: &[u64]) -> &[u8] {
    // SAFETY: integers have no padding, and bytes need no alignment.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) }
}

pub fn as_bytes_mut(words: &mut [u64]) -> &mut [u8] {
    // SAFETY: as in `as_bytes`, and any bits are a valid `u64`.
    unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_come_out_of_a_ring_as_they_went_in() {
        let mut random = fastrand::Rng::with_seed(1);
        let memory = SharedMemory::new(SharedMemory::size_for(0, &[37])).unwrap();
        let mut ring = memory.split(0, &[37]).1.remove(0);
        let (sent, mut received) = (Vec::from_iter(0..5000), Vec::new());
        let mut rest = &sent[..];
        while received.len() < sent.len() {
            rest = &rest[ring.push(&rest[..random.usize(..60).min(rest.len())]).0..];
            if random.bool() {
                ring.pull(&mut received, random.usize(..60));
            }
        }
        assert_eq!(received, sent);
    }
}
