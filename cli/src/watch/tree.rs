//! The files that are watched, and which of them really differ after the system reports an event.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use ignore::WalkBuilder;
use notify::event::ModifyKind;
use notify::{ErrorKind, EventKind, RecommendedWatcher, RecursiveMode, Watcher, WatcherKind};

use crate::changed::declared::{folder_of, is_never_input};
use crate::changed::digests::{Digest, Digests};

/// What the system says has happened.
pub enum Hint {
    Paths(Vec<PathBuf>),
    /// Events were lost.
    Anything,
}

#[derive(Debug, PartialEq)]
pub struct Change {
    pub path: PathBuf,
    /// Whether there has never been a file here.
    pub is_new: bool,
}

pub struct Tree {
    watcher: RecommendedWatcher,
    roots: BTreeSet<PathBuf>,
    pub outputs: Arc<HashSet<PathBuf>>,
    folders: BTreeSet<PathBuf>,
    /// One that was removed stays, since many editors save by removing and making anew.
    files: BTreeMap<PathBuf, Digest>,
    digests: Digests,
}

impl Tree {
    pub fn new(digests: Digests, tell: impl Fn(Hint) + Send + 'static) -> Result<Self> {
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let Some(mut event) = event.ok().filter(|it| !it.need_rescan()) else {
                return tell(Hint::Anything);
            };
            match event.kind {
                EventKind::Access(_) => return,
                EventKind::Modify(ModifyKind::Name(_)) => {}
                // Some systems say so of a folder whenever a file in it changes.
                EventKind::Modify(_) => event.paths.retain(|path| !path.is_dir()),
                _ => {}
            }
            tell(Hint::Paths(event.paths));
        });
        Ok(Self {
            watcher: watcher.context("cannot watch files")?,
            roots: BTreeSet::new(),
            outputs: Arc::default(),
            folders: BTreeSet::new(),
            files: BTreeMap::new(),
            digests,
        })
    }

    /// Watches these files and folders too.
    pub fn add_roots(&mut self, mut roots: Vec<PathBuf>) -> Result<()> {
        let before = self.roots.len();
        roots.sort();
        for root in roots {
            if root.ancestors().any(|above| self.roots.contains(above)) {
                continue;
            } else if !root.is_dir() {
                self.watch(folder_of(&root), RecursiveMode::NonRecursive)?;
            } else if !is_watched_by_folder() {
                self.watch(&root, RecursiveMode::Recursive)?;
            }
            self.roots.insert(root.clone());
            self.scan(&root, &mut Vec::new())?;
        }
        // Otherwise this would undo what each run has added to the same file.
        if before == 0 {
            self.digests.save();
        }
        Ok(())
    }

    /// Returns once the events that the system has already queued have been delivered.
    pub fn await_hints(&mut self) {
        // This changes nothing, but the watcher's thread answers it in its turn.
        let _ = self.watcher.configure(notify::Config::default());
    }

    pub fn changes(&mut self, hints: Vec<Hint>) -> Result<Vec<Change>> {
        let mut paths = BTreeSet::new();
        for hint in hints {
            match hint {
                Hint::Paths(named) => paths.extend(named),
                Hint::Anything => paths.extend(self.roots.iter().cloned()),
            }
        }
        let (mut changes, mut listings) = (Vec::new(), HashMap::new());
        for path in &paths {
            let folder = folder_of(path);
            let is_known = self.files.contains_key(path) || self.folders.contains(path);
            if path.ends_with(".gitignore") && self.folders.contains(folder) {
                self.scan(folder, &mut changes)?;
            } else if is_known || self.roots.contains(path) {
                self.scan(path, &mut changes)?;
            } else if self.folders.contains(folder) && path.exists() {
                // The rules for ignoring apply only to what a walk comes upon.
                let list = || HashSet::<PathBuf>::from_iter(self.walk(folder, Some(1)));
                if listings.entry(folder).or_insert_with(list).contains(path) {
                    self.scan(path, &mut changes)?;
                }
            }
        }
        changes.retain(|change| !change.path.ancestors().any(|it| self.outputs.contains(it)));
        Ok(changes)
    }

    /// Brings all that is at `root` up to date.
    fn scan(&mut self, root: &Path, changes: &mut Vec<Change>) -> Result<()> {
        let from_root = (Bound::Included(root), Bound::Unbounded);
        let is_below = |path: &&PathBuf| path.starts_with(root);
        let folders = self.folders.range::<Path, _>(from_root).take_while(is_below);
        for folder in folders.cloned().collect::<Vec<_>>() {
            self.folders.remove(&folder);
        }
        let files = self.files.range::<Path, _>(from_root).map(|(path, _)| path);
        let mut missed: BTreeSet<PathBuf> = files.take_while(is_below).cloned().collect();
        for path in self.walk(root, None) {
            if !path.is_dir() {
                missed.remove(&path);
                self.compare(path, changes);
                continue;
            }
            if is_watched_by_folder() {
                self.watch(&path, RecursiveMode::NonRecursive)?;
            }
            self.folders.insert(path);
        }
        for path in missed {
            if path.is_file() {
                // It is now ignored.
                self.files.remove(&path);
            } else {
                self.compare(path, changes);
            }
        }
        Ok(())
    }

    fn compare(&mut self, path: PathBuf, changes: &mut Vec<Change>) {
        let digest = self.digests.content(&path).digest;
        let before = self.files.insert(path.clone(), digest);
        if before != Some(digest) {
            changes.push(Change { path, is_new: before.is_none() });
        }
    }

    /// `root`, and all below it that git would not ignore.
    fn walk(&self, root: &Path, depth: Option<usize>) -> Box<dyn Iterator<Item = PathBuf>> {
        if !root.is_dir() {
            return Box::new(root.exists().then(|| root.to_owned()).into_iter());
        }
        let outputs = Arc::clone(&self.outputs);
        let mut walk = WalkBuilder::new(root);
        walk.hidden(false).ignore(false).follow_links(true).max_depth(depth);
        // Within a repository, a .gitignore above it does not apply.
        walk.require_git(root.ancestors().any(|folder| folder.join(".git").exists()));
        walk.filter_entry(move |entry| {
            let (path, is_folder) = (entry.path(), entry.file_type().is_some_and(|it| it.is_dir()));
            !(outputs.contains(path) || is_never_input(path, is_folder) || is_editors(path))
        });
        Box::new(walk.build().flatten().map(ignore::DirEntry::into_path))
    }

    fn watch(&mut self, folder: &Path, mode: RecursiveMode) -> Result<()> {
        match self.watcher.watch(folder, mode) {
            Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => Err(error)
                .context("cannot watch so many folders; raise fs.inotify.max_user_watches"),
            Err(error) if folder.is_dir() => {
                super::say(&format!("warning: cannot watch {}: {error}", folder.display()));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

/// Whether the system watches each folder apart, so that those which are ignored can be spared.
fn is_watched_by_folder() -> bool {
    !matches!(
        RecommendedWatcher::kind(),
        WatcherKind::Fsevent | WatcherKind::ReadDirectoryChangesWatcher
    )
}

/// Swap files, locks and backups, which are written as one types.
fn is_editors(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(".#")
        || (name.starts_with('#') && name.ends_with('#'))
        || ["~", ".swp", ".swo", ".swx", ".kate-swp", ".DS_Store"]
            .iter()
            .any(|it| name.ends_with(it))
}
