//! Questions that `missing` annotations commonly ask.

use std::env;
use std::ffi::OsStr;
use std::path::Path;

use crate::sys;

/// Whether a program of this name is on the `PATH`. A name with a folder in it is taken as a path.
///
/// ```
/// assert!(!verdicts::has_program("no-such-program"));
/// ```
pub fn has_program(name: impl AsRef<OsStr>) -> bool {
    let name = Path::new(&name);
    if sys::IS_SANDBOXED {
        return false;
    } else if name.components().count() > 1 {
        return sys::is_executable(name);
    }
    env::var_os("PATH").is_some_and(|folders| {
        env::split_paths(&folders).any(|folder| sys::is_executable(&folder.join(name)))
    })
}

/// Whether this environment variable is set, and not empty.
///
/// An empty one counts as absent because that is how CI systems pass a secret that they lack.
pub fn has_env(name: impl AsRef<OsStr>) -> bool {
    env::var_os(name).is_some_and(|value| !value.is_empty())
}
