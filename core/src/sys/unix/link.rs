//! A worker's end of its ties to the supervisor.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::parent_id;

use super::{SharedMemory, identity, os};

/// Above the numbers that a test would pick for `dup2`, and below 64, where Linux would have to
/// grow the descriptor table.
const OUT_OF_THE_WAY: RawFd = 60;

pub struct Link {
    supervisor: u32,
    /// The process that connected, which is the parent of a template's forks.
    worker: u32,
    /// The reading end of the pipe behind descriptors 1 and 2, or -1 without capture. It is held
    /// by number, since a test may close it.
    output: RawFd,
    output_identity: Option<(libc::dev_t, libc::ino_t)>,
}

impl Link {
    /// Whether `token` was made for this process, and not inherited from a worker.
    pub fn is_addressee(token: &str) -> bool {
        token.split(':').next().and_then(|pid| pid.parse().ok()) == Some(parent_id())
    }

    /// Also gives the memory of the channels, and that of the queues.
    pub fn connect(token: &str) -> io::Result<(Self, [SharedMemory; 2])> {
        let numbers: Vec<RawFd> = token.split(':').filter_map(|part| part.parse().ok()).collect();
        let [supervisor, output, first, second] = numbers[..] else {
            return Err(io::Error::other("the worker's token is malformed"));
        };
        // SAFETY: the supervisor opened these for this process, and nothing else here owns them.
        let memory =
            |descriptor| SharedMemory::inherit(unsafe { OwnedFd::from_raw_fd(descriptor) });
        let memories = [memory(first)?, memory(second)?];
        let output = set_aside(output);
        let (supervisor, worker) = (supervisor as u32, std::process::id());
        Ok((Self { supervisor, worker, output, output_identity: identity(output) }, memories))
    }

    pub fn die_with_supervisor(&self) {
        os::die_with_parent();
    }

    pub fn is_orphaned(&self) -> bool {
        let parent = parent_id();
        parent != self.supervisor && parent != self.worker
    }

    /// Wakes the supervisor now, rather than at its next poll. Unlike a descriptor, a signal
    /// cannot be closed by a test. Safe in a signal handler.
    pub fn wake_supervisor(&self) {
        if !self.is_orphaned() {
            // SAFETY: takes no pointer, and the id is that of a living ancestor.
            unsafe { libc::kill(self.supervisor as libc::pid_t, libc::SIGCHLD) };
        }
    }

    /// Bytes of output that the supervisor has yet to read; `None` if a test closed the means
    /// of knowing.
    pub fn unread_output(&self) -> Option<u64> {
        let mut count: libc::c_int = 0;
        // SAFETY: `FIONREAD` writes one integer.
        let known =
            self.output < 0 || unsafe { libc::ioctl(self.output, libc::FIONREAD, &mut count) } == 0;
        if known && (count == 0 || self.is_intact()) { Some(count as u64) } else { None }
    }

    pub fn is_captured(&self) -> bool {
        self.output >= 0
    }

    /// False once a test has closed or replaced its descriptor.
    pub fn is_intact(&self) -> bool {
        identity(self.output) == self.output_identity
    }
}

/// Moves a descriptor to a high number if the limit allows, and hides it from tests' children.
fn set_aside(descriptor: RawFd) -> RawFd {
    // SAFETY: takes no pointer, and the descriptor is ours.
    unsafe {
        let moved = libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, OUT_OF_THE_WAY);
        if moved == -1 {
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            return descriptor;
        }
        libc::close(descriptor);
        moved
    }
}
