//! Asks a test binary, or cargo for it, which tests it has.

use std::process::{Command, Output};

use anyhow::Result;

use crate::interrupt;

/// Runs a command that takes libtest's flags at its end. It gives the sorted names, or else what
/// the command complained of.
pub fn list(command: &mut Command) -> Result<Result<Vec<String>, String>> {
    let output = interrupt::output(command.args(["--list", "--format=terse"]))?;
    if !output.status.success() {
        return Ok(Err(complaint(&output)));
    }
    let stdout = String::from_utf8_lossy(&output.stdout);
    let name = |line: &str| {
        line.strip_suffix(": test").or(line.strip_suffix(": benchmark")).map(String::from)
    };
    let mut names: Vec<_> = stdout.lines().filter_map(name).collect();
    names.sort();
    Ok(Ok(names))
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
