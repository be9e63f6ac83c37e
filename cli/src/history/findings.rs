//! What stands out in one test's history, and how early that puts it on the page.

use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

use verdicts::Outcome;
use verdicts_runner::history::{Cell, History, Line, Slowdown};

/// Runs are given by their index among those that are kept.
pub struct Findings {
    /// Its latest result failed its run.
    pub failing: bool,
    /// The first of its latest failures in a row, unless they are older than every run.
    pub failing_since: Option<usize>,
    /// It broke more than once, or had a FLAKY outcome.
    pub flaky: bool,
    pub flips: usize,
    /// The latest run that it failed.
    pub last_failed: Option<usize>,
    pub slowdown: Option<Slowdown>,
    pub added: Option<usize>,
    pub removed: Option<usize>,
}

/// The order of the page.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Failing { flaky: bool, since: Reverse<Option<SystemTime>> },
    Flaky { flips: Reverse<usize> },
    Slowing { by: Reverse<Duration> },
    Mended { last_failed: Reverse<SystemTime> },
    Other,
    Removed,
}

impl Findings {
    pub fn of(line: &Line) -> Self {
        let exists: Vec<bool> = line.cells().map(|cell| cell != Cell::Unavailable).collect();
        let is_removed = exists.last() == Some(&false);
        let after_last = |state| exists.iter().rposition(|it| *it == state).map(|run| run + 1);
        let verdicts: Vec<_> = line.verdicts().collect();

        let failing = !is_removed && line.latest.is_some_and(|latest| latest.failed);
        let streak = verdicts.iter().rev().take_while(|(_, result)| result.failed);
        let streaks =
            verdicts.chunk_by(|(_, one), (_, next)| one.has_failure() == next.has_failure());
        let breaks = streaks.filter(|streak| streak[0].1.has_failure()).count();
        let is_flaky = |outcome| matches!(outcome, Outcome::FlakyPass | Outcome::FlakyFail);
        let flaky = breaks > 1 || verdicts.iter().any(|(_, result)| is_flaky(result.outcome));
        Self {
            failing,
            failing_since: streak.last().filter(|_| failing).map(|(run, _)| *run),
            flaky: flaky && !is_removed,
            flips: line.flips(),
            last_failed: verdicts.iter().rfind(|(_, result)| result.failed).map(|(run, _)| *run),
            slowdown: line.slowdown().filter(|_| !is_removed),
            added: after_last(false).filter(|_| !is_removed),
            removed: is_removed.then(|| after_last(true).unwrap_or(0)),
        }
    }

    pub fn rank(&self, history: &History) -> Rank {
        let started = |run: usize| history.runs[run].started;
        match *self {
            Self { removed: Some(_), .. } => Rank::Removed,
            Self { failing: true, flaky, failing_since, .. } => {
                Rank::Failing { flaky, since: Reverse(failing_since.map(started)) }
            }
            Self { flaky: true, flips, .. } => Rank::Flaky { flips: Reverse(flips) },
            Self { slowdown: Some(it), .. } => Rank::Slowing { by: Reverse(it.latest - it.usual) },
            Self { last_failed: Some(run), .. } => {
                Rank::Mended { last_failed: Reverse(started(run)) }
            }
            _ => Rank::Other,
        }
    }
}
