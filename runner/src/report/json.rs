//! `--format json`: libtest's stream, spaced as libtest spaces it, with our own fields added.

use nojson::Json as Encoded;

use super::describe::{self, Names};
use super::text::{self, put};
use crate::event::{Event, PassedPanic, Rate, Summary};
use crate::model::{Tally, Test, Verdict};
use crate::options::{Options, Repeat};

pub struct Json {
    pub names: Names,
    show_output: bool,
    /// How many there will be, as far as is known.
    rounds: usize,
}

impl Json {
    pub fn new(options: &Options, names: Names) -> Self {
        let rounds =
            if let Some(Repeat::Times(count)) = options.running.repeat { count } else { 1 };
        Self { names, show_output: options.reports.show_output, rounds }
    }

    pub fn event(&self, out: &mut String, event: &Event) {
        match *event {
            Event::RunStarted { tests, shuffle_seed, .. } => {
                let count = tests.len().saturating_mul(self.rounds);
                put!(out, r#"{{ "type": "suite", "event": "started", "test_count": {count}"#);
                if let Some(seed) = shuffle_seed {
                    put!(out, r#", "shuffle_seed": {seed}"#);
                }
                out.push_str(" }\n");
            }
            Event::Unchanged(tests) => {
                for test in tests {
                    self.begin(out, r#"{ "type": "unchanged", "name": ""#, test);
                    out.push_str("\" }\n");
                }
            }
            Event::Started(test) => {
                self.begin(out, r#"{ "type": "test", "event": "started", "name": ""#, test);
                out.push_str("\" }\n");
            }
            Event::StillRunning { test, .. } => {
                self.begin(out, r#"{ "type": "test", "event": "timeout", "name": ""#, test);
                out.push_str("\" }\n");
            }
            Event::Subtest { parent, name, verdict } => {
                self.begin(out, r#"{ "type": "subtest", "parent": ""#, parent);
                self.begin(out, r#"", "name": ""#, parent);
                out.push_str("::");
                push_escaped(out, name);
                self.result(out, verdict);
            }
            Event::Retrying { test, verdict } => {
                self.begin(out, r#"{ "type": "retry", "name": ""#, test);
                self.result(out, verdict);
            }
            Event::Restarting(test) => {
                self.begin(out, r#"{ "type": "restart", "name": ""#, test);
                out.push_str("\" }\n");
            }
            Event::Finished { test, verdict } => {
                self.begin(out, r#"{ "type": "test", "name": ""#, test);
                self.result(out, verdict);
            }
            Event::Considered { .. }
            | Event::RoundStarted(_)
            | Event::Tallied { .. }
            | Event::Note(_)
            | Event::RunFinished(_) => {}
        }
    }

    fn begin(&self, out: &mut String, opening: &str, test: &Test) {
        out.push_str(opening);
        self.names.push(out, test, push_escaped);
    }

    /// All that follows the name.
    fn result(&self, out: &mut String, verdict: &Verdict) {
        let attempt = &verdict.attempt;
        out.push_str(match verdict.tally {
            Tally::Passed => r#"", "event": "ok", "outcome": ""#,
            Tally::Failed => r#"", "event": "failed", "outcome": ""#,
            Tally::Ignored => r#"", "event": "ignored", "outcome": ""#,
        });
        out.push_str(verdict.outcome.name());
        out.push_str(r#"", "exec_time": "#);
        text::push_seconds(out, attempt.wall);
        out.push_str(r#", "cpu_time": "#);
        text::push_seconds(out, attempt.cpu);
        if !describe::is_plain_pass(verdict) {
            push_explanation(out, verdict);
        }
        if !attempt.attachments.is_empty() {
            for (index, file) in attempt.attachments.iter().enumerate() {
                out.push_str(if index == 0 { r#", "attachments": ["# } else { ", " });
                let (name, path) =
                    (Encoded(&file.name), Encoded(&*file.path.to_string_lossy()).to_string());
                put!(out, r#"{{ "name": {name}, "path": {path} }}"#);
            }
            out.push(']');
        }
        // Editors show `stdout` alone for a failure, so it must hold the message too.
        if verdict.fails_run() {
            let transcript = describe::transcript(attempt);
            let reason = || describe::message(verdict).unwrap_or_default();
            push_field(out, "stdout", &if transcript.is_empty() { reason() } else { transcript });
        } else if self.show_output && !attempt.output.is_empty() {
            push_field(out, "stdout", &String::from_utf8_lossy(&attempt.output));
        }
        out.push_str(" }\n");
    }
}

fn push_explanation(out: &mut String, verdict: &Verdict) {
    if let Some(message) = describe::message(verdict) {
        push_field(out, "message", &message);
    }
    if let Some(reason) = describe::reason(verdict) {
        push_field(out, "reason", &reason);
    }
    if let Some(failure) = verdict.failure() {
        push_field(out, "cause", failure.cause.name());
        if let Some(location) = &failure.location {
            push_field(out, "location", &location.to_string());
        }
    }
    if !verdict.earlier.is_empty() {
        put!(out, r#", "attempts": {}"#, verdict.earlier.len() + 1);
    }
}

fn push_thread_panic(out: &mut String, names: &Names, passed: &PassedPanic) {
    let PassedPanic { test, panic, is_late } = passed;
    put!(out, r#"{{ "late": {is_late}"#);
    if let Some(test) = test {
        out.push_str(r#", "name": ""#);
        names.push(out, test, push_escaped);
        out.push('"');
    }
    if let Some(thread) = &panic.thread {
        push_field(out, "thread", thread);
    }
    push_field(out, "message", &panic.failure.message);
    if let Some(location) = &panic.failure.location {
        push_field(out, "location", &location.to_string());
    }
    out.push_str(" }");
}

pub fn close(out: &mut String, names: &Names, summary: &Summary, ok: bool) {
    let Summary { tests, subtests, filtered_out, .. } = summary;
    let (passed, failed, ignored) = (tests.passed, tests.failed, tests.ignored);
    put!(out, r#"{{ "type": "suite", "event": "{}", "#, if ok { "ok" } else { "failed" });
    put!(out, r#""passed": {passed}, "failed": {failed}, "ignored": {ignored}, "measured": 0, "#);
    put!(out, r#""filtered_out": {filtered_out}, "exec_time": "#);
    text::push_seconds(out, summary.elapsed);
    put!(out, r#", "crashed": {}"#, tests.crashed);
    let (passed, failed, ignored) = (subtests.passed, subtests.failed, subtests.ignored);
    if passed + failed + ignored > 0 {
        put!(out, r#", "subtests": {{ "passed": {passed}, "failed": {failed}, "#);
        put!(out, r#""ignored": {ignored} }}"#);
    }
    if !summary.thread_panics.is_empty() {
        for (index, panic) in summary.thread_panics.iter().enumerate() {
            out.push_str(if index == 0 { r#", "thread_panics": ["# } else { ", " });
            push_thread_panic(out, names, panic);
        }
        out.push(']');
    }
    if summary.rounds > 0 {
        put!(out, r#", "rounds": {}, "failure_rates": ["#, summary.rounds);
        let mut opening = r#"{ "name": ""#;
        for Rate { test, runs, failed, first_bad_round } in &summary.rates {
            if *failed > 0 {
                out.push_str(opening);
                names.push(out, test, push_escaped);
                put!(out, r#"", "runs": {runs}, "failed": {failed}, "#);
                put!(out, r#""first_bad_round": {first_bad_round} }}"#);
                opening = r#", { "name": ""#;
            }
        }
        out.push(']');
    }
    if let Some(stop) = summary.stop {
        push_field(out, "message", &describe::stop(stop));
    }
    out.push_str(" }\n");
}

/// Appends `, "key": "value"`.
pub fn push_field(out: &mut String, key: &str, value: &str) {
    put!(out, ", \"{key}\": \"");
    push_escaped(out, value);
    out.push('"');
}

/// Appends the inside of a JSON string.
pub fn push_escaped(out: &mut String, text: &str) {
    if text::is_plain(text) {
        return out.push_str(text);
    }
    let mut quoted = Encoded(text).to_string();
    // JSON allows these as they are, but some readers split lines at them.
    for (separator, escape) in
        [("\u{85}", "\\u0085"), ("\u{2028}", "\\u2028"), ("\u{2029}", "\\u2029")]
    {
        if !quoted.is_ascii() {
            quoted = quoted.replace(separator, escape);
        }
    }
    out.push_str(&quoted[1..quoted.len() - 1]);
}
