//! Outside programs that some tests need.

use std::io::Write;

/// Whether a test can go on. If not it says what it lacks, which in CI is a failure.
#[track_caller]
pub fn is_available(what: &str, found: bool) -> bool {
    if !found {
        assert!(std::env::var_os("CI").is_none(), "{what} is needed, and is not installed");
        let test = std::thread::current();
        // Straight to the descriptor, since the stock harness hides what a passing test prints.
        let _ =
            writeln!(std::io::stderr(), "{}: skipped, needs {what}", test.name().unwrap_or("test"));
    }
    found
}

/// [`is_available`] for a program on the `PATH`.
#[track_caller]
pub fn has_program(name: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    is_available(name, std::env::split_paths(&path).any(|folder| folder.join(&file).is_file()))
}
