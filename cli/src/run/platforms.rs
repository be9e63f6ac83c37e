//! A run for several platforms: one whole run for each in turn, as cargo does it.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs};

use anyhow::{Context, Result};
use verdicts_runner::options::{Action, Options};

use crate::interrupt::{self, UntilSignal};
use crate::job::Waiter;
use crate::sys::{self, Group};
use crate::{FAILURE, merge};

/// `xml` is where the one report for them all goes.
pub fn run_each(platforms: &[String], options: &Options, xml: Option<&Path>) -> Result<ExitCode> {
    let suspended = Arc::new(AtomicBool::new(false));
    interrupt::defer()?;
    sys::note_suspension(Arc::clone(&suspended))?;
    let xml = xml.filter(|_| options.action == Action::Run);
    // The last run's report must not outlive a run that is killed.
    xml.filter(|it| it.is_file()).map(fs::remove_file).transpose()?;

    let folder = tempfile::tempdir()?;
    let report = |index: usize| folder.path().join(format!("{index}.xml"));
    let (mut has_failed, mut interrupted) = (false, None);
    for (index, platform) in platforms.iter().enumerate() {
        eprintln!("{:>12} {platform}", "Platform");
        let mut command = Command::new(env::current_exe().context("cannot find this program")?);
        command.args(["run", "--only-platform", platform]);
        if xml.is_some() {
            command.arg("--platform-report").arg(report(index));
        }
        command.args(env::args_os().skip(1).skip_while(|word| word != "run").skip(1));
        let mut run = Group::spawn(&mut command).context("cannot start a run")?;
        has_failed |= loop {
            if let Some(code) = interrupt::take_exit_code() {
                interrupted = Some(code);
                run.interrupt();
            }
            if suspended.swap(false, Ordering::Relaxed) {
                run.pause(true);
                sys::suspend();
                run.pause(false);
            }
            match run.try_wait()? {
                Some(status) => break !status.success(),
                None => UntilSignal.pause(),
            }
        };
        if interrupted.is_some() || (has_failed && options.running.fail_fast) {
            break;
        }
    }
    if let Some(xml) = xml {
        merge::join_platforms(platforms.iter().zip((0..).map(report)), xml)?;
        eprintln!("JUnit report of all platforms: {}", xml.display());
    }
    Ok(interrupted.unwrap_or(if has_failed { FAILURE.into() } else { ExitCode::SUCCESS }))
}
