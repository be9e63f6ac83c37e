//! What the end of a worker's process means for the tests that it was running.
//!
//! A test that the death is traced to fails, and the others run again. If it is traced to no test,
//! all that were running are suspects, and each runs again alone.

use super::{RunContext, State, Worker};
use crate::model::{Cause, Ending, Failure};
use crate::schedule::{Job, Placement, Work};
use crate::supervisor::output::{Written, add_lines, add_note};
use crate::supervisor::results::Unexplained;
use crate::sys::{Crash, Exit};
use crate::worker::channel::Flag;

pub enum Termination {
    Orderly,
    /// It died before it could run any test.
    FailedToStart(Failure, Vec<u8>),
    /// It crashed or was killed, for this cause.
    Died(String),
}

const HANDLERS_SKIPPED: &str = "the process was ended without running its exit handlers";

impl Worker {
    /// Concludes or hands back every test of a worker that has exited.
    pub fn handle_exit(mut self, context: &mut RunContext) -> Termination {
        let exit = self.process.exit().expect("the caller saw it exit");
        let was_ended = self.process.is_shutting_down();
        // A shared worker that dies before any test would be started again for ever.
        let died_early = self.is_shared
            && self.tests_begun == 0
            && !was_ended
            && self.state == State::Serving
            && !self.slots.iter().any(|slot| slot.awaits_driver(context.results));
        let termination = if !self.has_started() || died_early {
            let output = self.process.take_output(0);
            match self.trouble.as_ref().and_then(Ending::failure) {
                Some(failure) => Termination::FailedToStart(failure.clone(), output),
                None if was_ended => Termination::Orderly,
                None => Termination::FailedToStart(Failure::of_death(exit, &output), output),
            }
        } else if matches!(self.state, State::Leaving { .. })
            && self.process.left_in_order(exit)
            && self.crashes().next().is_none()
        {
            Termination::Orderly
        } else {
            Termination::Died(self.assign_blame(exit, was_ended, context))
        };
        for slot in &mut self.slots {
            let mut claimed = Vec::new();
            // A test that was claimed and never reported as started was lost to this death.
            if let Some(Work::Claim { queue, .. }) = slot.work {
                let ranks = context.dispatch.schedule.ranks(queue);
                let (claimant, rest) =
                    (self.process.id + slot.channel as u32, slot.claimed_until..ranks.len());
                claimed
                    .extend(context.queues.claimed_by(queue, claimant, rest).map(|at| ranks[at]));
            }
            slot.release(claimed, context);
        }
        if self.is_shared {
            context.dispatch.schedule.end_shared(self.binary);
        }
        termination
    }

    /// Returns a description of the cause.
    fn assign_blame(&mut self, exit: Exit, was_ended: bool, context: &mut RunContext) -> String {
        let stray = self.process.status.stray_crash();
        let has_traced_crash = self.crashes().count() > usize::from(stray.is_some());
        // A shared worker survives the crashes that it traces, so its own death has another cause.
        let is_untraced = !was_ended && (self.is_shared || !has_traced_crash);
        // One that was asked to end for a locked stdout, and then failed in its exit handlers.
        let failed_to_leave =
            self.state == State::Serving && self.process.is_leaving() && exit != Exit::Code(0);
        let is_untraced = is_untraced || (was_ended && failed_to_leave);
        let is_interrupt = context.results.is_interrupted() && stray.is_none();
        let mut is_unexplained = (stray.is_some() || is_untraced) && !is_interrupt;
        if self.crashes().next().is_some() || is_unexplained {
            context.results.count_replacement("crashed");
        }
        if is_unexplained && self.has_only_one_suspect(stray, context) {
            let channel = self.slots.iter().find(|slot| slot.tracker.current.is_some());
            let channel = channel.map_or(0, |slot| slot.channel);
            return self.blame_slot(channel, stray, exit, context).unwrap_or_default();
        }

        let (mut culprit, mut was_reported) = (None, false);
        for index in 0..self.slots.len() {
            let slot = &self.slots[index];
            let (channel, crash) = (slot.channel, self.process.status.crash(slot.channel));
            let imposed = slot.tracker.current.as_ref().and_then(|running| running.imposed());
            // A private worker has one slot, so a death outside any test is that slot's.
            let is_slots_trouble = slot.tracker.current.is_none()
                && (slot.undoing.is_some() || slot.awaits_driver(context.results))
                && (self.trouble.is_some() || (is_unexplained && !self.is_shared));
            if crash.is_some() || imposed.is_some() || is_slots_trouble {
                is_unexplained &= !is_slots_trouble || self.is_shared;
                was_reported |= is_slots_trouble;
                culprit = self.blame_slot(channel, crash, exit, context).or(culprit);
            }
        }
        let interrupted = self.interrupt_the_rest(is_unexplained, context);
        let trouble = self.trouble.take().filter(|_| !was_reported);
        if is_unexplained || trouble.is_some() {
            let output = self.all_output();
            let failure = trouble.as_ref().and_then(Ending::failure).filter(|_| !is_unexplained);
            let failure = failure.cloned().unwrap_or_else(|| self.death(stray, exit, &output));
            let suspects = if is_unexplained { interrupted } else { Vec::new() };
            self.report_unexplained(failure, output, suspects, exit, context);
        }
        culprit.unwrap_or_else(|| "a crash that was traced to no test".into())
    }

