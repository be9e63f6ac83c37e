//! Where a test binary finds its dynamic libraries, as cargo would tell it.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::Metadata;
use verdicts_core::cargo::layout;

use super::Build;

/// The variable that says where dynamic libraries are, and its value for the test binary `file`.
/// `standard` is the folder of the standard library.
pub fn library_path(
    metadata: &Metadata,
    build: &Build,
    file: &Path,
    standard: &Path,
) -> Result<(&'static str, OsString)> {
    const MACOS: &str = "DYLD_FALLBACK_LIBRARY_PATH";
    let name = verdicts_core::sys::LIBRARY_PATH;
    let profile_dir = profile_dir(file);
    // Cargo sorts them as they were written, with any `KIND=`.
    let linked: BTreeSet<_> =
        build.scripts.iter().flat_map(|script| &script.linked_paths).collect();
    let linked = linked.into_iter().map(|path| match path.as_str().split_once('=') {
        Some(("native" | "crate" | "dependency" | "framework" | "all", path)) => path,
        _ => path.as_str(),
    });
    let mut folders: Vec<_> =
        linked.map(PathBuf::from).filter(|path| path.starts_with(profile_dir)).collect();

    // With `build.build-dir`, finished libraries lie apart from the test binaries.
    let within = metadata.build_directory.as_ref().and_then(|it| profile_dir.strip_prefix(it).ok());
    let finished = within.map(|within| metadata.target_directory.as_std_path().join(within));
    folders.push(finished.unwrap_or_else(|| profile_dir.into()));
    // In the newer layout, each unit has a folder of its own.
    let own = file.parent().filter(|it| it.starts_with(profile_dir.join("build")));
    folders.extend([own.map_or_else(|| profile_dir.join("deps"), Into::into), standard.into()]);
    match env::var_os(name).filter(|path| !path.is_empty()) {
        Some(inherited) => folders.extend(env::split_paths(&inherited)),
        // Setting the variable turns these defaults off.
        None if name == MACOS => {
            folders.extend(env::home_dir().map(|home| home.join("lib")));
            folders.extend(["/usr/local/lib", "/usr/lib"].map(PathBuf::from));
        }
        None => {}
    }
    Ok((name, env::join_paths(folders).with_context(|| format!("cannot set {name}"))?))
}

/// Such as `target/debug`, where cargo also puts a copy of each finished library.
pub fn profile_dir(file: &Path) -> &Path {
    layout::profile_dir(file).or(file.parent()).unwrap_or(file)
}
