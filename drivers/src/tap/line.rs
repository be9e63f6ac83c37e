//! What one line of TAP says, once its indentation is off.

#[derive(Clone)]
pub enum Directive {
    Skip(String),
    Todo(String),
}

pub struct Point {
    pub ok: bool,
    pub number: Option<u64>,
    pub description: String,
    pub directive: Option<Directive>,
}

pub enum Line<'a> {
    Version(&'a str),
    /// How many points there are, and why if there are none.
    Plan(u64, &'a str),
    Point(Point),
    BailOut(&'a str),
    Comment(&'a str),
    Other,
}

pub fn parse(text: &str) -> Line<'_> {
    const BAIL_OUT: &str = "bail out!";
    if let Some(comment) = text.strip_prefix('#') {
        Line::Comment(comment.strip_prefix(' ').unwrap_or(comment))
    } else if let Some(point) = point(text) {
        Line::Point(point)
    } else if let Some((count, rest)) = text.strip_prefix("1..").and_then(number)
        && (rest.is_empty() || rest.starts_with('#'))
    {
        let comment = rest.trim_start_matches('#').trim_start();
        Line::Plan(count, after_word(comment, "skip").unwrap_or(comment))
    } else if let Some(version) = text.strip_prefix("TAP version ") {
        Line::Version(version.trim_start())
    } else if text.get(..BAIL_OUT.len()).is_some_and(|start| start.eq_ignore_ascii_case(BAIL_OUT)) {
        Line::BailOut(text[BAIL_OUT.len()..].trim_start())
    } else {
        Line::Other
    }
}

fn point(text: &str) -> Option<Point> {
    let negated = text.strip_prefix("not ");
    let rest = negated.unwrap_or(text).strip_prefix("ok")?;
    if rest.starts_with(|letter: char| letter.is_alphanumeric() || letter == '_') {
        return None;
    }
    let rest = rest.trim_start();
    let (number, rest) = number(rest).map_or((None, rest), |(number, rest)| (Some(number), rest));
    let (mut end, mut directive) = (rest.len(), None);
    // An escaped `#` follows a backslash, so it is never at the start of a word.
    for (at, _) in rest.match_indices('#') {
        if at == 0 || rest[..at].ends_with([' ', '\t']) {
            let comment = rest[at + 1..].trim_start();
            directive = (after_word(comment, "skip").map(unescape).map(Directive::Skip))
                .or_else(|| after_word(comment, "todo").map(unescape).map(Directive::Todo));
            // A time in the name would make it a new test in every run.
            if directive.is_some() || comment.starts_with("time=") {
                end = at;
                break;
            }
        }
    }
    let description = rest[..end].trim_end();
    let description = match description.strip_prefix('-') {
        Some(dashed) if dashed.is_empty() || dashed.starts_with(' ') => dashed.trim_start(),
        _ => description,
    };
    Some(Point { ok: negated.is_none(), number, description: unescape(description), directive })
}

/// The number that is the first word, and what follows. One too big for any plan stays too big.
fn number(text: &str) -> Option<(u64, &str)> {
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let digits = &text[..text.len() - rest.len()];
    (!digits.is_empty() && (rest.is_empty() || rest.starts_with([' ', '\t', '#'])))
        .then(|| (digits.parse().unwrap_or(u64::MAX), rest.trim_start()))
}

/// What follows a directive, which may be spelled `SKIP`, `skip:` or `Skipped:`.
fn after_word<'a>(comment: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = comment.split_at_checked(word.len())?;
    let goes_on = word != "skip" && rest.starts_with(char::is_alphanumeric);
    (start.eq_ignore_ascii_case(word) && !goes_on)
        .then(|| rest.trim_start_matches(|letter: char| !letter.is_whitespace()).trim_start())
}

fn unescape(text: &str) -> String {
    if !text.contains('\\') {
        return text.into();
    }
    let pieces: Vec<_> = text.split("\\\\").map(|piece| piece.replace("\\#", "#")).collect();
    pieces.join("\\")
}
