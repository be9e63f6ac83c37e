//! `run`: builds a workspace's tests, and hands them all to one supervisor.

mod options;
mod platforms;
mod unbuilt;
mod units;
mod watched;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Error, Result, bail};
use verdicts_runner::entry::list_request::Due;

use crate::FAILURE;
use crate::cargo::platform::Probe;
use crate::cargo::workspace::Workspace;
use crate::cargo::{Build, BuildContext, Cargo, Config};
use crate::changed::Changes;
use crate::interrupt::UntilSignal;
use crate::job::{self, Job, Stderr};
use crate::session::{Session, Stopped, Unit, parse_options};
use options::{Compilation, General, Packages, Targets};
use unbuilt::FailedBuild;
pub use watched::Extent;
use watched::Watched;

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only tests whose names hold one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<OsString>,
    /// Options for the harness; `-- --help` lists them
    #[arg(last = true, value_name = "OPTIONS")]
    harness: Vec<OsString>,
    /// Pass over the targets that were green, if nothing that they depend on has changed
    #[arg(long)]
    changed: bool,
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
    pub compilation: Compilation,
    #[command(flatten)]
    pub general: General,
    /// Of several platforms, the one that this process is for.
    #[arg(long, hide = true)]
    only_platform: Option<String>,
    /// Stands for `--xml` in that process.
    #[arg(long, hide = true)]
    platform_report: Option<PathBuf>,
    #[command(flatten)]
    watched: Watched,
}

impl Arguments {
    fn cargo_options(&self, targets: Vec<String>) -> Vec<String> {
        [self.packages.words(), targets, self.compilation.words(), self.general.words()].concat()
    }

    pub fn harness_options(&self) -> Vec<OsString> {
        let only_doctests = self.targets.doc.then(|| "--under=doctests".into());
        let quiet = self.general.quiet.then(|| "--quiet".into());
        let options = self.filters.iter().cloned().chain(only_doctests).chain(quiet);
        options.chain(self.harness.iter().cloned()).collect()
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

pub fn run(mut arguments: Arguments) -> Result<ExitCode> {
    if let Some(filter) = arguments.watched.filter.take() {
        arguments.filters = Vec::from_iter((!filter.is_empty()).then_some(filter));
    }
    if arguments.watched.extent == Some(Extent::Failed) {
        arguments.harness.retain(|word| word != "--only-failed");
        arguments.harness.insert(0, "--only-failed".into());
    }
    if let Some(platform) = arguments.only_platform.take() {
        arguments.compilation.target = vec![platform];
    }
    let config = Config::load(&arguments.general.config)?;
    let given = arguments.compilation.target.clone();
    let mut platforms = if given.is_empty() { config.build("target") } else { given };
    platforms.sort();
    platforms.dedup();
    if platforms.len() > 1 {
        let options =
            parse_options(arguments.harness_options(), &config.variables()).map_err(Error::msg)?;
        let workspace =
            Workspace::read(&arguments.metadata(&["--no-deps"])?.wait(&mut UntilSignal)?)?;
        let root = workspace.metadata.workspace_root.as_std_path();
        let xml =
            options.reports.xml.as_ref().filter(|_| !arguments.no_run).map(|it| root.join(it));
        return platforms::run_each(&platforms, &options, xml.as_deref());
    }
    let code = build_and_run(&arguments, &config, platforms.pop()).or_else(|error| {
        let stopped: Stopped = error.downcast()?;
        if arguments.watched.extent.is_none() {
            eprintln!("error: {stopped}");
        }
        Ok::<_, Error>(stopped.0)
    })?;
    Ok(u8::try_from(code).unwrap_or(FAILURE).into())
}

fn build_and_run(arguments: &Arguments, config: &Config, triple: Option<String>) -> Result<i32> {
    let configured = config.variables();
    let (options, watched) = (arguments.harness_options(), &arguments.watched);
    let cargo_options = arguments.cargo_options(arguments.targets.words());
    let mut session = Session::new(options, &cargo_options, &configured).map_err(Error::msg)?;
    if let Some(report) = &arguments.platform_report {
        session.options.reports.xml = Some(report.clone());
    }
    session.options.running.watched = watched.extent.is_some();
    if let Some(text) = session.information() {
        io::stdout().write_all(text.as_bytes())?;
        return Ok(0);
    }

    // With nothing to compile, these three take most of a short run, so they run at once.
    let probe = Probe::start(config, triple)?;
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

    let (workspace, build, platform) = (&workspace, &build, &probe.wait(config, &mut session)?);
    let context = BuildContext { workspace, build, platform, configured: &configured };
    let (mut units, mut changes) = (units::gather(&context, arguments)?, None);
    watched.await_turn();
    if arguments.changed || watched.extent.is_some() {
        let may_skip = watched.extent != Some(Extent::All);
        changes = Changes::find(&context, config, &mut units, &mut session, may_skip)?;
        changes.iter().try_for_each(|changes| watched.report_inputs(&changes.roots))?;
    }
    session.start_clock();
    list_tests(units, &mut session)?;
    if !build.succeeded {
        let unbuilt = FailedBuild { workspace, build, arguments, complaint: &complaint }.unbuilt();
        if unbuilt.is_empty() {
            bail!("the build failed, though every target has its test binary\n{complaint}");
        }
        unbuilt.into_iter().for_each(|target| session.add_unbuilt(target));
    }
    match changes {
        Some(changes) => changes.finish(session),
        None => session.finish(None).map_err(Error::msg),
    }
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
fn list_tests(units: Vec<Unit>, session: &mut Session) -> Result<()> {
    let command = |unit: &Unit| {
        let list_command = session.list_command(unit);
        let mut command = Command::new(list_command.program);
        command.args(list_command.arguments).current_dir(&unit.package_dir);
        command.envs(unit.variables.iter().cloned());
        (command, list_command.input)
    };
    let commands: Vec<_> = units.iter().map(command).collect();
    let outputs = units.into_iter().zip(job::run_all(commands, session)?);
    let again: Vec<_> = outputs.filter_map(|(unit, output)| session.add(unit, output)).collect();
    if again.is_empty() { Ok(()) } else { list_tests(again, session) }
}
