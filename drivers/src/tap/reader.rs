//! Reads TAP 12 to 14, a line at a time and in bounded memory. It touches nothing outside itself.

use super::document::{Document, Reported};
use super::line::{self, Directive, Line, Point};

const SUBTEST_INDENT: usize = 4;
const YAML_INDENT: usize = 2;
const DEEPEST: usize = 32;
/// Past this many, points are still judged, but only a few more failures are reported.
const MOST_REPORTED: usize = 50_000;
const MORE_FAILURES: usize = 1000;
const NOTES_OF_ONE: usize = 16 << 10;
/// For all names, reasons and diagnostics together.
const TEXT_OF_ALL: usize = 8 << 20;
/// With no plan to go by, a program that gives this many points is stopped.
const MOST_UNPLANNED: u64 = 1_000_000;

/// What the output amounts to, apart from its points.
#[derive(Debug, PartialEq)]
pub enum Conclusion {
    Complete,
    Skipped(String),
    Broken(String),
}

pub struct Reader {
    /// The whole, then each subtest that is open.
    documents: Vec<Document>,
    version: u8,
    /// The depth of the latest point, while diagnostics may still follow it.
    latest: Option<usize>,
    /// That point, if it failed.
    failing: Option<Reported>,
    in_yaml: bool,
    /// Why nothing more is read.
    halt: Option<String>,
    /// Points of any depth that were read, and that were reported.
    pub points: u64,
    reported: usize,
    text: usize,
    lost_failure: bool,
}

type Report<'a> = &'a mut dyn FnMut(Reported);

impl Default for Reader {
    fn default() -> Self {
        Self {
            documents: vec![Document::default()],
            version: 12,
            latest: None,
            failing: None,
            in_yaml: false,
            halt: None,
            points: 0,
            reported: 0,
            text: 0,
            lost_failure: false,
        }
    }
}

impl Reader {
    /// Whether the output is broken, whatever may follow.
    pub fn is_broken(&self) -> bool {
        self.halt.is_some() || self.documents[0].flaw.is_some()
    }

    pub fn read(&mut self, line: &str, report: Report) {
        let line = line.strip_prefix('\u{feff}').unwrap_or(line).trim_end();
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        if self.halt.is_some() || text.is_empty() || self.read_yaml(line, indent) {
            return;
        }
        let depth = indent / SUBTEST_INDENT;
        match line::parse(text) {
            Line::BailOut("") => self.halt = Some("bailed out".into()),
            Line::BailOut(reason) => self.halt = Some(format!("bailed out: {reason}")),
            _ if !indent.is_multiple_of(SUBTEST_INDENT) => {}
            Line::Point(_) | Line::Plan(..) if depth > DEEPEST => {
                self.halt = Some(format!("subtests are nested more than {DEEPEST} deep"));
            }
            Line::Point(point) => {
                self.reach(depth, report);
                if point.description.ends_with('{') {
                    self.documents[depth].opener = Some(point);
                } else {
                    self.take(point, depth, report);
                }
            }
            Line::Plan(count, skip_reason) => {
                self.reach(depth, report);
                self.close_below(depth, report);
                self.documents[depth].set_plan(count, skip_reason);
            }
            Line::Version(version) if depth == 0 && self.points == 0 => match version {
                "12" | "13" | "14" => self.version = version.parse().unwrap_or(self.version),
                _ => self.halt = Some(format!("TAP version {version} is not one of 12 to 14")),
            },
            Line::Comment(comment) => match comment.strip_prefix("Subtest: ") {
                // Old versions of Test::More indent it with the subtest, which is not yet open.
                Some(name) => {
                    let depth = depth.min(self.documents.len() - 1);
                    self.documents[depth].announced = Some(name.into());
                }
                None if self.latest == Some(depth) => self.note(comment),
                None => {}
            },
            Line::Other if text == "}" && depth < self.documents.len() => {
                if let Some(mut point) = self.documents[depth].opener.take() {
                    point.description = point.description.trim_end_matches(['{', ' ']).into();
                    self.take(point, depth, report);
                }
            }
            Line::Version(_) | Line::Other => {}
        }
    }

    /// Reports the points still held. A subtest that was left open is cut short.
    pub fn finish(mut self, report: Report) -> Conclusion {
        if self.in_yaml {
            self.leave_yaml_open();
        }
        self.reach(0, report);
        self.close_below(0, report);
        let whole = &mut self.documents[0];
        match self.halt.or_else(|| Some(format!("bad TAP: {}", whole.final_error()?))) {
            Some(reason) => Conclusion::Broken(reason),
            None if self.lost_failure => Conclusion::Broken("too many points failed".into()),
            None if whole.count == 0 => Conclusion::Skipped(std::mem::take(&mut whole.skip_reason)),
            None => Conclusion::Complete,
        }
    }

