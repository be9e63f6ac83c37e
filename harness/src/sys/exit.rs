//! What an exit status says beyond its code.

use std::process::ExitStatus;

/// The signal that killed the process, where there are signals.
#[cfg(unix)]
pub fn fatal_signal(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(not(unix))]
pub fn fatal_signal(_: ExitStatus) -> Option<i32> {
    None
}
