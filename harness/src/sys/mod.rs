//! The operating system. All `unsafe` code and all platform conditions live below here.

mod collection;
mod environment;
mod executable;
mod exit;
mod launch;
mod paths;
mod substring;
mod words;

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod platform;

pub(crate) use collection::collection;
pub use environment::set_env;
pub use executable::is_executable;
pub use exit::Exit;
pub use launch::{Executable, Launch};
pub use paths::{is_device_name, is_refusal, real_path};
pub use platform::*;
pub use substring::substring;
pub use words::{as_bytes, as_bytes_mut};
