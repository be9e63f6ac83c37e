//! What macOS and FreeBSD do alike, where Linux has a call of its own.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicU32, Ordering};

pub use libc::getitimer;

use super::check;
pub use crate::sys::polling::{wait_for_change, wake_waiters};
pub use crate::sys::unsupported::Thread;

pub const OWN_EXECUTABLE: Option<&str> = None;

/// A file with no name, that lives in memory. macOS lets its size be set only once, and rounds
/// that up to whole pages.
pub fn anonymous_file() -> io::Result<OwnedFd> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    loop {
        // At most 31 bytes on macOS.
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        let name = format!("/verdicts-{:x}-{count:x}\0", std::process::id());
        let (name, flags) = (name.as_ptr().cast(), libc::O_RDWR | libc::O_CREAT | libc::O_EXCL);
        // SAFETY: the name is a C string, and the new descriptor, which is close-on-exec from the
        // start, has no other owner.
        unsafe {
            match check(libc::shm_open(name, flags, 0o600)) {
                // A killed process with the same id left it behind.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
                Ok(descriptor) => {
                    libc::shm_unlink(name);
                    return Ok(OwnedFd::from_raw_fd(descriptor));
                }
            }
        }
    }
}

/// These kernels size a pipe by what is written to it.
pub fn enlarge_pipe(_: RawFd) {}

/// The reaper alone sees to that.
pub fn die_with_parent() {}

/// False, so the caller closes them one by one.
pub fn close_from(_: RawFd) -> bool {
    false
}

/// Unknown, which rules forking out: Apple's frameworks abort in a copy that has not called `exec`.
pub fn thread_count() -> Option<u64> {
    None
}

/// It cannot be named without requiring it.
pub fn profile_writer() -> Option<extern "C" fn() -> libc::c_int> {
    None
}

/// They could not be found anyway.
pub fn adopt_orphans() {}

/// `abort` and `kill` cannot be told apart here.
pub fn is_sent_to_process(_: libc::c_int) -> bool {
    false
}

/// Unknown, so an overflow is left to Rust's handler.
pub unsafe fn stack_pointer(_: *mut libc::c_void) -> Option<usize> {
    None
}

/// Knowing would only help where a worker could be forked instead.
pub fn is_hosted() -> bool {
    false
}
