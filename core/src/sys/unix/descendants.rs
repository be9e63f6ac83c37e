//! The processes that an attached worker leaves behind, since it has no group of its own to kill.
//!
//! They are found through `/proc`. Where there is none, they are left alone.

use std::fs;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{blank, os};

static ALL_ARE_OURS: AtomicBool = AtomicBool::new(false);

/// Comes before any worker. A child that exists already, such as the `tee` of a shell that then
/// became this program, could not be told from theirs, and then none is ever killed.
pub fn adopt_descendants() {
    ALL_ARE_OURS.store(!has_children(), Relaxed);
    os::adopt_orphans();
}

/// Kills the descendants of this process that have stayed in its group.
pub fn end_descendants() {
    if ALL_ARE_OURS.load(Relaxed) && has_children() {
        children_of(std::process::id() as libc::pid_t).into_iter().for_each(end);
    }
}

fn has_children() -> bool {
    let mut info = blank!(libc::siginfo_t);
    let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: only writes to `info`.
    unsafe { libc::waitid(libc::P_ALL, 0, &mut info, flags) == 0 }
}

fn children_of(pid: libc::pid_t) -> Vec<libc::pid_t> {
    let mut children = Vec::new();
    for thread in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
        let list = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        children.extend(list.split(' ').filter_map(|child| child.parse::<libc::pid_t>().ok()));
    }
    children
}

fn end(pid: libc::pid_t) {
    // SAFETY: takes no pointer. The process is a descendant of this one, and is stopped first so
    // that it can neither start another child nor wait for one, whose id could then be reused.
    unsafe {
        if libc::getpgid(pid) == libc::getpgrp() {
            libc::kill(pid, libc::SIGSTOP);
            children_of(pid).into_iter().for_each(end);
            libc::kill(pid, libc::SIGKILL);
        }
    }
}
