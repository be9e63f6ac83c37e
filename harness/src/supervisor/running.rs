//! A test in progress: what it has said so far, its clocks, and what its sudden end means.

use std::time::{Duration, Instant};

use crate::message::Phase;
use crate::model::{
    Annotations, Attachment, Attempt, Cause, Ending, Failure, Limits, Policy, Tallies,
};
use crate::sys::Exit;

/// A panic in a destructor is the second of three; the first says what went wrong.
const PANICS_KEPT: usize = 3;

pub struct Running {
    pub rank: usize,
    listed: &'static Annotations,
    /// Set when it has been reported, while its output may still be on the way.
    pub ended: Option<Attempt>,
    pub since: Instant,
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
    panics: Vec<Failure>,
    /// The process's CPU clock when the body was first seen running.
    cpu_at_start: Option<Duration>,
    /// Time that the body spent stopped by Ctrl-Z.
    paused: Duration,
}

impl Running {
    pub fn new(rank: usize, listed: &'static Annotations, now: Instant) -> Self {
        Self { rank, listed, ended: None, since: now, rest: None }
    }

    pub fn details(&mut self) -> &mut Details {
        self.rest.get_or_insert_default()
    }

    pub fn tallies(&self) -> Option<&Tallies> {
        self.rest.as_ref()?.tallies.as_ref()
    }

    pub fn annotations(&self) -> &Annotations {
        match &self.rest {
            Some(details) => details.annotations.as_ref().unwrap_or(self.listed),
            None => self.listed,
        }
    }

    fn phase(&self) -> (Phase, Instant) {
        self.rest.as_ref().and_then(|details| details.phase).unwrap_or((Phase::Body, self.since))
    }

    pub fn panicked(&mut self, failure: Failure) {
        let panics = &mut self.details().panics;
        if panics.len() == PANICS_KEPT {
            panics.remove(0);
        }
        panics.push(failure);
    }

    /// Takes time that nothing ran for off its clocks.
    pub fn pause(&mut self, time: Duration) {
        self.since += time;
        if self.phase().0 == Phase::Body && self.ended.is_none() {
            self.details().paused += time;
        }
        if let Some((_, since)) = &mut self.details().phase {
            *since += time;
        }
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
        // A timeout covers the whole test; limits that come from budgets, only its body.
        let whole = policy.timeout.is_some() || self.annotations().timeout.is_some();
        let wall = match phase {
            _ if whole => now.saturating_duration_since(self.since),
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

    /// What it comes to if it is cut short now, with this ending.
    pub fn cut_short(&mut self, ending: Ending) -> Attempt {
        let wall = self.since.elapsed() + self.details().paused;
        let (phase, _) = self.phase();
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

    /// The failure of a test whose process ended so.
    pub fn death(&mut self, exit: Exit, output: &[u8]) -> Failure {
        let mut failure = Failure::of_death(exit, output);
        failure.message += place(self.phase().0);
        let panics = &mut self.details().panics;
        if matches!(exit, Exit::Signal(_)) && !panics.is_empty() {
            let messages: Vec<&str> = panics.iter().map(|panic| &*panic.message).collect();
            failure.message += &format!(", after panicking: {}", messages.join("\nthen: "));
            failure.location = panics.swap_remove(0).location;
        }
        failure
    }

    /// Adds to `attempt` all that was heard of the test along the way.
    pub fn complete(&mut self, attempt: &mut Attempt, policy: &Policy) {
        if let Some(details) = &mut self.rest {
            attempt.wall = attempt.wall.saturating_sub(details.paused);
            attempt.attachments = std::mem::take(&mut details.attachments);
            if let Some(failure) = details.failed_subtest.take() {
                attempt.inherit_failure(failure);
            }
        } else if self.listed.is_plain() && policy.timeout.is_none() {
            return;
        }
        // Whether it ended just before the supervisor looked, or just after, must not matter.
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
    }
}
