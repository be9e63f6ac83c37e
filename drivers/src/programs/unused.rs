//! Files that look like a program's input or output, and that no program would read.
//!
//! Each becomes a test that fails, since its program would otherwise pass on its exit code alone.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::folder::SIBLINGS;

#[derive(Default)]
pub struct Finder {
    /// Only those that hold a likely sibling are read.
    folders: HashMap<PathBuf, Names>,
}

/// The files of one folder, whether or not the suite takes them.
#[derive(Default)]
struct Names {
    all: HashSet<String>,
    /// What a sibling may be named after: each other file, with and without its extension.
    owners: HashSet<String>,
}

impl Finder {
    /// What is wrong with `file`, if it is such a file.
    pub fn problem(&mut self, file: &Path) -> Option<String> {
        let name = file.file_name()?.to_str()?;
        let (owner, extension) = split(name)?;
        let folder = file.parent()?;
        let names = self.folders.entry(folder.into()).or_insert_with(|| Names::read(folder));
        let proper = format!("{owner}{extension}");
        let shorter = owner.rsplit_once('.').map(|(stem, _)| format!("{stem}{extension}"));
        let shorter = shorter.filter(|it| names.all.contains(owner) && names.all.contains(it));
        let cause = match (name == proper, names.owners.contains(owner)) {
            (true, false) => format!("no program is named {owner}; rename or remove it"),
            (true, true) => format!("{} is read in its place; remove one", shorter?),
            // Beside the proper file, it is a backup or the like.
            (false, true) if !names.all.contains(&proper) && shorter.is_none() => {
                format!("rename it to {proper}, or exclude it")
            }
            (false, _) => return None,
        };
        Some(format!("{name} is not used: {cause}"))
    }
}

impl Names {
    fn read(folder: &Path) -> Self {
        let mut names = Self::default();
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_file = entry.file_type().is_ok_and(|kind| !kind.is_dir());
            if is_file && !SIBLINGS.iter().any(|extension| name.ends_with(extension)) {
                let stem = name.rsplit_once('.').map(|(stem, _)| stem.to_owned());
                names.owners.extend(stem.into_iter().chain([name.clone()]));
            }
            names.all.insert(name);
        }
        names
    }
}

/// What comes before the last part of `name` that is nearly a sibling's extension, and that one.
fn split(name: &str) -> Option<(&str, &'static str)> {
    const SHORTEST: usize = ".stdn".len();
    let mut rest = name;
    while let Some(dot) = rest.rfind('.') {
        let part;
        (rest, part) = rest.split_at(dot);
        if part.len() >= SHORTEST {
            let part = part.trim_end().to_ascii_lowercase();
            let exact = SIBLINGS.into_iter().find(|&it| it == part);
            let near = || SIBLINGS.into_iter().find(|it| strsim::osa_distance(it, &part) <= 1);
            if let Some(extension) = exact.or_else(near) {
                return Some((rest, extension));
            }
        }
    }
    None
}
