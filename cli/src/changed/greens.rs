//! Which targets were green, and with what inputs.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};

use verdicts_core::event::Event;
use verdicts_core::fingerprint::fingerprint;
use verdicts_core::model::{Outcome, Test, Verdict};
use verdicts_runner::entry::environment;
use verdicts_runner::history::Store;
use verdicts_runner::report::Observer;

use super::digests::Digest;
use super::store;
use crate::session::Unit;

/// Whether the same inputs can be expected to give the same harmless result.
fn is_settled(outcome: Outcome) -> bool {
    use Outcome::*;
    match outcome {
        Pass | Fast | Slow | Tolerable | Xfail | WipPass | Skip => true,
        FlakyPass | FlakyFail | Missing | Cancelled | Unavailable => false,
        Fail | WipFail | Upass | Timeout | SetupFail | CompileFail => false,
    }
}

/// The last green run of one build of a target: its key, and the names of its tests.
pub struct Record {
    file: PathBuf,
    history: Store,
}

impl Record {
    /// It lies in the history's folder, so that CI has one thing to keep.
    pub fn of(unit: &Unit, history_dir: Option<&Path>) -> Option<Self> {
        let (state_dir, profile) = environment::folders_of(&unit.artifact, unit.triple.as_deref());
        let folder = history_dir.map(PathBuf::from).or(state_dir.map(|it| it.join("history")))?;
        let build =
            format!("{:?}", (unit.target.id(), &profile, &unit.features, unit.doctests as u8));
        Some(Self {
            file: folder.join(format!("green/{:016x}", fingerprint(&build))),
            history: Store::new(&folder, &unit.target, &profile),
        })
    }

    /// The target's tests, if they were green with this key and no run has said otherwise since.
    pub fn tests(&self, key: Digest) -> Option<Vec<Test>> {
        let (_, names) =
            store::load::<(Digest, Vec<String>)>(&self.file).filter(|it| it.0 == key)?;
        let tests: Vec<Test> = names.into_iter().map(Test::named).collect();
        let past = self.history.past();
        let is_green = |test: &Test| {
            past.latest(test).is_some_and(|latest| !latest.failed && is_settled(latest.outcome))
        };
        tests.iter().all(is_green).then_some(tests)
    }

    pub fn save(&self, key: Digest, names: Vec<&'static str>) -> io::Result<()> {
        store::save(&self.file, &(key, names))
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.file);
    }
}

/// By the target's index: the names of its tests, or `None` if any of them must run again.
pub type Results = HashMap<u32, Option<Vec<&'static str>>>;

/// Sends its results when the run has come to its end, and nothing if it was cut short.
pub fn observe() -> (Observer, mpsc::Receiver<Results>) {
    let (sender, receiver) = mpsc::channel();
    let mut results = Results::new();
    (Box::new(move |event| receive(event, &mut results, &sender)), receiver)
}

fn receive(event: &Event, results: &mut Results, sender: &Sender<Results>) {
    let is_green = |verdict: &Verdict| !verdict.fails_run() && is_settled(verdict.outcome);
    match *event {
        Event::Finished { test, verdict } if is_green(verdict) => {
            let names = results.entry(test.target).or_insert(Some(Vec::new()));
            names.iter_mut().for_each(|names| names.push(test.name));
        }
        // The subtest of an XFAIL has failed as expected.
        Event::Subtest { verdict, .. } if is_green(verdict) || verdict.outcome == Outcome::Fail => {
        }
        Event::Finished { test, .. }
        | Event::Subtest { parent: test, .. }
        | Event::Retrying { test, .. }
        | Event::Restarting(test) => drop(results.insert(test.target, None)),
        Event::RunFinished(summary) if summary.stop.is_none() => {
            // Under `--repeat`, each test has ended several times.
            for names in results.values_mut().flatten() {
                names.sort_unstable();
                names.dedup();
            }
            let _ = sender.send(std::mem::take(results));
        }
        _ => {}
    }
}
