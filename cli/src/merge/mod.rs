//! `merge`: joins JUnit reports into one, and takes the times for `--shard-timings` from them.

mod input;
mod report;
mod xml;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::output::save;
use report::Report;

#[derive(clap::Args)]
pub struct Arguments {
    /// The JUnit reports to join
    #[arg(required = true, value_name = "REPORT")]
    inputs: Vec<PathBuf>,
    /// Write the joined report here [default: stdout, unless --timings is given]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the tests' times here, for the harness's --shard-timings
    #[arg(long, alias = "shard-timings", value_name = "FILE")]
    timings: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut report = Report::default();
    for path in &arguments.inputs {
        input::read(path, &mut |root| report.add(root))
            .with_context(|| format!("cannot merge {}", path.display()))?;
    }
    if let Some(message) = report.add_missing_shards() {
        eprintln!("warning: {message}");
    }
    let report::Counts { tests, failures, errors, skipped } = report.counts();
    match (&arguments.output, &arguments.timings) {
        (Some(path), _) => save(path, &report.take_document()?)?,
        (None, None) => io::stdout().write_all(report.take_document()?.as_bytes())?,
        (None, Some(_)) => {}
    }
    if let Some(path) = &arguments.timings {
        save(path, &report.timings.to_string())?;
    }
    eprintln!("tests: {tests}, failures: {failures}, errors: {errors}, skipped: {skipped}");
    Ok(ExitCode::SUCCESS)
}

/// Joins the reports of one run's platforms, naming each suite after its platform.
pub fn join_platforms<'a>(
    reports: impl Iterator<Item = (&'a String, PathBuf)>,
    output: &Path,
) -> Result<()> {
    let mut report = Report::default();
    for (platform, path) in reports {
        report.prefix = format!("{platform} ");
        if input::read(&path, &mut |root| report.add(root)).is_err() {
            report.add_error("(run)", "the tests for this platform did not run to their end", None);
        }
    }
    save(output, &report.take_document()?)
}
