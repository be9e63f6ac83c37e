//! How a process ended.

use crate::wire::wire;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    /// A signal's number, or on Windows an exception's code.
    Signal(i32),
}
wire!(enum Exit { 0 => Code(code), 1 => Signal(number) });
