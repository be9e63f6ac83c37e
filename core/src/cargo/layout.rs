//! Tells cargo's folders from the path of a file that it built.

use std::path::{Path, PathBuf};

/// Such as `target/debug`; `None` for a file that is not where cargo built it.
pub fn profile_dir(file: &Path) -> Option<&Path> {
    let folder = file.parent()?;
    if folder.ends_with("deps") || folder.ends_with("examples") {
        return folder.parent();
    }
    // Newer versions of cargo give each unit a folder, `build/PACKAGE/HASH/out`.
    folder
        .ancestors()
        .nth(3)
        .filter(|it| it.ends_with("build") && folder.ends_with("out"))?
        .parent()
}

/// Cargo's target directory, and a name for the profile's folder within it.
pub fn target_dir(file: &Path, triple: Option<&str>) -> Option<(PathBuf, String)> {
    let profile_dir = profile_dir(file)?;
    let mut target = profile_dir.parent()?;
    if triple.is_some_and(|triple| target.ends_with(triple)) {
        target = target.parent()?;
    }
    let profile = profile_dir.strip_prefix(target).ok()?.to_string_lossy();
    Some((target.into(), profile.replace(['/', '\\'], "-")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_target_directory_is_found_from_the_executable() {
        let find = |path, triple| target_dir(Path::new(path), triple);
        let found = |target: &str, profile: &str| Some((target.into(), profile.into()));
        assert_eq!(find("/w/target/debug/deps/t-1", None), found("/w/target", "debug"));
        assert_eq!(
            find("/w/out/x-y/release/examples/t-1", Some("x-y")),
            found("/w/out", "x-y-release")
        );
        assert_eq!(find("/w/target/debug/build/p/1/out/t-1", None), found("/w/target", "debug"));
        assert_eq!(find("/usr/local/bin/t", None), None);
    }
}
