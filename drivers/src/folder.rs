//! Which files under a folder are tests, and what they are named.

use std::fs;
use std::path::{Path, PathBuf};

use crate::driver::{Driver, Node};
use crate::glob::matches_node;
use crate::model::{Annotations, Ending, is_within};
use crate::subprocess::setup_failed;

/// The extensions of the files that go with a test, and are none themselves.
pub const SIBLINGS: [&str; 3] = [".stdin", ".stdout", ".stderr"];
/// The key of a node that [`Folder::nodes_and`] added.
pub const EXTRA: u32 = 1;

#[derive(Clone, Debug)]
pub struct Folder {
    /// Absolute, so that it means the same to a test that has changed its directory.
    pub root: PathBuf,
    pub globs: Vec<String>,
    pub excludes: Vec<String>,
    pub keeps_extensions: bool,
}

impl Folder {
    pub fn new(root: &Path) -> Self {
        let root = std::path::absolute(root).as_deref().unwrap_or(root).components().collect();
        Self { root, globs: Vec::new(), excludes: Vec::new(), keeps_extensions: false }
    }

    /// A node for each file at, above or below the name `only`; for all, if that is empty.
    pub fn nodes(&self, only: &str) -> Result<Vec<Node>, Ending> {
        self.nodes_and(only, &mut |_| false)
    }

    /// Also a node, named with its extension and marked [`EXTRA`], for each file that `is_extra`
    /// picks. That is not asked about the programs that a glob names.
    pub fn nodes_and(
        &self,
        only: &str,
        is_extra: &mut dyn FnMut(&Path) -> bool,
    ) -> Result<Vec<Node>, Ending> {
        if let Some(glob) =
            self.globs.iter().chain(&self.excludes).find(|it| it.contains(['{', '[']))
        {
            return Err(setup_failed(format!(
                "`{glob}`: the only wildcards are `*`, `**` and `?`"
            )));
        }
        let mut walk = Walk {
            folder: self,
            only,
            is_extra,
            globs: self.globs.iter().map(|glob| Glob::new(&glob.to_ascii_lowercase())).collect(),
            excludes: self.excludes.iter().map(|glob| Glob::new(glob)).collect(),
            parts: Vec::new(),
            entered: Vec::new(),
            nodes: Vec::new(),
        };
        walk.enter(&self.root, "").map_err(setup_failed)?;
        if walk.nodes.is_empty() && only.is_empty() {
            let like = if self.globs.is_empty() { "" } else { " like " };
            let (globs, root) = (self.globs.join(" or "), self.root.display());
            return Err(setup_failed(format!("there is no file{like}{globs} to test in {root}")));
        }
        Ok(walk.nodes)
    }
}

/// Each of `nodes`, with the annotations that `driver` gives it.
pub fn annotated(nodes: Vec<Node>, driver: &dyn Driver) -> Vec<(Node, Annotations)> {
    let annotate = |node| {
        let annotations = driver.annotations(&node);
        (node, annotations)
    };
    nodes.into_iter().map(annotate).collect()
}

/// The builder methods of a driver that has a field `folder`.
macro_rules! folder_methods {
    () => {
        /// Takes only the files that match this, or another `glob`, in any ASCII letter case.
        ///
        /// `*` and `?` match within a name, and `**` any number of folders. A pattern with a `/` is
        /// for the path from the folder, and one without for a name at any depth.
        pub fn glob(mut self, pattern: impl Into<String>) -> Self {
            self.folder.globs.push(pattern.into());
            self
        }

        /// Leaves out the files and folders that match a pattern like those of [`glob`](Self::glob),
        /// in this very letter case.
        pub fn exclude(mut self, pattern: impl Into<String>) -> Self {
            self.folder.excludes.push(pattern.into());
            self
        }
    };
}
pub(super) use folder_methods;

/// The file of a node that [`Folder::nodes`] made. Running a test never needs the walk.
pub fn file_of(node: &Node) -> &Path {
    Path::new(node.file().unwrap_or_default())
}

struct Walk<'a> {
    folder: &'a Folder,
    only: &'a str,
    is_extra: &'a mut dyn FnMut(&Path) -> bool,
    /// In lower case: `A.JSON` would otherwise be passed over in silence.
    globs: Vec<Glob>,
    excludes: Vec<Glob>,
    /// The path from the root to the entry in hand.
    parts: Vec<String>,
    /// The real paths of the folders that the walk is inside, by which it knows a link that loops.
    entered: Vec<PathBuf>,
    nodes: Vec<Node>,
}

