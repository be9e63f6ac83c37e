//! Anonymous pipes, which cannot be waited for or read without blocking, but can be peeked at.

use std::io::{self, PipeReader, PipeWriter};
use std::os::windows::io::AsRawHandle;
use std::ptr::{null, null_mut};

use windows_sys::Win32::System::Pipes::{CreatePipe, PeekNamedPipe};

use super::{check, own};

/// Nothing wakes the supervisor for output, so this much must last from one poll to the next.
/// Memory is taken only for what is unread.
const CAPACITY: u32 = 1 << 20;

pub fn new() -> io::Result<(PipeReader, PipeWriter)> {
    let (mut reader, mut writer) = (null_mut(), null_mut());
    // SAFETY: the call only writes the two handles, which are new.
    unsafe {
        check(CreatePipe(&mut reader, &mut writer, null(), CAPACITY))?;
        Ok((own(reader)?.into(), own(writer)?.into()))
    }
}

/// Bytes that a read would find; `None` once there are none and every writer has gone.
///
/// It would queue behind a read that was blocked, in any process, so no read may block.
pub fn unread(pipe: &PipeReader) -> Option<usize> {
    let mut count = 0;
    // SAFETY: with no buffer, the call only writes to `count`.
    let open = unsafe {
        PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &mut count, null_mut())
    };
    if open != 0 { Some(count as usize) } else { None }
}
