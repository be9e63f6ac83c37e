//! Reads what a program's comments say about it. A pure function of its text.

use crate::files::without_bom;
use crate::model::Annotations;
use crate::value::{Value, comma_separated, nearest};

#[cfg(any(test, fuzzing))]
pub mod check;
mod near_miss;
#[cfg(test)]
mod tests;

use near_miss::NearMiss;

const NAMES: [&str; 12] = [
    "desc", "return", "test", "flags", "exit", "xfail", "flaky", "skip", "missing", "wip",
    "timeout", "tags",
];
/// For a suite that does not say how its comments start.
const USUAL_COMMENTS: [&str; 5] = ["//", "--", "#", ";", "%"];

/// How a suite's files are written.
#[derive(Clone, Default)]
pub struct Syntax {
    pub comments: Vec<String>,
    pub markers: Vec<(String, Marked)>,
    /// The expression that a bare `#return` is about.
    pub entry: Option<String>,
}

/// What follows a marker.
#[derive(Clone, Copy)]
pub enum Marked {
    Output,
    Error,
}

/// A line of text that a program should give.
#[derive(Clone, Debug, PartialEq)]
pub struct Expected {
    pub line: u32,
    pub text: String,
    /// The whole line of the file, without outer blank space.
    pub source: String,
}

/// All the `#test` lines that have one expression.
#[derive(Debug, PartialEq)]
pub struct Subtest {
    pub expression: String,
    pub returns: Vec<Expected>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Directives {
    pub description: String,
    pub returns: Vec<Expected>,
    pub outputs: Vec<Expected>,
    pub errors: Vec<Expected>,
    pub subtests: Vec<Subtest>,
    pub flags: Vec<String>,
    /// The code, and the line that demands it.
    pub exit: Option<(i32, u32)>,
    pub annotations: Annotations,
    /// The first line that may have been meant as an expectation.
    pub near_miss: Option<Mistake>,
}

#[derive(Debug, PartialEq)]
pub struct Mistake {
    pub line: u32,
    pub message: String,
}

pub fn read(text: &str, syntax: &Syntax) -> Result<Directives, Mistake> {
    let text = without_bom(text).replace("\r\n", "\n").replace('\r', "\n");
    let mut found = Directives::default();
    for (source, line) in text.split('\n').zip(1..) {
        let source = source.trim();
        let expected =
            |text: &str| Expected { line, text: text.trim().into(), source: source.into() };
        let mistake = |message| Mistake { line, message };
        if let Some((name, rest)) = syntax.directive(source).map_err(mistake)? {
            let added = found.add(name, expected(rest), syntax);
            added.map_err(|problem| mistake(format!("`#{name}`: {problem}")))?;
        } else if let Some((marked, rest)) = syntax.marker(source) {
            match marked {
                Marked::Output => found.outputs.push(expected(rest)),
                Marked::Error => found.errors.push(expected(rest)),
            }
        } else {
            match syntax.near_miss(source) {
                Some(NearMiss::Certain(advice)) => return Err(mistake(advice)),
                Some(NearMiss::Possible(advice)) => {
                    _ = found.near_miss.get_or_insert(mistake(advice))
                }
                None => {}
            }
        }
    }
    Ok(found)
}

impl Syntax {
    /// The name of the line's directive, and the text after it.
    fn directive<'a>(&self, line: &'a str) -> Result<Option<(&'static str, &'a str)>, String> {
        let Some((body, is_certain)) = self.after_hash(line) else { return Ok(None) };
        let (word, rest) = first_word(body);
        if let Some(name) = known(word) {
            return Ok(Some((name, rest)));
        }
        if let (true, "", Some(name)) =
            (is_certain, word, NAMES.iter().find(|it| **it == first_word(rest).0))
        {
            return Err(format!("write `#{name}` with no space after the `#`"));
        }
        if !word.starts_with(char::is_alphabetic) {
            return Ok(None);
        }
        // Enough to tell a typo from another word, however long the line is.
        let word: String = word.chars().take(20).collect();
        let name = nearest(&word, &NAMES);
        let slips = strsim::osa_distance(&word.to_ascii_lowercase(), name);
        if slips <= 1 + name.len() / 6 {
            Err(format!("unknown directive `#{word}`; did you mean `#{name}`?"))
        } else if is_certain {
            Err(format!("unknown directive `#{word}`; there are #{}", NAMES.join(", #")))
        } else {
            Ok(None)
        }
    }

