//! Reads which tests a test binary says it has.

use std::process::Output;

use verdicts_core::cargo::tools::from_first_error;
use verdicts_core::libtest_list;
pub use verdicts_core::libtest_list::FLAGS;

/// The sorted names, or else what the command complained of.
pub fn read(output: &Output) -> Result<Vec<String>, String> {
    if !output.status.success() {
        return Err(complaint(output));
    }
    let stdout = String::from_utf8_lossy(&output.stdout);
    let mut names: Vec<_> =
        stdout.lines().filter_map(libtest_list::name).map(String::from).collect();
    names.sort();
    Ok(names)
}

/// A failed command's stderr, from its first error on.
pub fn complaint(output: &Output) -> String {
    let errors = from_first_error(&String::from_utf8_lossy(&output.stderr));
    if errors.is_empty() { output.status.to_string() } else { errors }
}
