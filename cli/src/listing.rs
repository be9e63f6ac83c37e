//! Reads which tests a test binary says it has.

use std::process::Output;

/// What asks a command that takes libtest's flags for its tests.
pub const FLAGS: [&str; 2] = ["--list", "--format=terse"];

/// The sorted names, or else what the command complained of.
pub fn read(output: &Output) -> Result<Vec<String>, String> {
    if !output.status.success() {
        return Err(complaint(output));
    }
    let stdout = String::from_utf8_lossy(&output.stdout);
    let name = |line: &str| {
        line.strip_suffix(": test").or(line.strip_suffix(": benchmark")).map(String::from)
    };
    let mut names: Vec<_> = stdout.lines().filter_map(name).collect();
    names.sort();
    Ok(names)
}

/// A failed command's stderr, from its first error on.
pub fn complaint(output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let start = if stderr.starts_with("error") { 0 } else { stderr.find("\nerror").unwrap_or(0) };
    match stderr[start..].trim() {
        "" => output.status.to_string(),
        text => text.into(),
    }
}
