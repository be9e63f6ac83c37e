//! The loop that owns the workers: it hears them out, enforces limits, and hands out work.

use std::io;
use std::time::{Duration, Instant};

use super::Run;
use super::crew::{Activity, Crew};
use super::errands::Hosts;
use super::ledger::Ledger;
use super::locks::Busy;
use super::seat::{self, News, Occupant, Seat, State};
use crate::driver::{Batching, Node};
use crate::event::{Event, Stop};
use crate::model::{Ending, Failure, Limits, Source};
use crate::schedule::{self, Job, Plan, Schedule, Work};
use crate::worker::lanes::Lanes;
use crate::worker::protocol::{Batch, Command};

/// Workers that may die on start-up, one after another, before the run gives up.
const STILLBIRTHS: usize = 3;
/// Once this many workers have retired, their successors are forked, which is far quicker.
const RETIREMENTS_BEFORE_FORKING: usize = 8;
const WAIT_WORTH_MENTIONING: Duration = Duration::from_secs(10);
/// For a worker's teardowns, once the run has been stopped.
const PATIENCE_WHEN_STOPPED: Duration = Duration::from_secs(10);

pub struct Pool<'a> {
    run: &'a mut Run,
    ledger: &'a mut Ledger,
    crew: &'a mut Crew,
    hosts: &'a mut Hosts,
    schedule: Schedule,
    lanes: Lanes,
    seats: Vec<Seat>,
    groups: Vec<Option<String>>,
    /// Groups that another run is in.
    contested: Vec<usize>,
    /// Since when another run has kept this one from doing anything.
    blocked_since: Option<Instant>,
    stillbirths: usize,
    /// For each binary, apart from those that only made way for another binary.
    retirements: Vec<usize>,
}

impl<'a> Pool<'a> {
    pub fn new(
        plan: Plan,
        run: &'a mut Run,
        ledger: &'a mut Ledger,
        crew: &'a mut Crew,
        hosts: &'a mut Hosts,
    ) -> io::Result<Self> {
        let keys =
            |ranks: &Vec<usize>| ranks.iter().map(|&rank| ledger.tests[rank].key as u64).collect();
        let lanes = Lanes::new(&plan.lanes.iter().map(keys).collect::<Vec<_>>())?;
        let most_useful = plan.jobs.len() + plan.lanes.iter().map(Vec::len).sum::<usize>();
        Ok(Self {
            seats: (0..run.workers.min(most_useful)).map(|_| Seat::default()).collect(),
            schedule: Schedule::new(plan.lanes, plan.jobs, plan.groups.len()),
            groups: plan.groups,
            contested: Vec::new(),
            blocked_since: None,
            stillbirths: 0,
            retirements: vec![0; run.binaries.len()],
            lanes,
            run,
            ledger,
            crew,
            hosts,
        })
    }

    pub fn run(mut self) {
        loop {
            let now = Instant::now();
            let mut activity = self.hosts.attend();
            for index in 0..self.seats.len() {
                self.follow(index, &mut activity, now);
                self.enforce_limits(index, &mut activity, now);
            }
            self.ledger.stop(self.crew.stop());
            match self.ledger.cancellation() {
                Some(ending) => self.wind_down(&ending, now),
                None => self.hand_out(now),
            }
            self.ledger.flush();

            let over = self.ledger.is_stopped()
                || (self.schedule.is_drained()
                    && self.seats.iter().all(|seat| seat.work.is_none()));
            let occupants = self.seats.iter_mut().filter_map(|seat| seat.occupant.as_mut());
            let mut children: Vec<_> =
                occupants.map(|occupant| &mut occupant.process.child).collect();
            if over && children.is_empty() {
                return;
            }
            children.extend(self.hosts.children());
            let paused = self.crew.wait(&mut children, activity);
            if !paused.is_zero() {
                self.resume(paused, now);
            }
        }
    }

    /// Tests that began before the pause must be known, and their clocks set back, before any of
    /// them can finish.
    fn resume(&mut self, paused: Duration, before: Instant) {
        for index in 0..self.seats.len() {
            let Some(occupant) = &mut self.seats[index].occupant else { continue };
            occupant.process.gather_while_stopped();
            self.hear_out(index, &mut Activity::default(), before);
            self.seats[index].resume(paused);
        }
        self.hosts.children().for_each(|child| child.resume());
    }

    fn follow(&mut self, index: usize, activity: &mut Activity, now: Instant) {
        let Some(occupant) = &mut self.seats[index].occupant else { return };
        activity.printed = activity.printed.max(occupant.process.gather());
        self.hear_out(index, activity, now);
    }

