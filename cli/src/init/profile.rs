//! Turns off our packages' debug information, which would be most of a test binary's size.
//!
//! The setting goes in cargo's configuration. In Cargo.toml it would cause warnings wherever
//! dev-dependencies are left out, as for everyone who runs `cargo install`.

use std::path::{Path, PathBuf};

use toml_edit::DocumentMut;

use crate::text;

const SETTINGS: &str = "\
# Keeps test binaries small.
[profile.dev.package]
verdicts.debug = false
verdicts-core.debug = false
verdicts-drivers.debug = false
verdicts-runner.debug = false
";

/// A file, and its new text. `None` removes it.
type Edit = (PathBuf, Option<String>);

pub fn add(root: &Path) -> Option<Edit> {
    let path = config_path(root);
    let old = if path.exists() { Some(text::read(&path).ok()?) } else { None };
    Some((path, Some(with_settings(old.as_deref())?)))
}

/// Settings that have been edited stay, since cargo ignores them here once our packages are gone.
pub fn remove(root: &Path) -> Option<Edit> {
    let path = config_path(root);
    let text = text::read(&path).ok()?;
    if text == SETTINGS { Some((path, None)) } else { Some((path, Some(without_settings(&text)?))) }
}

/// Cargo prefers the old name, where it exists.
fn config_path(root: &Path) -> PathBuf {
    let old = root.join(".cargo/config");
    if old.exists() { old } else { old.with_extension("toml") }
}

/// `None` if the file has this table already.
fn with_settings(old: Option<&str>) -> Option<String> {
    let new = old.map_or(SETTINGS.into(), |old| format!("{old}\n{SETTINGS}"));
    new.parse::<DocumentMut>().is_ok().then_some(new)
}

/// `None` if they are absent, or if other keys need their header.
fn without_settings(text: &str) -> Option<String> {
    let (before, after) = text.split_once(SETTINGS)?;
    let next = after.lines().map(str::trim).find(|it| !it.is_empty() && !it.starts_with('#'));
    let is_apart = |before: &&str| after.is_empty() || before.ends_with('\n');
    let before = before.strip_suffix('\n').filter(is_apart).unwrap_or(before);
    next.is_none_or(|line| line.starts_with('[')).then(|| format!("{before}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_existing_file_comes_back_as_it_was() {
        for old in ["", "# Why.", "[env]\nA = 'a'\n", "[profile.dev.package.a]\nopt-level = 1\n\n"]
        {
            let new = with_settings(Some(old)).unwrap();
            let settings = &new.parse::<DocumentMut>().unwrap()["profile"]["dev"]["package"];
            assert_eq!(settings["verdicts-core"]["debug"].as_bool(), Some(false), "{new}");
            assert_eq!(without_settings(&new).unwrap(), old);
        }
    }

    #[test]
    fn the_owners_keys_stay_in_their_tables() {
        assert_eq!(with_settings(Some("[profile.dev.package]\na.opt-level = 1\n")), None);
        assert_eq!(without_settings(&format!("[env]\n\n{SETTINGS}a.opt-level = 1\n")), None);
        let between = format!("[env]\n{SETTINGS}[alias]\n");
        assert_eq!(without_settings(&between).unwrap(), "[env]\n[alias]\n");
    }
}
