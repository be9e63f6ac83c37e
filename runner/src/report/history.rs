//! `--history`: tests against recent runs, as a table or as one line of JSON; and the words
//! that history keeps of a failure.

#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::io;

use nojson::Json as Encoded;

use super::describe;
use super::sink::Sink;
use super::text::{self, put};
use crate::history::{Cell, History, Line, Reason, Slowdown, Store};
use crate::model::{Outcome, Test, Verdict};
use crate::options::{Format, Options};
use crate::select::{Selection, sort_by_name};

/// Longer names push their own line out, rather than every line.
const WIDEST_NAME: usize = 60;

/// Enough for the two values of an `assert_eq!`.
const REASON_LINES: usize = 3;

/// What history keeps of a failure, be it an expected one or one that a retry mended.
pub fn reason(test: &Test, verdict: &Verdict) -> Option<Reason> {
    if describe::is_plain_pass(verdict) {
        return None;
    }
    let (message, location) = if verdict.fails_run() || verdict.outcome.is_red() {
        (describe::message(verdict)?, describe::location(test, verdict))
    } else {
        let failure = verdict.earlier.last()?.failure()?;
        (failure.message.clone(), failure.location.as_ref())
    };
    let lines = message.lines().filter(|line| !line.trim().is_empty()).take(REASON_LINES);
    let message = lines.map(text::headline).collect::<Vec<_>>().join("\n");
    Some(Reason { message, location: location.map(ToString::to_string) })
}

/// Prints the history of the tests that the options select. `current` are the tests that exist
/// now, before any filter; the store adds those that no longer do.
pub fn print(options: &Options, store: &Store, current: Vec<Test>) -> Result<(), String> {
    let history = store.history()?;
    print_names(options, store, &history, &names(options, store, &history, current)?)
}

/// Prints the history of these tests.
pub fn print_names(
    options: &Options,
    store: &Store,
    history: &History,
    names: &[&str],
) -> Result<(), String> {
    let mut stdout = Sink::new(Box::new(io::stdout()));
    stdout.write(&render(options, store, history, names)?);
    stdout.status().map_err(|error| format!("cannot write to stdout: {error}"))
}

/// The selected names, in order, among `tests` and those that only history knows.
pub fn names(
    options: &Options,
    store: &Store,
    history: &History,
    mut tests: Vec<Test>,
) -> Result<Vec<&'static str>, String> {
    let selection = Selection::new(&options.selection, None)?;
    let current: HashSet<&str> = tests.iter().map(|test| test.name).collect();
    tests.extend(history.names().filter(|name| !current.contains(name)).map(Test::named));
    let mut tests = selection.apply(tests, &store.target, &history.past, None);
    sort_by_name(&mut tests);
    let mut names: Vec<&str> = tests.iter().map(|test| test.name).collect();
    names.dedup();
    Ok(names)
}

fn render(
    options: &Options,
    store: &Store,
    history: &History,
    names: &[&str],
) -> Result<String, String> {
    let lines = if history.runs.is_empty() { Vec::new() } else { history.lines(names) };
    Ok(match options.reports.format {
        Format::Json => json(store, history, &lines),
        Format::Pretty | Format::Terse => table(store, history, &lines),
        Format::Tap | Format::Junit => Err("--history has the formats pretty and json")?,
    })
}

/// The character that stands for a cell, and what it means. Capitals are failures.
fn symbol(cell: Cell) -> (char, &'static str) {
    let outcome = match cell {
        Cell::Ran(result) => result.outcome,
        Cell::Unavailable => Outcome::Unavailable,
        Cell::FilteredOut => return ('-', "filtered out"),
    };
    let letter = match outcome {
        Outcome::Pass => '.',
        Outcome::Fast => '<',
        Outcome::Slow => '>',
        Outcome::Tolerable => 't',
        Outcome::Xfail => 'x',
        Outcome::FlakyPass => '~',
        Outcome::FlakyFail => 'f',
        Outcome::WipPass => 'w',
        Outcome::Skip => 'i',
        Outcome::Missing => 'm',
        Outcome::Cancelled => 'c',
        Outcome::Unavailable => '_',
        Outcome::Fail => 'F',
        Outcome::WipFail => 'W',
        Outcome::Upass => 'U',
        Outcome::Timeout => 'T',
        Outcome::SetupFail => 'S',
        Outcome::CompileFail => 'C',
    };
    (letter, outcome.name())
}

