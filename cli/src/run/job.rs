//! The processes that come before the tests, waited for in a way that an interrupt can end.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command, Output};

use super::session::Session;
use anyhow::{Context, Result};

/// The run was interrupted, or ran out of time, and should exit with this code.
#[derive(Debug)]
pub struct Stopped(pub i32);

impl fmt::Display for Stopped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the run was stopped before any test began")
    }
}

impl std::error::Error for Stopped {}

/// Where a job's stderr goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Stderr {
    Shown,
    Kept,
}

/// A running process, killed if dropped. It writes to files, which unlike pipes need no reader,
/// and hold nobody up if it leaves a daemon behind.
pub struct Job {
    child: Child,
    stdout: File,
    stderr: File,
}

impl Job {
    pub fn start(command: &mut Command, input: &[u8], errors: Stderr) -> io::Result<Self> {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        if errors == Stderr::Kept {
            command.stderr(stderr.try_clone()?);
        }
        let child = command.stdin(stdin).stdout(stdout.try_clone()?).spawn()?;
        Ok(Self { child, stdout, stderr })
    }

    /// Starts cargo or rustc.
    pub fn tool(command: &mut Command, errors: Stderr) -> Result<Self> {
        Self::start(command, &[], errors)
            .with_context(|| format!("cannot start {}", command.get_program().display()))
    }

    /// `None` while it runs.
    pub fn poll(&mut self) -> io::Result<Option<Output>> {
        let Some(status) = self.child.try_wait()? else { return Ok(None) };
        let read = |file: &mut File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
        };
        let (stdout, stderr) = (read(&mut self.stdout)?, read(&mut self.stderr)?);
        Ok(Some(Output { status, stdout, stderr }))
    }

    pub fn wait(mut self, session: &mut Session) -> Result<Output> {
        loop {
            let output = self.poll()?;
            // Ctrl-C reaches it too, and its death of that is no result.
            session.go_on().map_err(Stopped)?;
            match output {
                Some(output) => return Ok(output),
                None => session.doze(),
            }
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
