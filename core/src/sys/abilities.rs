//! What this build and its surroundings let the harness do.

use std::path::PathBuf;

/// There are no processes. Files and the date are only for a user who asks: WASI may have been given
/// no folder, and Miri's isolation ends a program that tries.
pub const IS_SANDBOXED: bool = cfg!(any(miri, target_family = "wasm"));

/// Whether time says nothing about the code under test.
pub const IS_INTERPRETED: bool = cfg!(miri);

/// Whether a panic can be caught.
pub const UNWINDS: bool = cfg!(panic = "unwind");

/// Whether two processes can share an [`AtomicU64`].
pub const SHARES_ATOMICS: bool = cfg!(target_has_atomic = "64");

#[cfg(target_has_atomic = "64")]
#[allow(clippy::disallowed_types)]
pub type AtomicU64 = std::sync::atomic::AtomicU64;
/// As on 32-bit PowerPC and MIPS. Its locks hold only within one process.
#[cfg(not(target_has_atomic = "64"))]
pub type AtomicU64 = portable_atomic::AtomicU64;

/// Why tests cannot be run in workers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Platform,
    /// This process can be neither forked nor started again.
    Runner,
    OpenFiles,
    Processes,
}

/// std panics where there are no processes.
pub fn process_id() -> u32 {
    if cfg!(target_family = "wasm") { 0 } else { std::process::id() }
}

/// std panics on WASI.
pub fn temp_dir() -> PathBuf {
    if cfg!(target_family = "wasm") {
        return std::env::var_os("TMPDIR").unwrap_or_else(|| "/tmp".into()).into();
    }
    std::env::temp_dir()
}

/// Ends the process, or returns for `main` to do so: only then does Miri look for leaks.
pub fn finish(code: i32) {
    if !(cfg!(miri) && code == 0) {
        super::exit(code)
    }
}
