//! The one place where facts and annotations become an outcome.

#[cfg(test)]
mod tests;

use std::time::Duration;

use super::{Annotations, Attempt, Ending, Failure, Mark, Outcome, Tally};

/// The run's own say in outcomes and limits.
#[derive(Clone, Debug)]
pub struct Policy {
    /// Outcomes that fail the run although they are not failures.
    pub deny: Vec<Outcome>,
    pub retries: u32,
    pub timeout: Option<Duration>,
    pub time_scale: f64,
    /// Under `--ensure-time`, a test that passes in this time or more fails.
    pub critical_time: Option<Duration>,
    /// Whether a panic on another of its threads fails a test.
    pub denies_thread_panics: bool,
}
crate::wire::wire!(struct Policy {
    deny, retries, timeout, time_scale, critical_time, denies_thread_panics,
});

impl Default for Policy {
    fn default() -> Self {
        Self {
            deny: Vec::new(),
            retries: 0,
            timeout: None,
            time_scale: 1.0,
            critical_time: None,
            denies_thread_panics: false,
        }
    }
}

impl Policy {
    pub fn scale(&self, time: Duration) -> Duration {
        Duration::try_from_secs_f64(time.as_secs_f64() * self.time_scale).unwrap_or(Duration::MAX)
    }
}

/// A test's final result.
#[derive(Clone)]
pub struct Verdict {
    pub outcome: Outcome,
    /// The outcome's own tally, or `Failed` if it is denied.
    pub tally: Tally,
    /// Why the outcome is what it is, where the failure's message does not say.
    pub reason: Option<String>,
    pub attempt: Attempt,
    /// Failed tries before this one, oldest first.
    pub earlier: Vec<Attempt>,
}

impl Verdict {
    pub fn new(
        annotations: &Annotations,
        mut attempt: Attempt,
        earlier: Vec<Attempt>,
        policy: &Policy,
    ) -> Self {
        if let Some(critical) = policy.critical_time
            && attempt.ending == Ending::Passed
            && attempt.wall >= policy.scale(critical)
        {
            attempt.ending = Ending::failed("time limit exceeded");
        }
        let (outcome, reason) = decide(annotations, &attempt, !earlier.is_empty(), policy);
        let denied = !policy.deny.is_empty() && policy.deny.contains(&outcome);
        let tally = if denied { Tally::Failed } else { outcome.tally() };
        Self { outcome, tally, reason, attempt, earlier }
    }

    pub fn fails_run(&self) -> bool {
        matches!(self.tally, Tally::Failed)
    }

    /// Whether it fails the run, or would have but for a retry or `flaky`.
    pub fn went_wrong(&self) -> bool {
        matches!(self.outcome, Outcome::FlakyFail) || self.fails_run() || !self.earlier.is_empty()
    }

    /// The failure that the outcome is about.
    pub fn failure(&self) -> Option<&Failure> {
        match (&self.attempt.ending, self.outcome) {
            (Ending::SetupFailed(failure), _) => Some(failure),
            (_, Outcome::SetupFail) => self.attempt.teardown.as_deref(),
            _ => self.attempt.failure(),
        }
    }

    /// Whether the test has earned another try.
    pub fn deserves_retry(&self, annotations: &Annotations, policy: &Policy) -> bool {
        let might_pass_next_time = matches!(
            self.outcome,
            Outcome::Fail
                | Outcome::FlakyFail
                | Outcome::WipFail
                | Outcome::Timeout
                | Outcome::SetupFail
        );
        might_pass_next_time
            && self.earlier.len() < annotations.retries.unwrap_or(policy.retries) as usize
    }
}

fn decide(
    annotations: &Annotations,
    attempt: &Attempt,
    retried: bool,
    policy: &Policy,
) -> (Outcome, Option<String>) {
    let stated = |reason: &String| Mark::because(reason).reason;
    let marked = |outcome, mark: &Mark| (outcome, mark.reason.clone());
    let Annotations { flaky, xfail, wip, .. } = annotations;

    let (outcome, reason) = match &attempt.ending {
        // A retry that backs out leaves the failure before it standing.
        Ending::Skipped(_) | Ending::Missing(_) if retried => match flaky {
            Some(mark) => marked(Outcome::FlakyFail, mark),
            None => (Outcome::Fail, Some("failed, then skipped itself when retried".into())),
        },
        Ending::Skipped(reason) => (Outcome::Skip, stated(reason)),
        Ending::Missing(reason) => (Outcome::Missing, stated(reason)),
        Ending::Cancelled(reason) => return (Outcome::Cancelled, stated(reason)),
        Ending::CompileFailed(_) => (Outcome::CompileFail, None),
        Ending::SetupFailed(_) => (Outcome::SetupFail, None),
        Ending::TimedOut(_) => (Outcome::Timeout, None),
        Ending::Failed(failure) => match (flaky, xfail, wip) {
            (Some(mark), ..) => marked(Outcome::FlakyFail, mark),
            (_, Some(mark), _) => match &annotations.xfail_expected {
                Some(text) if !failure.message.contains(text) => (
                    if wip.is_some() { Outcome::WipFail } else { Outcome::Fail },
                    Some(format!("xfail expects a failure that holds {text:?}")),
                ),
                _ => marked(Outcome::Xfail, mark),
            },
            (.., Some(mark)) => marked(Outcome::WipFail, mark),
            _ => (Outcome::Fail, None),
        },
        Ending::Passed => match (flaky, xfail, wip) {
            (Some(mark), ..) => marked(Outcome::FlakyPass, mark),
            _ if retried => (Outcome::FlakyPass, Some("passed when retried".into())),
            (_, Some(mark), _) => marked(Outcome::Upass, mark),
            (.., Some(mark)) => marked(Outcome::WipPass, mark),
            _ => match &attempt.tolerated {
                Some(reason) => (Outcome::Tolerable, stated(reason)),
                None => against_budgets(annotations, attempt, policy),
            },
        },
    };
    if attempt.teardown.is_some() && !outcome.is_failure() {
        return (Outcome::SetupFail, None);
    }
    (outcome, reason)
}

fn against_budgets(
    annotations: &Annotations,
    attempt: &Attempt,
    policy: &Policy,
) -> (Outcome, Option<String>) {
    let missed = |outcome, took: Duration, side, budget| {
        (outcome, Some(format!("took {took:.1?}, {side} of {:?}", policy.scale(budget))))
    };
    match (annotations.cpu_max, annotations.real_max, annotations.cpu_min) {
        (Some(max), ..) if attempt.cpu > policy.scale(max) => {
            missed(Outcome::Slow, attempt.cpu, "over its cpu_max", max)
        }
        (_, Some(max), _) if attempt.wall > policy.scale(max) => {
            missed(Outcome::Slow, attempt.wall, "over its real_max", max)
        }
        (.., Some(min)) if attempt.cpu < policy.scale(min) => {
            missed(Outcome::Fast, attempt.cpu, "under its cpu_min", min)
        }
        _ => (Outcome::Pass, None),
    }
}
