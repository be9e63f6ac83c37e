//! `run`: builds a workspace's tests, and hands them all to one supervisor.

mod config;
mod options;
mod platform;
mod session;
mod stand_in;
mod stopped;
mod unbuilt;
mod units;
mod variables;
mod workspace;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, ExitCode};

use anyhow::{Error, Result, bail};
use verdicts_runner::entry::inquiry::Due;

use crate::FAILURE;
use crate::cargo::{Build, Cargo};
use crate::job::{Job, Stderr};
use config::Config;
use options::{Compilation, General, Packages, Targets};
use platform::Probe;
use session::{Session, Unit};
pub use stand_in::serve_if_asked;
use stopped::Stopped;
use unbuilt::FailedBuild;
use variables::Surroundings;
use workspace::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only tests whose names hold one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<OsString>,
    /// Options for the harness; `-- --help` lists them
    #[arg(last = true, value_name = "OPTIONS")]
    harness: Vec<OsString>,
    /// Build the tests, and run none
    #[arg(long)]
    no_run: bool,
    /// Has no effect, since a failure never stops the other binaries
    #[arg(long, hide = true)]
    no_fail_fast: bool,
    #[command(flatten)]
    packages: Packages,
    #[command(flatten)]
    targets: Targets,
    #[command(flatten)]
    compilation: Compilation,
    #[command(flatten)]
    general: General,
}

impl Arguments {
    fn cargo_options(&self, targets: Vec<String>) -> Vec<String> {
        [self.packages.words(), targets, self.compilation.words(), self.general.words()].concat()
    }

    /// Cargo leaves them out when it is given targets, or a filter before `--`.
    fn doctests(&self) -> Due {
        let names_them = |filter: &OsString| filter.as_encoded_bytes().starts_with(b"doctests");
        let is_unfiltered = self.filters.is_empty() || self.filters.iter().any(names_them);
        let is_due = self.targets.doc || (self.targets.is_default() && is_unfiltered);
        if is_due { Due::Yes } else { Due::IfNamed }
    }

    fn cargo(&self, subcommand: &str, targets: Vec<String>) -> Command {
        let mut command = Cargo::new(None).command(subcommand);
        command.args(self.cargo_options(targets));
        command
    }

    fn metadata(&self, options: &[&str]) -> Result<Job> {
        let mut command = Cargo::new(None).command("metadata");
        command.arg("--format-version=1").args(options).args(self.general.words());
        Job::tool(&mut command, Stderr::Kept)
    }
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let code = build_and_run(&arguments).or_else(|error| {
        let stopped: Stopped = error.downcast()?;
        eprintln!("error: {stopped}");
        Ok::<_, Error>(stopped.0)
    })?;
    Ok(u8::try_from(code).unwrap_or(FAILURE).into())
}

