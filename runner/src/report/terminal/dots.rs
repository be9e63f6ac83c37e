//! Verbosity 0: a character for each test.

use crate::model::{Outcome, Verdict};
use crate::report::style::{self, Style};
use crate::report::text::put;

/// Leaves room for the count within 80 columns.
const ROW_LENGTH: usize = 64;

pub struct Dots {
    /// Tests that print to our stdout would land in the middle of an unfinished row.
    whole_rows: bool,
    row: String,
    column: usize,
    pub done: usize,
    pub total: usize,
}

impl Dots {
    pub fn new(whole_rows: bool) -> Self {
        Self { whole_rows, row: String::new(), column: 0, done: 0, total: 0 }
    }

    pub fn add(&mut self, out: &mut String, style: &Style, verdict: &Verdict) {
        let row = if self.whole_rows { &mut self.row } else { &mut *out };
        if style.colour {
            row.push_str(&style.paint(style::hue_of_verdict(verdict), mark(verdict.outcome)));
        } else {
            row.push_str(mark(verdict.outcome));
        }
        self.done += 1;
        self.column += 1;
        if self.column == ROW_LENGTH {
            self.end_row(out);
        }
    }

    /// Makes way for a line of text.
    pub fn end_row(&mut self, out: &mut String) {
        if self.column == 0 {
            return;
        }
        self.column = 0;
        out.push_str(&std::mem::take(&mut self.row));
        if self.done < self.total {
            put!(out, " {}/{}", self.done, self.total);
        }
        out.push('\n');
    }
}

fn mark(outcome: Outcome) -> &'static str {
    use Outcome::*;
    match outcome {
        Pass => ".",
        Fast => "<",
        Slow => ">",
        Tolerable => "t",
        Xfail => "x",
        FlakyPass => "~",
        FlakyFail => "f",
        WipPass => "w",
        Skip | Unavailable => "i",
        Missing => "m",
        Cancelled => "c",
        Fail | WipFail | Upass | Timeout | SetupFail | CompileFail => "F",
    }
}
