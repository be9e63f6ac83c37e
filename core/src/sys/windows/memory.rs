//! Memory that the supervisor shares with a worker.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null;

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP_WRITE, MEMORY_MAPPED_VIEW_ADDRESS, MapViewOfFile, PAGE_READWRITE,
    UnmapViewOfFile,
};

use super::{check, own};

/// Words that start as zero.
pub struct SharedMemory {
    pub(in crate::sys) base: *mut u64,
    pub(in crate::sys) words: usize,
    pub(super) section: OwnedHandle,
}

impl SharedMemory {
    pub fn new(words: usize) -> io::Result<Self> {
        let size = (words.max(1) * size_of::<u64>()) as u64;
        let (high, low) = ((size >> 32) as u32, size as u32);
        // SAFETY: both pointers may be null, and the handle is new.
        let section = unsafe {
            own(CreateFileMappingW(INVALID_HANDLE_VALUE, null(), PAGE_READWRITE, high, low, null()))
        };
        Self::map(section?, words.max(1))
    }

    pub(super) fn map(section: OwnedHandle, words: usize) -> io::Result<Self> {
        let size = words * size_of::<u64>();
        // SAFETY: asks for a new view, so no existing memory is touched. It fails if the section
        // is too small.
        let view = unsafe { MapViewOfFile(section.as_raw_handle(), FILE_MAP_WRITE, 0, 0, size) };
        check((!view.Value.is_null()).into())?;
        Ok(Self { base: view.Value.cast(), words, section })
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: the view is ours, and every reference into it borrowed from `self`.
        unsafe { UnmapViewOfFile(MEMORY_MAPPED_VIEW_ADDRESS { Value: self.base.cast() }) };
    }
}
