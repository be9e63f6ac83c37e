//! One scan of the files that tests could read.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use verdicts_core::wire::Wire;

use super::declared::{folder_of, is_never_input, without_dots};
use super::digests::{Digest, Digests};

/// A file, or a folder with all below it.
pub struct Tree {
    pub digest: Digest,
    /// The variables that its sources ask the harness about.
    pub variables: BTreeSet<String>,
    /// The files that its sources name by a path with `..`.
    pub mentioned: BTreeSet<PathBuf>,
    /// Whether one of its sources compiles in an absolute path.
    pub is_pinned: bool,
}

/// What the walk of one tree has gathered.
#[derive(Default)]
struct Walk {
    listing: Vec<u8>,
    variables: BTreeSet<String>,
    mentioned: BTreeSet<PathBuf>,
    is_pinned: bool,
    /// The folders that links have led to, so that a cycle of links ends.
    linked: HashSet<PathBuf>,
}

pub struct Files<'a> {
    digests: &'a mut Digests,
    outputs: &'a HashSet<PathBuf>,
    /// The folders of the workspace's packages, which may lie within each other.
    packages: HashSet<&'a Path>,
    /// Fails once the run must stop.
    check_stop: &'a dyn Fn() -> Result<()>,
    trees: HashMap<(PathBuf, bool), Rc<Tree>>,
    /// Every file that was looked at.
    pub seen: HashMap<OsString, Digest>,
}

impl<'a> Files<'a> {
    pub fn new(
        digests: &'a mut Digests,
        outputs: &'a HashSet<PathBuf>,
        packages: HashSet<&'a Path>,
        check_stop: &'a dyn Fn() -> Result<()>,
    ) -> Self {
        Self { digests, outputs, packages, check_stop, trees: HashMap::new(), seen: HashMap::new() }
    }

    /// All that is at a path.
    pub fn tree(&mut self, root: &Path) -> Result<Rc<Tree>> {
        self.look_at(root, false)
    }

    /// A package's folder, without the other packages in it. Those under `tests` are its data.
    pub fn package(&mut self, root: &Path) -> Result<Rc<Tree>> {
        self.look_at(root, true)
    }

    /// The roots of all the trees so far.
    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        self.trees.keys().map(|(root, _)| &**root)
    }

    fn look_at(&mut self, root: &Path, is_package: bool) -> Result<Rc<Tree>> {
        let key = (root.to_owned(), is_package);
        if let Some(tree) = self.trees.get(&key) {
            return Ok(Rc::clone(tree));
        }
        let mut walk = Walk::default();
        if root.is_dir() {
            walk.linked.extend(root.canonicalize());
            self.add_folder(root, root, is_package, &mut walk)?;
        } else {
            self.add_file(root, root, &mut walk)?;
        }
        let Walk { listing, variables, mut mentioned, is_pinned, .. } = walk;
        mentioned.retain(|path| path.is_file() && !self.is_output(path));
        let tree = Rc::new(Tree {
            digest: blake3::hash(&listing).into(),
            variables,
            mentioned,
            is_pinned,
        });
        self.trees.insert(key, Rc::clone(&tree));
        Ok(tree)
    }

    pub fn is_output(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.outputs.contains(path))
    }

    fn add_folder(
        &mut self,
        folder: &Path,
        root: &Path,
        is_package: bool,
        walk: &mut Walk,
    ) -> Result<()> {
        let entries = fs::read_dir(folder).and_then(|entries| {
            let entry = |it: fs::DirEntry| Ok((it.file_name(), it.file_type()?));
            entries.map(|it| entry(it?)).collect::<std::io::Result<Vec<_>>>()
        });
        // A test may still open a file by name in a folder that cannot be listed.
        let mut entries = entries
            .map_err(|error| anyhow::anyhow!("cannot list {}: {error}", folder.display()))?;
        entries.sort_unstable_by(|first, second| first.0.cmp(&second.0));
        for (name, kind) in entries {
            let path = folder.join(&name);
            let is_folder = kind.is_dir() || (kind.is_symlink() && path.is_dir());
            let is_other_package = || {
                is_package
                    && self.packages.contains(&*path)
                    && !path.starts_with(root.join("tests"))
            };
            if self.outputs.contains(&path)
                || (is_folder && is_other_package())
                || is_never_input(&path, is_folder)
            {
                continue;
            }
            let start = walk.listing.len();
            (true, name).put(&mut walk.listing);
            if !is_folder {
                self.add_file(&path, root, walk)?;
            } else if kind.is_dir() || walk.linked.insert(path.canonicalize()?) {
                let inside = walk.listing.len();
                self.add_folder(&path, root, is_package, walk)?;
                // A folder that was made for a report is no input either.
                let holds_output = || self.outputs.iter().any(|it| it.starts_with(&path));
                if walk.listing.len() == inside + 1 && holds_output() {
                    walk.listing.truncate(start);
                }
            } else {
                fs::read_link(&path)?.put(&mut walk.listing);
            }
        }
        false.put(&mut walk.listing);
        Ok(())
    }

    fn add_file(&mut self, path: &Path, root: &Path, walk: &mut Walk) -> Result<()> {
        (self.check_stop)()?;
        let content = self.digests.content(path);
        content.digest.put(&mut walk.listing);
        self.seen.insert(path.into(), content.digest);
        walk.is_pinned |= content.mentions.is_pinned;
        walk.variables.extend(content.mentions.variables);
        for mention in content.mentions.paths {
            // Macros start from the file, and tests from the package.
            let bases = [folder_of(path), root];
            walk.mentioned.extend(bases.map(|base| without_dots(&base.join(&mention))));
        }
        Ok(())
    }
}
