//! Linux and other Unix systems.

pub mod baseline;
mod child;
mod last_words;
mod link;
mod memory;
mod process;
mod reaper;
mod signals;

#[cfg_attr(any(target_os = "linux", target_os = "android"), path = "linux.rs")]
mod os;

use std::io;

pub use child::{Child, Executable, Launch, wait};
pub use link::Link;
pub use memory::SharedMemory;
pub use os::{cargo_invocation, is_debugged};
pub use process::{
    can_fork, cpu_time, exit_at_once, flush_output, in_fork, is_instrumented, is_stray_fork,
    on_exit, private_temp_dir, set_env, watch_for_forks,
};
pub use reaper::Reaper;
pub use signals::{Signals, describe_signal};

/// Turns the -1 of a system call into its error.
fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// All zeroes, for a system call to fill in.
macro_rules! blank {
    ($plain_data:ty) => {
        // SAFETY: used only with C structs of integers and raw pointers.
        unsafe { std::mem::zeroed::<$plain_data>() }
    };
}
use blank;

/// What tells one open file from another.
fn identity(descriptor: libc::c_int) -> Option<(libc::dev_t, libc::ino_t)> {
    let mut status = blank!(libc::stat);
    // SAFETY: the call only writes to `status`.
    let found = unsafe { libc::fstat(descriptor, &mut status) } == 0;
    if found { Some((status.st_dev, status.st_ino)) } else { None }
}
