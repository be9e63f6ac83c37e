//! Files as people save them: edits work on plain text, and the file keeps its own conventions.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use similar::{DiffTag, TextDiff};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The file's text, made [`plain`].
pub fn read(path: &Path) -> Result<String> {
    let saved = fs::read_to_string(path);
    Ok(plain(&saved.with_context(|| format!("cannot read {}", path.display()))?))
}

/// The way to `path` from the folder `base`, as a file that is shared between systems spells it.
pub fn relative_path(path: &Path, base: &Path) -> String {
    let relative = pathdiff::diff_paths(path, base).unwrap_or_else(|| path.into());
    relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Without a byte order mark, and with `\n` for every `\r\n`.
pub fn plain(saved: &str) -> String {
    saved.strip_prefix(BYTE_ORDER_MARK).unwrap_or(saved).replace("\r\n", "\n")
}

/// Undoes [`plain`] on an edited text. Old lines end as they did, and new ones as most do.
pub fn in_the_manner_of(saved: &str, edited: &str) -> String {
    let body = saved.strip_prefix(BYTE_ORDER_MARK).unwrap_or(saved);
    let mostly_crlf = body.matches("\r\n").count() * 2 > body.matches('\n').count();
    let lines = |text| str::split_inclusive(text, '\n').collect::<Vec<_>>();
    let old = plain(saved);
    let (saved_lines, old_lines, new_lines) = (lines(body), lines(&old), lines(edited));
    let mut text = saved[..saved.len() - body.len()].to_owned();
    for change in TextDiff::from_slices(&old_lines, &new_lines).ops() {
        text += &match change.tag() {
            DiffTag::Equal => saved_lines[change.old_range()].concat(),
            _ if mostly_crlf => new_lines[change.new_range()].concat().replace('\n', "\r\n"),
            _ => new_lines[change.new_range()].concat(),
        };
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_mark_and_the_end_of_every_line() {
        let saved = "\u{feff}a\r\nb\nc\r\nd";
        assert_eq!(plain(saved), "a\nb\nc\nd");
        assert_eq!(in_the_manner_of(saved, &plain(saved)), saved);
        let edited = in_the_manner_of(saved, "new\na\nb\nc\nd\ne\n");
        assert_eq!(edited, "\u{feff}new\r\na\r\nb\nc\r\nd\r\ne\r\n");
        assert_eq!(in_the_manner_of("a\nb\r\nc\n", "a\nb\nc\nd\n"), "a\nb\r\nc\nd\n");
    }
}
