//! A test in progress: its messages so far, its limits, and its result if its process dies.

use std::time::{Duration, Instant};

use super::thread_panics::ThreadPanics;
use crate::message::Phase;
use crate::model::{
    Annotations, Attachment, Attempt, Cause, Ending, Failure, Limits, Policy, Tallies,
};

/// A panic in a destructor is the second of three; the first says what went wrong.
const PANICS_KEPT: usize = 3;
/// A test that is run again may wait for ever for one that is gone, so it gets a limit: this, or
/// [`RERUN_FACTOR`] times as long as it is known to take.
const SHORTEST_RERUN_LIMIT: Duration = Duration::from_secs(20);
const RERUN_FACTOR: u32 = 10;

pub struct Running {
    pub rank: usize,
    listed: &'static Annotations,
    pub began: Instant,
    /// Set when it has been reported, while its output may still be on the way.
    pub ended: Option<Attempt>,
    pub ended_at: Instant,
    /// Few tests need it, and the rest should not pay for making it.
    rest: Option<Box<Details>>,
}

#[derive(Default)]
pub struct Details {
    pub annotations: Option<Annotations>,
    /// The phase, if one was announced, and when it began.
    pub phase: Option<(Phase, Instant)>,
    pub body: Option<Attempt>,
    pub failed_subtest: Option<Failure>,
    pub attachments: Vec<Attachment>,
    pub named_as_slow: bool,
    pub tallies: Option<Tallies>,
    pub printed: Vec<u8>,
    /// Where its threads were when it crashed or was killed.
    pub stacks: Vec<u8>,
    /// The ending that the supervisor has decided on. It overrides the test's own result.
    pub imposed: Option<Ending>,
    pub rerun: Option<Rerun>,
    /// The ending that it reported just before it ended its process.
    pub aborted: Option<Ending>,
    pub thread_panics: ThreadPanics,
    panics: Vec<Failure>,
    /// The process's CPU clock when the body was first seen running.
    cpu_at_start: Option<Duration>,
}

/// What is remembered of a try that the death of its process cut short.
pub struct Rerun {
    limit: Duration,
    /// It may have been failing, or may catch this panic. The next try shows which.
    panic: Option<Failure>,
}

impl Running {
    pub fn new(rank: usize, listed: &'static Annotations, now: Instant) -> Self {
        Self { rank, listed, began: now, ended: None, ended_at: now, rest: None }
    }

    pub fn details(&mut self) -> &mut Details {
        self.rest.get_or_insert_default()
    }

    pub fn take_thread_panics(&mut self) -> Option<ThreadPanics> {
        let details = self.rest.as_mut()?;
        Some(std::mem::take(&mut details.thread_panics))
    }

    pub fn stacks(&self) -> Option<&[u8]> {
        Some(&self.rest.as_ref()?.stacks[..]).filter(|stacks| !stacks.is_empty())
    }

    pub fn tallies(&self) -> Option<&Tallies> {
        self.rest.as_ref()?.tallies.as_ref()
    }

    pub fn imposed(&self) -> Option<&Ending> {
        self.rest.as_ref()?.imposed.as_ref()
    }

    pub fn is_rerun(&self) -> bool {
        self.rest.as_ref().is_some_and(|details| details.rerun.is_some())
    }

    pub fn annotations(&self) -> &Annotations {
        match &self.rest {
            Some(details) => details.annotations.as_ref().unwrap_or(self.listed),
            None => self.listed,
        }
    }

    /// Whether a crash of it could leave the run green.
    pub fn may_fail_harmlessly(&self, policy: &Policy) -> bool {
        let Annotations { xfail, flaky, retries, .. } = self.annotations();
        xfail.is_some() || flaky.is_some() || retries.unwrap_or(policy.retries) > 0
    }

    fn phase(&self) -> (Phase, Instant) {
        self.rest.as_ref().and_then(|details| details.phase).unwrap_or((Phase::Body, self.began))
    }

    pub fn enter(&mut self, phase: Phase, now: Instant) {
        if let Some((Phase::Build, _)) = self.details().phase.replace((phase, now)) {
            self.began = now;
        }
    }

    pub fn finish(&mut self, mut attempt: Attempt, now: Instant) {
        if let Some(ending) = self.imposed() {
            attempt.ending = ending.clone();
        }
        (self.ended, self.ended_at) = (Some(attempt), now);
    }

    pub fn panicked(&mut self, failure: Failure) {
        let Details { panics, rerun, .. } = self.details();
        if let Some(rerun) = rerun {
            rerun.panic.take_if(|earlier| earlier.location == failure.location);
        }
        if panics.len() == PANICS_KEPT {
            panics.remove(0);
        }
        panics.push(failure);
    }

    pub fn abort(&mut self, ending: Ending) {
        let details = self.details();
        details.aborted = Some(match ending {
            // That would take the place of the body's result.
            Ending::Skipped(_) | Ending::Missing(_) if details.body.is_some() => {
                Ending::failed("a teardown cannot skip its test")
            }
            ending => ending,
        });
    }

    fn limits(&self, policy: &Policy) -> Limits {
        let annotations = self.annotations();
        Limits::of(if annotations.unevaluated { Annotations::none() } else { annotations }, policy)
    }

