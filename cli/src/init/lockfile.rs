//! Keeps Cargo.lock readable by the cargo that could read it before.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use toml_edit::DocumentMut;

use super::files::{Files, Texts};
use crate::project::Project;
use crate::{interrupt, text};

/// Puts the file back when it is dropped, unless it was told to keep it.
pub struct Lockfile {
    path: PathBuf,
    /// `None` if there was no such file.
    before: Option<DocumentMut>,
    files: Files,
}

impl Lockfile {
    pub fn remember(project: &Project) -> Result<Self> {
        let (path, mut files) = (project.root.join("Cargo.lock"), Files::default());
        let before = files.original(&path)?.map(|text| text.parse()).transpose()?;
        Ok(Self { path, before, files })
    }

    /// Has cargo drop the packages that nothing needs any more. Gives what the user should know.
    pub fn prune(self, project: &Project) -> Result<Vec<String>> {
        if self.before.is_none() {
            return Ok(Vec::new());
        }
        for options in [&["--workspace", "--offline"][..], &["--workspace"]] {
            if interrupt::output(project.cargo.command("update").args(options))?.status.success() {
                return self.keep();
            }
        }
        Ok(vec!["Cargo.lock could not be updated; the next build does that".into()])
    }

    /// Keeps cargo's changes, unless there was no file. Gives what the user should know.
    pub fn keep(mut self) -> Result<Vec<String>> {
        let Some(before) = &self.before else { return Ok(Vec::new()) };
        let mut text = text::read(&self.path)?;
        // Without a `rust-version`, any change makes cargo write format 4, which needs Rust 1.78.
        // The two formats differ only in how they escape git addresses.
        let format = before.get("version").and_then(|it| it.as_integer());
        if format.is_none_or(|format| format < 4) && !text.contains('%') {
            text = text.replacen("\nversion = 4\n", "\nversion = 3\n", 1);
        }
        let (old, new) = (packages(before), packages(&text.parse()?));
        let notes = old.difference(&new).filter_map(|(name, was)| {
            let (_, is) = new.difference(&old).find(|(other, _)| other == name)?;
            Some(format!("cargo moved {name} from {was} to {is} in Cargo.lock, for every build"))
        });
        let notes = notes.collect();
        self.files.write(&Texts::from([(self.path, Some(text))]))?;
        self.files.keep();
        Ok(notes)
    }
}

/// Each name and version.
fn packages(lockfile: &DocumentMut) -> BTreeSet<(String, String)> {
    let tables = lockfile.get("package").and_then(|it| it.as_array_of_tables());
    let pair = |table: &toml_edit::Table| {
        Some((table.get("name")?.as_str()?.into(), table.get("version")?.as_str()?.into()))
    };
    tables.into_iter().flatten().filter_map(pair).collect()
}
