//! A worker that runs tests, as the supervisor follows it: its slots, its limits and its state.

mod death;
mod enforcement;

use std::time::{Duration, Instant};

pub use death::Termination;

use super::PreparedRun;
use super::dispatch::Dispatch;
use super::output::Written;
use super::process::{Process, Report};
use super::results::Results;
use super::tracker::{self, Tracker};
use crate::driver::{Batching, Node};
use crate::model::{Ending, Limits, Policy, Source};
use crate::schedule::{self, Placement, Work};
use crate::worker::protocol::{Batch, Command, Notice, Role, WorkerConfig};
use crate::worker::queues::Queues;

/// A test that runs for this long is named, as libtest does.
pub const LONG: Duration = Duration::from_secs(60);
/// For a worker to start, or to tear down its setups and exit.
pub const WORKER_TIMEOUT: Duration = Duration::from_secs(60);
/// A driver gets at least this to open and begin a test, however short that test's own limit is.
const SHORTEST_DRIVER_TIMEOUT: Duration = Duration::from_secs(10);

/// What a worker needs of the run around it.
pub struct RunContext<'a> {
    pub run: &'a PreparedRun,
    pub results: &'a mut Results,
    pub dispatch: &'a mut Dispatch,
    pub queues: &'a Queues,
    pub now: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Serving,
    /// It will exit, or be idle again as a fresh fork.
    Leaving {
        since: Instant,
        dismissed: bool,
    },
    /// One of its tests has crashed or timed out, and the others have until then to finish.
    Draining {
        until: Instant,
    },
}

struct Slot {
    channel: usize,
    /// What `Context::slot` gives.
    number: usize,
    work: Option<Work>,
    tracker: Tracker,
    /// While claiming: the position after the last that it has reported starting.
    claimed_until: usize,
    /// When it last did anything, other than run a test.
    since: Instant,
    /// How long its driver may go without starting a test; `None` is for ever.
    driver_timeout: Option<Duration>,
    /// The per-worker teardown that it is running.
    undoing: Option<String>,
    has_left: bool,
    /// Its test timed out while the process was draining, so it may have been waiting for the
    /// culprit.
    is_abandoned: bool,
    /// What its test had printed, if it never finishes.
    salvaged: Vec<u8>,
    /// When its test crashed or was told to stop. What the process does after that is not its time.
    stopped_at: Option<Instant>,
}

pub struct Worker {
    process: Process,
    pub binary: usize,
    pub queue: usize,
    is_shared: bool,
    runs_user_code: bool,
    /// Each of its processes runs one test.
    isolates: bool,
    state: State,
    started: Instant,
    slots: Vec<Slot>,
    /// Tests that its present process has begun.
    tests_begun: usize,
    /// A note to add to each failure of its tests.
    note: Option<String>,
    /// Why it is being ended, if that is no test's doing.
    trouble: Option<Ending>,
    /// What a stray thread's test had printed when the thread crashed.
    stray_output: Vec<u8>,
    /// How often it retired of its own accord, for the pool to take.
    pub retirements: usize,
}

impl Worker {
    pub fn new(
        process: Process,
        config: &WorkerConfig,
        binary: usize,
        note: Option<String>,
        now: Instant,
    ) -> Self {
        Self {
            process,
            binary,
            queue: config.queue,
            is_shared: config.role == Role::Shared,
            runs_user_code: config.runs_user_code,
            isolates: config.isolate,
            state: State::Serving,
            started: now,
            slots: Vec::new(),
            tests_begun: 0,
            note,
            trouble: None,
            stray_output: Vec::new(),
            retirements: 0,
        }
    }

