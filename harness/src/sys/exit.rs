//! How a process ended.

use std::process::ExitStatus;

use crate::wire::wire;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    /// A signal's number, or on Windows an exception's code.
    Signal(i32),
}
wire!(enum Exit { 0 => Code(code), 1 => Signal(number) });

/// The signal that killed the process, where there are signals.
#[cfg(unix)]
pub fn fatal_signal(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(not(unix))]
pub fn fatal_signal(_: ExitStatus) -> Option<i32> {
    None
}
