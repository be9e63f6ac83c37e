//! Lets a command clear up after Ctrl-C: a signal becomes an error from the program it waits for.

use std::io::Read;
use std::process::{Command, ExitCode, Output, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, bail};

static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on, the signals that ask a program to end are only noted.
pub fn defer() -> Result<()> {
    let signals = signal_hook::consts::TERM_SIGNALS.iter();
    #[cfg(unix)]
    let signals = signals.chain(&[signal_hook::consts::SIGHUP]);
    for &signal in signals {
        signal_hook::flag::register_usize(signal, Arc::clone(&SIGNAL), signal as usize)?;
    }
    Ok(())
}

/// The code to exit with, if a signal has come.
pub fn exit_code() -> Option<ExitCode> {
    let signal = SIGNAL.load(Ordering::Relaxed);
    (signal != 0).then(|| ExitCode::from(128 + signal as u8))
}

pub fn check() -> Result<()> {
    if exit_code().is_some() {
        bail!("interrupted");
    }
    Ok(())
}

/// Like [`Command::output`], but a signal ends the program, so that it writes nothing more.
pub fn output(command: &mut Command) -> Result<Output> {
    check()?;
    let started = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child =
        started.with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let readers = [child.stdout.take().map(drain), child.stderr.take().map(drain)];
    let status = loop {
        if exit_code().is_some() {
            child.kill()?;
        }
        match child.try_wait()? {
            Some(status) => break status,
            None => thread::sleep(Duration::from_millis(5)),
        }
    };
    check()?;
    let [stdout, stderr] = readers.map(|it| it.and_then(|it| it.join().ok()).unwrap_or_default());
    Ok(Output { status, stdout, stderr })
}

fn drain(mut pipe: impl Read + Send + 'static) -> JoinHandle<Vec<u8>> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = pipe.read_to_end(&mut bytes);
        bytes
    })
}
