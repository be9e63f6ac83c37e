//! Runs cargo and reads its messages. The modules below work out how it would start a test binary.

mod config;
pub mod libraries;
pub mod platform;
mod variables;
pub mod workspace;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use cargo_metadata::{Artifact, BuildScript, CompilerMessage, Message, Metadata};
use verdicts_core::cargo::tools;

use crate::interrupt;
pub use config::Config;
pub use variables::BuildContext;
use workspace::Workspace;

/// The cargo that started this program, aimed at one manifest.
#[derive(Clone)]
pub struct Cargo {
    manifest_path: Option<PathBuf>,
}

impl Cargo {
    /// Without a path, cargo looks for the manifest from the working directory upwards.
    pub fn new(manifest_path: Option<PathBuf>) -> Self {
        Self { manifest_path }
    }

    /// `cargo SUBCOMMAND`, ready for more arguments.
    pub fn command(&self, subcommand: &str) -> Command {
        let mut command = tools::cargo();
        command.arg(subcommand).stdin(Stdio::null());
        if let Some(path) = &self.manifest_path {
            command.arg("--manifest-path").arg(path);
        }
        command
    }

    /// Describes the workspace's members. It resolves no dependency, so it leaves Cargo.lock alone.
    pub fn metadata(&self) -> Result<Metadata> {
        let mut command = self.command("metadata");
        command.args(["--format-version=1", "--no-deps"]);
        Ok(Workspace::read(&interrupt::output(&mut command)?)?.metadata)
    }
}

/// What one cargo command compiled.
#[derive(Default)]
pub struct Build {
    /// Whether cargo exited with 0.
    pub succeeded: bool,
    /// Whether cargo got as far as compiling.
    pub began: bool,
    /// Everything built or found fresh, dependencies included.
    pub artifacts: Vec<Artifact>,
    /// rustc's errors and warnings.
    pub diagnostics: Vec<CompilerMessage>,
    /// What build scripts asked for: variables and library folders.
    pub scripts: Vec<BuildScript>,
}

impl Build {
    /// From the stdout of a command that had `--message-format=json`, or a variant of it.
    pub fn read(messages: &[u8], succeeded: bool) -> Result<Self> {
        let mut build = Self { succeeded, ..Self::default() };
        // Under `-vv`, what build scripts print is among the messages.
        for message in Message::parse_stream(String::from_utf8_lossy(messages).as_bytes()) {
            build.record(message.context("cannot read cargo's messages")?);
        }
        Ok(build)
    }

    fn record(&mut self, message: Message) {
        match message {
            Message::CompilerArtifact(artifact) => self.artifacts.push(artifact),
            Message::CompilerMessage(diagnostic) => self.diagnostics.push(diagnostic),
            Message::BuildScriptExecuted(script) => self.scripts.push(script),
            Message::BuildFinished(_) => self.began = true,
            _ => {}
        }
    }

    /// The test binaries, each with its path. Cargo reports plain programs as executables too.
    pub fn test_binaries(&self) -> impl Iterator<Item = (&Artifact, PathBuf)> {
        let tests = self.artifacts.iter().filter(|artifact| artifact.profile.test);
        tests.filter_map(|artifact| Some((artifact, artifact.executable.clone()?.into())))
    }
}
