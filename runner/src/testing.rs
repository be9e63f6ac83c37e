//! What the unit tests of several modules share.

use std::path::PathBuf;
use std::time::Duration;

use crate::history::{ExistingTests, Reason, RunKey, Store};
use crate::model::{Attempt, Ending, Outcome, Target, TargetKind, Test, Verdict};
use crate::options::{self, Options, Sources};

/// A temporary folder that is yet to be made, and is removed on drop.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn new() -> Self {
        Self(std::env::temp_dir().join(format!("verdicts-unit-{:x}", fastrand::u64(..))))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

pub fn library(package: &str) -> Target {
    Target { package: package.into(), kind: TargetKind::Lib, name: package.into() }
}

/// Parses options as they would be typed in a shell.
pub fn parse_options(
    defaults: &str,
    variables: &[(&str, &str)],
    line: &str,
) -> Result<Options, String> {
    let arguments = shlex::split(line).unwrap().into_iter().map(Into::into).collect();
    let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
    options::parse(Sources { defaults, arguments, variable: &variable, nested: false })
}

pub fn verdict_of(outcome: Outcome, millis: u64) -> Verdict {
    let attempt = Attempt { wall: Duration::from_millis(millis), ..Attempt::new(Ending::Passed) };
    Verdict { outcome, tally: outcome.tally(), reason: None, attempt, earlier: Vec::new() }
}

/// Records a run of a build that holds the tests `existing`, and returns any note.
pub fn record_run(
    store: &Store,
    existing: &[&'static str],
    results: &[(&str, Outcome, u64)],
) -> Option<String> {
    let build = crate::fingerprint::fingerprint(&existing.join(" "));
    let mut recording = store.recording(RunKey { id: None, build });
    for &(name, outcome, millis) in results {
        let reason = outcome.is_red().then(|| Reason {
            message: format!("broke after\n{millis} ms"),
            location: Some("src/lib.rs:1:5".into()),
        });
        recording.add(&Test::named(name), &verdict_of(outcome, millis), reason);
    }
    recording.save(ExistingTests { native: &|| existing.to_vec(), mounted: &[], unlisted: &[] })
}
