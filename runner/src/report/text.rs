//! Makes text from tests safe to show, and keeps it to a size.
//!
//! The loops here match on slices, because iterators cost several times as much unoptimised.

use std::borrow::Cow;
use std::time::Duration;

/// `write!` to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($arguments:tt)*) => {{
        use ::std::fmt::Write as _;
        let _ = write!($out, $($arguments)*);
    }};
}
pub(super) use put;

/// Whether `text` can stand as it is in every format, as nearly every name can.
pub fn is_plain(text: &str) -> bool {
    let mut rest = text.as_bytes();
    while let [byte, tail @ ..] = rest {
        if let ..=0x1f | 0x7f.. | b'"' | b'\\' | b'<' | b'>' | b'&' | b'#' = *byte {
            return false;
        }
        rest = tail;
    }
    true
}

/// Appends `text` with no way out of its line: control characters are spelled as in Rust.
pub fn push_inline(out: &mut String, text: &str) {
    if is_plain(text) {
        return out.push_str(text);
    }
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') {
            out.extend(character.escape_default());
        } else {
            out.push(character);
        }
    }
}

pub fn inline(text: &str) -> String {
    let mut out = String::new();
    push_inline(&mut out, text);
    out
}

/// Turns CRLF into LF, keeps or drops colour sequences, and makes visible every other character
/// that would drive a terminal or that XML forbids.
pub fn printable(text: &str, keep_colour: bool) -> String {
    let mut out = String::with_capacity(text.len());
    let (mut rest, mut copied, mut coloured) = (text.as_bytes(), 0, false);
    while let [byte, tail @ ..] = rest {
        if let b'\n' | b'\t' | 0x20..=0x7e | 0x80..=0xc1 | 0xc3..=0xee | 0xf0.. = *byte {
            rest = tail;
            continue;
        }
        let (length, stand_in) = match rest {
            [b'\r', b'\n', ..] => (1, None),
            [0x1b, b'[', parameters @ ..] if colour_length(parameters) > 0 => {
                if keep_colour {
                    (rest, coloured) = (tail, true);
                    continue;
                }
                (2 + colour_length(parameters), None)
            }
            // Unicode has a picture for each C0 control.
            [0..=0x1f, ..] => (1, char::from_u32(0x2400 + u32::from(*byte))),
            [0x7f, ..] => (1, Some('\u{2421}')),
            [0xc2, 0x80..=0x9f, ..] => (2, Some(char::REPLACEMENT_CHARACTER)),
            [0xef, 0xbf, 0xbe | 0xbf, ..] => (3, Some(char::REPLACEMENT_CHARACTER)),
            _ => {
                rest = tail;
                continue;
            }
        };
        let position = text.len() - rest.len();
        out.push_str(&text[copied..position]);
        if let Some(stand_in) = stand_in {
            out.push(stand_in);
        }
        (copied, rest) = (position + length, &rest[length..]);
    }
    out.push_str(&text[copied..]);
    if coloured {
        // A test that died in red must not leave the rest of the report red.
        out.insert_str(out.trim_end_matches('\n').len(), "\x1b[0m");
    }
    out
}

/// The length of what follows `ESC [` if that completes a colour sequence, or else 0.
fn colour_length(bytes: &[u8]) -> usize {
    let digits = bytes.iter().take_while(|byte| matches!(byte, b'0'..=b';')).count();
    if bytes.get(digits) == Some(&b'm') { digits + 1 } else { 0 }
}

/// `bytes` as text; beyond `limit`, only their head and tail, with the cut marked.
pub fn excerpt(bytes: &[u8], limit: usize) -> Cow<'_, str> {
    if bytes.len() <= limit {
        return String::from_utf8_lossy(bytes);
    }
    let ends = crate::excerpt::both_ends(bytes, 0, limit, "left out of this report");
    Cow::Owned(String::from_utf8_lossy(&ends).into_owned())
}

/// How much of one more text a report may keep, once it holds `used` bytes. The first failures
/// are whole, and thousands of them still fit the 30 MB that GitLab reads.
pub fn allowance(used: usize) -> usize {
    match used >> 20 {
        0..6 => 1100 << 10,
        6..12 => 64 << 10,
        12..20 => 4 << 10,
        _ => 256,
    }
}

/// The first line that says something, cut to fit beside a name.
pub fn headline(text: &str) -> String {
    const LONGEST: usize = 200;
    let line = text.trim_start().lines().next().unwrap_or_default();
    match line.char_indices().nth(LONGEST) {
        Some((end, _)) => printable(&line[..end], false) + "...",
        None => printable(line, false),
    }
}

pub fn end_line(out: &mut String) {
    if !out.is_empty() && !out.ends_with('\n') {
        out.push('\n');
    }
}

/// Appends a time in seconds, to the microsecond.
pub fn push_seconds(out: &mut String, time: Duration) {
    const POINT: usize = 33;
    let mut digits = [b'.'; POINT + 7];
    let (mut rest, mut start) = (time.as_micros() as u64, POINT + 7);
    while rest > 0 || start >= POINT {
        start -= 1;
        if start != POINT {
            digits[start] = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
    }
    if let Ok(text) = str::from_utf8(digits.split_at(start).1) {
        out.push_str(text);
    }
}

/// `1 test`, `2 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
