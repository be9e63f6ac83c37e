//! How rustc was called to build this binary.

use std::path::{Path, PathBuf};

/// Its strings are empty if that is not known.
#[derive(Clone, Copy, Default)]
pub struct Build {
    /// rustc's working directory, which under cargo is the workspace's root.
    pub directory: &'static str,
    /// The package's folder at that time.
    pub manifest_dir: &'static str,
    /// rustc's `--out-dir`.
    pub out_dir: &'static str,
    /// The compiler and its arguments, a line for each.
    pub command: &'static str,
    /// What cargo sets for rustc and not for a test.
    pub variables: &'static [(&'static str, &'static str)],
    pub is_nightly: bool,
}

impl Build {
    /// Where `path` is now that the binary is in `out_dir`, if the two have moved together.
    pub fn moved(&self, path: &Path, out_dir: &Path) -> Option<PathBuf> {
        let old_out_dir = Path::new(self.out_dir);
        if old_out_dir == out_dir || !old_out_dir.is_absolute() {
            return None;
        }
        let old_root = old_out_dir.ancestors().find(|root| path.starts_with(root))?;
        let below = old_out_dir.strip_prefix(old_root).ok()?;
        let root = out_dir.ancestors().nth(below.iter().count())?;
        let mut moved = root.to_owned();
        moved.extend(path.strip_prefix(old_root).ok()?);
        out_dir.ends_with(below).then_some(moved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_moves_only_with_a_tree_that_holds_the_binary() {
        let root = std::env::temp_dir();
        let out_dir = root.join("w/target/debug/deps").to_str().unwrap().to_owned().leak();
        let build = Build { out_dir, ..Build::default() };
        let moved = |path, out_dir| build.moved(&root.join(path), &root.join(out_dir));
        assert_eq!(moved("w/a", "x/y/target/debug/deps"), Some(root.join("x/y/a")));
        assert_eq!(moved("w", "x/target/debug/deps"), Some(root.join("x")));
        assert_eq!(moved("w/a", "w/target/debug/deps"), None);
        assert_eq!(moved("w/a", "x/other/debug/deps"), None);
    }
}
