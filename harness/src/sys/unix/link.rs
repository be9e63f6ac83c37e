//! A worker's end of its ties to the supervisor.

use std::io::{self, Read};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use super::{SharedMemory, identity, last_words, os, process, signals};

/// Above the numbers that a test would pick for `dup2`, and below 64, where Linux would have to
/// grow the descriptor table.
const OUT_OF_THE_WAY: RawFd = 60;

/// Holds its descriptors by number, since a test may close them.
pub struct Link {
    channel: RawFd,
    channel_identity: Option<(libc::dev_t, libc::ino_t)>,
    /// The reading end of the pipe behind descriptors 1 and 2, or -1 without capture.
    output: RawFd,
}

impl Link {
    /// Whether `token` was made for this process, and not copied from a worker's arguments.
    pub fn is_addressee(token: &str) -> bool {
        let supervisor = token.split(':').next().and_then(|pid| pid.parse().ok());
        supervisor == Some(std::os::unix::process::parent_id())
    }

    pub fn connect(token: &str) -> io::Result<(Self, [SharedMemory; 2])> {
        let numbers: Vec<RawFd> = token.split(':').filter_map(|part| part.parse().ok()).collect();
        let [_, channel, output, first, second] = numbers[..] else {
            return Err(io::Error::other("the worker's token is malformed"));
        };
        // SAFETY: the supervisor opened these for this process, and nothing else here owns them.
        let memory =
            |descriptor| SharedMemory::inherit(unsafe { OwnedFd::from_raw_fd(descriptor) });
        let memories = [memory(first)?, memory(second)?];
        let (channel, output) = (set_aside(channel), set_aside(output));

        // To the terminal a worker is a background job, which it would stop for touching it.
        signals::handle(libc::SIGTTIN, libc::SIG_IGN, 0);
        signals::handle(libc::SIGTTOU, libc::SIG_IGN, 0);
        last_words::preserve();
        process::watch_for_forks();
        Ok((Self { channel, channel_identity: identity(channel), output }, memories))
    }

    pub fn die_with_supervisor(&self) {
        os::die_with_parent();
    }

    /// False once a test has closed or replaced the channel.
    pub fn is_intact(&self) -> bool {
        identity(self.channel) == self.channel_identity
    }

    /// Wakes the supervisor now, rather than at its next glance.
    pub fn ring(&self) {
        if self.is_intact() {
            // SAFETY: the pointer is valid for the one byte.
            unsafe { libc::send(self.channel, c"".as_ptr().cast(), 1, libc::MSG_DONTWAIT) };
        }
    }

    /// Waits for the supervisor to send enough to fill `buffer`.
    pub fn receive(&self, buffer: &mut [u8]) -> io::Result<()> {
        // SAFETY: the stream only borrows the descriptor, since it is never dropped.
        let mut stream = ManuallyDrop::new(unsafe { UnixStream::from_raw_fd(self.channel) });
        // A test may have made every descriptor non-blocking.
        stream.set_nonblocking(false)?;
        stream.read_exact(buffer)
    }

    /// Bytes of output that the supervisor has yet to read; `None` if a test closed the means
    /// of knowing.
    pub fn unread_output(&self) -> Option<u64> {
        let mut count: libc::c_int = 0;
        // SAFETY: `FIONREAD` writes one integer.
        let known =
            self.output < 0 || unsafe { libc::ioctl(self.output, libc::FIONREAD, &mut count) } == 0;
        if known { Some(count as u64) } else { None }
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
