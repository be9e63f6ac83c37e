//! Other frameworks' tests, run through their drivers against the real programs.

mod libtest;

use std::ffi::OsStr;
use std::process::Command;

use tests::{Fixture, Run};

/// The driver that the fixture mounts as `mount`, on some suite.
struct Mounted {
    fixture: Fixture,
    mount: &'static str,
    suite: std::path::PathBuf,
}

impl Mounted {
    fn new(mount: &'static str, suite: impl AsRef<OsStr>) -> Self {
        Self { fixture: Fixture::new("foreign", "mounts"), mount, suite: suite.as_ref().into() }
    }

    fn command(&self) -> Command {
        let mut command = self.fixture.command();
        command.env("SUITE", &self.suite).env("PYTHONDONTWRITEBYTECODE", "1");
        command.args(["--format=json", "--show-output", "--under", self.mount]);
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.command().args(arguments))
    }
}

/// Asserts that the test's message holds `text`.
#[track_caller]
fn expect_message(run: &Run, test: &str, text: &str) {
    let message = run.field(test, "message");
    assert!(message.contains(text), "no {text:?} in {message:?}");
}