    pub fn process(&mut self) -> &mut Process {
        &mut self.process
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    fn has_started(&self) -> bool {
        self.process.has_started()
    }

    pub fn has_begun(&self) -> bool {
        self.slots.iter().any(|slot| !slot.tracker.begun.is_empty())
    }

    pub fn has_exited(&self) -> bool {
        self.process.exit().is_some()
    }

    pub fn slot_numbers(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().map(|slot| slot.number)
    }

    pub fn is_claiming(&self) -> bool {
        self.slots.iter().any(|slot| matches!(slot.work, Some(Work::Claim { .. })))
    }

    fn is_serving(&self) -> bool {
        self.state == State::Serving && !self.process.is_shutting_down()
    }

    pub fn has_work(&self) -> bool {
        self.slots.iter().any(|slot| slot.work.is_some())
    }

    pub fn is_idle(&self) -> bool {
        self.is_serving() && !self.has_work()
    }

    /// Whether a process like this one could do `work`.
    pub fn is_of_kind_for(&self, work: &Work, runs_user_code: bool) -> bool {
        self.queue == work.queue()
            && self.runs_user_code == runs_user_code
            && self.is_shared == (work.placement() == Placement::Shared)
    }

    /// Whether it can take work of its kind now.
    pub fn can_take(&self, work: &Work) -> bool {
        match work.placement() {
            Placement::Shared => self.is_serving(),
            placement => self.is_idle() && !(placement.is_fresh() && self.tests_begun > 0),
        }
    }

    /// Gives `work` to an idle slot, or else to a new one with this number.
    pub fn assign(&mut self, work: Work, free_number: usize, context: &mut RunContext) {
        let index = self.slots.iter().position(|slot| slot.work.is_none()).unwrap_or_else(|| {
            let channel = self.slots.len() + usize::from(self.is_shared);
            self.process.open_slot(
                channel,
                free_number + context.run.binaries[self.binary].program.first_slot,
            );
            let mut slot = Slot::new(channel, free_number, self.note.clone(), context.now);
            slot.tracker.target = self.binary as u32;
            self.slots.push(slot);
            self.slots.len() - 1
        });
        let slot = &mut self.slots[index];
        (slot.since, slot.driver_timeout) = (context.now, None);
        let command = match &work {
            Work::Claim { queue, .. } => {
                slot.claimed_until = context.queues.cursor(*queue);
                Command::Claim
            }
            Work::Run(job) => {
                let (tests, policy) =
                    (context.results.tests, &context.results.policies[self.binary]);
                let first = &tests[job.tests[0]];
                if first.source != Source::Native {
                    // A program that runs its tests in parallel may first have to build them all.
                    let floor = match context.run.binaries[self.binary]
                        .handling_of(first.source)
                        .batching
                    {
                        Batching::Whole => worker_timeout(policy),
                        _ => policy.scale(SHORTEST_DRIVER_TIMEOUT),
                    };
                    let limit = Limits::of(first.annotations, policy).wall;
                    slot.driver_timeout = limit.map(|limit| limit.max(floor));
                }
                slot.tracker.assign(&job.tests);
                Command::Run(Batch {
                    source: first.source,
                    nodes: job.tests.iter().map(|&rank| Node::of(&tests[rank])).collect(),
                    isolate: first.annotations.isolate || job.placement == Placement::Alone,
                    needs_quiet: schedule::needs_quiet(first),
                    main_thread: first.annotations.main_thread,
                })
            }
        };
        slot.work = Some(work);
        self.process.listen(slot.channel, true);
        self.process.send(slot.channel, &command);
    }

    /// Dismisses an idle worker, or has its template replace it with a fresh fork.
    pub fn dismiss(&mut self, for_good: bool, context: &mut RunContext) {
        for slot in &self.slots {
            self.process.listen(slot.channel, true);
            self.process
                .send(slot.channel, &if for_good { Command::Dismiss } else { Command::Renew });
        }
        self.enter(State::Leaving { since: context.now, dismissed: for_good }, context);
    }

    fn enter(&mut self, state: State, context: &mut RunContext) {
        self.state = state;
        if self.is_shared {
            context.dispatch.schedule.close_shared(self.binary);
        }
    }

    /// Handles the worker's new reports.
    pub fn follow(&mut self, context: &mut RunContext) {
        for index in 0..self.slots.len() {
            while let Some(report) = self.process.next(self.slots[index].channel) {
                self.receive(index, report, context);
            }
        }
        while self.is_shared
            && let Some(report) = self.process.next(0)
        {
            if let Report::Printed(channel, bytes) = report {
                match self.slots.iter_mut().find(|slot| slot.channel == channel) {
                    Some(slot) => slot.salvaged = bytes,
                    None => self.stray_output = bytes,
                }
            }
        }
    }

    fn receive(&mut self, index: usize, report: Report, context: &mut RunContext) {
        let (slot, now) = (&mut self.slots.as_mut_slice()[index], context.now);
        match report {
            Report::Started(position) => {
                self.tests_begun += 1;
                match &mut slot.work {
                    Some(work @ Work::Claim { .. }) => {
                        let schedule = &mut context.dispatch.schedule;
                        schedule.arrive(work);
                        slot.claimed_until = position + 1;
                        slot.tracker.begin(
                            schedule.ranks(self.queue)[position],
                            context.results,
                            now,
                        );
                    }
                    _ => slot.tracker.begin_in_batch(position, context.results, now),
                }
            }
            Report::Message(message) => slot.tracker.receive(message, context.results, now),
            Report::Printed(_, bytes) => slot.tracker.printed(bytes),
            Report::Settled(bytes, overlapped) => {
                slot.since = now;
                slot.tracker.settle(Written { bytes, overlapped }, context.results);
                if !slot.tracker.retries.is_empty() {
                    slot.submit_retries(context);
                }
            }
            Report::Notice(notice) => self.handle_notice(index, notice, context),
        }
    }

    fn handle_notice(&mut self, index: usize, notice: Notice, context: &mut RunContext) {
        let slot = &mut self.slots[index];
        match notice {
            Notice::Idle { used } => {
                if !self.is_shared && matches!(self.state, State::Leaving { .. }) {
                    self.state = State::Serving;
                }
                if !self.is_shared && !used {
                    self.tests_begun = 0;
                }
                self.end_work(index, context);
            }
            Notice::Retiring { cause } if !self.is_shared => {
                if let Some(cause) = cause {
                    context.results.count_replacement(&cause);
                }
                let dismissed = matches!(self.state, State::Leaving { dismissed: true, .. });
                self.retirements += usize::from(!dismissed);
                self.state = State::Leaving { since: context.now, dismissed };
                // The next process must not start while this one's exit handlers run.
                if slot.work.as_ref().is_some_and(|work| work.placement() == Placement::Alone) {
                    self.fail_unstarted_batch(index, context);
                } else {
                    self.end_work(index, context);
                }
            }
            Notice::TeardownFailed(name, failure) => {
                let output = self.process.take_output(slot.channel);
                context.results.stray(
                    self.binary as u32,
                    &name,
                    Ending::SetupFailed(failure),
                    output,
                );
            }
            Notice::Undoing(name) => (slot.has_left, slot.undoing) = (name.is_none(), name),
            _ => {}
        }
    }

    fn end_work(&mut self, index: usize, context: &mut RunContext) {
        self.fail_unstarted_batch(index, context);
        let slot = &mut self.slots[index];
        self.process.listen(slot.channel, false);
        slot.release(Vec::new(), context);
    }

    /// To offer again a batch of which the driver began nothing would go on for ever.
    fn fail_unstarted_batch(&mut self, index: usize, context: &mut RunContext) {
        let slot = &mut self.slots[index];
        if slot.awaits_driver(context.results) {
            let output = self.process.take_output(slot.channel);
            slot.tracker.give_up(&tracker::never_started(), output, context.results, context.now);
        }
    }
}

impl Slot {
    fn new(channel: usize, number: usize, note: Option<String>, now: Instant) -> Self {
        let mut tracker = Tracker::default();
        tracker.note = note;
        Self {
            channel,
            number,
            work: None,
            tracker,
            claimed_until: 0,
            since: now,
            driver_timeout: None,
            undoing: None,
            has_left: false,
            is_abandoned: false,
            salvaged: Vec::new(),
            stopped_at: None,
        }
    }

    /// Whether a driver was sent a batch, and has begun none of it.
    fn awaits_driver(&self, results: &Results) -> bool {
        let first = self.work.as_ref().and_then(Work::first);
        first.is_some_and(|rank| results.tests[rank].source != Source::Native)
            && !self.tracker.has_begun_batch()
    }

    fn submit_retries(&mut self, context: &mut RunContext) {
        if let Some(work) = &self.work {
            context.dispatch.retry(work, std::mem::take(&mut self.tracker.retries));
        }
    }

    /// Gives its work back, with `claimed` as well as the tests of its batch that never began.
    fn release(&mut self, mut claimed: Vec<usize>, context: &mut RunContext) {
        self.submit_retries(context);
        if let Some(work) = self.work.take() {
            claimed.append(&mut self.tracker.take_unbegun());
            context.dispatch.release(work, claimed, &context.run.binaries);
        }
    }
}

/// How long a binary's worker may spend outside any test.
fn worker_timeout(policy: &Policy) -> Duration {
    policy.scale(policy.timeout.unwrap_or_default().max(WORKER_TIMEOUT))
}
