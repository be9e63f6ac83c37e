//! A process that outlives a killed supervisor just long enough to kill its workers' groups.
//!
//! A thread in each worker could do the same, but a test may close its descriptors or stop it.

use std::io::{self, PipeWriter};
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::{SharedMemory, check, os, signals};

/// More processes than this at once are refused.
const CAPACITY: usize = 8192;
/// Marks a group that has teardowns to run, and so is left alone for a while.
const OUTLIVES: u64 = 1 << 32;
const TEARDOWN_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Reaper {
    pid: libc::pid_t,
    /// Closes when this process dies, however it dies.
    lifeline: Option<PipeWriter>,
    groups: SharedMemory,
}

impl Reaper {
    /// Best called early: each page written after a fork costs a copy.
    pub fn start() -> io::Result<Self> {
        let groups = SharedMemory::new(CAPACITY)?;
        let (watched, lifeline) = io::pipe()?;
        // SAFETY: takes no pointer.
        let own_group = unsafe { libc::getpgrp() };
        // SAFETY: the child makes only async-signal-safe calls, and never returns.
        let pid = check(unsafe { libc::fork() })?;
        if pid == 0 {
            watch(watched.as_raw_fd(), &groups, own_group);
        }
        // SAFETY: takes no pointer. In a group of its own it survives a kill aimed at ours.
        unsafe { libc::setpgid(pid, pid) };
        Ok(Self { pid, lifeline: Some(lifeline), groups })
    }

    /// Returns the place to pass to `forget`.
    pub(super) fn remember(&self, group: libc::pid_t, outlives: bool) -> Option<usize> {
        let entry = group as u64 | if outlives { OUTLIVES } else { 0 };
        let places = self.groups.atomics();
        places.iter().position(|place| place.compare_exchange(0, entry, SeqCst, SeqCst).is_ok())
    }

    /// Must come before the group's leader is waited for, since its id may then be reused.
    pub(super) fn forget(&self, place: usize) {
        self.groups.atomics()[place].store(0, SeqCst);
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        // SAFETY: the id is that of our own child, which nothing else waits for.
        unsafe {
            if self.groups.atomics()[..64].iter().all(|place| place.load(SeqCst) == 0) {
                libc::kill(self.pid, libc::SIGKILL);
            }
            self.lifeline = None;
            libc::waitpid(self.pid, std::ptr::null_mut(), 0);
        }
    }
}

fn watch(lifeline: libc::c_int, groups: &SharedMemory, own_group: libc::pid_t) -> ! {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGTSTP] {
        signals::set_action(signal, signals::Action::Ignore);
    }
    // SAFETY: this process uses no descriptor but the lifeline, and signals only the groups that
    // the supervisor made and has not yet waited for.
    unsafe {
        libc::dup2(lifeline, 0);
        if !os::close_from(1) {
            for descriptor in 1..1024 {
                libc::close(descriptor);
            }
        }
        while libc::read(0, [0u8].as_mut_ptr().cast(), 1) == -1 && *os::errno() == libc::EINTR {}

        for outlives in [false, true] {
            for place in groups.atomics() {
                let entry = place.load(SeqCst);
                if entry == 0 || (entry & OUTLIVES != 0) != outlives {
                    continue;
                }
                let leader = entry as u32 as libc::pid_t;
                let mut waited = Duration::ZERO;
                while outlives && waited < TEARDOWN_TIMEOUT && libc::kill(leader, 0) == 0 {
                    std::thread::sleep(POLL_INTERVAL);
                    waited += POLL_INTERVAL;
                }
                // An attached worker leads no group.
                if libc::killpg(leader, libc::SIGKILL) != 0 && libc::getpgid(leader) == own_group {
                    libc::kill(leader, libc::SIGKILL);
                }
            }
        }
        libc::_exit(0)
    }
}
