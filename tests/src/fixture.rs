//! The test binaries of the crates in `fixtures/`.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use serde_json::Value;
use tempfile::TempDir;

use crate::Run;

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Shared by all fixtures and scratch crates, so that the harness is built once.
pub fn target_dir() -> PathBuf {
    root().join("target/fixtures")
}

/// A command that sees nothing of whatever is running these tests.
pub fn clean_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    let ours = [
        "VERDICTS_",
        "NEXTEST",
        "RUST_TEST_",
        "GITHUB_",
        "TEST_",
        "CARGO_PKG_",
        "CARGO_MANIFEST_",
        "CARGO_TERM_",
    ];
    for (name, _) in std::env::vars_os() {
        if ours.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.env("RUST_BACKTRACE", "0").stdin(Stdio::null());
    command
}

/// Cargo, in `directory`, building into [`target_dir`].
pub fn cargo(directory: &Path) -> Command {
    let mut command = clean_command(env!("CARGO"));
    command.current_dir(directory).env("CARGO_TARGET_DIR", target_dir());
    command
}

/// Cargo, in the fixtures' workspace.
pub fn fixtures_cargo() -> Command {
    cargo(&root().join("tests/fixtures"))
}

/// A built test binary, with a folder of its own for history and reports.
pub struct Fixture {
    pub executable: PathBuf,
    pub package_dir: PathBuf,
    scratch: TempDir,
}

type Built = HashMap<String, (PathBuf, PathBuf)>;

impl Fixture {
    /// The target `name` of the fixture crate `package`.
    pub fn new(package: &str, name: &str) -> Self {
        static BUILT: LazyLock<Mutex<HashMap<String, Built>>> = LazyLock::new(Mutex::default);
        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        let targets = built
            .entry(package.into())
            .or_insert_with(|| build(fixtures_cargo().args(["test", "-p", package])));
        Self::of(targets, name)
    }

    /// The target `name` among those that this `cargo test` command builds.
    pub fn built_by(command: &mut Command, name: &str) -> Self {
        Self::of(&build(command), name)
    }

    fn of(targets: &Built, name: &str) -> Self {
        let (executable, package_dir) =
            targets.get(name).unwrap_or_else(|| panic!("no target {name} in {targets:?}")).clone();
        Self { executable, package_dir, scratch: TempDir::new().unwrap() }
    }

    /// A path in this fixture's own folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Starts the binary in its package, with the variable `SCRATCH` naming its own folder.
    pub fn command(&self) -> Command {
        let mut command = clean_command(&self.executable);
        command.current_dir(&self.package_dir).env("SCRATCH", self.scratch.path());
        command.env("VERDICTS_HISTORY_DIR", self.path("history"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.command().args(arguments))
    }

    /// Runs with `--format json`.
    pub fn json(&self, arguments: &[&str]) -> Run {
        Run::of(self.command().args(["--format", "json"]).args(arguments))
    }
}

fn build(command: &mut Command) -> Built {
    let run = Run::of(command.args(["--no-run", "--message-format", "json-render-diagnostics"]));
    run.expect_code(0);
    let target = |event: Value| {
        let package_dir = Path::new(event["manifest_path"].as_str()?).parent()?.to_owned();
        let paths = (event["executable"].as_str()?.into(), package_dir);
        (event["profile"]["test"] == true)
            .then_some((event["target"]["name"].as_str()?.to_owned(), paths))
    };
    run.events().into_iter().filter_map(target).collect()
}
