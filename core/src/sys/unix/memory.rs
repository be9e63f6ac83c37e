//! Memory that the supervisor shares with a worker. Unlike a pipe, a test cannot close it.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use super::os;

/// Words that start as zero.
pub struct SharedMemory {
    pub(in crate::sys) base: *mut u64,
    pub(in crate::sys) words: usize,
    /// Kept by the side that made it, to hand to workers.
    pub(super) file: Option<File>,
}

impl SharedMemory {
    pub fn new(words: usize) -> io::Result<Self> {
        if !crate::sys::SHARES_ATOMICS {
            return Err(io::Error::other("this processor has no 64-bit atomics"));
        }
        let file = File::from(os::anonymous_file()?);
        file.set_len((words.max(1) * size_of::<u64>()) as u64)?;
        let mut memory = Self::map(&file)?;
        memory.file = Some(file);
        Ok(memory)
    }

    pub(super) fn inherit(descriptor: OwnedFd) -> io::Result<Self> {
        Self::map(&File::from(descriptor))
    }

    fn map(file: &File) -> io::Result<Self> {
        let length = file.metadata()?.len() as usize;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: asks for a new mapping, so no existing memory is touched.
        let base = unsafe {
            libc::mmap(std::ptr::null_mut(), length, access, libc::MAP_SHARED, file.as_raw_fd(), 0)
        };
        if base == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { base: base.cast(), words: length / size_of::<u64>(), file: None })
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and every view of it borrowed from `self`.
        unsafe { libc::munmap(self.base.cast(), self.words * size_of::<u64>()) };
    }
}
