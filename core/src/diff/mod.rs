//! Shows how two texts differ, on one screen, in a time that grows only with their length.
//!
//! The shortest edit script of two huge texts takes long to find and nobody reads it, so this skips what agrees,
//! aligns a window of lines at each disagreement, and stops when the screen is full.

mod layout;
#[cfg(test)]
mod tests;

use std::ops::Range;

use layout::Layout;

/// How many rows are shown.
const ROWS: usize = 30;
/// How many bytes of a line are shown, of a text and of a value. The second fits 80 columns.
const TEXT_WIDTH: usize = 100;
const VALUE_WIDTH: usize = 62;
/// A changed line is marked only if this many bytes of it, white space apart, are unchanged.
const FEWEST_UNCHANGED: usize = 4;
/// How many unchanged lines are shown on each side of a change.
const CONTEXT: usize = 2;
/// How many lines ahead the texts may come to agree again.
const WINDOW: usize = 150;

/// One row of a diff.
pub struct Row {
    /// It starts with `-`, `+` or a space if it is a line of either side.
    pub text: String,
    /// The bytes that differ from the row that it replaces, or that replaces it. Often empty.
    pub changed: Range<usize>,
}

/// The lines to take out of `expected` (`-`) and put in (`+`) to get `actual`, with no line end after the last.
/// Empty if the texts are equal.
pub fn lines(expected: &str, actual: &str) -> String {
    if expected == actual {
        return String::new();
    }
    let rows = rows(expected, actual, TEXT_WIDTH, &|shown, _| format!("line {shown}"));
    rows.iter().fold("--- expected\n+++ actual".into(), |text, row| text + "\n" + &row.text)
}

/// How the `Debug` texts of two values differ. Empty if they do not, but for spaces and commas.
pub fn values(left: &str, right: &str) -> Vec<Row> {
    let has_lines = left.contains('\n') || right.contains('\n');
    let lay_out = if has_lines { Layout::unchanged } else { Layout::of };
    let (left, right) = (lay_out(left), lay_out(right));
    let heading = |shown, changed: usize| match has_lines {
        true => format!("line {shown}"),
        false => left.path(changed - 1),
    };
    rows(&left.text, &right.text, VALUE_WIDTH, &heading)
}

/// Names a stretch of a diff, from the numbers of its first line and of its first changed line.
type Heading<'a> = &'a dyn Fn(usize, usize) -> String;

fn rows(expected: &str, actual: &str, width: usize, heading: Heading<'_>) -> Vec<Row> {
    let show_last_line_end = expected.ends_with('\n') != actual.ends_with('\n');
    let mut screen = Screen { rows: Vec::new(), width, heading, show_last_line_end };
    let (mut old, mut new, mut line) = (expected, actual, 1);
    loop {
        let same = shared_lines(old, new);
        (old, new) = (&old[same.len()..], &new[same.len()..]);
        let done = old.is_empty() && new.is_empty();
        line = screen.unchanged(same, line, done);
        if done {
            return screen.rows;
        }
        if screen.rows.len() >= ROWS {
            screen.note("(the differences that follow are not shown)".into());
            return screen.rows;
        }
        let (removed, added) = change(old, new);
        screen.changed(&removed, &added);
        line += removed.len();
        let length = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
        (old, new) = (&old[length(&removed)..], &new[length(&added)..]);
    }
}

/// How many bytes at the start of both are the same.
pub fn shared_bytes(one: &[u8], other: &[u8]) -> usize {
    let most = one.len().min(other.len());
    let mut shared = 0;
    for step in [4096, 64, 1] {
        while shared + step <= most && one[shared..shared + step] == other[shared..shared + step] {
            shared += step;
        }
    }
    shared
}

/// The whole lines that both start with.
fn shared_lines<'a>(old: &'a str, new: &str) -> &'a str {
    if old == new {
        return old;
    }
    let shared = &old.as_bytes()[..shared_bytes(old.as_bytes(), new.as_bytes())];
    &old[..shared.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1)]
}

/// The lines at the start of each text that come before the first line of their longest common subsequence.
fn change<'a>(old: &'a str, new: &'a str) -> (Vec<&'a str>, Vec<&'a str>) {
    let window = |text: &'a str| text.split_inclusive('\n').take(WINDOW).collect::<Vec<_>>();
    let (mut old, mut new) = (window(old), window(new));
    let mut common = vec![vec![0_usize; new.len() + 1]; old.len() + 1];
    for i in (0..old.len()).rev() {
        for j in (0..new.len()).rev() {
            common[i][j] = if old[i] == new[j] {
                common[i + 1][j + 1] + 1
            } else {
                common[i + 1][j].max(common[i][j + 1])
            };
        }
    }
    let (mut i, mut j) = (0, 0);
    while common[i][j] > 0 && old[i] != new[j] {
        if common[i + 1][j] >= common[i][j + 1] {
            i += 1;
        } else {
            j += 1;
        }
    }
    if common[i][j] > 0 {
        old.truncate(i);
        new.truncate(j);
    }
    (old, new)
}

