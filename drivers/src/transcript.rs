//! Follows a program that runs many tests and announces them among their own output.
//!
//! Every byte becomes the current test's output unless the driver hides it as an announcement.
//! Bytes are held back only until the program falls silent, so a test that hangs loses none.

use std::io::BufRead;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::driver::{Node, Recorder};
use crate::model::{Ending, Failure};
use crate::sorting;
use crate::subprocess::{Received, Running, print};

/// A longer line comes in pieces.
const LONGEST_LINE: usize = 1 << 20;
/// How far before the latest line an announcement may begin.
const LOOK_BEHIND: usize = 64;
/// How much of a test's latest output is searched for the reason of its failure.
const RECENT: usize = 64 << 10;

pub struct Transcript<'a> {
    pub program: Running,
    pub recorder: &'a mut Recorder,
    text: Vec<u8>,
    /// In `text`: the end of the lines given out, and of what has been printed or hidden.
    read: usize,
    shown: usize,
    ended: bool,
    recent: Vec<u8>,
    since: Instant,
}

impl<'a> Transcript<'a> {
    pub fn of(command: Command, recorder: &'a mut Recorder) -> Result<Self, Ending> {
        Ok(Self::new(Running::start_merged(command)?, recorder))
    }

    pub fn new(program: Running, recorder: &'a mut Recorder) -> Self {
        let (text, recent, since) = (Vec::new(), Vec::new(), Instant::now());
        Self { program, recorder, text, read: 0, shown: 0, ended: false, recent, since }
    }

    /// The next line with its ending. It is as long as the bytes it stands for.
    pub fn line(&mut self) -> Option<String> {
        let mut searched: usize = 0;
        loop {
            let unread = &self.text[self.read..];
            let mut length = searched + (&unread[searched..]).skip_until(b'\n').unwrap_or(0);
            let mut whole = self.ended || unread[..length].ends_with(b"\n");
            if !whole && length > LONGEST_LINE {
                // The end may be the start of an announcement.
                (length, whole) = (length - RECENT, true);
            }
            if whole && length == 0 {
                self.show_until(self.read);
                return None;
            } else if whole {
                self.read += length;
                return Some(as_text(&unread[..length]));
            }
            searched = length;
            self.receive();
        }
    }

    fn receive(&mut self) {
        self.show_until(self.read.saturating_sub(LOOK_BEHIND));
        let done = self.shown.min(self.read);
        self.text.drain(..done);
        (self.read, self.shown) = (self.read - done, self.shown - done);
        match self.program.receive() {
            Received::Output(_, bytes) => self.text.extend_from_slice(&bytes),
            Received::Silence => self.show_until(self.text.len()),
            Received::End => self.ended = true,
        }
    }

    fn show_until(&mut self, end: usize) {
        if end > self.shown {
            print(&self.text[self.shown..end]);
            self.recent.extend_from_slice(&self.text[self.shown..end]);
            if self.recent.len() > 2 * RECENT {
                self.recent.drain(..self.recent.len() - RECENT);
            }
            self.shown = end;
        }
    }

    /// Leaves the last `length` bytes that were read out of the output.
    pub fn hide(&mut self, length: usize) {
        self.show_until(self.read.saturating_sub(length));
        self.shown = self.shown.max(self.read);
    }

    /// The latest output of the current test.
    pub fn output(&mut self) -> String {
        self.hide(0);
        String::from_utf8_lossy(&self.recent).replace("\r\n", "\n")
    }

    /// Under [`Driver::run`](crate::driver::Driver::run) the one test has already been started.
    pub fn start(&mut self, position: usize) {
        if !self.recorder.is_running() {
            self.recorder.start(position);
        }
        self.since = Instant::now();
    }

    /// The program's CPU time cannot be told apart by test, so none is reported.
    pub fn finish(&mut self, ending: Ending) {
        self.finish_timed(ending, self.since.elapsed(), Duration::ZERO);
    }

    pub fn finish_timed(&mut self, ending: Ending, wall: Duration, cpu: Duration) {
        self.hide(0);
        self.recent.clear();
        self.recorder.finish_timed(ending, wall, cpu);
    }

    /// How the program, whose output has ended too soon, came to stop.
    pub fn death(&mut self) -> Failure {
        let output = self.output();
        self.program.death(&output)
    }
}

/// Text that is as long as the bytes.
pub fn as_text(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text += &"?".repeat(chunk.invalid().len());
    }
    text
}

/// Gives one ending to tests that the program did not get to.
pub fn end_all(positions: &[usize], ending: &Ending, recorder: &mut Recorder) {
    for &position in positions {
        if !recorder.is_running() {
            recorder.start(position);
        }
        recorder.finish_timed(ending.clone(), Duration::ZERO, Duration::ZERO);
    }
}

/// The positions of `nodes`, by key. Repeats are left out, and so will be offered again.
pub fn in_listed_order(nodes: &[Node]) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..nodes.len()).collect();
    sorting::sort_by_key(&mut positions, |&position| nodes[position].key);
    positions.dedup_by_key(|position| nodes[*position].key);
    positions
}
