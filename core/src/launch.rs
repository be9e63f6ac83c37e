//! Recovers how the user ran cargo, so that a second cargo finds the build fresh.
//!
//! Cargo reads its configuration from the directory it starts in, and reruns a build script when
//! a variable that the script watches has changed. It changes both before it starts a test.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// What cargo and nextest set for a test.
const SET_FOR_TESTS: [&str; 4] = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_EXE_", "NEXTEST"];
/// Options that shape a build and leave no trace in its paths.
const SWITCHES: [&str; 4] = ["--offline", "--locked", "--frozen", "--ignore-rust-version"];
const WITH_VALUE: [&str; 2] = ["--config", "-Z"];

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub directory: PathBuf,
    pub variables: Vec<(OsString, OsString)>,
    pub arguments: Vec<String>,
}
crate::wire::wire!(struct Launch { directory, variables, arguments });

impl Launch {
    pub fn recover(manifest_dir: &Path, target_dir: Option<&Path>) -> Self {
        Self::of_parent().unwrap_or_else(|| Self::inferred(manifest_dir, target_dir))
    }

    /// Exact, where there is a `/proc` and cargo started this binary itself.
    fn of_parent() -> Option<Self> {
        let mut process = PathBuf::from("/proc/self");
        let own = fs::read_link(process.join("exe")).ok()?;
        let program = loop {
            let status = fs::read_to_string(process.join("status")).ok()?;
            let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
            process = Path::new("/proc").join(parent.trim());
            let program = fs::read_link(process.join("exe")).ok()?;
            if program != own {
                break program;
            }
        };
        let strings = |file| {
            let text = fs::read_to_string(process.join(file)).ok()?;
            Some(text.split_terminator('\0').map(String::from).collect::<Vec<_>>())
        };
        let arguments = match program.file_name()?.to_str()? {
            "cargo" => strings("cmdline")?.into_iter().take_while(|word| word != "--").collect(),
            "cargo-nextest" => Vec::new(),
            _ => return None,
        };
        let variable = |entry: &String| {
            let (name, value) = entry.split_once('=')?;
            Some((name.into(), value.into()))
        };
        Some(Self {
            directory: fs::read_link(process.join("cwd")).ok()?,
            variables: strings("environ")?.iter().filter_map(variable).collect(),
            arguments,
        })
    }

    /// Undoes what cargo is known to do.
    fn inferred(manifest_dir: &Path, target_dir: Option<&Path>) -> Self {
        // Cargo leaves `PWD` alone, but so may whatever started cargo in some other directory.
        let directory = env::var_os("PWD")
            .and_then(|shell| fs::canonicalize(shell).ok())
            .filter(|shell| manifest_dir.starts_with(shell) && shell.join("Cargo.toml").exists())
            .unwrap_or_else(|| manifest_dir.into());
        let library_path = match env::consts::DLL_EXTENSION {
            "dll" => "PATH",
            "dylib" => "DYLD_FALLBACK_LIBRARY_PATH",
            _ => "LD_LIBRARY_PATH",
        };
        let original = |(name, value): (OsString, OsString)| {
            let text = name.to_string_lossy();
            if matches!(&*text, "CARGO" | "OUT_DIR")
                || SET_FOR_TESTS.iter().any(|prefix| text.starts_with(prefix))
            {
                None
            } else if text.eq_ignore_ascii_case(library_path) {
                Some((name, without_cargos_entries(&value, target_dir)?))
            } else {
                Some((name, value))
            }
        };
        let variables = env::vars_os().filter_map(original).collect();
        Self { directory, variables, arguments: Vec::new() }
    }

    /// The options to give the second cargo too.
    pub fn options(&self) -> Vec<&str> {
        let given = |switch: &&str| self.arguments.iter().any(|word| word == switch);
        let mut options: Vec<_> = SWITCHES.into_iter().filter(given).collect();
        for option in WITH_VALUE {
            options.extend(self.values(option).into_iter().flat_map(|value| [option, value]));
        }
        options
    }

    /// What followed `option`, each time it was given.
    pub fn values(&self, option: &str) -> Vec<&str> {
        let mut values = Vec::new();
        let mut words = self.arguments.iter();
        while let Some(word) = words.next() {
            values.extend(match word.strip_prefix(option) {
                Some("") => words.next().map(String::as_str),
                Some(rest) if option.starts_with("--") => rest.strip_prefix('='),
                rest => rest,
            });
        }
        values
    }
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
    fn options_that_shape_the_build_are_repeated_in_either_spelling() {
        let line = "cargo test --config a=1 --lib --locked --config=b=2 -Zbuild-std --profile=ci";
        let arguments = line.split(' ').map(String::from).collect();
        let launch = Launch { directory: PathBuf::new(), variables: Vec::new(), arguments };
        assert_eq!(launch.options().join(" "), "--locked --config a=1 --config b=2 -Z build-std");
        assert_eq!(launch.values("--profile"), ["ci"]);
    }

    #[test]
    fn the_library_path_loses_only_what_cargo_put_in_front() {
        let strip = |entries: &[&str]| {
            without_cargos_entries(&env::join_paths(entries).unwrap(), Some(Path::new("/t")))
        };
        assert_eq!(strip(&["/t/debug", "/r/lib/rustlib/x/lib", "/own"]), Some("/own".into()));
        assert_eq!(strip(&["/t/debug/deps"]), None);
    }
}
