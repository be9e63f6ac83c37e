//! From verbosity 2: when each suite starts, and how it went.

use std::collections::HashMap;
use std::time::{Instant, SystemTime};

use super::closing;
use crate::event::{Counts, Event};
use crate::model::{Source, Test};
use crate::report::describe::Names;
use crate::report::text::{self, put};

#[derive(Default)]
struct Suite {
    unfinished: usize,
    started: Option<Instant>,
    counts: Counts,
}

#[derive(Default)]
pub struct Suites(HashMap<(u32, &'static str), Suite>);

impl Suites {
    pub fn event(&mut self, out: &mut String, names: &Names, event: &Event) {
        let begin = |out: &mut String, test: &Test| {
            out.push_str("suite ");
            names.push_prefix(out, test, text::push_inline);
            text::push_inline(out, test.suite);
        };
        match *event {
            Event::RunStarted { tests, .. } => {
                for test in tests {
                    self.0.entry((test.target, test.suite)).or_default().unfinished += 1;
                }
            }
            Event::Started(test) => {
                if let Some(suite @ Suite { started: None, .. }) = self.of(test) {
                    suite.started = Some(Instant::now());
                    begin(out, test);
                    put!(
                        out,
                        " started at {}\n",
                        humantime::format_rfc3339_millis(SystemTime::now())
                    );
                }
            }
            Event::Finished { test, verdict } => {
                let Some(suite) = self.of(test) else { return };
                suite.counts.add(verdict);
                suite.unfinished -= 1;
                if let (0, Some(started)) = (suite.unfinished, suite.started) {
                    begin(out, test);
                    let counts = closing::by_outcome(&suite.counts).map(|(_, count)| count);
                    let (counts, took) = (counts.collect::<Vec<_>>().join(", "), started.elapsed());
                    put!(out, " finished in {:.3}s: {counts}\n", took.as_secs_f64());
                }
            }
            _ => {}
        }
    }

    fn of(&mut self, test: &Test) -> Option<&mut Suite> {
        let listed = test.source != Source::Harness;
        self.0.get_mut(&(test.target, test.suite)).filter(|suite| listed && suite.unfinished > 0)
    }
}
