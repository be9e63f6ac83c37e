//! `history`: what earlier runs found, for every target of a workspace.

mod findings;
mod page;
mod view;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Error, Result, bail};
use verdicts_runner::history::Store;

use crate::FAILURE;
use crate::cargo::Cargo;
use crate::output::save;
use page::Page;
use view::HistoryView;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show only tests whose names hold one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<OsString>,
    /// The harness's filters, `--format json` and `--history-dir`
    #[arg(last = true, value_name = "OPTIONS")]
    harness: Vec<OsString>,
    /// Write one self-contained page here, and print no table
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The directory that the tests were built in
    #[arg(long, value_name = "DIR")]
    target_dir: Option<PathBuf>,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { filters, harness, html, target_dir, manifest_path } = arguments;
    let view = HistoryView::new([filters, harness].concat()).map_err(Error::msg)?;
    let metadata = || Cargo::new(manifest_path).metadata();
    let directory = match (view.directory(), target_dir) {
        (Some(directory), _) if directory.is_absolute() => directory.into(),
        (Some(directory), _) => metadata()?.workspace_root.as_std_path().join(directory),
        (None, Some(target_dir)) => target_dir.join("verdicts/history"),
        (None, None) => {
            let metadata = metadata()?;
            let built_in = metadata.build_directory.unwrap_or(metadata.target_directory);
            built_in.as_std_path().join("verdicts/history")
        }
    };
    let (stores, mut unreadable) = Store::all_in(&directory);
    unreadable.sort();
    for problem in &unreadable {
        eprintln!("error: {problem}");
    }
    let mut code = if unreadable.is_empty() { ExitCode::SUCCESS } else { FAILURE.into() };
    if stores.is_empty() && !unreadable.is_empty() {
        return Ok(code);
    } else if stores.is_empty() {
        bail!("no run has been recorded in {}", directory.display());
    }

    let (mut page, mut has_printed) = (Page::default(), false);
    for store in &stores {
        let shown = match html {
            Some(_) => page.add(store, &view),
            None => view.print(store).map(|printed| has_printed |= printed),
        };
        // One damaged store should not hide the others.
        if let Err(problem) = shown {
            eprintln!("error: {problem}");
            code = FAILURE.into();
        }
    }
    if let Some(path) = html {
        save(&path, &page.render())?;
        eprintln!("history page: {}", path.display());
    } else if !has_printed && code == ExitCode::SUCCESS {
        eprintln!("no test matches the filters");
    }
    Ok(code)
}
