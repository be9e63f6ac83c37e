//! Runs another program, and waits for it in a way that an interrupt can end.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command, Output};
use std::{mem, thread};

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

/// A running process, killed if dropped. It writes to files, which unlike pipes need no reader, and
/// do not block us if it leaves a daemon behind.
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

/// Runs several commands side by side, each with its input. Their outputs are in the same order.
pub fn run_all(
    commands: impl IntoIterator<Item = (Command, Vec<u8>)>,
    waiter: &mut impl Waiter,
) -> Result<Vec<io::Result<Output>>> {
    // Some only wait for cargo, and the quick ones should not queue behind them.
    let at_once = 4 * thread::available_parallelism().map_or(1, usize::from).min(16);
    let mut waiting = commands.into_iter().enumerate();
    let (mut running, mut outputs) = (Vec::new(), BTreeMap::new());
    loop {
        for (index, (mut command, input)) in waiting.by_ref().take(at_once - running.len()) {
            running.push((index, Job::start(&mut command, &input, Stderr::Kept)));
        }
        let before = running.len();
        for (index, job) in mem::take(&mut running) {
            match job.and_then(|mut job| Ok((job.poll()?, job))) {
                Ok((None, job)) => running.push((index, Ok(job))),
                Ok((Some(output), _)) => drop(outputs.insert(index, Ok(output))),
                Err(error) => drop(outputs.insert(index, Err(error))),
            }
        }
        waiter.check()?;
        if before == 0 {
            return Ok(outputs.into_values().collect());
        } else if running.len() == before {
            waiter.pause();
        }
    }
}