    /// Why it must be killed, if it must.
    pub fn overdue(
        &mut self,
        now: Instant,
        policy: &Policy,
        cpu_clock: &dyn Fn() -> Option<Duration>,
    ) -> Option<Failure> {
        let (limits, (phase, phase_since)) = (self.limits(policy), self.phase());
        let elapsed = now.saturating_duration_since(self.began);
        if let Some(Details { rerun: Some(Rerun { limit, .. }), .. }) = self.rest.as_deref()
            && limits.wall.is_none()
            && elapsed > policy.scale(*limit)
        {
            let limit = policy.scale(*limit);
            let message = format!("timed out after {limit:.0?}, when run again after a crash");
            return Some(Failure::caused(Cause::Timeout, message));
        }
        // A timeout covers the whole test; limits that come from budgets, only its body.
        let whole = policy.timeout.is_some() || self.annotations().timeout.is_some();
        let wall = match phase {
            Phase::Build => return None,
            _ if whole => elapsed,
            Phase::Body => now.saturating_duration_since(phase_since),
            Phase::Setup | Phase::Teardown => return None,
        };
        let mut cpu = Duration::ZERO;
        if limits.cpu.is_some()
            && phase == Phase::Body
            && let Some(clock) = cpu_clock()
        {
            cpu = clock.saturating_sub(*self.details().cpu_at_start.get_or_insert(clock));
        }
        let mut failure = over(limits, wall, cpu)?;
        failure.message += place(phase);
        Some(failure)
    }

    /// Its attempt, if it is interrupted now with this ending.
    pub fn cut_short(&mut self, ending: Ending, now: Instant) -> Attempt {
        let (wall, (phase, _)) = (now.saturating_duration_since(self.began), self.phase());
        match (ending, phase, self.details().body.take()) {
            (Ending::Failed(failure), Phase::Setup, _) => {
                Attempt::new(Ending::SetupFailed(failure))
            }
            (Ending::Failed(failure), _, Some(body)) => {
                Attempt { teardown: Some(Box::new(failure)), ..body }
            }
            (ending, ..) => Attempt { wall, ..Attempt::new(ending) },
        }
    }

    /// Adds the test's phase and its latest panics to the failure of its process.
    pub fn blame(&mut self, mut death: Failure) -> Failure {
        death.message += place(self.phase().0);
        let panics = &mut self.details().panics;
        if matches!(death.cause, Cause::Signal(_)) && !panics.is_empty() {
            let messages: Vec<&str> = panics.iter().map(|panic| &*panic.message).collect();
            death.message += &format!(", after panicking: {}", messages.join("\nthen: "));
            death.location = panics.swap_remove(0).location;
        }
        death
    }

    /// Ends it with a failure that it has already reported, if there is one. No rerun may erase that.
    pub fn end_if_failed(&mut self) -> bool {
        let Details { body, failed_subtest, .. } = self.details();
        let failed_subtest =
            failed_subtest.clone().map(|failure| Attempt::new(Ending::Failed(failure)));
        self.ended = body.take_if(|body| body.failure().is_some()).or(failed_subtest);
        self.ended.is_some()
    }

    /// `expected` is how long it took the last time.
    pub fn into_rerun(mut self, expected: Option<Duration>, now: Instant) -> Rerun {
        let known = now.saturating_duration_since(self.began).max(expected.unwrap_or_default());
        let should_panic = self.annotations().should_panic;
        let Details { panics, rerun, .. } = self.details();
        let panic = rerun.take().and_then(|rerun| rerun.panic).or(panics.pop());
        Rerun {
            limit: known.saturating_mul(RERUN_FACTOR).max(SHORTEST_RERUN_LIMIT),
            panic: panic.filter(|_| !should_panic),
        }
    }

    /// Adds to `attempt` what the test reported while it ran, and applies its time limits.
    pub fn complete(&mut self, attempt: &mut Attempt, policy: &Policy) {
        if let Some(details) = &mut self.rest {
            attempt.output = std::mem::take(&mut details.printed);
            attempt.attachments = std::mem::take(&mut details.attachments);
            if let Some(failure) = details.failed_subtest.take() {
                attempt.inherit_failure(failure);
            }
            if let Some(mut panic) = details.rerun.take().and_then(|rerun| rerun.panic) {
                panic.message +=
                    "\n(in a try that a crash cut short; it did not panic when run again)";
                attempt.inherit_failure(panic);
            }
        } else if self.listed.is_plain() && policy.timeout.is_none() {
            return;
        }
        // A test that passed its limit times out, even if it ended before the supervisor noticed.
        if matches!(attempt.ending, Ending::Passed | Ending::Failed(_))
            && let Some(failure) = over(self.limits(policy), attempt.wall, attempt.cpu)
        {
            attempt.ending = Ending::TimedOut(failure);
        }
    }
}

fn over(limits: Limits, wall: Duration, cpu: Duration) -> Option<Failure> {
    let message = match limits {
        Limits { cpu: Some(limit), .. } if cpu > limit => {
            format!("timed out after {limit:?} of CPU time")
        }
        Limits { wall: Some(limit), .. } if wall > limit => format!("timed out after {limit:?}"),
        _ => return None,
    };
    Some(Failure::caused(Cause::Timeout, message))
}

fn place(phase: Phase) -> &'static str {
    match phase {
        Phase::Setup => " in setup",
        Phase::Body => "",
        Phase::Teardown => " in teardown",
        Phase::Build => " while it was built",
    }
}
