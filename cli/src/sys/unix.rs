//! Inodes, process groups and terminal modes.

use std::fs::Metadata;
use std::io::{self, IsTerminal, stdin};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use rustix::process::{self, Pid, Signal};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

/// The signal that a closed terminal sends, where there is one.
pub const HANG_UP: &[i32] = &[signal_hook::consts::SIGHUP];

/// When the file last changed, since the epoch. Unlike the time of modification, it cannot be set.
pub fn change_time(file: &Metadata) -> Option<Duration> {
    Some(Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?))
}

/// Differs once another file has taken the path.
pub fn identity(file: &Metadata) -> u64 {
    file.ino()
}

pub fn is_executable(file: &Metadata) -> bool {
    file.mode() & 0o100 != 0
}

/// A child that leads a new process group, so that cargo's compilers stop along with it.
pub struct Group(Child);

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        command.process_group(0).spawn().map(Self)
    }

    pub fn close_stdin(&mut self) {
        self.0.stdin = None;
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }

    pub fn interrupt(&mut self) {
        self.signal(Signal::INT);
    }

    pub fn pause(&mut self, is_paused: bool) {
        self.signal(if is_paused { Signal::TSTP } else { Signal::CONT });
    }

    fn signal(&mut self, signal: Signal) {
        // Once the leader has been waited for, its id may be someone else's.
        if let Ok(None) = self.0.try_wait() {
            let _ = process::kill_process_group(Pid::from_child(&self.0), signal);
        }
    }
}

/// From now on, Ctrl-Z only sets `flag`.
pub fn note_suspension(flag: Arc<AtomicBool>) -> io::Result<()> {
    signal_hook::flag::register(signal_hook::consts::SIGTSTP, flag).map(drop)
}

/// Stops this process, and returns when it is continued.
pub fn suspend() {
    let _ = process::kill_process(process::getpid(), Signal::STOP);
}

/// While it lives, a terminal on stdin hands over each key at once, and does not echo it. Output
/// and Ctrl-C work as usual, which in raw mode they would not.
pub struct Keyboard(Option<Termios>);

impl Keyboard {
    /// `None` for a job in the background, which would be stopped for touching its terminal.
    pub fn open() -> Option<Self> {
        if !stdin().is_terminal() {
            return Some(Self(None));
        }
        if termios::tcgetpgrp(stdin()).is_ok_and(|group| group != process::getpgrp()) {
            return None;
        }
        let found = termios::tcgetattr(stdin()).ok()?;
        let mut mode = found.clone();
        mode.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
        mode.special_codes[SpecialCodeIndex::VMIN] = 1;
        mode.special_codes[SpecialCodeIndex::VTIME] = 0;
        termios::tcsetattr(stdin(), OptionalActions::Now, &mode).ok()?;
        Some(Self(Some(found)))
    }

    /// Whether what is typed shows only if this program prints it.
    pub fn is_silent(&self) -> bool {
        self.0.is_some()
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        if let Some(found) = &self.0 {
            let _ = termios::tcsetattr(stdin(), OptionalActions::Now, found);
        }
    }
}
