//! `cargo verdicts check`: finds the tests that escape registration.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::cargo::Cargo;

#[derive(clap::Args)]
pub struct Arguments {
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    Cargo::new(arguments.manifest_path).metadata()?;
    bail!("this build cannot check yet")
}
