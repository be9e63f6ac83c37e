//! This process: its clock, buffers and exit. It cannot fork.

use std::ffi::{c_int, c_uint, c_void};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::windows::io::FromRawHandle;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use windows_sys::Win32::Foundation::{FILETIME, HANDLE};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetProcessTimes, GetThreadTimes, TerminateProcess,
};

use super::{duration, job};
use crate::sys::Exit;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn IsDebuggerPresent() -> i32;
}

unsafe extern "C" {
    /// What C's `stdin`, `stdout` and `stderr` expand to, with Microsoft's headers and MinGW's.
    safe fn __acrt_iob_func(descriptor: c_uint) -> *mut c_void;
    fn fflush(stream: *mut c_void) -> c_int;
    #[link_name = "exit"]
    fn c_exit(code: c_int) -> !;
}

/// Set in a worker. The job of any other process may hold unrelated ones, such as all that cargo runs.
pub(super) static HAS_OWN_JOB: AtomicBool = AtomicBool::new(false);

pub(super) fn c_stdout() -> *mut c_void {
    __acrt_iob_func(1)
}

pub(super) fn c_stderr() -> *mut c_void {
    __acrt_iob_func(2)
}

/// When a process started and ended, then its kernel and user time; zeroes if that is not known.
pub(super) fn times(process: HANDLE) -> [u64; 4] {
    let mut times = [0u64; 4];
    // A `FILETIME` is the two halves of a little-endian `u64`.
    let first = times.as_mut_ptr().cast::<FILETIME>();
    // SAFETY: the call only writes to the four elements of `times`.
    unsafe { GetProcessTimes(process, first, first.add(1), first.add(2), first.add(3)) };
    times
}

/// CPU time of this process's threads and, in a worker, of all that it started.
pub fn cpu_time() -> Duration {
    if cfg!(miri) {
        return Duration::ZERO;
    }
    // SAFETY: takes no pointer.
    let [_, _, kernel, user] = times(unsafe { GetCurrentProcess() });
    let own = duration(kernel + user);
    // Wine keeps no account for a job.
    if HAS_OWN_JOB.load(Relaxed) { own.max(job::cpu_time(std::ptr::null_mut())) } else { own }
}

/// CPU time of the calling thread.
pub fn thread_cpu_time() -> Duration {
    let mut times = [0u64; 4];
    let first = times.as_mut_ptr().cast::<FILETIME>();
    // SAFETY: the call only writes to the four elements of `times`.
    unsafe { GetThreadTimes(GetCurrentThread(), first, first.add(1), first.add(2), first.add(3)) };
    duration(times[2] + times[3])
}

/// A folder under the temporary one, of which each user has their own.
pub fn private_temp_dir() -> io::Result<PathBuf> {
    let path = std::env::temp_dir().join("verdicts");
    std::fs::create_dir_all(&path).map(|()| path)
}

/// Writes out what Rust and C have buffered.
pub fn flush_output() {
    let _ = io::stdout().flush();
    if !cfg!(miri) {
        // SAFETY: the stream is the C library's own.
        unsafe { fflush(c_stdout()) };
    }
}

/// Unlike `io::stderr()`, it takes no lock.
pub fn write_stderr(bytes: &[u8]) {
    let [_, _, stderr] = super::standard_handles();
    // SAFETY: the file only borrows the handle, since it is never dropped.
    let _ = ManuallyDrop::new(unsafe { std::fs::File::from_raw_handle(stderr) }).write_all(bytes);
}

/// Ends the process in good order. Rust's `exit` would skip C's exit handlers, one of which
/// writes the coverage profile.
pub fn exit(code: i32) -> ! {
    if cfg!(miri) {
        std::process::exit(code);
    }
    // A thread that a test left running may hold the lock for ever.
    if !HAS_OWN_JOB.load(Relaxed) {
        let _ = io::stdout().flush();
    }
    // SAFETY: takes no pointer.
    unsafe { c_exit(code) }
}

/// Ends the process without running exit handlers.
pub fn exit_at_once(code: i32) -> ! {
    if !cfg!(miri) {
        // SAFETY: takes no pointer.
        unsafe { TerminateProcess(GetCurrentProcess(), code as u32) };
    }
    std::process::exit(code)
}

pub fn is_debugged() -> bool {
    IsDebuggerPresent() != 0
}

/// Whether this process writes a coverage profile as it exits.
pub fn is_instrumented() -> bool {
    std::env::var_os(crate::sys::PROFILE_STARTED).is_some()
}

/// The profile's writer cannot be named without requiring it.
pub fn save_coverage() {}

pub fn watch_for_forks(_in_child: fn()) {}

pub fn note_original_descriptors() {}

pub fn is_raw_fork() -> bool {
    false
}

pub fn is_stray_fork() -> bool {
    false
}

pub fn can_fork() -> bool {
    false
}

pub fn in_fork(_: &mut dyn FnMut()) -> io::Result<Exit> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Sets or removes a variable.
pub fn set_env(name: impl AsRef<std::ffi::OsStr>, value: Option<&std::ffi::OsStr>) {
    // SAFETY: Windows keeps the variables under a lock.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    }
}

/// Waits for the locks of stdout and stderr, and writes out what is buffered. If a test has kept
/// either lock, the process has to be killed, since no signal can ask it to leave.
pub fn flush_or(_leave: fn() -> !) {
    drop(std::io::stderr().lock());
    flush_output();
}
