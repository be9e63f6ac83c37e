//! `cargo verdicts init`: sets targets up for the harness, and checks that they lost no test.
//!
//! It plans all its edits from the original files, writes them, and compares. A target that falls
//! short changes the plan, which is then made and tried afresh.

mod baseline;
mod builds;
mod decisions;
mod files;
mod fixes;
mod format;
mod lockfile;
mod obstacles;
mod origin;
mod plan;
mod profile;
mod repair;
mod roots;
mod sandboxes;
mod summary;
mod undo;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::interrupt;
use crate::project::{Project, Scope};
use baseline::Baseline;
use decisions::Decision;
use files::Files;
use lockfile::Lockfile;
use origin::Origin;
use plan::Plan;
pub use repair::missing_files;

const DRY_RUN: &str = "This was a dry run: nothing was changed, built or compared.\n";

#[derive(clap::Args)]
pub struct Arguments {
    /// Show the changes, and neither make them nor build anything
    #[arg(long)]
    dry_run: bool,
    /// Leave doctests to cargo and rustdoc
    #[arg(long)]
    keep_doctests: bool,
    /// Run doctests with verdicts even if CI has a job under Miri or WASI, which then needs `--doc`
    #[arg(long, conflicts_with = "keep_doctests")]
    take_doctests: bool,
    /// Take out all that init put in, and name the tests that still need verdicts
    #[arg(long, conflicts_with_all = ["keep_doctests", "take_doctests", "path", "git"])]
    undo: bool,
    #[command(flatten)]
    origin: Origin,
    #[command(flatten)]
    scope: Scope,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let project = Project::read(&arguments.scope)?;
    interrupt::defer()?;
    match edit(project, &arguments) {
        Ok(report) => io::stdout().write_all(report.as_bytes())?,
        Err(error) => {
            eprintln!("error: {}\nEvery file is as it was.", format!("{error:#}").trim_end());
            return Ok(interrupt::exit_code().unwrap_or(crate::FAILURE.into()));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Gives what there is to say. Unless it succeeds, every file is put back.
fn edit(mut project: Project, arguments: &Arguments) -> Result<String> {
    let (repairs, mut repaired) = (repair::plan(&project), Files::default());
    let mut report = repaired.diff(&project, &repairs)?;
    if !repairs.is_empty() {
        report += "\nTest files were renamed, copied or removed, and the manifest follows them.\n";
        if arguments.dry_run {
            return Ok(report + "What else would change shows only after that.\n" + DRY_RUN);
        }
        repaired.write(&repairs)?;
        project = Project::read(&arguments.scope)?;
    }
    report += &match arguments.undo {
        true => take_out(&project, arguments)?,
        false => set_up(project, arguments)?,
    };
    repaired.keep();
    let is_unchanged = !report.starts_with("--- ");
    Ok(match (arguments.dry_run, is_unchanged) {
        (true, _) => report + DRY_RUN,
        (false, true) => report + "Nothing was changed.\n",
        (false, false) => report,
    })
}

fn take_out(project: &Project, arguments: &Arguments) -> Result<String> {
    let (undone, mut files) = (undo::plan(project)?, Files::default());
    let diff = files.diff(project, &undone.texts)?;
    if !arguments.dry_run {
        let lockfile = Lockfile::remember(project)?;
        files.write(&undone.texts)?;
        let notes = lockfile.prune(project)?;
        files.keep();
        return Ok(summary::join(&diff, &(undone.report + &summary::notes(&notes))));
    }
    Ok(summary::join(&diff, &undone.report))
}

fn set_up(mut project: Project, arguments: &Arguments) -> Result<String> {
    let originals = undo::Originals::of(&project)?;
    let is_chosen = arguments.keep_doctests || arguments.take_doctests;
    let kept_for_jobs = if is_chosen { None } else { sandboxes::reason_to_keep_doctests(&project) };
    if arguments.keep_doctests || kept_for_jobs.is_some() {
        // Nothing is planned for the doctests of a library that seems to have none.
        project.targets.iter_mut().for_each(|target| target.described.doctest = false);
    }
    let (project, origin) = (&project, &arguments.origin);
    let (mut decisions, mut files) = (decisions::first(project), Files::default());
    if decisions.is_empty() {
        bail!("there is no test target here");
    }
    // Read now, since a later plan would find the file as an earlier one left it.
    let profile = profile::add(&project.root).into_iter().collect();
    let kept_for_jobs = summary::notes(kept_for_jobs.as_slice());
    if arguments.dry_run {
        let plan = Plan::new(project, origin, &profile, &decisions)?;
        let summary = summary::render(project, origin, &decisions, &plan, None) + &kept_for_jobs;
        return Ok(summary::join(&files.diff(project, &plan.texts)?, &summary));
    }

    let lockfile = Lockfile::remember(project)?;
    let baseline = Baseline::take(project, &arguments.scope, &decisions)?;
    baseline.leave_unlisted(&mut decisions);
    let plan = loop {
        let plan = Plan::new(project, origin, &profile, &decisions)?;
        files.write(&plan.texts)?;
        if plan.texts.is_empty() || baseline.confirm(&mut decisions)? {
            break plan;
        }
        eprintln!("Some targets need other edits, or must stay on libtest: comparing again");
    };
    let mut summary =
        summary::render(project, origin, &decisions, &plan, Some(&baseline)) + &kept_for_jobs;
    if plan.texts.is_empty() {
        let is_set_up = decisions.values().any(|it| *it == Decision::SetUpAlready);
        return if is_set_up {
            Ok(summary)
        } else {
            bail!("no target could be converted\n{summary}")
        };
    }

    let diff = files.diff(project, &plan.texts)?;
    let (record, note) =
        originals.record(&Project::read(&arguments.scope)?, &mut files, &plan.texts)?;
    files.write(&plan.texts.into_iter().chain(record).collect())?;
    interrupt::check()?;
    summary += &summary::notes(&[Vec::from_iter(note), lockfile.keep()?].concat());
    files.keep();
    Ok(summary::join(&diff, &summary))
}
