//! `--logfile`: libtest's one line for each result.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::describe::{self, Names};
use super::sink::Sink;
use super::text::{self, put};
use crate::model::{Outcome, Tally, Test, Verdict};

pub struct Logfile {
    path: PathBuf,
    names: Names,
    lines: String,
    sink: Sink,
}

impl Logfile {
    pub fn create(path: &Path, names: Names) -> Result<Self, String> {
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        let file = folder.and_then(|()| File::create(path)).map_err(|it| complaint(path, it))?;
        Ok(Self { path: path.into(), names, lines: String::new(), sink: Sink::new(Box::new(file)) })
    }

    pub fn finished(&mut self, test: &Test, verdict: &Verdict) {
        self.lines.push_str(match verdict.tally {
            Tally::Passed => "ok",
            Tally::Failed => "failed",
            Tally::Ignored => "ignored",
        });
        let explained = !matches!(verdict.tally, Tally::Passed) && verdict.outcome != Outcome::Fail;
        if explained && let Some(message) = describe::message(verdict) {
            put!(self.lines, ": {}", text::headline(&message));
        }
        self.lines.push(' ');
        self.names.push(&mut self.lines, test, text::push_inline);
        self.lines.push('\n');
    }

    pub fn flush(&mut self) -> Result<(), String> {
        self.sink.write(&self.lines);
        self.lines.clear();
        self.sink.status().map_err(|error| complaint(&self.path, error))
    }
}

fn complaint(path: &Path, error: io::Error) -> String {
    format!("cannot write the log file {}: {error}", path.display())
}
