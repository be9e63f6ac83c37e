//! Windows 10 and later.

mod ancestors;
pub mod baseline;
mod child;
mod command_line;
mod crash;
mod exit_hook;
mod job;
mod link;
mod memory;
mod pipe;
#[path = "../threaded_pipes.rs"]
mod pipes;
mod process;
mod signals;
mod terminal;

use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};

pub use super::polling::{wait_for_change, wake_waiters};
pub use super::unsupported::Thread;
pub use ancestors::{find_ancestor, start_time};
pub use child::{Child, wait};
pub(super) use child::{OWN_EXECUTABLE, file_version};
pub use command_line::started;
pub(super) use crash::handle_fatal_signals;
pub use exit_hook::on_exit;
pub use job::{Reaper, adopt_descendants, end_descendants};
pub use link::Link;
pub use memory::SharedMemory;
pub use pipes::Pipes;
pub(super) use process::save_coverage;
pub use process::{
    can_fork, cpu_time, exit, exit_at_once, flush_or, flush_output, in_fork, is_debugged,
    is_instrumented, is_raw_fork, is_stray_fork, note_original_descriptors, private_temp_dir,
    set_env, thread_cpu_time, watch_for_forks, write_stderr,
};
pub use signals::{Signals, describe_signal, die_of, fatal_signal};
pub use terminal::{shell_word, terminal_width};
use windows_sys::Win32::Foundation::{HANDLE, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE,
};
use windows_sys::Win32::System::Threading::CreateEventW;
use windows_sys::core::BOOL;

pub fn obstacle(_: &dyn Fn() -> usize) -> Option<super::Obstacle> {
    None
}

/// Turns the zero of a system call into its error.
fn check(result: BOOL) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Takes over the handle that a system call returned, or turns its null into the error.
///
/// # Safety
///
/// Nothing else may own the handle.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    check((!handle.is_null()).into())?;
    // SAFETY: it is not null, and the caller vouches for the rest.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// An event that lets one wait through for each time it is set.
fn event() -> io::Result<OwnedHandle> {
    // SAFETY: both pointers may be null, and the handle is new.
    unsafe { own(CreateEventW(std::ptr::null(), 0, 0, std::ptr::null())) }
}

/// Stdin, stdout and stderr, any of which may be null.
fn standard_handles() -> [HANDLE; 3] {
    // SAFETY: takes no pointer.
    [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE].map(|id| unsafe { GetStdHandle(id) })
}

/// Says whether processes started from now on get these handles. Nulls are passed over.
fn set_inheritable(handles: &[HANDLE], inheritable: bool) {
    let flags = if inheritable { HANDLE_FLAG_INHERIT } else { 0 };
    for &handle in handles.iter().filter(|handle| !handle.is_null()) {
        // SAFETY: changes only a flag.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, flags) };
    }
}

/// From Windows's unit of time.
fn duration(ticks: u64) -> std::time::Duration {
    std::time::Duration::from_nanos(ticks * 100)
}
