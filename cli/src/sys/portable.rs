//! The same with std alone: every file is read, a run is killed, and a key needs Enter.

use std::fs::Metadata;
use std::io;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub const HANG_UP: &[i32] = &[];

pub fn change_time(_: &Metadata) -> Option<Duration> {
    None
}

pub fn identity(_: &Metadata) -> u64 {
    0
}

pub fn is_executable(_: &Metadata) -> bool {
    false
}

pub struct Group(Child);

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        command.spawn().map(Self)
    }

    pub fn close_stdin(&mut self) {
        self.0.stdin = None;
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }

    /// Its workers are in jobs, which end with it.
    pub fn interrupt(&mut self) {
        let _ = self.0.kill();
    }

    pub fn pause(&mut self, _: bool) {}
}

pub fn note_suspension(_: Arc<AtomicBool>) -> io::Result<()> {
    Ok(())
}

pub fn suspend() {}

pub struct Keyboard;

impl Keyboard {
    pub fn open() -> Option<Self> {
        Some(Self)
    }

    pub fn is_silent(&self) -> bool {
        false
    }
}
