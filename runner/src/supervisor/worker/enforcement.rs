//! When a worker must be ended: for a crash, a limit that has passed, or a run that was stopped.

use std::time::{Duration, Instant};

use super::{LONG, RunContext, Slot, State, Worker, worker_timeout};
use crate::event::{Event, Stop};
use crate::model::{Cause, Ending, Failure};
use crate::supervisor::process::{EXIT_TIMEOUT, Process, STACKS_TIMEOUT};
use crate::sys::Crash;
use crate::worker::channel::SlotFlag;

/// After a crash or a timeout, how long the other tests of the process have to finish, unless
/// history says that they take longer. They may be waiting for a lock that the culprit holds.
const GRACE: Duration = Duration::from_secs(5);
/// For a private worker to flush its output, which only a lock that was never released delays.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
/// A test that has run for this long when the run is interrupted may well be the reason.
const SUSPICIOUS: Duration = Duration::from_secs(5);

impl Worker {
    /// Acts on crashes and on limits that have passed.
    pub fn enforce(&mut self, context: &mut RunContext) {
        if self.process.is_shutting_down() || self.has_exited() {
            return;
        }
        let now = context.now;
        if self.crashes().next().is_some() && self.note_crashes(now) {
            return;
        }
        if self.is_shared
            && !matches!(self.state, State::Draining { .. })
            && self.crashes().next().is_some()
        {
            self.drain(context);
        }
        let mut overdue = Vec::new();
        for index in 0..self.slots.len() {
            let since = self.slots[index].tracker.current.as_ref().map(|it| (it.began, it.rank));
            overdue.extend(self.overdue(index, context).map(|failure| (since, index, failure)));
        }
        // Those that began later may only be waiting for it.
        if let Some((_, index, failure)) = overdue.iter().min_by_key(|(since, ..)| *since)
            && !matches!(self.state, State::Draining { .. })
        {
            self.time_out(*index, failure.clone(), context);
        }
        overdue.iter().for_each(|&(_, index, _)| self.slots[index].is_abandoned = true);

        let limit = worker_timeout(&context.results.policies[self.binary]);
        match self.state {
            State::Draining { until } if now >= until || self.is_drained() => {
                let exits = self.crashes().any(|crash| crash == Crash::Exit);
                self.process.shut_down(now, if exits { EXIT_TIMEOUT } else { Duration::ZERO });
            }
            State::Leaving { since, .. } if now - since > limit => {
                self.abandon(timed_out(limit), now)
            }
            State::Serving if !self.has_started() && now - self.started > limit => {
                self.abandon(timed_out(limit), now);
            }
            _ => {}
        }
    }

    /// Stops the clocks of the tests that have crashed. Returns whether this is a private worker
    /// that is taking their stacks, which must not turn a crash into a timeout.
    fn note_crashes(&mut self, now: Instant) -> bool {
        let mut is_excused = false;
        for slot in &mut self.slots {
            if !self.is_shared || self.process.status.crash(slot.channel).is_some() {
                is_excused |= now - *slot.stopped_at.get_or_insert(now) < STACKS_TIMEOUT;
            }
        }
        is_excused && !self.is_shared && self.process.has_begun_stacks()
    }

    pub(super) fn crashes(&self) -> impl Iterator<Item = Crash> {
        let status = &self.process.status;
        self.slots.iter().filter_map(|slot| status.crash(slot.channel)).chain(status.stray_crash())
    }

    /// The failure of a slot's test or driver, if it has run out of time.
    fn overdue(&mut self, index: usize, context: &mut RunContext) -> Option<Failure> {
        let (slot, process, now) = (&mut self.slots[index], &self.process, context.now);
        let Some(running) = &mut slot.tracker.current else {
            let limit = slot.driver_timeout.filter(|_| slot.work.is_some())?;
            return (now - slot.since > limit).then(|| timed_out(limit));
        };
        if running.ended.is_some() {
            let is_stuck = !self.is_shared && now - running.ended_at > FLUSH_TIMEOUT;
            return is_stuck.then(|| timed_out(FLUSH_TIMEOUT));
        }
        let elapsed = now - running.began;
        if elapsed >= LONG && !std::mem::replace(&mut running.details().named_as_slow, true) {
            let test = &context.results.tests[running.rank];
            context.results.emit(&Event::StillRunning { test, elapsed });
        }
        let is_quiet = process.status.get_at(slot.channel, SlotFlag::HasBackground) == 0;
        let policy = context.results.policy_of(running.rank);
        running.overdue(now, policy, &|| process.cpu_time().filter(|_| is_quiet))
    }

