//! A program in progress, whose output is taken as it comes.

use std::io::{self, ErrorKind, Read};
use std::process::{Child, ChildStdin, Command, ExitStatus};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use super::{Lines, Stream};
use crate::model::{Cause, Ending, Failure};
use crate::sys::{self, Exit};

const CHUNK: usize = 16 << 10;
const CHUNKS_IN_FLIGHT: usize = 16;
/// How often to ask whether a silent program has exited.
const POLL: Duration = Duration::from_millis(50);
/// How long to wait in all for pipes that outlive the program.
const PATIENCE: Duration = Duration::from_millis(500);
/// More than pipes can hold: whatever follows this much was written after the program exited.
const MOST_LEFT_BEHIND: usize = 4 << 20;

type Chunk = (Stream, Vec<u8>);

pub enum Heard {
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
    chunks: Receiver<Chunk>,
    /// Once it has exited: how much longer to wait for its pipes, and how much more to take.
    allowance: Option<(Duration, usize)>,
}

impl Running {
    /// Hears whichever of stdout and stderr `command` has piped.
    pub fn start(command: &mut Command) -> Result<Self, Ending> {
        Self::hearing(command, None)
    }

    /// Hears stdout and stderr as one stream, in the order in which they were written.
    pub fn start_merged(mut command: Command) -> Result<Self, Ending> {
        let ends =
            io::pipe().and_then(|(reader, writer)| Ok((reader, writer.try_clone()?, writer)));
        let (reader, stdout, stderr) = ends.map_err(|error| broken(&command, &error))?;
        Self::hearing(command.stdout(stdout).stderr(stderr), Some(Box::new(reader)))
    }

    fn hearing(
        command: &mut Command,
        merged: Option<Box<dyn Read + Send>>,
    ) -> Result<Self, Ending> {
        let name = command.get_program().to_string_lossy().into_owned();
        // An absent directory gives the same error as an absent program, and must not pass as MISSING.
        if let Some(directory) = command.get_current_dir().filter(|directory| !directory.is_dir()) {
            return Err(broken(command, &format!("{} is not a directory", directory.display())));
        }
        let mut child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => Ending::Missing(format!("`{name}` is not installed")),
            _ => broken(command, &error),
        })?;
        let stdout = merged.or(child.stdout.take().map(|pipe| Box::new(pipe) as _));
        let stderr = child.stderr.take().map(|pipe| Box::new(pipe) as _);
        let (sender, chunks) = sync_channel(CHUNKS_IN_FLIGHT);
        let running = Self { name, child, chunks, allowance: None };
        for (stream, pipe) in [(Stream::Stdout, stdout), (Stream::Stderr, stderr)] {
            if let Some(pipe) = pipe {
                forward(stream, pipe, sender.clone()).map_err(|error| broken(command, &error))?;
            }
        }
        Ok(running)
    }

    pub fn stdin(&mut self) -> &mut Option<ChildStdin> {
        &mut self.child.stdin
    }

    pub fn hear(&mut self) -> Heard {
        if let Some((patience, bytes)) = &mut self.allowance {
            let asked = Instant::now();
            let chunk = (*bytes > 0).then(|| self.chunks.recv_timeout(*patience).ok());
            *patience = patience.saturating_sub(asked.elapsed());
            let Some((stream, chunk)) = chunk.flatten() else { return Heard::End };
            *bytes = bytes.saturating_sub(chunk.len());
            return Heard::Output(stream, chunk);
        }
        let heard = match self.chunks.recv_timeout(POLL) {
            Ok((stream, chunk)) => Heard::Output(stream, chunk),
            Err(RecvTimeoutError::Timeout) => Heard::Silence,
            Err(RecvTimeoutError::Disconnected) => return Heard::End,
        };
        if !matches!(self.child.try_wait(), Ok(None)) {
            self.allowance = Some((PATIENCE, MOST_LEFT_BEHIND));
        }
        heard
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
            match self.hear() {
                Heard::Output(stream, bytes) => {
                    lines[stream as usize]
                        .push(&bytes, &mut |line| wanted = wanted && on_line(stream, line));
                    room = room.saturating_sub(bytes.len());
                    wanted &= room > 0;
                }
                Heard::Silence => {}
                Heard::End => break,
            }
        }
        for stream in [Stream::Stdout, Stream::Stderr] {
            lines[stream as usize].finish(&mut |line| wanted = wanted && on_line(stream, line));
        }
        wanted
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
            Ok(status) => {
                let code = Exit::Code(status.code().unwrap_or_default());
                Failure::of_death(
                    sys::fatal_signal(status).map_or(code, Exit::Signal),
                    output.as_bytes(),
                )
            }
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

fn broken(command: &Command, error: &dyn std::fmt::Display) -> Ending {
    let name = command.get_program().display();
    Ending::SetupFailed(Failure::new(format!("could not run `{name}`: {error}")))
}

/// The thread is never joined, since a grandchild may hold the pipe open for ever.
fn forward(
    stream: Stream,
    mut pipe: Box<dyn Read + Send>,
    sender: SyncSender<Chunk>,
) -> io::Result<()> {
    let copy = move || {
        let mut buffer = vec![0; CHUNK];
        loop {
            match pipe.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Ok(length @ 1..) if sender.send((stream, buffer[..length].to_vec())).is_ok() => {}
                _ => break,
            }
        }
    };
    thread::Builder::new().spawn(copy).map(drop)
}