    fn hear_out(&mut self, index: usize, activity: &mut Activity, now: Instant) {
        loop {
            let seat = &mut self.seats[index];
            let news = seat.follow(self.ledger, &mut self.schedule, &mut activity.happenings, now);
            for rank in std::mem::take(&mut seat.desk.retries) {
                let job = seat.work.as_ref().map(Work::job_like).unwrap_or_default();
                self.schedule.submit(Job { tests: vec![rank], fresh: true, ..job });
            }
            if seat.desk.current.is_some() || matches!(news, Some(News::Retired)) {
                self.stillbirths = 0;
            }
            match news {
                None => return,
                Some(News::Released) => {}
                Some(News::Retired) => {
                    if let Some(occupant) = seat.occupant.as_ref().filter(|it| !it.dismissed) {
                        self.retirements[occupant.lane] += 1;
                    }
                }
                Some(News::Stillborn(failure, output)) => self.mourn(index, failure, output),
            }
            if self.seats[index].sent {
                self.release(index);
            }
        }
    }

    /// Takes back a seat's work, and puts back whatever of it was not begun.
    fn release(&mut self, index: usize) {
        let seat = &mut self.seats[index];
        let Some(mut work) = seat.work.take() else { return };
        let mut rest = Job { tests: seat.desk.take_unbegun(), ..work.job_like() };
        match &work {
            Work::Run(job) if !seat.sent => rest.tests.clone_from(&job.tests),
            // Only a death can come between claiming a test and saying so.
            Work::Draw { lane, .. } if seat.sent && seat.occupant.is_none() => {
                let ranks = self.schedule.lane(*lane);
                let claimed =
                    self.lanes.claimed_by(*lane, seat.worker_id, seat.drawn_until..ranks.len());
                rest.tests.extend(claimed.map(|position| ranks[position]));
            }
            _ => {}
        }
        seat.sent = false;
        self.schedule.end(&mut work);
        self.run.locks.leave_groups(&names(&self.groups, &rest.groups));
        let Some(&first) = rest.tests.first() else { return };
        let source = self.ledger.tests[first].source;
        if self.run.binaries[rest.lane].batching_of(source) != Batching::OneByOne {
            return self.schedule.submit(rest);
        }
        // They may have come back for being slow, so any worker should be able to take each.
        for rank in std::mem::take(&mut rest.tests) {
            self.schedule.submit(Job { tests: vec![rank], ..rest.clone() });
        }
    }

    fn mourn(&mut self, index: usize, mut failure: Failure, output: Vec<u8>) {
        self.stillbirths += 1;
        if self.stillbirths >= STILLBIRTHS.max(self.seats.len() + 1) && !self.ledger.is_stopped() {
            failure.message = format!("workers keep failing to start: {}", failure.message);
            let lane = self.seats[index].work.as_ref().map_or(0, Work::lane);
            self.ledger.stray(
                lane as u32,
                "starting workers",
                Ending::SetupFailed(failure),
                output,
            );
            self.ledger.stop(Some(Stop::Broken));
        }
    }

    fn enforce_limits(&mut self, index: usize, activity: &mut Activity, now: Instant) {
        if self.seats[index].overdue(self.ledger, now).is_none() {
            return;
        }
        // It may have just finished. Once halted it begins no other, so a second look is final.
        self.halt(index, true);
        self.follow(index, activity, now);
        let seat = &mut self.seats[index];
        match (seat.overdue(self.ledger, now), &mut seat.occupant) {
            (Some(failure), Some(occupant)) => occupant.condemn(Ending::TimedOut(failure), now),
            _ => self.halt(index, false),
        }
    }

    fn halt(&self, index: usize, halt: bool) {
        if let Some(occupant) = &self.seats[index].occupant {
            occupant.process.halt(halt);
        }
    }

    fn wind_down(&mut self, ending: &Ending, now: Instant) {
        let urgent = self.crew.is_urgent();
        (0..self.run.binaries.len()).for_each(|lane| self.lanes.set_limit(lane, 0));
        for occupant in self.seats.iter_mut().filter_map(|seat| seat.occupant.as_mut()) {
            match occupant.state {
                _ if urgent => {
                    occupant.condemn(ending.clone(), now);
                    occupant.process.child.kill();
                }
                State::Idle { .. } => occupant.dismiss(Command::Dismiss, PATIENCE_WHEN_STOPPED),
                State::Leaving if now - occupant.since < PATIENCE_WHEN_STOPPED => {}
                _ => occupant.condemn(ending.clone(), now),
            }
        }
    }

    fn hand_out(&mut self, now: Instant) {
        for lane in 0..self.run.binaries.len() {
            self.schedule.advance(lane, self.lanes.cursor(lane));
        }
        self.contested.retain(|&group| {
            let free =
                names(&self.groups, &[group]).iter().all(|name| self.run.locks.is_free(name));
            if free {
                self.schedule.vacate(group);
            }
            !free
        });
        while self.seats.iter().any(Seat::is_free)
            && let Some(work) = self.schedule.next()
            && self.assign(work)
        {}
        for lane in 0..self.run.binaries.len() {
            self.lanes.set_limit(lane, self.schedule.limit(lane));
        }
        for index in 0..self.seats.len() {
            self.proceed(index);
        }
        self.mention_blockage(now);
    }

