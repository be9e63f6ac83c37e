//! Shows how two texts differ, on one screen, in a time that grows only with their length.
//!
//! The shortest edit script of two huge texts takes long to find and nobody reads it, so this skips what agrees,
//! aligns a window of lines at each disagreement, and stops when the screen is full.

use std::fmt::Write;

#[cfg(test)]
mod tests;

/// How many rows are shown.
const ROWS: usize = 30;
/// How many bytes of a line are shown.
const WIDTH: usize = 100;
/// How many unchanged lines are shown on each side of a change.
const CONTEXT: usize = 2;
/// How many lines ahead the texts may come to agree again.
const WINDOW: usize = 150;

/// The lines to take out of `expected` (`-`) and put in (`+`) to get `actual`, with no line end after the last.
/// Empty if the texts are equal.
pub fn lines(expected: &str, actual: &str) -> String {
    if expected == actual {
        return String::new();
    }
    let mut screen = Screen {
        text: String::from("--- expected\n+++ actual"),
        rows: 0,
        show_last_line_end: expected.ends_with('\n') != actual.ends_with('\n'),
    };
    let (mut old, mut new, mut line) = (expected, actual, 1);
    loop {
        let same = shared_lines(old, new);
        (old, new) = (&old[same.len()..], &new[same.len()..]);
        let done = old.is_empty() && new.is_empty();
        line = screen.unchanged(same, line, done);
        if done {
            return screen.text;
        }
        if screen.rows >= ROWS {
            return screen.text + "\n(the differences that follow are not shown)";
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

struct Screen {
    text: String,
    rows: usize,
    /// Only one of the texts ends with a line end.
    show_last_line_end: bool,
}

impl Screen {
    /// Shows the ends of a run of unchanged lines that starts at `line`, and returns the line after it.
    fn unchanged(&mut self, same: &str, line: usize, is_last: bool) -> usize {
        let lines = || same.split_inclusive('\n');
        let is_first = self.rows == 0;
        let head = if is_first { 0 } else { CONTEXT };
        lines().take(head).for_each(|text| self.row(' ', text, 0));
        if is_last || self.rows >= ROWS {
            return line;
        }
        let count = same.matches('\n').count();
        let tail = count.saturating_sub(head).min(CONTEXT);
        if is_first || count > head + tail {
            let _ = write!(self.text, "\n@@ line {} @@", line + count - tail);
            self.rows += 1;
        }
        let tail: Vec<&str> = lines().rev().take(tail).collect();
        tail.iter().rev().for_each(|text| self.row(' ', text, 0));
        line + count
    }

    fn changed(&mut self, removed: &[&str], added: &[&str]) {
        let room = (ROWS.saturating_sub(self.rows) / 2).max(2);
        for (sign, lines, others) in [('-', removed, added), ('+', added, removed)] {
            let room = room + room.saturating_sub(others.len());
            for (index, line) in lines.iter().enumerate().take(room) {
                let other = others.get(index).unwrap_or(&"");
                self.row(sign, line, shared_bytes(line.as_bytes(), other.as_bytes()));
            }
            if lines.len() > room {
                let at_least = if lines.len() == WINDOW { "at least " } else { "" };
                let _ = write!(self.text, "\n{sign}({at_least}{} more lines)", lines.len() - room);
                self.rows += 1;
            }
        }
    }

    /// Shows as much of a line as fits around the byte `focus`, with what cannot be seen spelled out.
    fn row(&mut self, sign: char, line: &str, focus: usize) {
        let body = line.strip_suffix('\n').unwrap_or(line);
        let boundary = |at: usize| (0..=at).rfind(|&at| body.is_char_boundary(at)).unwrap_or(0);
        let start = boundary(focus.saturating_sub(WIDTH / 2).min(body.len().saturating_sub(WIDTH)));
        let end = boundary(body.len().min(start + WIDTH));
        self.rows += 1;
        self.text.extend(['\n', sign]);
        if start > 0 {
            let _ = write!(self.text, "({start} bytes)…");
        }
        for character in body[start..end].chars() {
            match character {
                '\t' | '\\' | '"' | '\'' => self.text.push(character),
                _ => self.text.extend(character.escape_debug()),
            }
        }
        if end < body.len() {
            self.text.push('…');
        } else if sign != ' ' && body.ends_with([' ', '\t']) {
            self.text.push('¶');
        }
        if self.show_last_line_end && sign != ' ' && body.len() == line.len() {
            self.text.push_str("\n\\ no line end");
        }
    }
}
