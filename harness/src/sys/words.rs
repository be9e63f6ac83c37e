//! Views of shared memory, and of words as bytes.

use std::sync::atomic::AtomicU64;

use super::SharedMemory;

impl SharedMemory {
    pub fn atomics(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned, `words` long, and lives as long as `self`.
        unsafe { std::slice::from_raw_parts(self.base.cast(), self.words) }
    }

    /// Copies words in. The caller's protocol keeps other processes away from the range.
    pub fn write(&self, at: usize, words: &[u64]) {
        assert!(at + words.len() <= self.words);
        // SAFETY: the range is inside the mapping, which no Rust reference but atomics points to.
        unsafe { std::ptr::copy_nonoverlapping(words.as_ptr(), self.base.add(at), words.len()) }
    }

    /// Appends `count` words to `out`, on the same terms as `write`.
    pub fn read(&self, at: usize, count: usize, out: &mut Vec<u64>) {
        assert!(at + count <= self.words);
        // SAFETY: as in `write`, and any bits are a valid `u64`.
        out.extend_from_slice(unsafe { std::slice::from_raw_parts(self.base.add(at), count) });
    }
}

// SAFETY: the mapping belongs to no thread, and is reached only through the methods above.
unsafe impl Send for SharedMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for SharedMemory {}

pub fn as_bytes(words: &[u64]) -> &[u8] {
    // SAFETY: integers have no padding, and bytes need no alignment.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) }
}

pub fn as_bytes_mut(words: &mut [u64]) -> &mut [u8] {
    // SAFETY: as in `as_bytes`, and any bits are a valid `u64`.
    unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) }
}