    /// Whether the one test that was running can be blamed without running it again.
    fn has_only_one_suspect(&self, stray: Option<Crash>, context: &RunContext) -> bool {
        let mut running = self.slots.iter().filter_map(|slot| slot.tracker.current.as_ref());
        let (Some(only), None) = (running.next(), running.next()) else { return false };
        if only.ended.is_some()
            || only.imposed().is_some()
            || self.crashes().count() > stray.iter().len()
        {
            return false;
        }
        let lost_output = stray.is_none() && self.process.status.get(Flag::BuffersOutput) != 0;
        let is_first = self.tests_begun == 1 || self.isolates;
        let is_red_anyway = !only.may_fail_harmlessly(context.results.policy_of(only.rank));
        (is_first && !lost_output) || (!self.is_shared && stray.is_none() && is_red_anyway)
    }

    fn death(&self, crash: Option<Crash>, exit: Exit, output: &[u8]) -> Failure {
        match (crash.filter(|_| self.is_shared), exit) {
            (Some(Crash::Signal(number)), _) => Failure::of_death(Exit::Signal(number), output),
            (Some(Crash::StackOverflow(number)), _) => Failure::of_overflow(number),
            (Some(Crash::Exit), Exit::Signal(_)) => Failure::caused(Cause::Exit(0), "exited early"),
            _ => Failure::of_death(exit, output),
        }
    }

    fn written(&mut self, channel: usize) -> Written {
        let overlapped = self.slots.len() > 1 && self.tests_begun > 1;
        Written { bytes: self.process.take_output(channel), overlapped }
    }

    fn all_output(&mut self) -> Vec<u8> {
        let mut output = std::mem::take(&mut self.stray_output);
        Written { bytes: self.process.take_output(0), overlapped: false }.append_to(&mut output);
        add_lines(&mut output, &self.process.stacks(0));
        output
    }

    /// Fails what a slot was running: a test, a teardown or a driver. Returns a description of it.
    fn blame_slot(
        &mut self,
        channel: usize,
        crash: Option<Crash>,
        exit: Exit,
        context: &mut RunContext,
    ) -> Option<String> {
        let mut written = self.written(channel);
        let death = self.death(crash, exit, &written.bytes);
        let is_stray = crash.is_some() && self.process.status.crash(channel).is_none();
        let stacks = self.process.stacks(if is_stray { 0 } else { channel });
        let trouble = self.trouble.clone().filter(|_| crash.is_none());
        let skips_handlers = self.is_shared && matches!(exit, Exit::Signal(_));
        let (results, now) = (&mut *context.results, context.now);
        let slot = self.slots.iter_mut().find(|slot| slot.channel == channel)?;
        let awaits_driver = slot.awaits_driver(results);
        match &mut slot.tracker.current {
            Some(running) if running.ended.is_none() => running.details().stacks = stacks,
            _ => add_lines(&mut written.bytes, &stacks),
        }
        match (&mut slot.tracker.current, slot.undoing.take()) {
            (Some(running), _) if running.ended.is_none() || crash.is_none() => {
                let (ending, what) = match running.imposed() {
                    Some(ending) => (ending.clone(), "timeout"),
                    None => match running.details().aborted.take() {
                        Some(ending) => (ending, "abort"),
                        None => (Ending::Failed(running.blame(death)), "crash"),
                    },
                };
                let name = results.tests[running.rank].name;
                if running.ended.is_none() {
                    running.details().printed = std::mem::take(&mut slot.salvaged);
                }
                if skips_handlers {
                    let earlier = slot.tracker.note.take().map(|note| note + "; ");
                    slot.tracker.note = Some(earlier.unwrap_or_default() + HANDLERS_SKIPPED);
                }
                slot.tracker.cut_short(ending, written, results, slot.stopped_at.unwrap_or(now));
                return Some(format!("the {what} of `{name}`"));
            }
            (None, Some(name)) => {
                let mut failure =
                    trouble.as_ref().and_then(Ending::failure).cloned().unwrap_or(death);
                failure.message = format!("teardown `{name}` failed: {}", failure.message);
                results.stray(
                    self.binary as u32,
                    &name,
                    Ending::SetupFailed(failure),
                    written.bytes,
                );
            }
            (None, None) if awaits_driver => {
                let ending = trouble.unwrap_or(Ending::Failed(death));
                slot.tracker.give_up(&ending, written.bytes, results, now);
            }
            _ => {
                let output = written.bytes.clone();
                slot.tracker.settle(written, results);
                self.report_unexplained(death, output, Vec::new(), exit, context);
            }
        }
        None
    }

