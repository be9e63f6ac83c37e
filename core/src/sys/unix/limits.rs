//! Whether this process has the means to start workers.

use std::sync::RwLock;
use std::thread;

use super::{blank, child};
use crate::sys::{Obstacle, SHARES_ATOMICS};

/// Enough for the supervisor and a few workers.
const FEWEST_DESCRIPTORS: libc::rlim_t = 24;
/// The limit counts all of a user's threads, so below this only a trial shows what is left of it.
const AMPLE_PROCESSES: libc::rlim_t = 1024;
/// The reaper, and a worker's main thread and helpers.
const OWN_THREADS: usize = 6;

macro_rules! limit {
    ($resource:ident) => {{
        let mut limit = blank!(libc::rlimit);
        // SAFETY: the call only writes to `limit`.
        let is_known = unsafe { libc::getrlimit(libc::$resource, &mut limit) } == 0;
        if is_known { limit.rlim_cur } else { libc::RLIM_INFINITY }
    }};
}

/// `slots` gives how many tests would run at once.
pub fn obstacle(slots: &dyn Fn() -> usize) -> Option<Obstacle> {
    // Before the trial, whose threads would be counted for a moment after their end.
    if !SHARES_ATOMICS {
        Some(Obstacle::Platform)
    } else if !child::can_start_own() {
        Some(Obstacle::Runner)
    } else if limit!(RLIMIT_NOFILE) < FEWEST_DESCRIPTORS {
        Some(Obstacle::OpenFiles)
    } else if limit!(RLIMIT_NPROC) < AMPLE_PROCESSES && !has_room_for(OWN_THREADS + 2 * slots()) {
        Some(Obstacle::Processes)
    } else {
        None
    }
}

fn has_room_for(threads: usize) -> bool {
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let closed = gate.write();
        let start = |_| thread::Builder::new().spawn_scoped(scope, || drop(gate.read())).ok();
        let started: Vec<_> = (0..threads).map_while(start).collect();
        drop(closed);
        started.into_iter().flat_map(|thread| thread.join()).count() == threads
    })
}
