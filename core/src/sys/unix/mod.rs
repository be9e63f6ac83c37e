//! Linux, macOS and FreeBSD.

pub mod baseline;
mod child;
mod crash;
mod descendants;
mod descriptors;
mod environment;
mod limits;
mod link;
mod memory;
mod pipes;
mod process;
mod reaper;
mod signals;
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(miri)
))]
pub mod stacks;
mod terminal;

#[cfg_attr(any(target_os = "linux", target_os = "android"), path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(target_os = "freebsd", path = "freebsd.rs")]
mod os;
#[cfg(any(target_os = "macos", target_os = "freebsd"))]
mod portable;

use std::io;

pub(super) use child::file_version;
pub use child::{Child, wait};
pub use crash::flush_or;
pub(super) use crash::handle_fatal_signals;
pub use descendants::{adopt_descendants, end_descendants};
pub use descriptors::note_original_descriptors;
pub use environment::set_env;
pub use limits::obstacle;
pub use link::Link;
pub use memory::SharedMemory;
pub(super) use os::OWN_EXECUTABLE;
pub use os::{
    Thread, find_ancestor, is_debugged, start_time, started, wait_for_change, wake_waiters,
};
pub use pipes::Pipes;
pub(super) use process::save_coverage;
pub use process::{
    can_fork, cpu_time, exit, exit_at_once, fatal_signal, flush_output, in_fork, is_instrumented,
    is_raw_fork, is_stray_fork, on_exit, private_temp_dir, thread_cpu_time, watch_for_forks,
    write_stderr,
};
pub use reaper::Reaper;
pub use signals::{Signals, describe_signal, die_of};
pub use terminal::terminal_width;

pub use super::quoting::shell_word;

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
    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    let found = unsafe { libc::fstat(descriptor, &mut status) } == 0;
    // SAFETY: the same. Some versions of glibc go by way of a path, which takes half as long again.
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    let found = unsafe { libc::syscall(libc::SYS_fstat, descriptor, &raw mut status) } == 0;
    if found { Some((status.st_dev, status.st_ino)) } else { None }
}
