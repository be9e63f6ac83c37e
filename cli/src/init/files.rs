//! Writes files so that they can all be put back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use similar::TextDiff;

use crate::project::Project;
use crate::text;

/// New texts for files, with plain line ends. `None` removes a file.
pub type Texts = BTreeMap<PathBuf, Option<String>>;

/// Puts back every file that it has seen when it is dropped, unless it was told to keep them.
#[derive(Default)]
pub struct Files {
    /// `None` for a file that did not exist.
    originals: BTreeMap<PathBuf, Option<Vec<u8>>>,
    written: Vec<PathBuf>,
    new_folders: Vec<PathBuf>,
}

impl Files {
    /// Notes what a file holds, before this program or another changes it.
    fn remember(&mut self, path: &Path) -> Result<()> {
        if !self.originals.contains_key(path) {
            let original =
                contents(path).with_context(|| format!("cannot read {}", path.display()));
            self.originals.insert(path.into(), original?);
        }
        Ok(())
    }

    /// The plain text that a file had when it was first seen, if it existed.
    pub fn original(&mut self, path: &Path) -> Result<Option<String>> {
        let text = text::plain(&self.saved(path)?);
        Ok(self.originals[path].is_some().then_some(text))
    }

    fn saved(&mut self, path: &Path) -> Result<String> {
        self.remember(path)?;
        Ok(String::from_utf8(self.originals[path].clone().unwrap_or_default())?)
    }

    /// Makes these the only changes: those of an earlier call are undone.
    pub fn write(&mut self, texts: &Texts) -> Result<()> {
        for path in self.written.extract_if(.., |path| !texts.contains_key(path)) {
            put(&path, self.originals[&path].as_deref())?;
        }
        for (path, text) in texts {
            let saved = self.saved(path)?;
            let text = text.as_ref().map(|text| text::in_the_manner_of(&saved, text));
            if let Some(folder) = path.parent().filter(|folder| !folder.exists()) {
                fs::create_dir(folder).with_context(|| folder.display().to_string())?;
                self.new_folders.push(folder.into());
            }
            self.written.push(path.clone());
            put(path, text.as_ref().map(String::as_bytes))?;
        }
        Ok(())
    }

    /// The changes that these texts make, as a patch.
    pub fn diff(&mut self, project: &Project, texts: &Texts) -> Result<String> {
        let mut patch = String::new();
        for (path, new) in texts {
            let (old, name) =
                (self.original(path)?.unwrap_or_default(), project.shown(path).to_string());
            let diff = TextDiff::from_lines(&*old, new.as_deref().unwrap_or_default());
            patch += &diff.unified_diff().context_radius(1).header(&name, &name).to_string();
        }
        Ok(patch)
    }

    pub fn keep(mut self) {
        self.originals.clear();
        // A folder whose last file was removed was made for it.
        self.new_folders.extend(
            self.written
                .iter()
                .filter(|it| !it.exists())
                .filter_map(|it| Some(it.parent()?.into())),
        );
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        for (path, original) in &self.originals {
            if let Err(error) = put(path, original.as_deref()) {
                eprintln!("error: a file could not be put back: {error:#}");
            }
        }
        // This removes only those that are empty.
        self.new_folders.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

fn contents(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// Leaves a file alone that is right already, so that cargo need not build it again.
fn put(path: &Path, wanted: Option<&[u8]>) -> Result<()> {
    let done = match wanted {
        _ if contents(path).is_ok_and(|now| now.as_deref() == wanted) => Ok(()),
        Some(bytes) => fs::write(path, bytes),
        None => fs::remove_file(path),
    };
    done.with_context(|| format!("cannot write {}", path.display()))
}
