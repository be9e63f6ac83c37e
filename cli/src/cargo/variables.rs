//! The variables that cargo gives a test binary.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use cargo_metadata::{Artifact, Package};

use super::Build;
use super::libraries::{library_path, profile_dir};
use super::platform::Platform;
use super::workspace::Workspace;

/// A finished build, with all that decides how cargo would start its test binaries.
pub struct BuildContext<'a> {
    pub workspace: &'a Workspace,
    pub build: &'a Build,
    pub platform: &'a Platform,
    /// From `[env]`, which all else outweighs.
    pub configured: &'a [(OsString, OsString)],
}

impl BuildContext<'_> {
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
        let (name, path) =
            library_path(&self.workspace.metadata, self.build, file, &self.platform.library_dir)?;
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
}
