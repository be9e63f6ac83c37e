//! The variables that cargo gives a test binary.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::{Artifact, Package};

use super::platform::Platform;
use super::workspace::Workspace;
use crate::cargo::Build;

pub struct Surroundings<'a> {
    pub workspace: &'a Workspace,
    pub build: &'a Build,
    pub platform: &'a Platform,
    /// From `[env]`, which all else outweighs.
    pub configured: &'a [(OsString, OsString)],
}

impl Surroundings<'_> {
    /// `file` is the artifact's test binary, or its library.
    pub fn variables(
        &self,
        package: &Package,
        artifact: &Artifact,
        file: &Path,
    ) -> Result<Vec<(OsString, OsString)>> {
        let mut variables: BTreeMap<_, _> = self.configured.iter().cloned().collect();
        let mut set = |name: &str, value: OsString| variables.insert(name.into(), value);
        let profile_dir = profile_dir(file);
        let (name, path) = self.library_path(profile_dir)?;
        set(name, path);
        if env::var_os("CARGO").is_none() {
            set("CARGO", "cargo".into());
        }

        // A package that is also a build dependency has had its script run for each platform.
        let scripts = self.build.scripts.iter().filter(|script| script.package_id == package.id);
        if let Some(script) = scripts.max_by_key(|script| script.out_dir.starts_with(profile_dir)) {
            for (name, value) in &script.env {
                set(name, value.into());
            }
            set("OUT_DIR", script.out_dir.as_str().into());
        }
        if artifact.target.is_test() || artifact.target.is_bench() {
            for program in &self.build.artifacts {
                if let Some(path) = &program.executable
                    && program.package_id == package.id
                    && program.target.is_bin()
                    && !program.profile.test
                {
                    set(&format!("CARGO_BIN_EXE_{}", program.target.name), path.as_str().into());
                }
            }
        }
        let manifest = &package.manifest_path;
        set("CARGO_MANIFEST_PATH", manifest.as_str().into());
        set("CARGO_MANIFEST_DIR", manifest.parent().unwrap_or(manifest).as_str().into());
        for (name, value) in self.description(package) {
            set(&format!("CARGO_PKG_{name}"), value.unwrap_or_default().into());
        }
        Ok(variables.into_iter().collect())
    }

    fn description(&self, package: &Package) -> [(&str, Option<String>); 14] {
        let version = &package.version;
        [
            ("NAME", Some(package.name.to_string())),
            ("VERSION", Some(version.to_string())),
            ("VERSION_MAJOR", Some(version.major.to_string())),
            ("VERSION_MINOR", Some(version.minor.to_string())),
            ("VERSION_PATCH", Some(version.patch.to_string())),
            ("VERSION_PRE", Some(version.pre.to_string())),
            ("AUTHORS", Some(package.authors.join(":"))),
            ("DESCRIPTION", package.description.clone()),
            ("HOMEPAGE", package.homepage.clone()),
            ("REPOSITORY", package.repository.clone()),
            ("LICENSE", package.license.clone()),
            ("LICENSE_FILE", package.license_file.as_ref().map(ToString::to_string)),
            ("README", package.readme.as_ref().map(ToString::to_string)),
            ("RUST_VERSION", self.workspace.rust_version(package).map(Into::into)),
        ]
    }

    /// The variable that says where dynamic libraries are, and its value.
    fn library_path(&self, profile_dir: &Path) -> Result<(&'static str, OsString)> {
        const MACOS: &str = "DYLD_FALLBACK_LIBRARY_PATH";
        let name = match env::consts::DLL_EXTENSION {
            "dll" => "PATH",
            "dylib" => MACOS,
            _ => "LD_LIBRARY_PATH",
        };
        let linked = self.build.scripts.iter().flat_map(|script| &script.linked_paths);
        let linked = linked.map(|path| match path.as_str().split_once('=') {
            Some(("native" | "crate" | "dependency" | "framework" | "all", path)) => path,
            _ => path.as_str(),
        });
        let own: BTreeSet<_> =
            linked.map(PathBuf::from).filter(|path| path.starts_with(profile_dir)).collect();
        let mut folders: Vec<PathBuf> = own.into_iter().collect();

        // With `build.build-dir`, finished libraries lie apart from the test binaries.
        let metadata = &self.workspace.metadata;
        let within =
            metadata.build_directory.as_ref().and_then(|it| profile_dir.strip_prefix(it).ok());
        let finished = within.map(|within| metadata.target_directory.as_std_path().join(within));
        folders.push(finished.unwrap_or_else(|| profile_dir.into()));
        folders.extend([profile_dir.join("deps"), self.platform.library_dir.clone()]);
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
}

/// Such as `target/debug`.
fn profile_dir(file: &Path) -> &Path {
    let found = file.ancestors().skip(1).find(|folder| folder.join("deps").is_dir());
    found.or(file.parent()).unwrap_or(file)
}
