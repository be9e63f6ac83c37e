//! Shows the two values of a failed `assert_eq!` as a diff.

use termcolor::Color as Hue;

use crate::diff::{self, Row};
use crate::model::Attempt;
use crate::report::describe;
use crate::report::style::Style;
use crate::report::text::put;

/// The parts of the standard library's message.
const OPENING: &str = "assertion `left == right` failed";
const LEFT: &str = "\n  left: ";
const RIGHT: &str = "\n right: ";

/// Values up to this long are easier to read whole.
const LONGEST_PLAIN: usize = 60;

/// What a try printed, with a diff in place of the values of the assertion that failed it.
pub fn transcript(style: &Style, attempt: &Attempt) -> String {
    let transcript = describe::transcript(attempt);
    let values = attempt.failure().and_then(|failure| values(&failure.message));
    let Some((left, right)) = values.filter(|(left, right)| !is_plain(left) || !is_plain(right))
    else {
        return transcript;
    };
    let rows = diff::values(left, right);
    let original = [LEFT, left, RIGHT, right].concat();
    let mut shown = String::new();
    if left == right {
        shown = original.clone() + "\nnote: the two values print the same";
    } else if rows.is_empty() {
        return transcript;
    } else {
        let (left, right) = (style.paint(Hue::Red, "- left"), style.paint(Hue::Green, "+ right"));
        put!(shown, "\ndiff ({left}, {right}):");
        rows.iter().for_each(|row| push_row(&mut shown, style, row));
    }
    transcript.replace(&original, &shown)
}

/// `None` too if a value or the user's message holds a label, since the split is then a guess.
fn values(message: &str) -> Option<(&str, &str)> {
    let (_, values) = message.split_once(OPENING)?.1.split_once(LEFT)?;
    let (left, right) = values.split_once(RIGHT)?;
    (!values.contains(LEFT) && !right.contains(RIGHT)).then_some((left, right))
}

fn is_plain(value: &str) -> bool {
    value.len() <= LONGEST_PLAIN && !value.trim_end_matches("\\n\"").contains("\\n")
}

fn push_row(out: &mut String, style: &Style, Row { text, changed }: &Row) {
    let hue = match text.as_bytes() {
        [b'-', ..] => Hue::Red,
        [b'+', ..] => Hue::Green,
        [b'@', ..] => Hue::Cyan,
        _ => return put!(out, "\n{text}"),
    };
    let (before, marked, after) =
        (&text[..changed.start], &text[changed.clone()], &text[changed.end..]);
    if marked.is_empty() {
        put!(out, "\n{}", style.paint(hue, text));
    } else if style.colour {
        // Reverse video, which termcolor lacks, shows a changed space too.
        put!(out, "\n{}", style.paint(hue, &format!("{before}\x1b[7m{marked}\x1b[27m{after}")));
    } else {
        put!(out, "\n{text}\n{}{}", under(before, " "), under(marked, "^").replace('\t', "^"));
    }
}

/// As much of `filler` as stands under `text`.
fn under(text: &str, filler: &str) -> String {
    let fill = |character| match character {
        '\t' => "\t".into(),
        // The main blocks of wide characters: East Asian scripts and emoji.
        '\u{2e80}'..='\u{a4cf}'
        | '\u{ac00}'..='\u{d7a3}'
        | '\u{ff01}'..='\u{ff60}'
        | '\u{1f300}'.. => filler.repeat(2),
        _ => filler.to_owned(),
    };
    text.chars().map(fill).collect()
}
