//! Pile, a small stack language for `tests/programs.rs` to test.
//!
//! Numbers go on the stack. `+ - * /`, `dup`, `swap` and `drop` work on it, `.` prints its top and
//! `read` takes a number from stdin. `: name ... ;` defines a word, and `--` starts a comment.

use std::collections::HashMap;
use std::process::ExitCode;
use std::{env, fs, io};

const USAGE: &str = "usage: pile FILE [--hex] [--eval WORDS | --strip OUT]";
const DEEPEST: usize = 200;

#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    line: usize,
}

struct Fault {
    line: usize,
    message: String,
    code: u8,
}

impl Word<'_> {
    fn fault(self, code: u8, what: &str) -> Fault {
        Fault { line: self.line, message: format!("{what} at `{}`", self.text), code }
    }
}

fn words(source: &str) -> Vec<Word<'_>> {
    let lines = source.trim_start_matches('\u{feff}').lines().zip(1..);
    lines
        .flat_map(|(text, line)| {
            let code = text.split_whitespace().take_while(|word| !word.starts_with("--"));
            code.map(move |text| Word { text, line })
        })
        .collect()
}

#[derive(Default)]
struct Machine<'a> {
    stack: Vec<i64>,
    defined: HashMap<&'a str, &'a [Word<'a>]>,
    hex: bool,
}

impl<'a> Machine<'a> {
    fn run(&mut self, mut code: &'a [Word<'a>], depth: usize) -> Result<(), Fault> {
        while let [word, rest @ ..] = code {
            code = rest;
            match (word.text, self.defined.get(word.text)) {
                (":", _) => {
                    let end = rest.iter().position(|word| word.text == ";").filter(|&end| end > 0);
                    let end = end.ok_or_else(|| word.fault(2, "unfinished definition"))?;
                    self.defined.insert(rest[0].text, &rest[1..end]);
                    code = &rest[end + 1..];
                }
                (_, Some(_)) if depth == DEEPEST => return Err(word.fault(1, "too deep")),
                (_, Some(body)) => self.run(body, depth + 1)?,
                (_, None) => self.built_in(*word)?,
            }
        }
        Ok(())
    }

    fn built_in(&mut self, word: Word) -> Result<(), Fault> {
        let mut pop = || self.stack.pop().ok_or_else(|| word.fault(1, "the stack is empty"));
        let pushed = match word.text {
            "+" | "-" | "*" | "/" => {
                let (right, left) = (pop()?, pop()?);
                let result = match word.text {
                    "+" => left.checked_add(right),
                    "-" => left.checked_sub(right),
                    "*" => left.checked_mul(right),
                    _ => left.checked_div(right),
                };
                vec![result.ok_or_else(|| word.fault(1, "no such number"))?]
            }
            "dup" => vec![pop()?; 2],
            "swap" => vec![pop()?, pop()?],
            "drop" => pop().map(|_| Vec::new())?,
            "." => {
                let top = pop()?;
                println!("{}", if self.hex { format!("{top:#x}") } else { top.to_string() });
                Vec::new()
            }
            "read" => {
                let number =
                    io::stdin().lines().next().and_then(|line| line.ok()?.trim().parse().ok());
                vec![number.ok_or_else(|| word.fault(1, "no number to read"))?]
            }
            number => vec![number.parse().map_err(|_| word.fault(2, "unknown word"))?],
        };
        self.stack.extend(pushed);
        Ok(())
    }
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut arguments: Vec<String> = env::args().skip(1).collect();
    let hex = arguments.extract_if(.., |argument| argument == "--hex").count() > 0;
    let [file, options @ ..] = &arguments[..] else { return Err(USAGE.into()) };
    let source = fs::read_to_string(file)?;
    let mut code = words(&source);
    match options {
        [] => {}
        [flag, more] if flag == "--eval" => code.extend(words(more).into_iter().chain(words("."))),
        [flag, out] if flag == "--strip" => {
            fs::write(out, code.iter().map(|word| word.text).collect::<Vec<_>>().join(" "))?;
            return Ok(ExitCode::SUCCESS);
        }
        _ => return Err(USAGE.into()),
    }
    let Err(Fault { line, message, code }) = (Machine { hex, ..Machine::default() }).run(&code, 0)
    else {
        return Ok(ExitCode::SUCCESS);
    };
    eprintln!("{file}:{line}: {message}");
    Ok(code.into())
}
