//! This process's variables.

use std::ffi::OsStr;

/// LLVM's profile runtime sets this as the program starts, and empties the profile if it was not set.
pub const PROFILE_STARTED: &str = "__LLVM_PROFILE_RT_INIT_ONCE";

/// Sets or removes a variable. Only for the moments when no test is running.
pub fn set_env(name: impl AsRef<OsStr>, value: Option<&OsStr>) {
    // SAFETY: the harness has no other thread that reads the environment through C. One that an
    // earlier test left running might, which is the risk that any test that sets a variable takes.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    }
}
