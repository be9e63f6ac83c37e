//! The operating system. All `unsafe` code and all platform conditions live below here.

mod collection;
mod executable;
mod exit;
mod terminal;

use std::time::Duration;

pub(crate) use collection::collection;
pub use executable::is_executable;
pub use exit::fatal_signal;
pub use terminal::terminal_width;

/// CPU time of this process's threads, and of the children it has waited for.
pub fn cpu_time() -> Duration {
    let mut total = Duration::ZERO;
    for who in [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN] {
        // SAFETY: `rusage` is plain data, and the call only writes to it.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        };
        for time in [usage.ru_utime, usage.ru_stime] {
            total += Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        }
    }
    total
}

/// Sets or removes an environment variable.
pub fn set_env(name: &str, value: Option<&std::ffi::OsStr>) {
    // SAFETY: it is called between tests, when the harness has no other thread.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    }
}

pub mod baseline {
    pub fn accept() {}
}