fn build_and_run(arguments: &Arguments) -> Result<i32> {
    let config = Config::load(&arguments.general.config)?;
    let configured = config.variables();
    let only_doctests = arguments.targets.doc.then(|| "--under=doctests".into());
    let options = arguments.filters.iter().cloned().chain(only_doctests);
    let options = options.chain(arguments.harness.iter().cloned()).collect();
    let cargo_options = arguments.cargo_options(arguments.targets.words());
    let mut session = Session::new(options, &cargo_options, &configured).map_err(Error::msg)?;
    if let Some(text) = session.information() {
        io::stdout().write_all(text.as_bytes())?;
        return Ok(0);
    }

    // With nothing to compile, these three take most of a short run, so they run at once.
    let probe = Probe::start(&config, arguments.compilation.target.as_deref(), &mut session)?;
    let mut command = arguments.cargo("test", arguments.targets.words_for_test());
    command.args(["--no-run", "--message-format=json-render-diagnostics"]);
    let building = Job::tool(&mut command, Stderr::Shown)?;
    let workspace = Workspace::read(&arguments.metadata(&["--no-deps"])?.wait(&mut session)?);
    if let (Ok(workspace), false) = (&workspace, arguments.no_run) {
        session.enter(workspace.metadata.workspace_root.as_ref()).map_err(Error::msg)?;
    }
    let output = building.wait(&mut session)?;
    let mut build = Build::read(&output.stdout[..], output.status.success())?;
    if arguments.no_run || !(build.succeeded || build.began) {
        // Cargo has said all there is to say.
        return Ok(if build.succeeded { 0 } else { FAILURE.into() });
    }
    let mut workspace = workspace?;
    let mut complaint = String::new();
    if !build.succeeded {
        (build, complaint) = build_the_rest(arguments, &mut session)?;
    }
    if build.test_binaries().any(|(it, _)| workspace.package(&it.package_id).is_none()) {
        // `-p` has named a dependency.
        workspace = Workspace::read(&arguments.metadata(&["--all-features"])?.wait(&mut session)?)?;
    }

    let (workspace, build, platform) = (&workspace, &build, &probe.wait(&mut session)?);
    let around = Surroundings { workspace, build, platform, configured: &configured };
    session.start_clock();
    inquire(units::gather(&around, arguments)?, &mut session)?;
    if !build.succeeded {
        let unbuilt = FailedBuild { workspace, build, arguments, complaint: &complaint }.unbuilt();
        if unbuilt.is_empty() {
            bail!("the build failed, though every target has its test binary\n{complaint}");
        }
        unbuilt.into_iter().for_each(|target| session.add_unbuilt(target));
    }
    session.finish().map_err(Error::msg)
}

/// `cargo test` stops at the first failure, and has no `--keep-going`. Returns cargo's errors too.
fn build_the_rest(arguments: &Arguments, session: &mut Session) -> Result<(Build, String)> {
    eprintln!("note: building the targets that do not depend on what failed");
    let mut command = arguments.cargo("build", arguments.targets.words_for_build());
    let Compilation { release, profile, .. } = &arguments.compilation;
    command.args((!release && profile.is_none()).then_some("--profile=test"));
    command.args(["--keep-going", "--message-format=json"]).env("CARGO_TERM_COLOR", "never");
    let output = Job::tool(&mut command, Stderr::Kept)?.wait(session)?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let is_progress = |line: &&str| line.trim_start().starts_with("Compiling ");
    let lines = stderr.lines().skip_while(|line| !line.contains("error") || is_progress(line));
    let complaint = lines.filter(|line| !is_progress(line)).collect::<Vec<_>>().join("\n");
    // Even if this build went through, the one that was asked for did not.
    Ok((Build::read(&output.stdout[..], false)?, complaint))
}

/// Asks each unit which of its tests to run.
fn inquire(units: Vec<Unit>, session: &mut Session) -> Result<()> {
    // Some wait for a listing of doctests, and the quick ones should not queue behind them.
    let at_once = 4 * std::thread::available_parallelism().map_or(1, usize::from).min(16);
    let (mut waiting, mut running) = (units.into_iter(), Vec::new());
    loop {
        for unit in waiting.by_ref().take(at_once - running.len()) {
            let inquiry = session.inquiry(&unit);
            let mut command = Command::new(inquiry.program);
            command.arg(inquiry.argument).current_dir(&unit.package_dir);
            command.envs(unit.variables.iter().cloned());
            running.push((unit, Job::start(&mut command, &inquiry.input, Stderr::Kept)));
        }
        let before = running.len();
        for (unit, job) in std::mem::take(&mut running) {
            match job.and_then(|mut job| Ok((job.poll()?, job))) {
                Ok((None, job)) => running.push((unit, Ok(job))),
                Ok((Some(output), _)) => session.add(unit, Ok(output)),
                Err(error) => session.add(unit, Err(error)),
            }
        }
        session.go_on().map_err(Stopped)?;
        if before == 0 {
            return Ok(());
        } else if running.len() == before {
            session.doze();
        }
    }
}
