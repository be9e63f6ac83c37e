//! What `main!` knows about its target.

use std::env;
use std::path::{Path, PathBuf};

use super::discovery::Discovery;
use super::list_request::Due;
use crate::cargo::manifest;
use crate::hooks::StdHooks;
use crate::leak::keep_reachable;
use crate::model::{Target, TargetKind};
use crate::registry::Build;
use crate::select::Filter;
use crate::sys;
use crate::worker::protocol::{BuiltInDriver, Open};

/// The driver of doctests. This crate does not depend on it, and only a binary whose `main!` asks
/// for doctests links it.
#[derive(Clone, Copy)]
pub struct DoctestDriver {
    /// From `cargo verdicts` it is also given how cargo was run, encoded, and what that means.
    pub mount: fn(&Discovery, Option<Told>) -> BuiltInDriver,
    /// Whether the doctests of that mount belong to this run.
    pub are_due: fn(&BuiltInDriver) -> bool,
    pub open: Open,
}

pub type Told<'a> = (&'a [u8], Due);

pub struct Main {
    /// The target's own defaults for flags.
    pub options: &'static str,
    pub filter: Option<fn() -> Filter>,
    pub doctests: Option<DoctestDriver>,
    /// The features that are on in this build.
    pub features: &'static [&'static str],
    /// rustc's `--target`.
    pub triple: Option<&'static str>,
    /// The package's folder: where it was compiled, until `relocate`.
    pub manifest_dir: &'static Path,
    pub build: Build,
    /// Whether `#[test]` is ours.
    pub builtin_tests: bool,
    pub package: Option<&'static str>,
    /// Cargo gives this to programs and examples only.
    pub bin_name: Option<&'static str>,
    /// Cargo gives a temporary folder to integration tests and benchmarks only.
    pub has_tmpdir: bool,
    pub module: &'static str,
    pub file: &'static str,
    pub hooks: Option<StdHooks>,
}

impl Main {
    /// Finds the package's folder. Cargo does not rebuild a package that was copied or moved.
    pub(crate) fn relocate(&mut self) {
        let is_ours = || env::var("CARGO_PKG_NAME").ok().as_deref() == self.package;
        let told = env::var_os("CARGO_MANIFEST_DIR").filter(|_| is_ours()).map(PathBuf::from);
        let beside_executable = || {
            let folder = self.build.moved(self.manifest_dir, sys::own_path()?.parent()?)?;
            folder.join("Cargo.toml").exists().then_some(folder)
        };
        if let Some(folder) = told.filter(|it| it.is_absolute()).or_else(beside_executable) {
            self.manifest_dir = keep_reachable(Box::leak(folder.into_boxed_path()));
        }
    }

    pub(crate) fn target(&self) -> Target {
        self.target_by(|| manifest::read(self.manifest_dir))
    }

    /// Cargo tells neither a target's kind nor its name as spelled, with any dashes. But a target
    /// with `harness = false` has a section in the manifest; failing that, its path is a good guide.
    fn target_by(&self, manifest: impl FnOnce() -> String) -> Target {
        let crate_name = self.module.split("::").next().unwrap_or_default();
        let package = self.package.unwrap_or(crate_name).to_owned();
        let [usual, other] = match (self.bin_name, self.has_tmpdir) {
            (Some(_), _) => [TargetKind::Bin, TargetKind::Example],
            (None, true) => [TargetKind::Test, TargetKind::Bench],
            (None, false) => {
                return Target { package, kind: TargetKind::Lib, name: crate_name.into() };
            }
        };
        let is_ours = |name: &&str| name.replace('-', "_") == crate_name;
        let path: Vec<_> = self.file.trim_end_matches(".rs").rsplit(['/', '\\']).take(3).collect();
        let in_other_folder = path[1..].iter().any(|part| matches!(*part, "examples" | "benches"));
        let likeliest_first = if in_other_folder { [other, usual] } else { [usual, other] };

        let manifest = manifest();
        let declared = likeliest_first
            .iter()
            .find_map(|kind| Some((*kind, manifest::names(&manifest, kind.name()).find(is_ours)?)));
        let (kind, name) = declared.unwrap_or_else(|| {
            let name = self.bin_name.or(path.iter().copied().find(is_ours));
            (likeliest_first[0], name.unwrap_or(crate_name))
        });
        Target { package, kind, name: name.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(file: &'static str, bin_name: Option<&'static str>, manifest: &str) -> String {
        let main = Main {
            options: "",
            filter: None,
            doctests: None,
            features: &[],
            triple: None,
            manifest_dir: Path::new(""),
            build: Build::default(),
            builtin_tests: true,
            package: Some("pkg"),
            bin_name,
            has_tmpdir: bin_name.is_none() && !file.ends_with("lib.rs"),
            module: "a_b",
            file,
            hooks: None,
        };
        main.target_by(|| manifest.into()).id()
    }

    #[test]
    fn a_target_is_known_by_its_section_or_else_its_path() {
        assert_eq!(id("src/lib.rs", None, ""), "pkg");
        assert_eq!(id("tests/a-b.rs", None, ""), "pkg::a-b");
        assert_eq!(id(r"pkg\benches\a-b\main.rs", None, ""), "pkg::bench/a-b");
        assert_eq!(id("examples/src/main.rs", Some("a-b"), "[[bin]]\nname='a-b'"), "pkg::bin/a-b");
        assert_eq!(id("examples/a-b.rs", Some("a-b"), ""), "pkg::example/a-b");
        let manifest = "[package]\r\nname = \"a_b\"\r\n[[ bench ]] # x\r\n name = \"a-b\" # y\r\n";
        assert_eq!(id("other.rs", None, manifest), "pkg::bench/a-b");
    }
}