impl Walk<'_> {
    /// `prefix` starts the names of the tests in this folder.
    fn enter(&mut self, folder: &Path, prefix: &str) -> Result<(), String> {
        let unreadable = |error| format!("cannot read the folder {}: {error}", folder.display());
        let real = fs::canonicalize(folder).map_err(unreadable)?;
        if self.entered.contains(&real) {
            return Ok(());
        }
        self.entered.push(real);
        for entry in fs::read_dir(folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            self.parts.push(entry.file_name().to_string_lossy().into_owned());
            self.consider(&entry, prefix)?;
            self.parts.pop();
        }
        self.entered.pop();
        Ok(())
    }

    fn consider(&mut self, entry: &fs::DirEntry, prefix: &str) -> Result<(), String> {
        let part = &self.parts[self.parts.len() - 1];
        if part.starts_with('.') || self.excludes.iter().any(|glob| glob.matches(&self.parts)) {
            return Ok(());
        }
        // A link that leads nowhere counts as a file, whose test then fails.
        let is_folder = match entry.file_type() {
            Ok(kind) if !kind.is_symlink() => kind.is_dir(),
            _ => entry.path().is_dir(),
        };
        let whole = is_folder || self.folder.keeps_extensions;
        let (stem, extension) = part.split_at(part.rfind('.').unwrap_or(part.len()));
        let name = prefix.to_owned() + if whole { part } else { stem };
        let is_related = |name: &str| {
            self.only.is_empty() || is_within(name, self.only) || is_within(self.only, name)
        };
        if !is_related(&name) && self.only.strip_prefix(prefix) != Some(part) {
            return Ok(());
        }
        let path = entry.path();
        if is_folder {
            return self.enter(&path, &(name + "::"));
        }
        let is_asked_for = || self.folder.globs.iter().any(|glob| glob.ends_with(extension));
        let is_test = (!SIBLINGS.contains(&extension) || is_asked_for()) && self.is_wanted();
        let is_named = is_test && !self.globs.is_empty();
        let node = if !is_named && (self.is_extra)(&path) {
            Node::new(prefix.to_owned() + part).with_key(EXTRA)
        } else if is_test {
            Node::new(name).with_subtests()
        } else {
            return Ok(());
        };
        let file = path.into_os_string().into_string();
        let file = file.map_err(|path| format!("{path:?} is not UTF-8; rename or exclude it"))?;
        self.nodes.push(node.at(file, 1));
        Ok(())
    }

    fn is_wanted(&self) -> bool {
        self.globs.is_empty() || {
            let parts: Vec<_> = self.parts.iter().map(|part| part.to_ascii_lowercase()).collect();
            self.globs.iter().any(|glob| glob.matches(&parts))
        }
    }
}

/// A pattern for a path from the root. One with no `/` inside is for a name at any depth.
struct Glob(Vec<String>);

impl Glob {
    fn new(pattern: &str) -> Self {
        let pattern = pattern.trim_end_matches('/');
        let anywhere = (!pattern.contains('/')).then_some("**");
        let parts = pattern.split('/').filter(|part| !matches!(*part, "" | "."));
        Self(anywhere.into_iter().chain(parts).map(String::from).collect())
    }

    fn matches(&self, path: &[String]) -> bool {
        matches_parts(&self.0, path)
    }
}

fn matches_parts(patterns: &[String], parts: &[String]) -> bool {
    match (patterns, parts) {
        ([], []) => true,
        ([first, rest @ ..], _) if first == "**" => {
            (0..=parts.len()).rev().any(|skipped| matches_parts(rest, &parts[skipped..]))
        }
        ([first, rest @ ..], [part, below @ ..]) => {
            matches_node(first, part) && matches_parts(rest, below)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::Glob;

    #[test]
    fn a_star_stays_in_its_folder_and_a_bare_name_is_at_any_depth() {
        let paths = ["a.x", "é.y", "d/a.x", "d/e/a.x", "e/d"];
        let matching = |pattern| {
            let parts = |path: &str| path.split('/').map(String::from).collect::<Vec<_>>();
            paths
                .into_iter()
                .filter(|path| Glob::new(pattern).matches(&parts(path)))
                .collect::<Vec<_>>()
        };
        assert_eq!(matching("*.x"), ["a.x", "d/a.x", "d/e/a.x"]);
        assert_eq!(matching("**/*.x"), matching("*.x"));
        assert_eq!(matching("./?.*"), ["a.x", "é.y"]);
        assert_eq!(matching("d/*"), ["d/a.x"]);
        assert_eq!(matching("d/**"), ["d/a.x", "d/e/a.x"]);
        assert_eq!(matching("d/"), ["e/d"]);
    }
}
