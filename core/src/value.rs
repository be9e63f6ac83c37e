//! Reads the value of one option. An error says what was expected; the caller says where.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use crate::model::Outcome;

#[derive(Clone, Copy)]
pub struct Value<'a>(pub &'a OsStr);

impl<'a> Value<'a> {
    pub fn text(self) -> Result<&'a str, String> {
        self.0.to_str().ok_or_else(|| "it is not UTF-8".into())
    }

    pub fn word(self) -> Result<&'a str, String> {
        self.text().map(str::trim)
    }

    pub fn path(self) -> Result<PathBuf, String> {
        if self.0.is_empty() { Err("expected a path".into()) } else { Ok(self.0.into()) }
    }

    pub fn switch(self) -> Result<bool, String> {
        if self.0 == "true" {
            return Ok(true);
        }
        match self.word()?.to_ascii_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Ok(true),
            "0" | "false" | "no" | "off" => Ok(false),
            _ => Err("expected true or false (or 1 or 0)".into()),
        }
    }

    pub fn number(self, least: u64, most: u64) -> Result<u64, String> {
        match self.word()?.parse() {
            Ok(number) if (least..=most).contains(&number) => Ok(number),
            Ok(number) if number < least => Err(format!("expected {least} or more")),
            _ => Err(format!("expected a whole number from {least} to {most}")),
        }
    }

    /// A number of things, which is never none.
    pub fn count(self) -> Result<usize, String> {
        Ok(self.number(1, u32::MAX.into())? as usize)
    }

    pub fn factor(self) -> Result<f64, String> {
        let factor = self.word()?.parse().ok().filter(|it: &f64| it.is_finite() && *it > 0.0);
        factor.ok_or_else(|| "expected a number above 0, such as 3 or 1.5".into())
    }

    pub fn duration(self) -> Result<Duration, String> {
        let word = self.word()?;
        // To humantime, `2M` is two months.
        humantime::parse_duration(&word.to_ascii_lowercase()).map_err(|error| {
            match word.parse::<f64>() {
                Ok(number) if number.is_finite() && number >= 0.0 => {
                    format!("a duration needs a unit; did you mean {word}s?")
                }
                _ => format!("expected a duration such as 250ms, 1.5s or 2m ({error})"),
            }
        })
    }

    pub fn time_limit(self) -> Result<Duration, String> {
        match self.duration()? {
            Duration::ZERO => Err("a limit of zero would let no test run".into()),
            limit => Ok(limit),
        }
    }

    pub fn size(self) -> Result<usize, String> {
        let word = self.word()?;
        let digits = word.trim_end_matches(char::is_alphabetic);
        let unit = match word[digits.len()..].to_ascii_lowercase().as_str() {
            "" | "b" => 1.0,
            "kb" => 1e3,
            "mb" => 1e6,
            "gb" => 1e9,
            "k" | "kib" => f64::from(1 << 10),
            "m" | "mib" => f64::from(1 << 20),
            "g" | "gib" => f64::from(1 << 30),
            _ => f64::NAN,
        };
        match digits.trim().parse::<f64>().map(|number| number * unit) {
            Ok(bytes) if bytes.is_finite() && bytes >= 0.0 => Ok(bytes as usize),
            _ => Err("expected a size such as 4096, 64KiB or 1MiB".into()),
        }
    }

    pub fn pair(self) -> Result<(String, String), String> {
        match self.text()?.split_once('=') {
            Some((key, value)) if !key.is_empty() => Ok((key.into(), value.into())),
            _ => Err("expected KEY=VALUE".into()),
        }
    }

    pub fn list(self) -> Result<Vec<String>, String> {
        self.text().map(comma_separated)
    }

    pub fn outcomes(self) -> Result<Vec<Outcome>, String> {
        let possible = Outcome::ALL.iter().filter(|outcome| **outcome != Outcome::Unavailable);
        let (outcomes, names): (Vec<Outcome>, Vec<String>) =
            possible.map(|outcome| (*outcome, outcome.name().to_ascii_lowercase())).unzip();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        self.list()?.iter().map(|word| Ok(outcomes[position(word, &names)?])).collect()
    }

    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T, String> {
        let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
        Ok(choices[position(self.word()?, &names)?].1)
    }
}

fn position(word: &str, names: &[&str]) -> Result<usize, String> {
    let word = word.to_ascii_lowercase().replace('_', "-");
    names.iter().position(|name| *name == word).ok_or_else(|| {
        format!("did you mean {}? The choices are {}", nearest(&word, names), names.join(", "))
    })
}

/// The name that `word` was most likely meant to be.
pub fn nearest<'a>(word: &str, names: &[&'a str]) -> &'a str {
    let word = word.to_ascii_lowercase();
    let likeness = |name: &str| {
        // Edit distance alone is hard on abbreviations, such as `threads` for `test-threads`.
        let abbreviates = word.len() > 2 && name.contains(&word);
        strsim::normalized_damerau_levenshtein(&word, name) + if abbreviates { 0.3 } else { 0.0 }
    };
    let best = names.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    best.copied().unwrap_or_default()
}

/// The parts between commas, trimmed, without the empty ones.
pub fn comma_separated(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|part| !part.is_empty()).map(String::from).collect()
}

/// Splits a list of names or patterns. A comma is part of a name if it is written `\,`, or stands
/// between a pair of brackets, as in `Map<K, V>`.
pub fn comma_separated_names(text: &str) -> Vec<String> {
    // Each open bracket, with the number of separators before it.
    let (mut open, mut separators) = (Vec::new(), Vec::new());
    for (at, byte) in text.bytes().enumerate() {
        match (text.as_bytes()[..at].last(), byte, open.last()) {
            (Some(b'\\'), b',', _) | (Some(b'-'), b'>', _) => {}
            (_, b',', _) => separators.push(at),
            (_, b'<' | b'(' | b'[', _) => open.push((byte, separators.len())),
            (_, b'>', Some(&(b'<', before)))
            | (_, b')', Some(&(b'(', before)))
            | (_, b']', Some(&(b'[', before))) => {
                separators.truncate(before);
                open.pop();
            }
            _ => {}
        }
    }
    let (mut names, mut start) = (Vec::new(), 0);
    separators.push(text.len());
    for end in separators {
        let name = text[start..end].trim();
        if !name.is_empty() {
            names.push(name.replace("\\,", ","));
        }
        start = end + 1;
    }
    names
}

/// Splits `a=1,b=2,3` into `a=1` and `b=2,3`.
pub fn comma_separated_pairs(text: &str) -> Vec<String> {
    let mut pairs: Vec<String> = Vec::new();
    for part in text.split(',') {
        match pairs.last_mut() {
            Some(pair) if !part.contains('=') => pair.extend([",", part]),
            _ => pairs.push(part.trim_start().into()),
        }
    }
    pairs
}
