//! Each run is a process of `cargo verdicts run`, which leaves nothing behind in this one.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};
use clap::ValueEnum;
use tempfile::TempDir;

use crate::changed::store;
use crate::run::Extent;
use crate::sys::Group;

pub struct Runs {
    /// Found early, since a new build of it may take its path.
    program: PathBuf,
    /// The user's options for `run`.
    words: Vec<OsString>,
    folder: TempDir,
    current: Option<Group>,
    cancelled: Vec<Group>,
}

impl Runs {
    pub fn new(words: Vec<OsString>) -> Result<Self> {
        let program = env::current_exe().context("cannot find this program")?;
        Ok(Self { program, words, folder: TempDir::new()?, current: None, cancelled: Vec::new() })
    }

    /// Cancels the run in hand.
    pub fn start(&mut self, extent: Extent, filter: Option<&str>) -> Result<()> {
        self.cancel();
        let mut command = Command::new(&self.program);
        let extent = extent.to_possible_value().context("an extent has no name")?;
        command.args(["run", "--watch-extent", extent.get_name()]);
        command.args(filter.map(|filter| format!("--watch-filter={filter}")));
        command.arg("--watch-inputs").arg(self.folder.path().join("inputs"));
        command.args(&self.words).stdin(Stdio::piped());
        self.current = Some(Group::spawn(&mut command).context("cannot start a run")?);
        Ok(())
    }

    pub fn cancel(&mut self) {
        if let Some(mut run) = self.current.take() {
            run.interrupt();
            run.close_stdin();
            self.cancelled.push(run);
        }
    }

    /// To a run, a second interrupt means not to wait for teardowns.
    pub fn hurry(&mut self) {
        self.cancelled.iter_mut().for_each(Group::interrupt);
    }

    pub fn pause(&mut self, is_paused: bool) {
        self.current.iter_mut().chain(&mut self.cancelled).for_each(|run| run.pause(is_paused));
    }

    pub fn is_running(&self) -> bool {
        self.current.is_some() || !self.cancelled.is_empty()
    }

    /// Returns how the run in hand ended, once.
    pub fn poll(&mut self) -> Result<Option<ExitStatus>> {
        self.cancelled.retain_mut(|run| matches!(run.try_wait(), Ok(None)));
        let Some(run) = self.current.as_mut().filter(|_| self.cancelled.is_empty()) else {
            return Ok(None);
        };
        run.close_stdin();
        Ok(run.try_wait()?.inspect(|_| self.current = None))
    }

    /// What the latest run has found that its tests depend on, once.
    pub fn take_inputs(&self) -> Vec<PathBuf> {
        let file = self.folder.path().join("inputs");
        let inputs = store::load(&file).inspect(|_| drop(std::fs::remove_file(&file)));
        inputs.unwrap_or_default()
    }
}

impl Drop for Runs {
    fn drop(&mut self) {
        self.cancel();
    }
}