    /// What follows the `#` that a comment line starts with, and whether it can only have been
    /// meant as a directive. It may be prose if that `#` is also the start of the comment.
    fn after_hash<'a>(&self, line: &'a str) -> Option<(&'a str, bool)> {
        if !line.contains('#') {
            return None;
        }
        let is_declared = !self.comments.is_empty();
        self.comments().find_map(|comment| {
            let rest = line.strip_prefix(comment)?.trim_start_matches(comment.chars().last()?);
            match rest.trim_start().strip_prefix('#') {
                Some(body) => Some((body, is_declared)),
                // In a suite written for another tool, `#skip this` is only a comment.
                None => (comment == "#" && (is_declared || self.markers.is_empty()))
                    .then_some((rest, false)),
            }
        })
    }

    /// The line's first marker, the longest if several start there, and the text after it.
    fn marker<'a>(&self, line: &'a str) -> Option<(Marked, &'a str)> {
        let found =
            self.markers.iter().filter_map(|(marker, marked)| Some((find(line, marker)?, *marked)));
        let ((_, end), marked) =
            found.min_by_key(|&((start, end), _)| (start, usize::MAX - end))?;
        Some((marked, &line[end..]))
    }
}

/// Where `marker` starts and ends in `line`, with any blank space or none between its words. One
/// that ends in a colon cannot be prose, so its letter case is free too.
fn find(line: &str, marker: &str) -> Option<(usize, usize)> {
    let fold =
        |text: &str| if marker.ends_with(':') { text.to_ascii_lowercase() } else { text.into() };
    let (line, marker) = (fold(line), fold(marker));
    let first = marker.chars().next()?;
    line.match_indices(first).find_map(|(start, _)| {
        let mut words = marker.split_whitespace();
        let rest =
            words.try_fold(&line[start..], |rest, word| rest.trim_start().strip_prefix(word))?;
        Some((start, line.len() - rest.len()))
    })
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn known(word: &str) -> Option<&'static str> {
    NAMES.into_iter().find(|name| name.eq_ignore_ascii_case(word))
}

impl Directives {
    fn add(&mut self, name: &str, mut given: Expected, syntax: &Syntax) -> Result<(), String> {
        let (text, annotations) = (given.text.as_str(), &mut self.annotations);
        let next = first_word(text).0.strip_prefix('#').and_then(known);
        if let Some(next) = next.filter(|_| !matches!(name, "return" | "test" | "desc")) {
            return Err(format!("`#{next}` needs a line of its own"));
        }
        match name {
            "return" => self.returns.push(given),
            "desc" => self.description.extend([text, "\n"]),
            "test" => {
                let (expression, result) =
                    split_test(text).ok_or("expected `#test EXPR #return text`")?;
                let expression = expression.to_owned();
                given.text = result.into();
                if syntax.entry.as_ref() == Some(&expression) {
                    self.returns.push(given);
                } else if let Some(same) =
                    self.subtests.iter_mut().find(|it| it.expression == expression)
                {
                    same.returns.push(given);
                } else {
                    self.subtests.push(Subtest { expression, returns: vec![given] });
                }
            }
            "flags" => {
                // To shlex a `#` starts a comment, which shows when it swallows one more word.
                let mut words = shlex::split(&format!("{} \0", text.replace('\u{a0}', " ")))
                    .ok_or("a quote is not closed")?;
                words
                    .pop_if(|last| last == "\0")
                    .ok_or("put quotes around a `#` or a last `\\`")?;
                self.flags.append(&mut words);
            }
            "exit" if self.exit.is_some() => return Err("it is given twice".into()),
            "exit" => {
                self.exit = Some((text.parse().map_err(|_| "expected a number")?, given.line))
            }
            "timeout" if annotations.timeout.is_some() => return Err("it is given twice".into()),
            "timeout" => annotations.timeout = Some(Value(text.as_ref()).time_limit()?),
            "tags" => {
                let tags = comma_separated(text);
                if tags.is_empty() || tags.iter().any(|tag| tag.contains(char::is_whitespace)) {
                    return Err("expected words with commas between them".into());
                }
                annotations.tags.extend(tags);
            }
            _ => {
                let mark = match name {
                    "xfail" => Annotations::xfail,
                    "flaky" => Annotations::flaky,
                    "skip" => Annotations::skip,
                    "missing" => Annotations::missing,
                    _ => Annotations::wip,
                };
                *annotations = mark(std::mem::take(annotations), text);
            }
        }
        Ok(())
    }
}

/// The expression, and the text after `#return`.
fn split_test(text: &str) -> Option<(&str, &str)> {
    text.match_indices('#').find_map(|(at, _)| {
        let (expression, rest) = (&text[..at], &text[at + 1..]);
        let (word, result) = rest.split_at_checked("return".len())?;
        let stands_apart =
            expression.ends_with(char::is_whitespace) && first_word(result).0.is_empty();
        (word.eq_ignore_ascii_case("return") && stands_apart)
            .then(|| (expression.trim(), result.trim()))
    })
}
