//! Reads runs whose names and order are not known beforehand, such as rustdoc's.
//!
//! A run is one or more sections. Each has a header with a count, that many results, the tests'
//! own output, and a closing line. The tests' output may look like anything, so results are read
//! only while the count is open, and only a closing that agrees with them ends a section.

use std::collections::HashMap;

use super::lines::{CLOSING, DOTS, MODES, header, output_heading};
use crate::excerpt::Excerpt;

/// The output kept for one test, and for all the tests of a section, at most.
const OUTPUT_OF_ONE: usize = 1 << 20;
const OUTPUT_OF_ALL: usize = 32 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Passed,
    /// With the reason, which may be empty.
    Ignored(String),
    /// With the test's output.
    Failed(String),
}

#[derive(Clone)]
pub struct Reported {
    pub name: String,
    pub status: Status,
    /// It came after some test's output, so that test could have forged it.
    pub doubtful: bool,
}

/// Turns lines into results: passes at once, failures when their output is complete.
#[derive(Default)]
pub struct Reader {
    section: Option<Section>,
    seen_output: bool,
}

impl Reader {
    pub fn read(&mut self, line: &str, report: &mut dyn FnMut(Reported)) {
        let Some(section) = &mut self.section else {
            self.section = header(line).map(|awaited| Section { awaited, ..Section::default() });
            return;
        };
        if section.awaited > 0 {
            if let Some((name, status)) = result(line) {
                section.count(name, &status);
                if !matches!(status, Status::Failed(_)) {
                    report(Reported { name: name.into(), status, doubtful: self.seen_output });
                }
            }
        } else if section.is_closed_by(line) {
            section.held.clear();
            self.finish(report);
        } else {
            self.seen_output |= !line.is_empty();
            section.read_output(line);
        }
    }

    /// Reports the failures still held. False if the text stopped in the middle of a section.
    pub fn finish(&mut self, report: &mut dyn FnMut(Reported)) -> bool {
        let Some(mut section) = self.section.take() else { return true };
        section.release_held();
        for (name, mut output) in section.failed.into_iter().zip(section.outputs) {
            let status = Status::Failed(output.take().trim_matches('\n').into());
            report(Reported { name, status, doubtful: self.seen_output });
        }
        false
    }
}

fn result(line: &str) -> Option<(&str, Status)> {
    let line = line.strip_prefix("test ")?;
    line.match_indices(DOTS).find_map(|(at, dots)| {
        let status = match &line[at + dots.len()..] {
            "ok" => Status::Passed,
            "ignored" => Status::Ignored(String::new()),
            word if word.starts_with("FAILED") => Status::Failed(String::new()),
            word => Status::Ignored(word.strip_prefix("ignored, ")?.into()),
        };
        let name = &line[..at];
        Some((MODES.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name), status))
    })
}

#[derive(Default)]
struct Section {
    awaited: usize,
    passed: usize,
    ignored: usize,
    failed: Vec<String>,
    /// For each name that failed, its places in `failed`.
    places: HashMap<String, Vec<usize>>,
    /// Parallel to `failed`, once all results are in.
    outputs: Vec<Excerpt>,
    current: Option<usize>,
    /// Lines that may be the closing list of failures, or may yet prove to be output.
    held: Vec<String>,
}

impl Section {
    fn count(&mut self, name: &str, status: &Status) {
        self.awaited -= 1;
        match status {
            Status::Passed => self.passed += 1,
            Status::Ignored(_) => self.ignored += 1,
            Status::Failed(_) => {
                self.places.entry(name.into()).or_default().push(self.failed.len());
                self.failed.push(name.into());
            }
        }
    }

    fn is_closed_by(&self, line: &str) -> bool {
        let Some(counts) = line.strip_prefix(CLOSING) else { return false };
        let Self { passed, ignored, .. } = self;
        let failed = self.failed.len();
        let word = if failed == 0 { "ok" } else { "FAILED" };
        (failed == 0 || self.held.len() == failed + 2)
            && counts.starts_with(&format!(
                "{word}. {passed} passed; {failed} failed; {ignored} ignored;"
            ))
    }

    fn read_output(&mut self, line: &str) {
        if self.continues_closing_list(line) {
            return self.held.push(line.into());
        }
        self.release_held();
        if line == "failures:" {
            self.held.push(line.into());
        } else if let Some(place) = self.block_opened_by(line) {
            self.current = Some(place);
        } else if let Some(place) = self.current {
            self.outputs[place].push_line(line);
        }
    }

    /// The list is `failures:`, an indented name for each, and a blank line.
    fn continues_closing_list(&self, line: &str) -> bool {
        match self.held.len() {
            0 => false,
            held if held <= self.failed.len() => {
                line.strip_prefix("    ").is_some_and(|name| self.places.contains_key(name))
            }
            held => held == self.failed.len() + 1 && line.is_empty(),
        }
    }

    fn release_held(&mut self) {
        let share = (OUTPUT_OF_ALL / self.failed.len().max(1)).min(OUTPUT_OF_ONE);
        self.outputs.resize_with(self.failed.len(), || Excerpt::new(share));
        for line in self.held.drain(..) {
            if let Some(place) = self.current {
                self.outputs[place].push_line(&line);
            }
        }
    }

    fn block_opened_by(&self, line: &str) -> Option<usize> {
        let name = output_heading(line)?;
        let unopened =
            |&place: &usize| self.current != Some(place) && self.outputs[place].is_empty();
        self.places.get(name)?.iter().copied().find(unopened)
    }
}

#[cfg(test)]
mod tests;
