//! The operating system. All `unsafe` code and all platform conditions live below here.

mod collection;
mod executable;
mod exit;
mod terminal;
mod words;

#[cfg_attr(unix, path = "unix/mod.rs")]
mod platform;

pub(crate) use collection::collection;
pub use executable::is_executable;
pub use exit::{Exit, fatal_signal};
pub use platform::*;
pub use terminal::terminal_width;
pub use words::{as_bytes, as_bytes_mut};
