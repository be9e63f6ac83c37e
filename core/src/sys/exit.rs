//! How a process ended.

use std::process::ExitStatus;

use super::fatal_signal;
use crate::wire::wire;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    /// A signal's number, or on Windows an exception's code.
    Signal(i32),
}
wire!(enum Exit { 0 => Code(code), 1 => Signal(number) });

impl Exit {
    pub fn of(status: ExitStatus) -> Self {
        fatal_signal(status).map_or(Exit::Code(status.code().unwrap_or(-1)), Exit::Signal)
    }
}
