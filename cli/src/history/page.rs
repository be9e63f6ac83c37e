//! The page of `--html`. Its script draws the rows that are in view, from the data written here.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use verdicts_runner::history::{Cell, Line, Store};

use super::view::HistoryView;
use verdicts::Outcome;

/// A cell is one letter: this plus its outcome's index, in capitals if it failed its run.
const FIRST_LETTER: u8 = b'a';
const FILTERED_OUT: char = '-';

/// Why a test is shown early, in the order of showing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Concern {
    Flaky,
    Slowing,
    Failing,
    None,
}

struct Row {
    concern: Concern,
    /// Within a concern, the greater comes first.
    weight: u128,
    data: Value,
}

#[derive(Default)]
pub struct Page {
    targets: Vec<Value>,
    rows: Vec<Row>,
}

impl Page {
    pub fn add(&mut self, store: &Store, view: &HistoryView) -> Result<(), String> {
        let history = store.history()?;
        let target = self.targets.len();
        self.rows
            .extend(history.lines(&view.names(store, &history)?).iter().map(|it| row(target, it)));
        let runs = history.runs.iter().map(|run| {
            let started = run.started.duration_since(UNIX_EPOCH).unwrap_or_default();
            json!({ "number": run.number, "started": started.as_secs() })
        });
        let (id, runs): (_, Vec<_>) = (store.target.id(), runs.collect());
        self.targets.push(json!({ "id": id, "profile": store.profile, "runs": runs }));
        Ok(())
    }

    pub fn render(mut self) -> String {
        self.rows.sort_by_key(|row| (row.concern, std::cmp::Reverse(row.weight)));
        let mut data =
            json!({ "outcomes": Outcome::ALL.iter().map(|it| it.name()).collect::<Vec<_>>() });
        data["targets"] = self.targets.into();
        data["tests"] = self.rows.into_iter().map(|row| row.data).collect();
        // Without a `<`, nothing in a name can end the script or open a comment.
        let data = data.to_string().replace('<', "\\u003c");
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            script = include_str!("page.js"),
            data = data,
        )
    }
}

fn row(target: usize, line: &Line) -> Row {
    let (mut letters, mut micros, mut retried) = (String::new(), Vec::new(), 0);
    for cell in line.cells() {
        let letter = |outcome: Outcome| char::from(FIRST_LETTER + outcome as u8);
        let (letter, time) = match cell {
            Cell::FilteredOut => (FILTERED_OUT, None),
            Cell::Unavailable => (letter(Outcome::Unavailable), None),
            Cell::Ran(result) => {
                retried +=
                    usize::from(matches!(result.outcome, Outcome::FlakyPass | Outcome::FlakyFail));
                let letter = letter(result.outcome);
                let letter = if result.failed { letter.to_ascii_uppercase() } else { letter };
                (letter, result.is_timed().then_some(result.wall))
            }
        };
        letters.push(letter);
        micros.push(time.as_ref().map(Duration::as_micros).map(|micros| micros as u64));
    }
    let (flips, slowdown) = (line.flips(), line.slowdown());
    let is_gone = line.cells().next_back() == Some(Cell::Unavailable);
    // One flip is a test that broke or was mended.
    let (concern, weight) = match slowdown {
        _ if is_gone => (Concern::None, 0),
        _ if flips > 1 || retried > 0 => (Concern::Flaky, (flips + retried) as u128),
        Some(slowdown) => (Concern::Slowing, (slowdown.latest - slowdown.usual).as_micros()),
        None if line.latest.is_some_and(|latest| latest.failed) => (Concern::Failing, 0),
        None => (Concern::None, 0),
    };
    let mut data =
        json!({ "target": target, "name": line.name, "cells": letters, "micros": micros });
    let label = match concern {
        Concern::Flaky => "flaky",
        Concern::Slowing => "slowing",
        Concern::Failing => "failing",
        Concern::None => return Row { concern, weight, data },
    };
    (data["concern"], data["flips"]) = (label.into(), flips.into());
    data["usual"] = slowdown.map(|slowdown| slowdown.usual.as_micros() as u64).into();
    Row { concern, weight, data }
}
