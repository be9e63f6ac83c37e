//! The operating system. All `unsafe` code and all platform conditions live below here.

mod abilities;
mod collection;
mod conventions;
mod crash;
mod executable;
mod exit;
mod launch;
mod os_string;
mod paths;
#[cfg(any(miri, not(any(target_os = "linux", target_os = "android"))))]
mod polling;
mod print_buffer;
#[cfg(any(miri, not(windows)))]
mod quoting;
mod search;
mod shared_memory;
#[cfg(not(all(
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(miri)
)))]
#[path = "no_stacks.rs"]
pub mod stacks;
mod started;
#[doc(hidden)]
pub mod startup;
#[cfg(any(miri, not(any(target_os = "linux", target_os = "android"))))]
mod unsupported;

#[cfg_attr(miri, path = "std_only/mod.rs")]
#[cfg_attr(
    not(miri),
    cfg_attr(windows, path = "windows/mod.rs"),
    cfg_attr(
        any(
            target_os = "linux",
            target_os = "android",
            target_os = "macos",
            target_os = "freebsd"
        ),
        path = "unix/mod.rs"
    ),
    cfg_attr(
        not(any(
            windows,
            target_os = "linux",
            target_os = "android",
            target_os = "macos",
            target_os = "freebsd",
        )),
        path = "std_only/mod.rs"
    )
)]
mod platform;

pub use abilities::*;
pub(crate) use collection::collection;
pub use conventions::*;
pub use crash::{Crash, allow_exit, complete_crash, mark_pending_kill, on_crash, park};
pub use executable::is_executable;
pub use exit::Exit;
pub use launch::{Executable, PROFILE_STARTED, WorkerCommand, own_path, take_token};
pub use paths::{create_private_dir, is_device_name, is_refusal, real_path};
pub use platform::*;
pub use print_buffer::PrintBuffer;
pub use search::occurrences;
pub use shared_memory::{Flags, Ring, as_bytes, as_bytes_mut};
pub use started::Started;
