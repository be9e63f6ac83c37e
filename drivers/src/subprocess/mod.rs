//! Runs another program and reads what it prints. Every driver starts its programs through here.

mod running;
mod start_error;

use std::io::Write;
use std::process::{Command, Output, Stdio};

use crate::model::{Ending, Failure};
pub use running::{Received, Running};
pub use start_error::{head_of, is_bare, setup_failed};

const LONGEST_LINE: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Runs `command` to its end with an empty stdin, and gives the failure that its exit amounts to,
/// if any. The error is for a program that could not be run.
///
/// Memory is bounded: lines come without their ending, with invalid UTF-8 replaced and a very long
/// one cut short. The program stays in this process group, so it dies with the worker.
pub fn run(
    command: &mut Command,
    on_line: &mut dyn FnMut(Stream, &str),
) -> Result<Option<Failure>, Ending> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut running = Running::start(command)?;
    running.read_lines(usize::MAX, &mut |stream, line| {
        on_line(stream, line);
        true
    });
    Ok(running.end().err())
}

/// Runs a tool such as rustc to its end, and keeps all that it prints. It must read all of `input`
/// before it prints much.
pub fn output(command: &mut Command, input: Option<&str>) -> Result<Output, Ending> {
    command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
    let mut running = Running::start(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    if let (Some(mut stdin), Some(input)) = (running.stdin().take(), input) {
        let _ = stdin.write_all(input.as_bytes());
    }
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    loop {
        match running.receive() {
            Received::Output(Stream::Stdout, mut bytes) => stdout.append(&mut bytes),
            Received::Output(Stream::Stderr, mut bytes) => stderr.append(&mut bytes),
            Received::Silence => {}
            Received::End => break,
        }
    }
    Ok(Output { status: running.wait().map_err(Ending::SetupFailed)?, stdout, stderr })
}

/// Adds to the current test's output.
pub fn print(bytes: &[u8]) {
    let mut stdout = std::io::stdout().lock();
    let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
}

/// Cuts a stream of bytes into lines.
#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
    cut: u64,
}

impl Lines {
    pub fn push(&mut self, bytes: &[u8], on_line: &mut dyn FnMut(&str)) {
        for (index, piece) in bytes.split(|&byte| byte == b'\n').enumerate() {
            if index > 0 {
                self.end_line(on_line);
            }
            let kept = piece.len().min(LONGEST_LINE - self.partial.len());
            self.partial.extend_from_slice(&piece[..kept]);
            self.cut += (piece.len() - kept) as u64;
        }
    }

    pub fn finish(&mut self, on_line: &mut dyn FnMut(&str)) {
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
