//! Lets a command clear up after Ctrl-C: a signal becomes an error from the program it waits for.

use std::process::{Command, ExitCode, Output};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};

use crate::job::{Job, Stderr, Waiter};

static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on, the signals that ask a program to end are only noted.
pub fn defer() -> Result<()> {
    for &signal in signal_hook::consts::TERM_SIGNALS.iter().chain(crate::sys::HANG_UP) {
        signal_hook::flag::register_usize(signal, Arc::clone(&SIGNAL), signal as usize)?;
    }
    Ok(())
}

/// The code to exit with, if a signal has come.
pub fn exit_code() -> Option<ExitCode> {
    code_for(SIGNAL.load(Ordering::Relaxed))
}

/// The same, but only once for each signal.
pub fn take_exit_code() -> Option<ExitCode> {
    code_for(SIGNAL.swap(0, Ordering::Relaxed))
}

fn code_for(signal: usize) -> Option<ExitCode> {
    (signal != 0).then(|| ExitCode::from(128 + signal as u8))
}

pub fn check() -> Result<()> {
    if exit_code().is_some() {
        bail!("interrupted");
    }
    Ok(())
}

/// Waits until a signal comes.
pub struct UntilSignal;

impl Waiter for UntilSignal {
    fn check(&mut self) -> Result<()> {
        check()
    }

    fn pause(&mut self) {
        thread::sleep(Duration::from_millis(5));
    }
}

/// Like [`Command::output`], but a signal ends the program, so that it writes nothing more.
pub fn output(command: &mut Command) -> Result<Output> {
    check()?;
    Job::tool(command, Stderr::Kept)?.wait(&mut UntilSignal)
}
