//! Recovers how the user ran cargo, so that a second cargo finds the same build, and finds it fresh.
//!
//! Cargo reads its configuration from the directory it starts in, and reruns a build script when
//! a variable that the script watches has changed. It changes both before it starts a test.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{CommandLine, tools};
use crate::sys;

/// What cargo and nextest set for a test.
const SET_FOR_TESTS: [&str; 4] = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_EXE_", "NEXTEST"];
/// An alias may name another.
const MOST_ALIASES: usize = 8;

#[derive(Clone)]
pub struct Launch {
    pub directory: PathBuf,
    pub variables: Vec<(OsString, OsString)>,
    /// Those of cargo, with the subcommand. Empty if they are not known.
    pub arguments: Vec<String>,
    /// The same for all the test binaries of one run, and for no other.
    pub run: Option<String>,
}
crate::wire::wire!(struct Launch { directory, variables, arguments, run });

impl Launch {
    pub fn recover(manifest_dir: &Path, target_dir: Option<&Path>) -> Self {
        let is_cargo = |program: &Path| {
            program.file_stem().is_some_and(|name| name == "cargo" || name == "cargo-nextest")
        };
        // Any other cargo above this process is busy with something else.
        let is_for_package = env::var_os("CARGO_MANIFEST_DIR").is_some_and(|it| it == manifest_dir);
        let cargo = is_for_package.then(|| sys::find_ancestor(&is_cargo)).flatten();
        let pid = cargo.map(|(pid, _)| pid);
        let sys::Started { arguments, directory, variables } =
            pid.and_then(sys::started).unwrap_or_default();
        let mut launch = Self {
            directory: directory.unwrap_or_else(|| likely_directory(manifest_dir)),
            variables: variables.unwrap_or_else(|| original_variables(target_dir)),
            arguments: arguments.into_iter().skip(1).collect(),
            run: None,
        };
        launch.expand_aliases();
        if let Some(pid) = pid.filter(|_| launch.command_line().is_test_run()) {
            launch.run = sys::start_time(pid).map(|time| format!("{pid}-{time}"));
        }
        launch
    }

    pub fn command_line(&self) -> CommandLine {
        CommandLine::parse(&self.arguments)
    }

    pub fn variable(&self, name: &str) -> Option<&OsString> {
        self.variables.iter().find(|(set, _)| set == name).map(|(_, value)| value)
    }

    /// Cargo, where and as the user started it, with no argument yet.
    pub fn cargo(&self) -> Command {
        let mut command = tools::cargo();
        command.current_dir(&self.directory).stdin(Stdio::null());
        command.env_clear().envs(self.variables.iter().cloned());
        command
    }

    fn expand_aliases(&mut self) {
        for _ in 0..MOST_ALIASES {
            let line = self.command_line();
            let Some(at) = self.arguments.iter().position(|word| word == line.subcommand()) else {
                return;
            };
            let list = || tools::stdout(self.cargo().args(["--color=never", "--list"])).ok();
            let Some(list) = (!line.is_test_run()).then(list).flatten() else { return };
            let Some(meaning) = list.lines().find_map(|entry| {
                let rest = entry.trim_start().strip_prefix(line.subcommand())?.strip_prefix(' ')?;
                rest.trim_start().strip_prefix("alias: ")
            }) else {
                return;
            };
            self.arguments.splice(at..=at, meaning.split_whitespace().map(String::from));
        }
    }
}

/// Cargo leaves `PWD` alone, but so may whatever started cargo in some other directory.
fn likely_directory(manifest_dir: &Path) -> PathBuf {
    env::var_os("PWD")
        .and_then(|shell| fs::canonicalize(shell).ok())
        .filter(|shell| manifest_dir.starts_with(shell) && shell.join("Cargo.toml").exists())
        .unwrap_or_else(|| manifest_dir.into())
}

/// Undoes what cargo is known to do.
fn original_variables(target_dir: Option<&Path>) -> Vec<(OsString, OsString)> {
    let original = |(name, value): (OsString, OsString)| {
        let text = name.to_string_lossy();
        if matches!(&*text, "CARGO" | "OUT_DIR")
            || SET_FOR_TESTS.iter().any(|prefix| text.starts_with(prefix))
        {
            None
        } else if text.eq_ignore_ascii_case(sys::LIBRARY_PATH) && !sys::IS_SANDBOXED {
            // On WASI, splitting a list of paths panics.
            Some((name, without_cargos_entries(&value, target_dir)?))
        } else {
            Some((name, value))
        }
    };
    env::vars_os().filter_map(original).collect()
}

fn without_cargos_entries(path: &OsString, target_dir: Option<&Path>) -> Option<OsString> {
    let cargos = |entry: &PathBuf| {
        target_dir.is_some_and(|target| entry.starts_with(target))
            || entry.iter().any(|part| part == "rustlib")
    };
    let kept = env::join_paths(env::split_paths(path).skip_while(cargos)).ok()?;
    (!kept.is_empty()).then_some(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_path_loses_only_what_cargo_put_in_front() {
        let strip = |entries: &[&str]| {
            without_cargos_entries(&env::join_paths(entries).unwrap(), Some(Path::new("/t")))
        };
        assert_eq!(strip(&["/t/debug", "/r/lib/rustlib/x/lib", "/own"]), Some("/own".into()));
        assert_eq!(strip(&["/t/debug/deps"]), None);
    }
}
