//! The line at the foot of a terminal that shows how far the run is.

use termcolor::Color as Hue;

use crate::event::Event;
use crate::report::style::Style;
use crate::report::text;

/// Returns to the first column and clears the line.
pub const ERASE: &str = "\r\x1b[K";
const BAR_WIDTH: usize = 20;

#[derive(Default)]
pub struct Progress {
    total: usize,
    done: usize,
    /// Under `--repeat`, from the second on.
    round: Option<usize>,
    failed: usize,
    /// Oldest first.
    running: Vec<&'static str>,
}

impl Progress {
    pub fn event(&mut self, event: &Event) {
        match *event {
            Event::RunStarted { tests, .. } => self.total = tests.len(),
            Event::RoundStarted(number) => (self.round, self.done) = (Some(number), 0),
            Event::Started(test) => self.running.push(test.name),
            Event::Finished { test, verdict } => {
                self.done += 1;
                self.failed += verdict.fails_run() as usize;
                if let Some(index) = self.running.iter().position(|name| *name == test.name) {
                    self.running.remove(index);
                }
            }
            Event::RunFinished(_) => self.total = 0,
            _ => {}
        }
    }

    /// Never as wide as the terminal, since a line that wraps cannot be erased.
    pub fn line(&self, style: &Style, columns: usize) -> String {
        if self.done >= self.total {
            return String::new();
        }
        let bar = "=".repeat(self.done * BAR_WIDTH / self.total) + ">";
        let mut line = format!("[{bar:BAR_WIDTH$}] {}/{}", self.done, self.total);
        if let Some(round) = self.round {
            line += &format!(" in round {round}");
        }
        if self.failed > 0 {
            line += &format!(", {} failed", self.failed);
        }
        match self.running.as_slice() {
            [] => {}
            [only] => line += &format!(": {}", text::inline(only)),
            [oldest, ..] => {
                line += &format!(", {} running: {}", self.running.len(), text::inline(oldest));
            }
        }
        // No character takes more columns than bytes.
        while line.len() >= columns.max(1) {
            line.pop();
        }
        style.paint(if self.failed > 0 { Hue::Red } else { Hue::Cyan }, &line)
    }
}
