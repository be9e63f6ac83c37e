//! Where there can be no supervisor: WebAssembly, Miri, and any system that has no module here.
//!
//! Under Miri it calls only std, and nothing that Miri's isolation refuses.

#[path = "../threaded_pipes.rs"]
mod pipes;
mod workers;

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use std::process::exit;

pub use super::polling::{wait_for_change, wake_waiters};
pub use super::quoting::shell_word;
pub use super::unsupported::Thread;
pub use pipes::Pipes;
pub use workers::*;

pub(super) const OWN_EXECUTABLE: Option<&str> = None;

pub(super) fn file_version(_: &Path) -> Option<u64> {
    None
}

/// std has no such clock. Where there is one thread, the time that has passed is close to it.
pub fn cpu_time() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

pub fn thread_cpu_time() -> Duration {
    cpu_time()
}

/// std cannot tell whose a folder is.
pub fn private_temp_dir() -> io::Result<PathBuf> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Sets or removes a variable.
pub fn set_env(name: impl AsRef<OsStr>, value: Option<&OsStr>) {
    // SAFETY: no test is running, and std's own readers take a lock. Only C code on a thread that
    // a constructor or a setup started could be reading.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    }
}

pub fn flush_output() {
    let _ = io::stdout().flush();
}

pub fn write_stderr(bytes: &[u8]) {
    let _ = io::stderr().write_all(bytes);
}

/// Not std's, but standard C. Without it a test that calls `exit(0)` would leave the run green.
pub fn on_exit(handler: extern "C" fn()) {
    // Miri has no such function.
    #[cfg(all(any(unix, target_os = "wasi"), not(miri)))]
    {
        unsafe extern "C" {
            safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
        }
        atexit(handler);
    }
    let _ = handler;
}

/// Ends the process without running exit handlers.
pub fn exit_at_once(code: i32) -> ! {
    #[cfg(all(any(unix, target_os = "wasi"), not(miri)))]
    {
        unsafe extern "C" {
            safe fn _Exit(code: std::ffi::c_int) -> !;
        }
        _Exit(code)
    }
    #[cfg(not(all(any(unix, target_os = "wasi"), not(miri))))]
    exit(code)
}

pub fn watch_for_forks(_: fn()) {}

pub fn is_stray_fork() -> bool {
    false
}

pub fn is_raw_fork() -> bool {
    false
}

pub fn is_instrumented() -> bool {
    false
}

pub fn is_debugged() -> bool {
    false
}

pub fn find_ancestor(_: &dyn Fn(&Path) -> bool) -> Option<(u32, PathBuf)> {
    None
}

pub fn started(_: u32) -> Option<super::Started> {
    None
}

pub fn start_time(_: u32) -> Option<String> {
    None
}

pub fn terminal_width() -> Option<usize> {
    None
}

pub fn fatal_signal(_: ExitStatus) -> Option<i32> {
    None
}

pub fn describe_signal(number: i32) -> String {
    format!("signal {number}")
}
