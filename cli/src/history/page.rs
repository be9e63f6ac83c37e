//! The page of `--html`. Its script draws the rows from the data written here.

use std::collections::HashMap;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use verdicts::Outcome;
use verdicts_runner::history::{Cell, Line, Reason, Store};

use super::findings::{Findings, Rank};
use super::view::HistoryView;

/// A cell is one letter: this plus its outcome's index, in capitals if it failed its run.
const FIRST_LETTER: u8 = b'a';
const FILTERED_OUT: char = '-';

#[derive(Default)]
pub struct Page {
    targets: Vec<Value>,
    tests: Vec<(Rank, Value)>,
    /// Each distinct reason, with its index: a broken test gives the same one run after run.
    reasons: HashMap<Reason, usize>,
}

impl Page {
    pub fn add(&mut self, store: &Store, view: &HistoryView) -> Result<(), String> {
        let history = store.history()?;
        for line in history.lines(&view.names(store, &history)?) {
            let findings = Findings::of(&line);
            let test = self.test(&line, &findings);
            self.tests.push((findings.rank(&history), test));
        }
        let runs = history.runs.iter().map(|run| {
            let started = run.started.duration_since(UNIX_EPOCH).unwrap_or_default();
            json!({ "number": run.number, "started": started.as_secs() })
        });
        let (id, runs): (_, Vec<_>) = (store.target.id(), runs.collect());
        self.targets.push(json!({ "id": id, "profile": store.profile, "runs": runs }));
        Ok(())
    }

    /// The script's `Test`, for the target that is being added.
    fn test(&mut self, line: &Line, findings: &Findings) -> Value {
        let micros = |time: Duration| time.as_micros() as u64;
        let time = |cell| match cell {
            Cell::Ran(result) if result.is_timed() => Some(micros(result.wall)),
            _ => None,
        };
        let mut reasons = serde_json::Map::new();
        for &(run, reason) in &line.reasons {
            let next = self.reasons.len();
            let index = *self.reasons.entry(reason.clone()).or_insert(next);
            reasons.insert(run.to_string(), index.into());
        }
        let latest = match findings.removed {
            Some(_) => Cell::Unavailable,
            None => line.latest.map_or(Cell::FilteredOut, Cell::Ran),
        };
        let fields = [
            ("target", json!(self.targets.len())),
            ("name", json!(line.name)),
            ("cells", json!(line.cells().map(letter).collect::<String>())),
            ("micros", line.cells().map(time).collect()),
            ("latest", json!(letter(latest))),
            ("reasons", json!((!reasons.is_empty()).then_some(reasons))),
            ("failing", json!(findings.failing.then_some(true))),
            ("since", json!(findings.failing_since)),
            ("flaky", json!(findings.flaky.then_some(true))),
            ("flips", json!((findings.flips > 0).then_some(findings.flips))),
            ("lastFailed", json!(findings.last_failed)),
            ("usual", json!(findings.slowdown.map(|slowdown| micros(slowdown.usual)))),
            ("added", json!(findings.added)),
            ("removed", json!(findings.removed)),
        ];
        fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
    }

    pub fn render(mut self) -> String {
        self.tests.sort_by_key(|(rank, _)| *rank);
        let mut reasons = vec![Value::Null; self.reasons.len()];
        for (Reason { message, location }, index) in self.reasons {
            reasons[index] = json!({ "message": message, "location": location });
        }
        let mut data =
            json!({ "outcomes": Outcome::ALL.iter().map(|it| it.name()).collect::<Vec<_>>() });
        data["targets"] = self.targets.into();
        data["reasons"] = reasons.into();
        data["tests"] = self.tests.into_iter().map(|(_, test)| test).collect();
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

fn letter(cell: Cell) -> char {
    let letter = |outcome: Outcome| char::from(FIRST_LETTER + outcome as u8);
    match cell {
        Cell::FilteredOut => FILTERED_OUT,
        Cell::Unavailable => letter(Outcome::Unavailable),
        Cell::Ran(result) if result.failed => letter(result.outcome).to_ascii_uppercase(),
        Cell::Ran(result) => letter(result.outcome),
    }
}
