//! Tells the descriptors that the supervisor opened from those that it started with.

use std::os::fd::RawFd;
use std::sync::OnceLock;

/// New descriptors take the lowest free numbers, so none of ours lies beyond such a gap.
const GAP: RawFd = 24;

static ORIGINAL: OnceLock<Vec<RawFd>> = OnceLock::new();

fn open() -> Vec<RawFd> {
    let (mut open, mut next, mut last) = (Vec::new(), 3, 2);
    while next <= last + GAP {
        // SAFETY: takes no pointer.
        if unsafe { libc::fcntl(next, libc::F_GETFD) } != -1 {
            open.push(next);
            last = next;
        }
        next += 1;
    }
    open
}

/// Comes before the harness opens anything that it keeps.
pub fn note_original_descriptors() {
    ORIGINAL.get_or_init(open);
}

/// # Safety
///
/// Their owners must never use them again.
pub(super) unsafe fn close_own_except(kept: &[RawFd]) {
    let original = ORIGINAL.get().map_or(&[][..], Vec::as_slice);
    for descriptor in open() {
        if kept.contains(&descriptor) || original.contains(&descriptor) {
            continue;
        }
        // SAFETY: see above. All of ours close on `exec`, which spares any that was inherited.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) & libc::FD_CLOEXEC != 0 {
                libc::close(descriptor);
            }
        }
    }
}