    /// Has the tests that are still running run again, and returns their ranks.
    fn interrupt_the_rest(&mut self, are_suspects: bool, context: &mut RunContext) -> Vec<usize> {
        let mut ranks = Vec::new();
        for index in 0..self.slots.len() {
            let Some(running) = &mut self.slots[index].tracker.current else { continue };
            let is_over = running.ended.is_some() || running.end_if_failed();
            if is_over || context.results.is_stopped() {
                let written = self.written(self.slots[index].channel);
                let slot = &mut self.slots[index];
                if !slot.salvaged.is_empty() {
                    slot.tracker.printed(std::mem::take(&mut slot.salvaged));
                }
                let ending = context.results.cancellation().unwrap_or(Ending::Passed);
                slot.tracker.cut_short(ending, written, context.results, context.now);
                continue;
            }
            let slot = &mut self.slots[index];
            let (Some(running), Some(work)) = (slot.tracker.current.take(), &slot.work) else {
                continue;
            };
            // A test that has been interrupted twice runs alone the third time.
            let placement = match work.placement() {
                Placement::Shared if !are_suspects && !running.is_rerun() => Placement::Shared,
                placement => placement.afresh(),
            };
            let rank = running.rank;
            context
                .results
                .restart(rank, running.into_rerun(context.run.expected(rank), context.now));
            context.dispatch.schedule.submit(Job { placement, ..work.job_for(vec![rank]) });
            ranks.push(rank);
        }
        ranks
    }

    /// Under libtest this would have taken the whole run down, so it fails the run unless one of
    /// the suspects turns out to cause it.
    fn report_unexplained(
        &self,
        mut failure: Failure,
        mut output: Vec<u8>,
        suspects: Vec<usize>,
        exit: Exit,
        context: &mut RunContext,
    ) {
        let name_of = |rank: &usize| context.results.tests[*rank].name;
        let origin = self.process.status.stray_origin().and_then(|(channel, test)| {
            let slot = self.slots.iter().find(|slot| slot.channel == channel)?;
            slot.tracker.begun.get(test as usize - 1).map(name_of)
        });
        let last =
            self.slots.iter().filter_map(|slot| slot.tracker.begun.last()).max().map(name_of);
        let name = match (origin, suspects.first()) {
            (None, Some(suspect)) => format!("worker during {}", name_of(suspect)),
            _ => format!("worker after {}", origin.or(last).unwrap_or("no test")),
        };
        let what = failure.message.replacen("killed", "was killed", 1).replacen(" early", "", 1);
        let names: Vec<_> = suspects.iter().map(|rank| format!("`{}`", name_of(rank))).collect();
        failure.message = match (origin, names.join(", ")) {
            (Some(origin), _) => {
                format!("a worker {what}, by a thread that `{origin}` left running")
            }
            (None, names) if !names.is_empty() => format!(
                "a worker {what} while it ran {names}, and that did not happen again alone. A \
                 thread that an earlier test left running is the likely cause"
            ),
            _ => format!(
                "a worker {what} outside any test. A thread that an earlier test left running, or \
                 an exit handler, is the likely cause"
            ),
        };
        if self.is_shared && matches!(exit, Exit::Signal(_)) && !self.process.is_leaving() {
            add_note(&mut output, HANDLERS_SKIPPED);
        }
        let (target, name) = (self.binary as u32, name.replace("::", "."));
        context.results.investigate(Unexplained { target, name, failure, output, suspects });
    }
}
