//! The operating system. All `unsafe` code and all platform conditions live below here.

mod exit;
mod terminal;

use std::time::Duration;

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
