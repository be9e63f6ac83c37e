//! `cargo verdicts init`: sets targets up for the harness, and proves that they lost no test.
//!
//! It plans all its edits from the original files, writes them, and compares. A target that falls
//! short changes the plan, which is then made and tried afresh.

mod baseline;
mod builds;
mod decisions;
mod files;
mod fixes;
mod obstacles;
mod origin;
mod plan;
mod sharing;
mod summary;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::project::{Project, Scope};
use crate::{check, interrupt};
use baseline::Baseline;
use decisions::{Decision, Decisions};
use files::Files;
use origin::Origin;
use plan::Plan;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show the changes, and neither make them nor build anything
    #[arg(long)]
    dry_run: bool,
    /// Leave doctests to cargo and rustdoc
    #[arg(long)]
    keep_doctests: bool,
    #[command(flatten)]
    origin: Origin,
    #[command(flatten)]
    scope: Scope,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut project = Project::read(&arguments.scope)?;
    if arguments.keep_doctests {
        // Nothing is planned for the doctests of a library that seems to have none.
        project.targets.iter_mut().for_each(|target| target.described.doctest = false);
    }
    let decisions = decisions::first(&project);
    if decisions.is_empty() {
        bail!("there is no test target here");
    }
    if arguments.dry_run {
        let plan =
            Plan::new(&project, &arguments.origin, &decisions, &plan::read_manifests(&project)?)?;
        let diff = Files::default().diff(&project, &plan.texts)?;
        let summary = summary::render(&project, &decisions, &plan, None);
        let closing = "This was a dry run: nothing was changed, built or compared.";
        writeln!(io::stdout(), "{diff}\n{summary}{closing}")?;
        return Ok(ExitCode::SUCCESS);
    }
    interrupt::defer()?;
    match convert(&project, &arguments, decisions) {
        Ok(report) => io::stdout().write_all(report.as_bytes())?,
        Err(error) => {
            eprintln!("error: {}\nEvery file is as it was.", format!("{error:#}").trim_end());
            return Ok(interrupt::exit_code().unwrap_or(crate::FAILURE.into()));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Gives what there is to say. Unless it succeeds, every file is put back.
fn convert(project: &Project, arguments: &Arguments, mut decisions: Decisions) -> Result<String> {
    let mut files = Files::default();
    files.remember(&project.root.join("Cargo.lock"))?;
    let manifests = plan::read_manifests(project)?;
    check_earlier_work(project, &arguments.scope, &decisions)?;

    let baseline = Baseline::take(project, &arguments.scope, &decisions)?;
    baseline.leave_unlisted(&mut decisions);
    let plan = loop {
        let plan = Plan::new(project, &arguments.origin, &decisions, &manifests)?;
        files.write(&plan.texts)?;
        if plan.texts.is_empty() || baseline.confirm(&mut decisions)? {
            break plan;
        }
    };
    interrupt::check()?;

    let summary = summary::render(project, &decisions, &plan, Some(&baseline));
    if !plan.texts.is_empty() {
        let diff = files.diff(project, &plan.texts)?;
        files.keep();
        Ok(format!("{diff}\n{summary}"))
    } else if decisions.values().any(|decision| *decision == Decision::SetUpAlready) {
        Ok(format!("{summary}Nothing was changed.\n"))
    } else {
        bail!("no target could be converted\n{summary}")
    }
}

/// What an earlier `init` converted may have gained tests that escape.
fn check_earlier_work(project: &Project, scope: &Scope, decisions: &Decisions) -> Result<()> {
    for (&index, _) in decisions.iter().filter(|(_, decision)| **decision == Decision::SetUpAlready)
    {
        let target = &project.targets[index];
        let features = target.with_required(&scope.feature_options(&target.package));
        match check::escaped(project, target, &features)? {
            Ok(names) if names.is_empty() => {}
            Ok(names) => {
                bail!("tests of {target} escape the harness: {}", baseline::some_of(&names))
            }
            Err(_) => eprintln!("{target} does not compile here, so it was not checked"),
        }
    }
    Ok(())
}
