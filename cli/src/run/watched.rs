//! The hidden options of a run that `watch` has started.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::PathBuf;

use clap::ValueEnum;

use crate::changed::store;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Extent {
    Changed,
    All,
    Failed,
}

/// What `watch` tells one of its runs.
#[derive(clap::Args)]
pub struct Watched {
    #[arg(long = "watch-extent", hide = true)]
    pub extent: Option<Extent>,
    /// Replaces the filters before `--`.
    #[arg(long = "watch-filter", hide = true)]
    pub filter: Option<OsString>,
    /// Where to list the run's inputs.
    #[arg(long = "watch-inputs", hide = true)]
    inputs: Option<PathBuf>,
}

impl Watched {
    pub fn report_inputs(&self, roots: &Vec<PathBuf>) -> io::Result<()> {
        self.inputs.as_ref().map_or(Ok(()), |file| store::save(file, roots))
    }

    /// A run may build while the one that it replaces still tears down, but may start no test.
    pub fn await_turn(&self) {
        if self.extent.is_some() {
            let _ = io::stdin().read_to_end(&mut Vec::new());
        }
    }
}
