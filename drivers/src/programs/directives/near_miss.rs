//! Lines that look like an expectation, and are not read as one.

use super::{Syntax, USUAL_COMMENTS, first_word, split_test};

pub enum NearMiss {
    Certain(String),
    /// It may be prose or code, so it counts only in a program that expects nothing else.
    Possible(String),
}

impl Syntax {
    /// For a line that holds no directive and no marker.
    pub(super) fn near_miss(&self, line: &str) -> Option<NearMiss> {
        let mut hashes = line.match_indices('#');
        (hashes.find_map(|(at, _)| self.near_directive(&line[..at], &line[at + 1..])))
            .or_else(|| self.near_marker(line))
    }

    /// Takes the text on each side of a `#`.
    fn near_directive(&self, before: &str, after: &str) -> Option<NearMiss> {
        let (name, value) = expectation(after.trim_start())?;
        let comments = || self.comments().filter(|&comment| comment != "#");
        let is_quoted = before.matches('"').count() % 2 == 1 || before.ends_with(['\'', '`']);
        if is_quoted || before.ends_with(char::is_alphanumeric) {
            return None;
        }
        let lead = before.trim();
        // A lone `#` may be what starts the comment.
        let is_in_comment = !lead.is_empty()
            && (!lead.contains(char::is_alphanumeric) || comments().any(|it| lead.ends_with(it)));
        let is_spaced = after.starts_with(char::is_whitespace);
        let is_prose = is_spaced
            && (value.contains(' ') || !value.starts_with(|it: char| !it.is_alphabetic()));
        let advice = format!(
            "this `#{name}` is not read. It needs a line of its own, as in `{} #{name} ...`.",
            comments().find(|it| lead.contains(it)).or(self.comments().next()).unwrap_or_default()
        );
        if is_in_comment && !(is_prose && lead.ends_with('#')) {
            Some(NearMiss::Certain(advice))
        } else {
            (!is_prose && self.markers.is_empty()).then_some(NearMiss::Possible(advice))
        }
    }

    /// `// expected: 1` or `// expect 1`, where the marker is `// expect:`.
    fn near_marker(&self, line: &str) -> Option<NearMiss> {
        const LONGEST_ENDING: usize = 2;
        let line = line.to_ascii_lowercase();
        self.markers.iter().find_map(|(marker, _)| {
            let (_, end) = super::find(&line, &marker.strip_suffix(':')?.to_ascii_lowercase())?;
            let rest = &line[end..];
            let is_near = match rest.split_once(':') {
                Some((ending, _)) => ending.trim().len() <= LONGEST_ENDING,
                None => rest.starts_with(' ') && rest.split_whitespace().count() == 1,
            };
            is_near
                .then(|| NearMiss::Possible(format!("this is not read; did you mean `{marker}`?")))
        })
    }

    pub(super) fn comments(&self) -> impl Iterator<Item = &str> {
        let usual = USUAL_COMMENTS.into_iter().filter(|_| self.comments.is_empty());
        self.comments.iter().map(String::as_str).chain(usual)
    }
}

/// The directive that `text` starts with, if it is one that a program can fail, and its value.
fn expectation(text: &str) -> Option<(&'static str, &str)> {
    let (word, rest) =
        text.split_at(text.find(|it: char| !it.is_alphabetic()).unwrap_or(text.len()));
    let value = rest.trim_start_matches([':', '=', ' ', '\t']);
    match &*word.to_ascii_lowercase() {
        _ if rest.starts_with(['_', '-']) => None,
        "return" => Some(("return", value)),
        "test" => split_test(value).map(|_| ("test", value)),
        "exit" => first_word(value).0.parse::<i32>().ok().map(|_| ("exit", value)),
        _ => None,
    }
}
