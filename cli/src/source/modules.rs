//! Finds the files of a crate, under any features and on any platform.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::items::file_stem;
use super::{Item, Place, Sources};

/// A file, as a part of one crate.
#[derive(Clone)]
pub struct Module {
    pub file: PathBuf,
    /// How many modules lie between it and the crate's root.
    pub depth: usize,
    /// The file that has its `mod name;`, and that name.
    pub declaration: Option<(PathBuf, String)>,
    /// Where its own `mod name;`s are looked for.
    folder: PathBuf,
}

impl Module {
    /// Whether one of its items is directly in the crate's root module.
    pub fn has_at_root(&self, item: &Item) -> bool {
        self.depth == 0 && item.module.is_empty() && item.place == Place::Module
    }

    /// Every file that `item` could bring in. Not all need exist.
    fn children(&self, item: &Item) -> Vec<Self> {
        let child = |file: PathBuf, folder: Option<PathBuf>, name: Option<&str>| Self {
            depth: self.depth + item.module.len() + usize::from(name.is_some()),
            declaration: name.map(|name| (self.file.clone(), name.into())),
            folder: folder.unwrap_or_else(|| folder_of(&file)),
            file,
        };
        match item.body() {
            [word, name, end] if word.is("mod") && end.is(";") => {
                let folder = self.folder.join(item.folder.iter().collect::<PathBuf>());
                let base = if item.folder.is_empty() { &folder_of(&self.file) } else { &folder };
                let named = item.paths().map(|path| (base.join(path), None));
                let own = folder.join(file_stem(name));
                let usual =
                    [(own.with_extension("rs"), Some(own.clone())), (own.join("mod.rs"), None)];
                let is_moved =
                    item.metas().any(|meta| meta.name() == "path" && meta.conditions.is_empty());
                let files = named.chain(usual.into_iter().filter(|_| !is_moved));
                files.map(|(file, folder)| child(file, folder, Some(&name.text))).collect()
            }
            [_, _, group, ..] if item.macro_name() == Some("include") => {
                let path = group.inside.first().and_then(|literal| literal.string());
                Vec::from_iter(path.map(|path| child(folder_of(&self.file).join(path), None, None)))
            }
            _ => Vec::new(),
        }
    }
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).into()
}

impl Sources {
    /// Reads a crate. The root comes first. A module that is absent or unreadable is passed over,
    /// since a `cfg` may rule it out; the compiler complains of any other.
    pub fn read_crate(&mut self, root: &Path) -> Result<Vec<Module>> {
        let file = root.canonicalize().with_context(|| root.display().to_string())?;
        self.load(&file)?;
        let mut modules =
            vec![Module { file, depth: 0, declaration: None, folder: folder_of(root) }];
        let mut next = 0;
        while let Some(parent) = modules.get(next) {
            let items = self.0[&parent.file].items();
            let children: Vec<_> = items.iter().flat_map(|item| parent.children(item)).collect();
            for child in children {
                if let Ok(file) = child.file.canonicalize()
                    && modules.iter().all(|known| known.file != file)
                    && self.load(&file).is_ok()
                {
                    modules.push(Module { file, ..child });
                }
            }
            next += 1;
        }
        Ok(modules)
    }
}
