//! Joins the schedule with the file locks that are shared between runs.

use std::time::{Duration, Instant};

use super::binary::Binary;
use super::locks::{Busy, Group, Locks};
use super::results::Results;
use crate::driver::Batching;
use crate::event::Event;
use crate::model::Test;
use crate::schedule::{Job, Plan, Schedule, Work};

const WAIT_WORTH_MENTIONING: Duration = Duration::from_secs(10);

pub struct Dispatch {
    pub schedule: Schedule,
    tests: &'static [Test],
    locks: Locks,
    groups: Vec<Option<Group>>,
    /// Groups that another run is in.
    contested: Vec<usize>,
    /// Since when another run has kept this one from doing anything.
    blocked_since: Option<Instant>,
    /// Retries, each with when its try failed and how long it waits from then.
    delayed: Vec<(Job, Instant, Duration)>,
}

impl Dispatch {
    pub fn new(plan: Plan, tests: &'static [Test], binaries: &[Binary], workers: usize) -> Self {
        Self {
            schedule: Schedule::new(plan.queues, plan.jobs, &plan.groups, workers),
            tests,
            locks: Locks::new(binaries.iter().find_map(|binary| binary.lock_dir.clone())),
            groups: plan.groups,
            contested: Vec::new(),
            blocked_since: None,
            delayed: Vec::new(),
        }
    }

    /// Work that may start now, with its locks taken.
    pub fn next(&mut self) -> Option<Work> {
        for index in (0..self.delayed.len()).rev() {
            if self.delayed[index].1.elapsed() >= self.delayed[index].2 {
                self.schedule.submit_awaited(self.delayed.swap_remove(index).0);
            }
        }
        self.contested.retain(|&group| {
            let free = named(&self.groups, &[group]).iter().all(|it| self.locks.is_free(it));
            if free {
                self.schedule.release_group(group);
            }
            !free
        });
        loop {
            let mut work = self.schedule.next()?;
            let mut outside = work.job_for(Vec::new()).groups;
            outside.retain(|&group| self.groups[group].is_some());
            let exclusive = work.first().is_some_and(|rank| self.tests[rank].annotations.exclusive);
            let Err(busy) = self.locks.enter(exclusive, &named(&self.groups, &outside)) else {
                self.blocked_since = None;
                return Some(work);
            };
            self.schedule.end(&mut work);
            if let Work::Run(job) = work {
                self.schedule.submit(job);
            }
            self.blocked_since.get_or_insert_with(Instant::now);
            let Busy::Group(position) = busy else { return None };
            self.schedule.occupy(outside[position]);
            self.contested.push(outside[position]);
        }
    }

    /// Takes work back, and offers again those of its tests that never began.
    pub fn release(&mut self, mut work: Work, unbegun: Vec<usize>, binaries: &[Binary]) {
        let mut rest = work.job_for(unbegun);
        self.schedule.end(&mut work);
        self.locks.leave_groups(&named(&self.groups, &rest.groups));
        let Some(first) = rest.tests.first().map(|&rank| &self.tests[rank]) else { return };
        if binaries[first.target as usize].handling_of(first.source).batching != Batching::OneByOne
        {
            return self.schedule.submit(rest);
        }
        // They may have been returned because the batch was slow, so they are offered one by one.
        for rank in std::mem::take(&mut rest.tests) {
            self.schedule.submit(Job { tests: vec![rank], ..rest.clone() });
        }
    }

    /// Has each of these tests of `work` tried again after its delay, in a fresh process.
    pub fn retry(&mut self, work: &Work, retries: Vec<(usize, Duration)>) {
        for (rank, delay) in retries {
            let job = Job { placement: work.placement().afresh(), ..work.job_for(vec![rank]) };
            self.schedule.await_job(job.queue);
            self.delayed.push((job, Instant::now(), delay));
        }
    }

    pub fn mention_blockage(&mut self, results: &mut Results) {
        if let Some(since) = self.blocked_since.as_mut().filter(|_| self.schedule.is_idle())
            && Instant::now() > *since + WAIT_WORTH_MENTIONING
        {
            *since = Instant::now() + 6 * WAIT_WORTH_MENTIONING;
            let note =
                "waiting for another test run, because of a serial group or an exclusive test";
            results.emit(&Event::Note(note));
        }
    }
}

impl Drop for Dispatch {
    fn drop(&mut self) {
        self.locks.leave();
    }
}

/// The named groups among these, which need a file lock.
fn named<'a>(all: &'a [Option<Group>], groups: &[usize]) -> Vec<&'a Group> {
    groups.iter().filter_map(|&group| all[group].as_ref()).collect()
}
