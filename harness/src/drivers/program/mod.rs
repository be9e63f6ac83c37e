//! Runs another program and reads its lines, in bounded memory whatever it prints.

use std::io::{ErrorKind, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use crate::model::{Cause, Ending, Failure};
use crate::sys;

const LONGEST_LINE: usize = 64 << 10;
const CHUNK: usize = 16 << 10;
const CHUNKS_IN_FLIGHT: usize = 16;
/// How often to ask whether a silent program has exited.
const POLL: Duration = Duration::from_millis(50);
/// How long to wait in all for pipes that outlive the program.
const PATIENCE: Duration = Duration::from_millis(500);
/// More than pipes can hold: whatever follows this much was written after the program exited.
const MOST_LEFT_BEHIND: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

type Chunk = (Stream, Vec<u8>);

/// Runs `command` to its end with an empty stdin, and gives the failure that its exit amounts to,
/// if any. The error is for a program that could not be run.
///
/// Lines come without their ending, with invalid UTF-8 replaced and a very long one cut short.
/// The program stays in this process group, so it dies with the worker.
pub fn run(
    command: &mut Command,
    on_line: &mut dyn FnMut(Stream, &str),
) -> Result<Option<Failure>, Ending> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let name = command.get_program().to_string_lossy().into_owned();
    let broken =
        |error| Ending::SetupFailed(Failure::new(format!("could not run `{name}`: {error}")));
    // An absent directory gives the same error as an absent program, and must not pass as MISSING.
    if let Some(directory) = command.get_current_dir().filter(|directory| !directory.is_dir()) {
        return Err(broken(format!("{} is not a directory", directory.display())));
    }
    let mut child = command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Ending::Missing(format!("`{name}` is not installed")),
        _ => broken(error.to_string()),
    })?;
    match read_to_exit(&mut child, on_line) {
        Ok(status) => Ok(failure_of(&name, status)),
        Err(error) => {
            let _ = child.kill();
            let _ = child.wait();
            Err(broken(error.to_string()))
        }
    }
}

fn failure_of(name: &str, status: ExitStatus) -> Option<Failure> {
    let cause = sys::fatal_signal(status).map_or(Cause::Error, Cause::Signal);
    (!status.success()).then(|| Failure::caused(cause, format!("`{name}` ended with {status}")))
}

fn read_to_exit(
    child: &mut Child,
    on_line: &mut dyn FnMut(Stream, &str),
) -> std::io::Result<ExitStatus> {
    let (sender, chunks) = sync_channel(CHUNKS_IN_FLIGHT);
    if let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) {
        forward(Stream::Stdout, Box::new(stdout), sender.clone())?;
        forward(Stream::Stderr, Box::new(stderr), sender)?;
    }
    let mut lines = [Lines::default(), Lines::default()];
    let mut take = |(stream, bytes): Chunk| {
        lines[stream as usize].push(&bytes, &mut |line| on_line(stream, line));
    };
    let status = loop {
        match chunks.recv_timeout(POLL) {
            Ok(chunk) => take(chunk),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break child.wait()?,
        }
        if let Some(status) = child.try_wait()? {
            drain(&chunks, &mut take);
            break status;
        }
    };
    for stream in [Stream::Stdout, Stream::Stderr] {
        lines[stream as usize].finish(&mut |line| on_line(stream, line));
    }
    Ok(status)
}

/// The thread is never joined, since a grandchild may hold the pipe open for ever.
fn forward(
    stream: Stream,
    mut pipe: Box<dyn Read + Send>,
    sender: SyncSender<Chunk>,
) -> std::io::Result<()> {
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

/// Takes what an exited program left in its pipes.
fn drain(chunks: &Receiver<Chunk>, take: &mut dyn FnMut(Chunk)) {
    let (mut patience, mut bytes) = (PATIENCE, 0);
    while bytes < MOST_LEFT_BEHIND {
        let asked = Instant::now();
        let Ok(chunk) = chunks.recv_timeout(patience) else { break };
        patience = patience.saturating_sub(asked.elapsed());
        bytes += chunk.1.len();
        take(chunk);
    }
}

/// Cuts a stream of bytes into lines.
#[derive(Default)]
struct Lines {
    partial: Vec<u8>,
    cut: u64,
}

impl Lines {
    fn push(&mut self, bytes: &[u8], on_line: &mut dyn FnMut(&str)) {
        for (index, piece) in bytes.split(|&byte| byte == b'\n').enumerate() {
            if index > 0 {
                self.end_line(on_line);
            }
            let kept = piece.len().min(LONGEST_LINE - self.partial.len());
            self.partial.extend_from_slice(&piece[..kept]);
            self.cut += (piece.len() - kept) as u64;
        }
    }

    fn finish(&mut self, on_line: &mut dyn FnMut(&str)) {
        if !self.partial.is_empty() {
            self.end_line(on_line);
        }
    }

    fn end_line(&mut self, on_line: &mut dyn FnMut(&str)) {
        let line = String::from_utf8_lossy(&self.partial);
        match std::mem::take(&mut self.cut) {
            0 => on_line(line.strip_suffix('\r').unwrap_or(&line)),
            cut => on_line(&format!("{line}[{cut} bytes cut]")),
        }
        self.partial.clear();
    }
}

#[cfg(test)]
mod tests;
