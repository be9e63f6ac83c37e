//! The file of patches that lead from a crate without the set-up back to its original text.
//!
//! It lies in the workspace and not in `target`, so that it serves every clone. Most crates need
//! none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use diffy::{DiffOptions, Patch};

use crate::init::files::Texts;
use crate::text;

const NAME: &str = ".verdicts-undo";
const HEADER: &str = "\
`cargo verdicts init --undo` restores these lines. Without this file it leaves them, which does no harm.
";
pub const NOTE: &str = "\
.verdicts-undo holds the lines that `init --undo` could not work out again. Commit it, or delete it \
if undoing need not be exact";
/// No line of a patch starts so.
const SEPARATOR: &str = "\nfile ";

pub struct Record {
    root: PathBuf,
    /// By the file's path from the root.
    patches: BTreeMap<String, String>,
}

impl Record {
    /// `pairs` are each file's text without the set-up, and its original text.
    pub fn new(root: &Path, pairs: BTreeMap<PathBuf, (String, String)>) -> Self {
        let mut patches = BTreeMap::new();
        for (path, (now, original)) in pairs.into_iter().filter(|(_, (now, old))| now != old) {
            let patch = DiffOptions::new().set_context_len(1).create_patch(&now, &original);
            patches.insert(text::relative_path(&path, root), patch.to_string());
        }
        Self { root: root.into(), patches }
    }

    pub fn read(root: &Path) -> Result<Self> {
        let path = root.join(NAME);
        let text = if path.exists() { text::read(&path)? } else { String::new() };
        let parts = text.split(SEPARATOR).skip(1).filter_map(|part| part.split_once('\n'));
        let patches = parts.map(|(name, patch)| (name.into(), patch.into())).collect();
        Ok(Self { root: root.into(), patches })
    }

    /// Uses up the patches of the wanted files. Gives the files that theirs no longer fit.
    pub fn apply(
        &mut self,
        texts: &mut Texts,
        is_wanted: impl Fn(&PathBuf) -> bool,
    ) -> Vec<PathBuf> {
        let mut misfits = Vec::new();
        self.patches.retain(|name, patch| {
            let Ok(path) = self.root.join(name).canonicalize() else { return false };
            if !is_wanted(&path) {
                return true;
            }
            let now = texts.get(&path).cloned().unwrap_or_else(|| text::read(&path).ok());
            let patch = Patch::from_str(patch).ok();
            match now.zip(patch).and_then(|(now, patch)| diffy::apply(&now, &patch).ok()) {
                Some(original) => drop(texts.insert(path, Some(original))),
                None => misfits.push(path),
            }
            false
        });
        misfits
    }

    /// The change to the record's own file, if there is one.
    pub fn to_text(&self) -> Texts {
        let parts = self.patches.iter().map(|(name, patch)| format!("{SEPARATOR}{name}\n{patch}"));
        let text =
            (!self.patches.is_empty()).then(|| HEADER.to_owned() + &parts.collect::<String>());
        let path = self.root.join(NAME);
        Texts::from_iter((text::read(&path).ok() != text).then_some((path, text)))
    }
}
