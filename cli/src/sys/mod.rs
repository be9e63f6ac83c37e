//! What `--changed` and `watch` need of the operating system, which no test binary does.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "portable.rs")]
mod os;

pub use os::{Group, Keyboard, change_time, identity, is_executable, note_suspension, suspend};
