//! What one libtest process has done so far, read from its `pretty` output.
//!
//! libtest starts tests in order whenever a thread is free, so each result shows the next start.
//! C code and child processes write to the same pipe, and can come between any two of libtest's
//! writes or imitate them. A result therefore counts only for a test that is running, and only the
//! closing list of failures is final.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use super::lines::{CLOSING, DOTS, SHOULD_PANIC, counts, header, output_heading, result_word};
use crate::excerpt::Excerpt;
use crate::subprocess::print;
use crate::transcript::as_text;

/// A longer line is read in pieces, which leave room for the start of an announcement.
const LONGEST_LINE: usize = 64 << 10;
const LONGEST_ANNOUNCEMENT: usize = 8 << 10;
/// libtest writes a result this soon after its announcement, whatever comes between them.
const RESULT_DELAY: Duration = Duration::from_millis(50);
const OUTSIDE_KEPT: usize = 16 << 10;
const FAILURES: &str = "failures:\n";
const SUCCESSES: &str = "successes:\n";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Waiting,
    Running,
    Passed,
    Failed,
    /// It has finished, but other output hid or imitated its result.
    Unclear,
}

pub struct Test<'a> {
    pub name: &'a str,
    pub status: Status,
    pub started: Duration,
    pub ended: Duration,
    /// What libtest captured, which it prints only after the last test.
    pub captured: Excerpt,
    /// All else that was written while it ran.
    pub uncaptured: Excerpt,
    /// Whether another test may have written some of that.
    pub overlapped: bool,
    /// It was running when a child started a libtest run of its own.
    beside_child: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Results,
    Summary,
}

pub struct Progress<'a> {
    pub tests: Vec<Test<'a>>,
    pub running: Vec<usize>,
    /// How many tests have started.
    pub started: usize,
    /// Tests that have passed, oldest first, for the caller to take.
    pub passes: VecDeque<usize>,
    pub first_failure: Option<usize>,
    /// When a test last started or ended.
    pub changed: Duration,
    /// What was written while no test was running.
    pub outside: Excerpt,
    /// The failures, by the last summary that counted all the tests.
    closing: Option<Vec<usize>>,
    threads: usize,
    /// Whether uncaptured output is also printed as it comes.
    echo: bool,
    indices: HashMap<&'a str, usize>,
    phase: Phase,
    now: Duration,
    unread: Vec<u8>,
    /// The test last announced, and whether the text that comes next is its result.
    announced: Option<(usize, bool)>,
    announced_at: Duration,
    /// With one thread, text that is a result if an announcement or the summary follows it.
    held: String,
    /// With one thread, whether the running test's output has what may be a garbled `FAILED`.
    may_have_failed: bool,
    /// Children's libtest runs that have begun and not closed.
    children: usize,
    /// The most tests that one of them has had.
    largest_child: usize,
    after_child_header: bool,
    /// Tests that may still be running, since their results may have been a child's.
    maybe_running: Vec<usize>,
    /// The known names since the last `failures:`.
    listed: Vec<usize>,
    /// The tests whose captured output has begun, in order.
    blocks: Vec<usize>,
}

