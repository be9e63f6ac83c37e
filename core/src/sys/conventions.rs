//! Names and limits that differ between platforms.

use std::path::Path;

pub use std::env::consts::{EXE_EXTENSION, EXE_SUFFIX};

/// The variable through which cargo has a program find its libraries.
pub const LIBRARY_PATH: &str = if cfg!(windows) {
    "PATH"
} else if cfg!(target_os = "macos") {
    "DYLD_FALLBACK_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

pub const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// Bytes of arguments that are sure to fit on a command line.
pub const COMMAND_LINE_ROOM: usize = if cfg!(windows) { 24 << 10 } else { 120 << 10 };

/// Whether a path stands for this process's stdout.
pub fn names_stdout(path: &Path) -> bool {
    ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
}

/// Whether a path may stand for an open descriptor, whose link is not to be followed.
pub fn names_descriptor(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path.starts_with("/proc")
}