fn table(store: &Store, history: &History, lines: &[Line<'_>]) -> String {
    let mut out = text::inline(&format!("history of {} ({}): ", store.target.id(), store.profile));
    let Some(last) = history.runs.last() else { return out + "no run has been recorded\n" };
    let runs = text::counted(history.runs.len(), "run");
    let when = humantime::format_rfc3339_seconds(last.started);
    put!(out, "{runs}, oldest first, the last at {when}\n\n");
    if lines.is_empty() {
        return out + "no test matches the filters\n\n";
    }

    let names: Vec<String> = lines.iter().map(|line| text::inline(line.name)).collect();
    let widest = names.iter().map(|name| name.chars().count()).max().unwrap_or_default();
    let (name_width, runs_width) = (widest.clamp(4, WIDEST_NAME), history.runs.len().max(4));
    let mut row = |[name, runs, latest, time, notes]: [&str; 5]| {
        put!(out, "{name:name_width$}  {runs:runs_width$}  {latest:12}  {time:>8}  {notes}");
        out.truncate(out.trim_end().len());
        out.push('\n');
    };
    row(["test", "runs", "latest", "time", ""]);
    let mut legend = [None; 128];
    for (line, name) in lines.iter().zip(&names) {
        let mut runs = String::with_capacity(runs_width);
        for cell in line.cells() {
            let (letter, meaning) = symbol(cell);
            legend[letter as usize] = Some(meaning);
            runs.push(letter);
        }
        let (latest, time) = match (line.cells().next_back(), line.latest) {
            (Some(Cell::Unavailable), _) => (Outcome::Unavailable.name(), None),
            (_, Some(latest)) => (latest.outcome.name(), latest.is_timed().then_some(latest.wall)),
            (_, None) => ("not run", None),
        };
        let time = time.map(|time| format!("{time:.1?}")).unwrap_or_default();
        row([name, &runs, latest, &time, &notes(line)]);
    }
    let legend: Vec<String> = (legend.iter().zip(0u8..))
        .filter_map(|(meaning, letter)| Some(format!("{} {}", letter as char, (*meaning)?)))
        .collect();
    put!(out, "\n{}\n\n", legend.join("   "));
    for (line, name) in lines.iter().zip(&names) {
        push_failure(&mut out, line, name);
    }
    out
}

/// Says why a test is failing now.
fn push_failure(out: &mut String, line: &Line<'_>, name: &str) {
    let Some((run, result)) = line.verdicts().last() else { return };
    let is_failing = result.failed && line.latest.is_some_and(|latest| latest.failed);
    let is_gone = line.cells().next_back() == Some(Cell::Unavailable);
    let Some(reason) = line.reason(run).filter(|_| is_failing && !is_gone) else { return };
    put!(out, "{name}: {}", result.outcome);
    if let Some(location) = &reason.location {
        put!(out, " at {}", text::inline(location));
    }
    put!(out, "\n    {}\n\n", reason.message.replace('\n', "\n    "));
}

fn notes(line: &Line<'_>) -> String {
    let mut notes = Vec::new();
    match line.flips() {
        0 => {}
        1 => notes.push("flipped once".into()),
        flips => notes.push(format!("flipped {flips} times")),
    }
    if let Some(Slowdown { usual, latest }) = line.slowdown() {
        notes.push(format!("slowed down from {usual:.1?} to {latest:.1?}"));
    }
    notes.join(", ")
}

fn json(store: &Store, history: &History, lines: &[Line<'_>]) -> String {
    let (target, profile) = (Encoded(store.target.id()), Encoded(&store.profile));
    let mut out = format!(r#"{{ "type": "history", "target": {target}, "profile": {profile}"#);
    out.push_str(r#", "runs": "#);
    push_array(&mut out, &history.runs, |out, run| {
        let started = humantime::format_rfc3339_millis(run.started);
        put!(out, r#"{{ "number": {}, "started": "{started}" }}"#, run.number);
    });
    out.push_str(r#", "tests": "#);
    push_array(&mut out, lines, push_line);
    out + " }\n"
}

fn push_line(out: &mut String, line: &Line<'_>) {
    put!(out, r#"{{ "name": {}, "results": "#, Encoded(line.name));
    let cells = line.cells().enumerate().map(|(run, cell)| (cell, line.reason(run)));
    push_array(out, cells, |out, (cell, reason)| push_cell(out, cell, reason));
    out.push_str(r#", "latest": "#);
    push_cell(out, line.latest.map_or(Cell::FilteredOut, Cell::Ran), None);
    put!(out, r#", "flips": {}, "slowdown": "#, line.flips());
    match line.slowdown() {
        Some(Slowdown { usual, latest }) => {
            let (usual, latest) = (usual.as_secs_f64(), latest.as_secs_f64());
            put!(out, r#"{{ "usual": {usual:.6}, "latest": {latest:.6} }} }}"#);
        }
        None => out.push_str("null }"),
    }
}

/// A test that was filtered out has no outcome, so its result is `null`.
fn push_cell(out: &mut String, cell: Cell, reason: Option<&Reason>) {
    match cell {
        Cell::FilteredOut => out.push_str("null"),
        Cell::Unavailable => put!(out, r#"{{ "outcome": "{}" }}"#, Outcome::Unavailable),
        Cell::Ran(result) => {
            let (outcome, failed) = (result.outcome, result.failed);
            put!(out, r#"{{ "outcome": "{outcome}", "failed": {failed}, "exec_time": "#);
            text::push_seconds(out, result.wall);
            if let Some(Reason { message, location }) = reason {
                put!(
                    out,
                    r#", "message": {}, "location": {}"#,
                    Encoded(message),
                    Encoded(location)
                );
            }
            out.push_str(" }");
        }
    }
}

fn push_array<T>(out: &mut String, items: impl IntoIterator<Item = T>, push: fn(&mut String, T)) {
    out.push('[');
    for (at, item) in items.into_iter().enumerate() {
        if at > 0 {
            out.push_str(", ");
        }
        push(out, item);
    }
    out.push(']');
}
