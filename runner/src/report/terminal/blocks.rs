//! libtest's `failures:` and `successes:` sections: a block for each test, then their names.

use termcolor::Color as Hue;

use super::assertion;
use crate::model::{Location, Outcome, Test, Verdict};
use crate::report::describe;
use crate::report::style::Style;
use crate::report::subtests::Subtest;
use crate::report::text::{self, put};
use crate::sorting;

/// Blocks beyond this are printed early, which bounds memory and loses nothing.
const MOST_HELD: usize = 8 << 20;

pub struct Section {
    title: &'static str,
    blocks: String,
    names: Vec<String>,
}

impl Section {
    pub fn new(title: &'static str) -> Self {
        Self { title, blocks: String::new(), names: Vec::new() }
    }

    pub fn add(&mut self, name: String, block: &str) {
        if !block.is_empty() {
            put!(self.blocks, "---- {name} stdout ----\n{block}\n");
        }
        self.names.push(name);
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.blocks.len() > MOST_HELD
    }

    pub fn print_blocks(&mut self, out: &mut String) {
        put!(out, "\n{}:\n", self.title);
        if !self.blocks.is_empty() {
            put!(out, "\n{}", std::mem::take(&mut self.blocks));
        }
    }

    pub fn print(&mut self, out: &mut String) {
        self.print_blocks(out);
        put!(out, "\n{}:\n", self.title);
        sorting::sort(&mut self.names);
        for name in &self.names {
            put!(out, "    {name}\n");
        }
    }
}

/// What a test that did not fail the run printed and attached.
pub fn of_success(style: &Style, verdict: &Verdict) -> String {
    let mut block = String::new();
    push_echo(&mut block, style, &describe::transcript(&verdict.attempt));
    push_attachments(&mut block, style, verdict);
    block
}

pub fn of_failure(
    style: &Style,
    test: &Test,
    verdict: &Verdict,
    subtests: &[Subtest],
    rerun: &str,
) -> String {
    let mut block = String::new();
    push_echo(&mut block, style, &assertion::transcript(style, &verdict.attempt));
    if !block.is_empty() {
        block.push('\n');
    }
    for Subtest { name, verdict } in subtests {
        put!(block, "subtest {}: ", text::inline(name));
        let at = verdict.failure().and_then(|failure| failure.location.as_ref());
        push_verdict(&mut block, style, verdict, at);
        for line in
            text::printable(&assertion::transcript(style, &verdict.attempt), style.colour).lines()
        {
            put!(block, "    {line}\n");
        }
    }
    for (index, attempt) in verdict.earlier.iter().enumerate() {
        let message = attempt.failure().map(|failure| text::headline(&failure.message));
        put!(block, "try {} failed: {}\n", index + 1, message.unwrap_or_default());
    }
    push_verdict(&mut block, style, verdict, describe::location(test, verdict));
    push_attachments(&mut block, style, verdict);
    put!(block, "{} {rerun}\n", style.paint(Hue::Cyan, "rerun:"));
    block
}

fn push_verdict(out: &mut String, style: &Style, verdict: &Verdict, at: Option<&Location>) {
    let word = if describe::is_denied(verdict) { "FAILED" } else { verdict.outcome.name() };
    out.push_str(&style.paint(Hue::Red, word));
    if let Some(failure) = verdict.failure().filter(|_| verdict.outcome != Outcome::Timeout) {
        put!(out, " ({})", failure.cause.name());
    }
    if let Some(location) = at {
        put!(out, " at {}", style.location(location));
    }
    if let Some(reason) = describe::reason(verdict) {
        put!(out, ": {}", text::inline(&reason));
    }
    out.push('\n');
}

fn push_attachments(out: &mut String, style: &Style, verdict: &Verdict) {
    for file in &verdict.attempt.attachments {
        put!(out, "attached {}: {}\n", text::inline(&file.name), style.path(&file.path));
    }
}

/// Appends a test's text as whole lines, indenting those that a scraper would take for ours.
pub fn push_echo(out: &mut String, style: &Style, text: &str) {
    let text = text::printable(text, style.colour);
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let (line, others) = rest.split_at(rest.find('\n').map_or(rest.len(), |end| end + 1));
        let looks_like_ours = match line.as_bytes() {
            [b't', b'e', b's', b't', b' ', ..] => {
                line.starts_with("test result:") || line.contains(" ... ")
            }
            [b'-', b'-', b'-', b'-', b' ', ..] => line.trim_end().ends_with(" stdout ----"),
            [b'f' | b's', b'a' | b'u', ..] => matches!(line.trim_end(), "failures:" | "successes:"),
            _ => false,
        };
        if looks_like_ours {
            out.push_str("  ");
        }
        out.push_str(line);
        rest = others;
    }
    text::end_line(out);
}
