//! Runs another program, and waits for it in a way that an interrupt can end.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command, Output};

use anyhow::{Context, Result};

/// What a command does while it waits for a job.
pub trait Waiter {
    /// Fails if the command must stop.
    fn check(&mut self) -> Result<()>;

    /// Returns soon after the job ends, or before.
    fn pause(&mut self);
}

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

    pub fn wait(mut self, waiter: &mut impl Waiter) -> Result<Output> {
        loop {
            let output = self.poll()?;
            // Ctrl-C reaches it too, and its death of that is no result.
            waiter.check()?;
            match output {
                Some(output) => return Ok(output),
                None => waiter.pause(),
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
