//! The text of a reference file. `docs/comparisons.md` describes it.

use std::fmt::Write;

use nojson::Json;

use crate::compare::flat::{Flat, Mark};
use crate::compare::number::{Number, Parser};

const SIGNATURE: &str = "verdicts reference";
const VERSION: &str = "1";
/// An inner list of up to this many numbers is written on one line.
const LONGEST_ROW: usize = 8;
const DEEPEST: usize = 200;

pub enum Record {
    Numbers(Flat),
    Text(String),
}

pub fn write(record: &Record) -> String {
    let mut out = format!("{SIGNATURE} {VERSION}\n");
    match record {
        Record::Numbers(flat) => write_numbers(flat, &mut out),
        Record::Text(text) => write_text(text, &mut out),
    }
    out + "end\n"
}

fn write_text(text: &str, out: &mut String) {
    out.push_str("text\n");
    for line in text.split('\n') {
        // What a checkout or an editor might change is quoted.
        let is_fragile = line.ends_with(char::is_whitespace) || has_control(line.as_bytes());
        let _ = match line {
            "" => writeln!(out, "|"),
            _ if is_fragile => writeln!(out, "{}", Json(line)),
            _ => writeln!(out, "| {line}"),
        };
    }
}

fn has_control(mut bytes: &[u8]) -> bool {
    while let [b'\t' | (b' '..), rest @ ..] = bytes {
        bytes = rest;
    }
    !bytes.is_empty()
}

fn write_numbers(flat: &Flat, out: &mut String) {
    let mut kind = flat.numbers.first().map_or("f64", Number::kind);
    let _ = writeln!(out, "{kind}");
    let (mut numbers, mut marks, mut written) = (&flat.numbers[..], &flat.marks[..], 0);
    let mut indent = String::new();
    let mut spell = |number: &Number, before: &str, after: &str, out: &mut String| {
        if number.kind() == kind {
            let _ = write!(out, "{before}{number}{after}");
        } else {
            kind = number.kind();
            let _ = write!(out, "{before}{kind} {number}{after}");
        }
    };
    loop {
        match (marks, numbers) {
            ([(start, Mark::Open), (end, Mark::Close), later @ ..], _)
                if *start == written && end - start <= LONGEST_ROW && !indent.is_empty() =>
            {
                let (mut row, mut gap);
                ((row, numbers), gap) = (numbers.split_at(end - start), "");
                let _ = write!(out, "{indent}[");
                while let [number, rest @ ..] = row {
                    spell(number, gap, "", out);
                    (row, gap) = (rest, " ");
                }
                out.push_str("]\n");
                (marks, written) = (later, *end);
            }
            ([(at, mark), later @ ..], _) if *at == written => {
                let _ = match mark {
                    Mark::Open => writeln!(out, "{indent}[").map(|()| indent.push_str("  ")),
                    Mark::Close => {
                        indent.truncate(indent.len() - 2);
                        writeln!(out, "{indent}]")
                    }
                    Mark::Axis(length) => writeln!(out, "{indent}x{length}"),
                };
                marks = later;
            }
            (_, [number, later @ ..]) => {
                spell(number, &indent, "\n", out);
                (numbers, written) = (later, written + 1);
            }
            _ => return,
        }
    }
}

/// What is wrong with a file.
#[derive(Debug)]
pub struct Damage {
    pub line: usize,
    pub problem: String,
}

/// Line ends must be `\n`.
pub fn read(text: &str) -> Result<Record, Damage> {
    let mut reader = Reader { rest: text, line: 1 };
    reader.record().map_err(|problem| {
        let line = reader.line.min(text.lines().count()).max(1);
        Damage { line, problem }
    })
}

struct Reader<'a> {
    rest: &'a str,
    /// That of the start of `rest`.
    line: usize,
}

const CUT_SHORT: &str = "the file stops before its `end` line";

fn unexpected(found: &str, wanted: &str) -> String {
    match found {
        "" => CUT_SHORT.into(),
        _ if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|sign| found.starts_with(sign)) => {
            "it holds a merge conflict".into()
        }
        _ => format!("expected {wanted}, found {:?}", found.chars().take(40).collect::<String>()),
    }
}