    fn time_out(&mut self, index: usize, failure: Failure, context: &mut RunContext) {
        let (slot, ending) = (&mut self.slots[index], Ending::TimedOut(failure));
        self.process.halt();
        match &mut slot.tracker.current {
            Some(running) if running.ended.is_some() => {
                context.results.count_replacement("kept the output locked");
            }
            Some(running) => {
                context.results.count_replacement("timed out");
                running.details().imposed = Some(ending);
                slot.stop(&self.process, context);
            }
            None => self.trouble = Some(ending),
        }
        if self.is_shared {
            self.process.park(slot.channel, slot.tracker.begun.len());
            self.drain(context);
        } else {
            self.process.shut_down(context.now, Duration::ZERO);
        }
    }

    fn drain(&mut self, context: &mut RunContext) {
        let running = self.slots.iter().filter_map(|slot| slot.tracker.current.as_ref());
        let longest = running.filter_map(|running| context.run.expected(running.rank)).max();
        let grace =
            context.results.policies[self.binary].scale(GRACE).max(2 * longest.unwrap_or_default());
        let until = context.now + grace.min(Duration::from_secs(u32::MAX.into()));
        // Its slots are then running teardowns, though they hold no work.
        let was_leaving = matches!(self.state, State::Leaving { .. });
        self.slots.iter_mut().for_each(|slot| slot.has_left |= !was_leaving);
        self.enter(State::Draining { until }, context);
    }

    fn is_drained(&self) -> bool {
        self.slots.iter().all(|slot| {
            slot.is_abandoned
                || self.process.status.crash(slot.channel).is_some()
                || (slot.work.is_none() && slot.has_left)
        })
    }

    fn abandon(&mut self, failure: Failure, now: Instant) {
        self.trouble.get_or_insert(Ending::TimedOut(failure));
        self.process.shut_down(now, Duration::ZERO);
    }

    /// The run has been stopped. A worker that is running no test still gets to tear down.
    pub fn cancel(&mut self, ending: &Ending, is_urgent: bool, context: &mut RunContext) {
        self.process.halt();
        let is_sudden = context.results.is_interrupted() || *ending == Stop::RunTimeout.ending();
        let mut is_running = false;
        for slot in &mut self.slots {
            let has_crashed = self.process.status.crash(slot.channel).is_some();
            is_running |= slot.awaits_driver(context.results) || slot.tracker.current.is_some();
            if let Some(running) = slot.tracker.current.as_mut().filter(|_| !has_crashed) {
                running.details().imposed.get_or_insert_with(|| ending.clone());
                let long = context.results.policy_of(running.rank).scale(SUSPICIOUS);
                if is_sudden && running.ended.is_none() && context.now - running.began >= long {
                    slot.stop(&self.process, context);
                }
            }
        }
        match self.state {
            _ if is_urgent => self.process.kill(context.now),
            _ if self.is_idle() => self.dismiss(true, context),
            State::Serving if !is_running && self.has_started() && self.is_claiming() => {}
            State::Leaving { since, .. } if context.now - since < EXIT_TIMEOUT => {}
            _ => self.process.shut_down(context.now, Duration::ZERO),
        }
    }
}

impl Slot {
    /// Its test is to be killed, and the report should say where it was.
    fn stop(&mut self, process: &Process, context: &RunContext) {
        let Some(running) = &self.tracker.current else { return };
        let test = &context.results.tests[running.rank];
        self.stopped_at.get_or_insert(context.now);
        // The worker would show only that it was waiting for another program.
        if !context.run.binaries[test.target as usize].handling_of(test.source).is_external {
            process.want_stacks(self.channel);
        }
    }
}

fn timed_out(limit: Duration) -> Failure {
    Failure::caused(Cause::Timeout, format!("timed out after {limit:?}"))
}