    /// Whether the line belongs to a YAML block.
    fn read_yaml(&mut self, line: &str, indent: usize) -> bool {
        let Some(depth) = self.latest else { return false };
        let margin = depth * SUBTEST_INDENT + YAML_INDENT;
        match (self.in_yaml, (indent >= margin).then(|| &line[margin..])) {
            (false, Some("---")) => self.in_yaml = true,
            (false, _) => return false,
            (true, Some("...")) => self.in_yaml = false,
            (true, Some(text)) => self.note(text),
            (true, None) => {
                self.leave_yaml_open();
                return false;
            }
        }
        true
    }

    /// Before version 13 it was not YAML, only lines that mean nothing.
    fn leave_yaml_open(&mut self) {
        self.in_yaml = false;
        if self.version >= 13 {
            self.documents[0].add_error("a YAML block has no closing `...`".into());
        }
    }

    fn note(&mut self, text: &str) {
        if let Some(Reported { failure: Some(notes), .. }) = &mut self.failing
            && notes.len() < NOTES_OF_ONE
            && self.text < TEXT_OF_ALL
        {
            self.text += text.len() + 1;
            notes.push('\n');
            notes.push_str(text);
        }
    }

    /// Readies the document at `depth` for a point or a plan.
    fn reach(&mut self, depth: usize, report: Report) {
        self.release(report);
        while self.documents.len() <= depth {
            self.documents.push(Document::default());
        }
        if let Some(point) = self.documents[depth].opener.take() {
            self.take(point, depth, report);
            self.release(report);
        }
    }

    /// Ends the subtests that no point has closed.
    fn close_below(&mut self, depth: usize, report: Report) {
        while self.documents.len() > depth + 1 {
            let outer = self.documents.len() - 2;
            let document = &mut self.documents[outer];
            let description = document.announced.take().unwrap_or_default();
            let point = document.opener.take();
            let point =
                point.unwrap_or(Point { ok: true, number: None, description, directive: None });
            let inner = &mut self.documents[outer + 1];
            let flaw = inner.final_error().unwrap_or_else(|| "no point closes it".into());
            inner.flaw = Some(flaw);
            self.take(point, outer, report);
            self.release(report);
        }
    }

    fn take(&mut self, point: Point, depth: usize, report: Report) {
        self.release(report);
        let mut subtest = None;
        if self.documents.len() > depth + 1 {
            self.reach(depth + 1, report);
            self.close_below(depth + 1, report);
            subtest = self.documents.pop();
        }
        let Point { ok, number, description, directive } = point;
        let number = self.documents[depth].count(number, self.version >= 14);
        self.documents[depth].announced = None;
        self.points += 1;
        if self.documents[depth].plan.is_none() && self.documents[depth].count > MOST_UNPLANNED {
            self.halt = Some(format!("stopped after {MOST_UNPLANNED} points with no plan"));
        }

        let flaw = subtest.as_mut().and_then(Document::final_error);
        let failure = flaw.map(|flaw| format!("bad TAP in the subtest: {flaw}"));
        let failure = failure.or_else(|| (!ok).then(|| "not ok".into()));
        let mut result = Reported { name: String::new(), failure, directive };
        let children = subtest.map_or(Vec::new(), |subtest| subtest.held);
        if result.directive.is_none() && children.iter().any(Reported::is_bad) {
            result.failure.get_or_insert_with(|| "a point of the subtest failed".into());
        }
        if !self.has_room_for(&result) && children.is_empty() {
            self.lost_failure |= result.is_bad();
            self.latest = Some(depth);
            return;
        }
        result.name = self.documents[depth].name(description, number);
        self.reported += 1;
        self.text += result.name.len();
        if let Some(Directive::Skip(reason) | Directive::Todo(reason)) = &mut result.directive {
            *reason = reason.chars().take(if self.text < TEXT_OF_ALL { 1000 } else { 0 }).collect();
            self.text += reason.len();
        }
        for mut child in children {
            if result.directive.is_some() && child.is_bad() {
                child.directive = result.directive.clone().filter(|_| child.failure.is_some());
            }
            child.name = self.documents[depth].claim(format!("{}::{}", result.name, child.name));
            self.text += result.name.len();
            self.pass_on(child, depth, report);
        }
        self.latest = Some(depth);
        if result.failure.is_some() {
            self.failing = Some(result);
        } else {
            self.pass_on(result, depth, report);
        }
    }

    fn has_room_for(&self, result: &Reported) -> bool {
        match result.is_bad() {
            true => self.reported < MOST_REPORTED + MORE_FAILURES,
            false => self.reported < MOST_REPORTED && self.text < TEXT_OF_ALL,
        }
    }

    /// No more diagnostics can come for the latest point.
    fn release(&mut self, report: Report) {
        if let (Some(depth), Some(result)) = (self.latest.take(), self.failing.take()) {
            self.pass_on(result, depth, report);
        }
    }

    fn pass_on(&mut self, result: Reported, depth: usize, report: Report) {
        if depth == 0 { report(result) } else { self.documents[depth].held.push(result) }
    }
}