impl<'a> Reader<'a> {
    fn record(&mut self) -> Result<Record, String> {
        let header = self.next_line();
        if header.is_empty() {
            return Err("it is empty".into());
        } else if header.contains('\r') {
            return Err("its lines end in CR alone; save it with LF or CRLF".into());
        }
        let header = header.split_whitespace().collect::<Vec<_>>().join(" ");
        match header.to_ascii_lowercase().strip_prefix(SIGNATURE).map(str::trim) {
            Some(VERSION) => {}
            Some(version) if version.parse::<u32>().is_ok() => {
                return Err(format!(
                    "it has format {version}, and this version of verdicts reads format {VERSION}"
                ));
            }
            _ => return Err(unexpected(&header, &format!("`{SIGNATURE} {VERSION}`"))),
        }
        let kind = self.next_word();
        let record = match Number::parser(&kind.to_ascii_lowercase()) {
            Some(parser) => Record::Numbers(self.numbers(kind, parser)?),
            None if kind.eq_ignore_ascii_case("text") => Record::Text(self.text()?),
            None => return Err(unexpected(kind, "`text` or a type such as `f64`")),
        };
        match self.next_line() {
            "" => Ok(record),
            more => Err(unexpected(more, "nothing after `end`")),
        }
    }

    fn text(&mut self) -> Result<String, String> {
        let mut text = String::new();
        loop {
            let line = self.next_line();
            match line.as_bytes() {
                [b'|'] => {}
                [b'|', b' ', ..] => text.push_str(line.split_at(2).1),
                [b'"', ..] => match line.parse::<Json<String>>() {
                    Ok(Json(unquoted)) => text.push_str(&unquoted),
                    Err(_) => return Err(unexpected(line, "a JSON string")),
                },
                _ if line.eq_ignore_ascii_case("end") => {
                    text.pop();
                    return Ok(text);
                }
                _ => return Err(unexpected(line, "a line that starts with `| `")),
            }
            text.push('\n');
        }
    }

    fn numbers(&mut self, mut kind: &'a str, mut parser: Parser) -> Result<Flat, String> {
        let (mut flat, mut depth) = (Flat::new(), 0);
        loop {
            let word = self.next_word();
            match word.as_bytes() {
                [b'['] if depth == DEEPEST => return Err("the lists nest too deeply".into()),
                [b'['] => {
                    flat.mark(Mark::Open);
                    depth += 1;
                }
                [b']'] if depth == 0 => return Err("this `]` closes no list".into()),
                [b']'] => {
                    flat.mark(Mark::Close);
                    depth -= 1;
                }
                _ => match parser(word) {
                    Some(number) => flat.numbers.push(number),
                    None => {
                        let lower = word.to_ascii_lowercase();
                        let axis = lower.strip_prefix('x').and_then(|length| length.parse().ok());
                        match (Number::parser(&lower), axis) {
                            (Some(other), _) => (kind, parser) = (word, other),
                            (_, Some(length)) if depth > 0 => flat.mark(Mark::Axis(length)),
                            _ if lower == "end" && depth == 0 => return Ok(flat),
                            _ if lower == "end" => return Err("a `]` is missing".into()),
                            _ => return Err(unexpected(word, &format!("a number of type {kind}"))),
                        }
                    }
                },
            }
        }
    }

    // A file may hold millions of words, and unoptimised, slice patterns beat iterators severalfold.

    /// Passes over blank space and comments.
    fn skip_blanks(&mut self) {
        let (mut bytes, mut in_comment) = (self.rest.as_bytes(), false);
        while let [byte, later @ ..] = bytes {
            match byte {
                b'\n' => (self.line, in_comment) = (self.line + 1, false),
                b'#' => in_comment = true,
                b' ' | b'\t' | b'\r' => {}
                _ if in_comment => {}
                _ => break,
            }
            bytes = later;
        }
        self.take_until(bytes);
    }

    /// Takes all of `rest` that comes before `left`, which is its end.
    fn take_until(&mut self, left: &[u8]) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.len() - left.len());
        taken
    }

    /// Empty at the end of the file.
    fn next_word(&mut self) -> &'a str {
        self.skip_blanks();
        let mut bytes = self.rest.as_bytes();
        if let [b'[' | b']', later @ ..] = bytes {
            return self.take_until(later);
        }
        while let [byte, later @ ..] = bytes
            && !matches!(*byte, b' ' | b'\t' | b'\r' | b'\n' | b'[' | b']' | b'#')
        {
            bytes = later;
        }
        self.take_until(bytes)
    }

    /// The rest of the next line that holds anything, with no space around it.
    fn next_line(&mut self) -> &'a str {
        self.skip_blanks();
        let mut bytes = self.rest.as_bytes();
        while let [byte, later @ ..] = bytes
            && *byte != b'\n'
        {
            bytes = later;
        }
        self.take_until(bytes).trim_ascii_end()
    }
}
