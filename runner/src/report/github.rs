//! GitHub Actions: failures as annotations, and no commands from tests.

use std::path::{Path, PathBuf};

use super::describe::{self, Names};
use super::text::{self, put};
use crate::model::{Location, Test, Verdict};
use crate::options::Format;

/// GitHub shows no more for a whole job.
const MOST_ANNOTATIONS: usize = 50;
const LONGEST_MESSAGE: usize = 4 << 10;

pub struct Annotations {
    names: Names,
    workspace: PathBuf,
    /// GitHub's paths start here, which may be above the workspace.
    checkout: PathBuf,
    count: usize,
    pub commands: String,
}

impl Annotations {
    pub fn new(names: Names, workspace: &Path, checkout: Option<PathBuf>) -> Self {
        let checkout = checkout.filter(|checkout| workspace.starts_with(checkout));
        let checkout = checkout.unwrap_or_else(|| workspace.to_owned());
        Self { names, workspace: workspace.to_owned(), checkout, count: 0, commands: String::new() }
    }

    pub fn finished(&mut self, test: &Test, verdict: &Verdict) {
        if !verdict.fails_run() || self.count == MOST_ANNOTATIONS {
            return;
        }
        self.count += 1;
        // A panic inside a dependency is pinned on the test instead.
        let places = [describe::location(test, verdict), test.location.as_ref()];
        let place = places.into_iter().flatten().find_map(|location| self.place(location));
        let title = property(&format!("{} {}", verdict.outcome, self.names.shown(test)));
        let message = describe::message(verdict).unwrap_or_default();
        let message = data(&text::excerpt(message.as_bytes(), LONGEST_MESSAGE));
        put!(self.commands, "::error {}title={title}::{message}\n", place.unwrap_or_default());
    }

    fn place(&self, Location { file, line, column }: &Location) -> Option<String> {
        let path = self.workspace.join(&**file);
        let path = path.strip_prefix(&self.checkout).ok()?.to_string_lossy();
        let file = property(&path.replace(std::path::MAIN_SEPARATOR, "/"));
        Some(format!("file={file},line={line},col={column},"))
    }
}

fn data(text: &str) -> String {
    text::printable(text, false).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// Respells, in a way that is valid in `format`, what the runner would take for a command: `::`
/// at the start of a line, blanks aside, and `##[` anywhere.
pub fn escape_commands(text: &str, format: Format) -> String {
    let (colon, bracket) = match format {
        Format::Pretty | Format::Terse => ("\\:", "##\\["),
        Format::Json | Format::Tap => ("\\u003a", "##\\u005b"),
        Format::Junit => ("&#58;", "##&#91;"),
    };
    let mut out = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        match line.trim_start() {
            command if command.starts_with("::") => {
                put!(out, "{}{colon}{}", &line[..line.len() - command.len()], &command[1..]);
            }
            _ => out.push_str(line),
        }
    }
    out.replace("##[", bracket)
}
