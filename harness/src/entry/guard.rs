//! Keeps a test from passing under nextest by ending its process with code 0.
//!
//! An exit handler catches `exit`, but nothing within a process can catch `_exit` or `exec`, and
//! nextest looks only at the code. A fork costs far less than a worker.

use std::io::{self, Write};
use std::sync::atomic::Ordering::SeqCst;

use crate::event::FAILURE_CODE;
use crate::sys::{self, Exit, SharedMemory};

/// Returns the exit code of `run`, which runs in a copy of this process where that is possible.
pub fn against_false_exits(run: impl FnOnce() -> i32) -> i32 {
    let Some(memory) = SharedMemory::new(1).ok().filter(|_| sys::can_fork() && !sys::is_debugged())
    else {
        return run();
    };
    // One more than the code, once there is one.
    let (reported, mut run) = (&memory.atomics()[0], Some(run));
    let mut run_once = || run.take().map_or(FAILURE_CODE, |run| run());
    match sys::in_fork(&mut || reported.store(run_once() as u64 + 1, SeqCst)) {
        Ok(Exit::Code(0)) if reported.load(SeqCst) > 0 => (reported.load(SeqCst) - 1) as i32,
        Ok(Exit::Code(0)) => {
            let _ = writeln!(io::stderr(), "error: the test exited early, with code 0");
            FAILURE_CODE
        }
        Ok(Exit::Code(code)) => code,
        Ok(Exit::Signal(number)) => {
            sys::die_of(number);
            FAILURE_CODE
        }
        Err(_) => run_once(),
    }
}