    /// Gives `work` to the free seat that suits it best. False if nothing can start for now.
    fn assign(&mut self, mut work: Work) -> bool {
        let like = work.job_like();
        let outside: Vec<usize> =
            like.groups.iter().copied().filter(|&group| self.groups[group].is_some()).collect();
        let Err(busy) = self.run.locks.enter(like.exclusive, &names(&self.groups, &outside)) else {
            let suitability = |seat: &&mut Seat| match &seat.occupant {
                Some(occupant) if occupant.suits(like.lane, like.fresh) => 0,
                None => 1,
                Some(_) => 2,
            };
            let seat = self.seats.iter_mut().filter(|seat| seat.is_free()).min_by_key(suitability);
            seat.expect("the caller found a free seat").work = Some(work);
            return true;
        };
        self.schedule.end(&mut work);
        if let Work::Run(job) = work {
            self.schedule.submit(job);
        }
        if let Busy::Group(position) = busy {
            self.schedule.occupy(outside[position]);
            self.contested.push(outside[position]);
        }
        busy != Busy::Room
    }

    /// Takes the next step towards getting a seat's work done.
    fn proceed(&mut self, index: usize) {
        let seat = &mut self.seats[index];
        let (work, occupant) = match (&seat.work, &mut seat.occupant) {
            (Some(work), None) => {
                let lane = work.lane();
                return self.hire(index, lane);
            }
            (work, Some(occupant)) if occupant.is_idle() => (work, occupant),
            _ => return,
        };
        let patience = seat::patience(self.ledger, occupant.lane);
        let Some(work) = work else {
            if self.schedule.is_drained() {
                occupant.dismiss(Command::Dismiss, patience);
            }
            return;
        };
        if !occupant.suits(work.lane(), matches!(work, Work::Run(job) if job.fresh)) {
            let same_binary = occupant.lane == work.lane();
            return occupant
                .dismiss(if same_binary { Command::Renew } else { Command::Dismiss }, patience);
        }
        (seat.sent, seat.worker_id) = (true, occupant.process.id);
        (occupant.state, occupant.since) = (State::Working, Instant::now());
        occupant.patience = Some(patience);
        let Work::Run(job) = work else {
            seat.drawn_until = self.lanes.cursor(occupant.lane);
            return occupant.process.send(&Command::Draw);
        };
        let tests = self.ledger.tests;
        let first = &tests[job.tests[0]];
        if first.source != Source::Native {
            let batching = self.run.binaries[job.lane].batching_of(first.source);
            let limit = Limits::of(first.annotations, &self.ledger.policies[job.lane]).wall;
            // A program that runs its tests in parallel may first have to build them all.
            let floor = if batching == Batching::Whole { patience } else { Duration::ZERO };
            occupant.patience = limit.map(|limit| limit.max(floor));
        }
        seat.desk.assign(&job.tests);
        occupant.process.send(&Command::Run(Batch {
            source: first.source,
            nodes: job.tests.iter().map(|&rank| Node::of(&tests[rank])).collect(),
            isolate: first.annotations.isolate,
            needs_quiet: schedule::needs_quiet(first),
        }));
    }

    fn hire(&mut self, index: usize, lane: usize) {
        let program = &self.run.binaries[lane].program;
        let mut briefing = program.briefing.clone();
        (briefing.lane, briefing.settings.slot) = (lane, briefing.settings.slot + index);
        briefing.template =
            briefing.isolate || self.retirements[lane] >= RETIREMENTS_BEFORE_FORKING;
        match self.crew.spawn(program, briefing, &self.lanes) {
            Ok(process) => {
                let patience = seat::patience(self.ledger, lane);
                self.seats[index].occupant = Some(Occupant::new(process, lane, patience));
            }
            // The system has no room for so many, but those there are can do the work.
            Err(_) if self.seats.iter().any(|seat| seat.occupant.is_some()) => self.release(index),
            Err(error) => self.mourn(index, Failure::new(error.to_string()), Vec::new()),
        }
    }

    fn mention_blockage(&mut self, now: Instant) {
        if self.schedule.is_drained() || self.seats.iter().any(|seat| seat.work.is_some()) {
            self.blocked_since = None;
        } else if now > *self.blocked_since.get_or_insert(now) + WAIT_WORTH_MENTIONING {
            self.blocked_since = Some(now + 6 * WAIT_WORTH_MENTIONING);
            let note =
                "waiting for another test run, because of a serial group or an exclusive test";
            self.ledger.tell(&Event::Note(note));
        }
    }
}

/// The names by which other runs know these groups.
fn names<'a>(all: &'a [Option<String>], groups: &[usize]) -> Vec<&'a str> {
    groups.iter().filter_map(|&group| all[group].as_deref()).collect()
}