impl<'a> Progress<'a> {
    /// `names` are in libtest's order.
    pub fn new(names: &[&'a str], threads: usize, max_output: usize, echo: bool) -> Self {
        let test = |&name| Test {
            name,
            status: Status::Waiting,
            started: Duration::ZERO,
            ended: Duration::ZERO,
            captured: Excerpt::new(max_output),
            uncaptured: Excerpt::new(max_output),
            overlapped: false,
            beside_child: false,
        };
        Self {
            tests: names.iter().map(test).collect(),
            running: Vec::new(),
            started: 0,
            passes: VecDeque::new(),
            first_failure: None,
            changed: Duration::ZERO,
            outside: Excerpt::new(OUTSIDE_KEPT),
            closing: None,
            threads,
            echo,
            indices: names.iter().copied().zip(0..).collect(),
            phase: Phase::Starting,
            now: Duration::ZERO,
            unread: Vec::new(),
            announced: None,
            announced_at: Duration::ZERO,
            held: String::new(),
            may_have_failed: false,
            children: 0,
            largest_child: 0,
            after_child_header: false,
            maybe_running: Vec::new(),
            listed: Vec::new(),
            blocks: Vec::new(),
        }
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    pub fn advance(&mut self, time: Duration) {
        self.now += time;
    }

    /// How long the running test that started last has run.
    pub fn youngest(&self) -> Option<Duration> {
        self.running.last().map(|&index| self.now - self.tests[index].started)
    }

    pub fn read(&mut self, bytes: &[u8]) {
        let mut unread = std::mem::take(&mut self.unread);
        unread.extend_from_slice(bytes);
        let mut done = 0;
        for line in unread.split_inclusive(|&byte| byte == b'\n') {
            let text = as_text(line);
            let mut rest = text.as_str();
            while self.phase == Phase::Results
                && let Some((start, end, index)) = self.announcement(rest)
            {
                self.read_piece(&rest[..start]);
                self.announce(index, &rest[start..end]);
                rest = &rest[end..];
            }
            let length = match rest.len() {
                length if rest.ends_with('\n') => length,
                length if length > LONGEST_LINE => {
                    let mut cuts = (0..length - LONGEST_ANNOUNCEMENT).rev();
                    cuts.find(|&cut| rest.is_char_boundary(cut)).unwrap_or(0)
                }
                _ => 0,
            };
            self.read_piece(&rest[..length]);
            done += text.len() - rest.len() + length;
        }
        unread.drain(..done);
        self.unread = unread;
    }

    /// Reads an unfinished line, for when no more is coming for now. One that may be libtest's is
    /// left: it writes its lines in pieces, and a busy machine can hold it up between any two.
    pub fn flush(&mut self) {
        let line = &self.unread;
        if !(line.starts_with(b"test ") || line.ends_with(b"ok") || line.ends_with(b"FAILED")) {
            self.read_unfinished();
        }
    }

    fn read_unfinished(&mut self) {
        let unread = std::mem::take(&mut self.unread);
        self.read_piece(&as_text(&unread));
    }

    /// Takes in the end of the output. Gives the number of failures, if libtest's summary came.
    /// `succeeded` is `None` unless the exit code is one that libtest gives.
    pub fn close(&mut self, succeeded: Option<bool>) -> Option<usize> {
        self.read_unfinished();
        self.release_held();
        for &index in &self.running {
            self.tests[index].ended = self.now;
        }
        let failed = self.closing.take()?;
        // A test can swallow the results of others, but a summary this early may also be a child's.
        let is_early = !self.running.is_empty() || self.started < self.tests.len();
        let may_be_a_child_s = self.largest_child >= self.tests.len();
        if is_early && (may_be_a_child_s || succeeded != Some(failed.is_empty())) {
            return None;
        }
        self.running.clear();
        self.tests.iter_mut().for_each(|test| test.status = Status::Passed);
        failed.iter().for_each(|&index| self.tests[index].status = Status::Failed);
        for (status, list) in [(Status::Passed, SUCCESSES), (Status::Failed, FAILURES)] {
            let last = self.blocks.iter().rfind(|&&index| self.tests[index].status == status);
            if let Some(&last) = last {
                self.tests[last].captured.cut_from_last(&format!("\n{list}"));
            }
        }
        Some(failed.len())
    }

    /// Where `test NAME ... ` is in `line`, and for which test.
    fn announcement(&self, line: &str) -> Option<(usize, usize, usize)> {
        line.match_indices(DOTS).find_map(|(dots, _)| {
            // The names of benchmarks are padded.
            let named = line[..dots].strip_suffix(SHOULD_PANIC).unwrap_or(&line[..dots]).trim_end();
            let (before, name) = named.rsplit_once("test ")?;
            Some((before.len(), dots + DOTS.len(), *self.indices.get(name)?))
        })
    }

    /// One thread announces a test as it starts, and several as it ends.
    fn announce(&mut self, index: usize, text: &str) {
        let after_child_header = std::mem::take(&mut self.after_child_header);
        if self.threads == 1 {
            if index == self.started && !after_child_header {
                self.end_turn();
                return self.start_more();
            }
            self.release_held();
            return self.keep(text);
        }
        let was_unsure = self.maybe_running.contains(&index);
        let is_own = match self.tests[index].status {
            Status::Waiting => {
                self.announced = None;
                return self.keep(text);
            }
            Status::Running if self.may_be_imitated(index) => {
                self.maybe_running.push(index);
                self.end(index, Status::Unclear);
                false
            }
            Status::Running => {
                self.end(index, Status::Unclear);
                true
            }
            _ if was_unsure => {
                self.maybe_running.retain(|&other| other != index);
                self.end(index, Status::Unclear);
                true
            }
            _ => false,
        };
        (self.announced, self.announced_at) = (Some((index, is_own)), self.now);
        if !is_own {
            self.keep(text);
        }
        self.start_more();
    }

    fn may_be_imitated(&self, index: usize) -> bool {
        self.children > 0 && self.tests[index].beside_child
    }

    fn start_more(&mut self) {
        while self.running.len() < self.threads && self.started < self.tests.len() {
            let test = &mut self.tests[self.started];
            (test.status, test.started) = (Status::Running, self.now);
            self.running.push(self.started);
            (self.started, self.changed) = (self.started + 1, self.now);
        }
    }

    fn end(&mut self, index: usize, status: Status) {
        self.running.retain(|&other| other != index);
        (self.tests[index].ended, self.changed, self.closing) = (self.now, self.now, None);
        self.set_status(index, status);
    }

    fn set_status(&mut self, index: usize, status: Status) {
        self.tests[index].status = status;
        match status {
            Status::Passed => self.passes.push_back(index),
            Status::Failed => self.first_failure = self.first_failure.or(Some(index)),
            _ => {}
        }
    }

    /// With one thread, a test's result is the last that is written before the next begins.
    fn end_turn(&mut self) {
        let Some(&index) = self.running.first() else { return };
        let may_have_failed = std::mem::take(&mut self.may_have_failed);
        let status = match std::mem::take(&mut self.held).trim_end() {
            "ok" if !may_have_failed && !self.may_be_imitated(index) => Status::Passed,
            "ok" => Status::Unclear,
            _ if may_have_failed => Status::Failed,
            _ => Status::Unclear,
        };
        self.end(index, status);
    }

    /// `piece` is a line, or a part of one, with no announcement.
    fn read_piece(&mut self, piece: &str) {
        if piece.is_empty() {
            return;
        }
        let opens_summary = piece == FAILURES || piece == SUCCESSES || is_closing(piece);
        match self.phase {
            Phase::Starting if header(piece).is_some() => {
                self.phase = Phase::Results;
                if self.threads > 1 {
                    self.start_more();
                }
            }
            Phase::Starting => self.keep(piece),
            Phase::Results if opens_summary && self.has_all_results() => {
                self.end_turn();
                (self.phase, self.announced) = (Phase::Summary, None);
            }
            Phase::Results => self.read_results(piece),
            Phase::Summary => self.read_summary(piece, opens_summary),
        }
        self.read_closing(piece);
    }

    fn has_all_results(&self) -> bool {
        self.started == self.tests.len() && (self.running.is_empty() || self.held.ends_with("\n\n"))
    }

    fn read_results(&mut self, piece: &str) {
        if piece.starts_with("test ") && piece.contains(" ... ignored") && self.children == 0 {
            return;
        }
        self.after_child_header = header(piece).is_some();
        if let Some(count) = header(piece) {
            (self.children, self.largest_child) =
                (self.children + 1, self.largest_child.max(count));
            self.running.iter().for_each(|&index| self.tests[index].beside_child = true);
        } else if counts(piece).is_some() {
            self.children = self.children.saturating_sub(1);
        }
        let word = piece.trim_end();
        let says_failed =
            (word.starts_with("FAILED") || word.ends_with("FAILED")) && !word.contains(DOTS);
        if self.threads == 1 {
            self.may_have_failed |= says_failed;
            return self.hold_result(piece);
        }
        let Some((index, is_own)) = self.announced else { return self.keep(piece) };
        self.announced = Some((index, false));
        let is_result = is_own || self.now < self.announced_at + RESULT_DELAY;
        if says_failed && is_result && !self.maybe_running.contains(&index) {
            self.set_status(index, Status::Failed);
        } else if is_own && word == "ok" {
            self.set_status(index, Status::Passed);
        }
        if !(is_own && (word == "ok" || word == "FAILED")) {
            self.keep(piece);
        }
    }

    fn hold_result(&mut self, piece: &str) {
        if piece == "\n" && result_word(&self.held).is_some() {
            return self.held.push('\n');
        }
        let word = result_word(piece).unwrap_or_default();
        self.release_held();
        self.keep(&piece[..piece.len() - word.len()]);
        self.held = word.into();
    }

    fn release_held(&mut self) {
        let held = std::mem::take(&mut self.held);
        self.keep(&held);
    }

    fn read_summary(&mut self, piece: &str, is_heading: bool) {
        let name = piece.strip_suffix('\n').and_then(output_heading);
        let opened = name.and_then(|name| self.indices.get(name).copied());
        let is_new = |&index: &usize| {
            self.tests[index].captured.is_empty() && self.blocks.last() != Some(&index)
        };
        match (opened.filter(is_new), self.blocks.last()) {
            (Some(index), _) => self.blocks.push(index),
            (None, Some(&index)) => {
                self.tests[index].captured.push(piece);
                if self.closing.is_some() {
                    self.outside.push(piece);
                }
            }
            (None, _) if is_heading || self.listed_test(piece).is_some() => {}
            (None, _) => self.keep(piece),
        }
    }

    fn listed_test(&self, piece: &str) -> Option<usize> {
        self.indices.get(piece.strip_suffix('\n')?.rsplit_once("    ")?.1).copied()
    }

    /// Runs in every phase, so that a result that was missed cannot hide the summary.
    fn read_closing(&mut self, piece: &str) {
        if piece == FAILURES {
            self.listed.clear();
        } else if let Some(index) = self.listed_test(piece) {
            self.listed.push(index);
        } else if let Some((passed, failed)) = counts(piece)
            && passed.checked_add(failed) == Some(self.tests.len())
            && (failed == 0 || failed == self.listed.len())
        {
            self.closing = Some(self.listed[..failed].to_vec());
        }
    }

    /// Gives text that is not libtest's to every test that may have written it.
    fn keep(&mut self, text: &str) {
        let mut writers = [&self.running[..], &self.maybe_running].concat();
        if self.phase == Phase::Summary && self.threads == 1 && text != "\n" {
            // The last test may have imitated the summary.
            writers.push(self.started - 1);
        }
        if text.is_empty() || (writers.is_empty() && text == "\n") {
            return;
        }
        if self.echo {
            print(text.as_bytes());
        }
        if self.running.is_empty() {
            self.outside.push(text);
        }
        for &index in &writers {
            self.tests[index].uncaptured.push(text);
            self.tests[index].overlapped |= writers.len() > 1;
        }
    }
}

fn is_closing(piece: &str) -> bool {
    piece.starts_with(CLOSING) || counts(piece).is_some()
}

#[cfg(test)]
mod tests;
