//! A crate that a test writes for itself, outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{Run, cargo, root};

pub struct Scratch(TempDir);

impl Scratch {
    /// In each text, `$HARNESS` stands for the folder of the `verdicts` package.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let scratch = Self(TempDir::new().unwrap());
        // The fixtures' own versions and profile, so that nothing is built a second time.
        scratch.write(".cargo/config.toml", "[profile.dev]\ndebug = \"line-tables-only\"\n");
        let _ = fs::copy(root().join("tests/fixtures/Cargo.lock"), scratch.path("Cargo.lock"));
        files.iter().for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    /// A package that depends on verdicts. `name` must be unique among the tests, since they
    /// share a target directory; `manifest` follows the line of that dependency.
    pub fn package(name: &str, edition: &str, manifest: &str, files: &[(&str, &str)]) -> Self {
        let scratch = Self::new(files);
        scratch.write_manifest(name, edition, manifest);
        scratch
    }

    pub fn write_manifest(&self, name: &str, edition: &str, manifest: &str) {
        self.write(
            "Cargo.toml",
            &format!(
                "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"{edition}\"\n\
             [dev-dependencies]\nverdicts = {{ path = '$HARNESS' }}\n{manifest}\n"
            ),
        );
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replace("$HARNESS", root().join("harness").to_str().unwrap()))
            .unwrap();
    }

    pub fn command(&self) -> Command {
        let mut command = cargo(self.root());
        command.env("VERDICTS_HISTORY_DIR", self.path("target/history"));
        command
    }

    pub fn cargo(&self, arguments: &[&str]) -> Run {
        Run::of(self.command().args(arguments))
    }
}
