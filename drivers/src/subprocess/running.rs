//! A program in progress, whose output is taken as it comes.

use std::io::{self, PipeReader};
use std::process::{Child, ChildStdin, Command, ExitStatus};
use std::time::{Duration, Instant};

use super::{Lines, Stream, start_error};
use crate::model::{Cause, Ending, Failure};
use crate::sys::{self, Exit, Pipes};

/// How often to ask whether a silent program has exited.
const POLL: Duration = Duration::from_millis(50);
/// How long to wait in all for pipes that outlive the program.
const TIMEOUT: Duration = Duration::from_millis(500);
/// More than pipes can hold: whatever follows this much was written after the program exited.
const MOST_LEFT_BEHIND: usize = 4 << 20;

pub enum Received {
    Output(Stream, Vec<u8>),
    /// Nothing, for a moment.
    Silence,
    /// There will be no more.
    End,
}

/// Dropping it kills the program.
pub struct Running {
    name: String,
    child: Child,
    pipes: Pipes,
    /// Once it has exited: how much longer to wait for its pipes, and how much more to take.
    allowance: Option<(Duration, usize)>,
}

impl Running {
    /// Reads whichever of stdout and stderr `command` has piped.
    pub fn start(command: &mut Command) -> Result<Self, Ending> {
        Self::with_pipes(command, None)
    }

    /// Reads stdout and stderr as one stream, in the order in which they were written.
    pub fn start_merged(mut command: Command) -> Result<Self, Ending> {
        let ends =
            io::pipe().and_then(|(reader, writer)| Ok((reader, writer.try_clone()?, writer)));
        let (reader, stdout, stderr) =
            ends.map_err(|error| start_error::cannot_run(&command, &error))?;
        Self::with_pipes(command.stdout(stdout).stderr(stderr), Some(reader))
    }

    fn with_pipes(command: &mut Command, merged: Option<PipeReader>) -> Result<Self, Ending> {
        let name = command.get_program().to_string_lossy().into_owned();
        let mut child = command.spawn().map_err(|error| start_error::ending(command, &error))?;
        let pipes = Pipes::of(&mut child, merged);
        Ok(Self { name, child, pipes, allowance: None })
    }

    pub fn stdin(&mut self) -> &mut Option<ChildStdin> {
        &mut self.child.stdin
    }

    pub fn receive(&mut self) -> Received {
        let output = |(index, chunk): (usize, _)| {
            Received::Output([Stream::Stdout, Stream::Stderr][index], chunk)
        };
        if let Some((timeout, bytes)) = &mut self.allowance {
            let asked = Instant::now();
            let read = (*bytes > 0).then(|| self.pipes.read(*timeout));
            *timeout = timeout.saturating_sub(asked.elapsed());
            let Some(read) = read.flatten() else { return Received::End };
            *bytes = bytes.saturating_sub(read.1.len());
            return output(read);
        }
        let received = match self.pipes.read(POLL) {
            Some(read) => output(read),
            None if self.pipes.have_closed() => return Received::End,
            None => Received::Silence,
        };
        if self.has_exited() {
            self.allowance = Some((TIMEOUT, MOST_LEFT_BEHIND));
        }
        received
    }

    /// Passes on lines until `on_line` gives false or `room` bytes have come. Says whether the
    /// output ended first.
    pub fn read_lines(
        &mut self,
        mut room: usize,
        on_line: &mut dyn FnMut(Stream, &str) -> bool,
    ) -> bool {
        let mut lines = [Lines::default(), Lines::default()];
        let mut wanted = true;
        while wanted {
            match self.receive() {
                Received::Output(stream, bytes) => {
                    lines[stream as usize]
                        .push(&bytes, &mut |line| wanted = wanted && on_line(stream, line));
                    room = room.saturating_sub(bytes.len());
                    wanted &= room > 0;
                }
                Received::Silence => {}
                Received::End => break,
            }
        }
        for stream in [Stream::Stdout, Stream::Stderr] {
            lines[stream as usize].finish(&mut |line| wanted = wanted && on_line(stream, line));
        }
        wanted
    }

    pub fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits for the program, and fails unless it exits with 0.
    pub fn end(&mut self) -> Result<(), Failure> {
        let status = self.wait()?;
        let cause = sys::fatal_signal(status).map_or(Cause::Error, Cause::Signal);
        let failure = || Failure::caused(cause, format!("`{}` ended with {status}", self.name));
        if status.success() { Ok(()) } else { Err(failure()) }
    }

    /// Waits for a program that stopped in the middle of its work, and says how it did.
    pub fn death(&mut self, output: &str) -> Failure {
        match self.wait() {
            Ok(status) => Failure::of_death(Exit::of(status), output.as_bytes()),
            Err(failure) => failure,
        }
    }

    pub fn wait(&mut self) -> Result<ExitStatus, Failure> {
        let name = &self.name;
        self.child.wait().map_err(|error| Failure::new(format!("lost track of `{name}`: {error}")))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
