//! Suites that `#[verdicts::suite]` mounts: `Generated`, `Files`, `Programs`, and a user's own drivers.

mod custom;
mod files;
mod generated;
mod programs;
mod siblings;

use std::fs;

use tests::{Fixture, Run};

/// The fixture whose suites are over a folder, filled with these files.
struct Folder(Fixture);

impl Folder {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = Self(Fixture::new("mounts", "folders"));
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path("t").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.0.path("t").join(name)).ok()
    }

    /// Runs the programs, with the commands that the fixture calls `suite`.
    fn run(&self, suite: &str, arguments: &[&str]) -> Run {
        Run::of(self.0.command().env("SUITE", suite).args(["--under", "p"]).args(arguments))
    }

    fn json(&self, suite: &str) -> Run {
        self.run(suite, &["--format", "json"])
    }
}

/// Runs a folder of programs. Each row is a path, its text, its outcome, and part of its message.
#[track_caller]
fn judge(suite: &str, rows: &[(&str, &str, &str, &str)]) -> (Folder, Run) {
    let folder = Folder::new(&[]);
    rows.iter().for_each(|(path, text, ..)| folder.write(path, text));
    let run = folder.json(suite);
    let programs = rows.iter().filter(|(_, _, outcome, _)| !outcome.is_empty());
    assert_eq!(run.outcomes().len(), programs.clone().count(), "{run}");
    for (path, _, outcome, message) in programs {
        let name = format!("p::{}", path.rsplit_once('.').unwrap().0.replace('/', "::"));
        let said = run.field(&name, "message");
        assert_eq!(run.field(&name, "outcome"), *outcome, "{path}: {said}");
        assert!(said.contains(message), "{path}: no {message:?} in {said:?}");
    }
    (folder, run)
}