/// The bytes of `line` between what it shares with `other` at the start and at the end.
fn differing(line: &str, other: &str) -> Range<usize> {
    let start = boundary(line, shared_bytes(line.as_bytes(), other.as_bytes()));
    let ends = line[start..].chars().rev().zip(other[start..].chars().rev());
    let shared: usize =
        ends.take_while(|(one, other)| one == other).map(|it| it.0.len_utf8()).sum();
    start..line.len() - shared
}

/// The start of the character that holds a byte.
fn boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// Appends text with what cannot be seen spelled out.
fn push_visible(out: &mut String, text: &str) {
    for character in text.chars() {
        match character {
            '\t' | '\\' | '"' | '\'' => out.push(character),
            _ => out.extend(character.escape_debug()),
        }
    }
}

struct Screen<'a> {
    rows: Vec<Row>,
    width: usize,
    heading: Heading<'a>,
    /// Only one of the texts ends with a line end.
    show_last_line_end: bool,
}

impl Screen<'_> {
    /// Shows the ends of a run of unchanged lines that starts at `line`, and returns the line after it.
    fn unchanged(&mut self, same: &str, line: usize, is_last: bool) -> usize {
        let lines = || same.split_inclusive('\n');
        let is_first = self.rows.is_empty();
        let head = if is_first { 0 } else { CONTEXT };
        lines().take(head).for_each(|text| self.row(' ', text, 0..0));
        if is_last || self.rows.len() >= ROWS {
            return line;
        }
        let count = same.matches('\n').count();
        let tail = count.saturating_sub(head).min(CONTEXT);
        if is_first || count > head + tail {
            match (self.heading)(line + count - tail, line + count).as_str() {
                "" if is_first && count == tail => {}
                "" => self.note("@@".into()),
                heading => {
                    let mut text = String::from("@@ ");
                    push_visible(&mut text, heading);
                    self.note(text + " @@");
                }
            }
        }
        let tail: Vec<&str> = lines().rev().take(tail).collect();
        tail.iter().rev().for_each(|text| self.row(' ', text, 0..0));
        line + count
    }

    fn changed(&mut self, removed: &[&str], added: &[&str]) {
        let room = (ROWS.saturating_sub(self.rows.len()) / 2).max(2);
        for (sign, lines, others) in [('-', removed, added), ('+', added, removed)] {
            let room = room + room.saturating_sub(others.len());
            for (index, line) in lines.iter().enumerate().take(room) {
                let mut changed = differing(line, others.get(index).unwrap_or(&""));
                let unchanged =
                    line[..changed.start].trim().len() + line[changed.end..].trim().len();
                if lines.len() != others.len() || unchanged < FEWEST_UNCHANGED {
                    changed.end = changed.start;
                }
                self.row(sign, line, changed);
            }
            if lines.len() > room {
                let at_least = if lines.len() == WINDOW { "at least " } else { "" };
                self.note(format!("{sign}({at_least}{} more lines)", lines.len() - room));
            }
        }
    }

    fn note(&mut self, text: String) {
        self.rows.push(Row { text, changed: 0..0 });
    }

    /// Shows as much of a line as fits around the start of its change.
    fn row(&mut self, sign: char, line: &str, changed: Range<usize>) {
        /// A line is not cut to save less than it takes to say so.
        const CUT_MARK: usize = 16;
        let body = line.strip_suffix('\n').unwrap_or(line);
        let width = if body.len() <= self.width + CUT_MARK { body.len() } else { self.width };
        let start = boundary(body, changed.start.saturating_sub(width / 2).min(body.len() - width));
        let end =
            if start + width + 4 > body.len() { body.len() } else { boundary(body, start + width) };
        let mut text = if start > 0 { format!("{sign}({start} bytes)…") } else { sign.into() };
        let (from, to) = (changed.start.clamp(start, end), changed.end.clamp(start, end));
        push_visible(&mut text, &body[start..from]);
        let marked_from = text.len();
        push_visible(&mut text, &body[from..to]);
        let changed = marked_from..text.len();
        push_visible(&mut text, &body[to..end]);
        if end < body.len() {
            text.push('…');
        } else if sign != ' ' && body.ends_with([' ', '\t']) {
            text.push('¶');
        }
        self.rows.push(Row { text, changed });
        if self.show_last_line_end && sign != ' ' && body.len() == line.len() {
            self.note("\\ no line end".into());
        }
    }
}
