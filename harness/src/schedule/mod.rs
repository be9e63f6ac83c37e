//! What runs next. A pure state machine: no process, no clock.
//!
//! A test's *rank* is its index in the run's order. Tests with no constraints wait in their
//! binary's lane, from which workers draw by themselves. The rest are [`Job`]s, which the
//! supervisor hands out. A lane's limit makes its workers come and ask when something that
//! ranks ahead of its next test could start.

mod order;
mod plan;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::collections::BinaryHeap;

pub use order::{Order, arrange};
pub use plan::{Plan, Planner, needs_quiet};

/// Tests that one worker is told to run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    /// Ranks, ascending and never empty.
    pub tests: Vec<usize>,
    pub lane: usize,
    pub groups: Vec<usize>,
    pub exclusive: bool,
    /// Needs a process that has run nothing.
    pub fresh: bool,
}

/// The greatest job is the one that ranks first.
impl Ord for Job {
    fn cmp(&self, other: &Self) -> Ordering {
        other.tests[0].cmp(&self.tests[0])
    }
}

impl PartialOrd for Job {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    Draw { lane: usize, arrived: bool },
    Run(Job),
}

impl Work {
    /// A job with no tests, under the same constraints.
    pub fn job_like(&self) -> Job {
        match self {
            Work::Draw { lane, .. } => Job { lane: *lane, ..Job::default() },
            Work::Run(job) => Job { tests: Vec::new(), groups: job.groups.clone(), ..*job },
        }
    }

    pub fn lane(&self) -> usize {
        match self {
            Work::Draw { lane, .. } | Work::Run(Job { lane, .. }) => *lane,
        }
    }
}

struct Lane {
    ranks: Vec<usize>,
    drawn: usize,
    /// Workers that were sent here, and have yet to draw.
    arriving: usize,
}

#[derive(Default)]
struct Group {
    occupied: bool,
    waiting: BinaryHeap<Job>,
}

pub struct Schedule {
    lanes: Vec<Lane>,
    groups: Vec<Group>,
    ready: BinaryHeap<Job>,
    /// Jobs in some group's `waiting`.
    blocked: usize,
    /// Work that was handed out and has not ended.
    out: usize,
    exclusive_out: bool,
}

impl Schedule {
    pub fn new(lanes: Vec<Vec<usize>>, jobs: Vec<Job>, groups: usize) -> Self {
        Self {
            lanes: lanes.into_iter().map(|ranks| Lane { ranks, drawn: 0, arriving: 0 }).collect(),
            groups: (0..groups).map(|_| Group::default()).collect(),
            ready: jobs.into(),
            blocked: 0,
            out: 0,
            exclusive_out: false,
        }
    }

    pub fn lane(&self, lane: usize) -> &[usize] {
        &self.lanes[lane].ranks
    }

    /// Tells how many of a lane's tests have been drawn.
    pub fn advance(&mut self, lane: usize, drawn: usize) {
        self.lanes[lane].drawn = drawn;
    }

    /// Work for a free worker, if any may start.
    pub fn next(&mut self) -> Option<Work> {
        if self.exclusive_out {
            return None;
        }
        let lane = self.first_lane(None);
        let work = match (self.first_job(), lane) {
            (None, None) => return None,
            (job, Some((rank, lane))) if job.is_none_or(|job| rank < job) => {
                self.lanes[lane].arriving += 1;
                Work::Draw { lane, arrived: false }
            }
            _ if self.out > 0 && self.ready.peek()?.exclusive => return None,
            _ => {
                let job = self.ready.pop()?;
                for &group in &job.groups {
                    self.groups[group].occupied = true;
                }
                self.exclusive_out = job.exclusive;
                Work::Run(job)
            }
        };
        self.out += 1;
        Some(work)
    }

    /// The position in `lane` at which its workers must stop drawing.
    pub fn limit(&mut self, lane: usize) -> usize {
        let elsewhere = self.first_lane(Some(lane)).map(|(rank, _)| rank);
        let rival = self.first_job().into_iter().chain(elsewhere).min();
        let ranks = &self.lanes[lane].ranks;
        rival.map_or(ranks.len(), |rival| ranks.partition_point(|&rank| rank < rival))
    }

    /// A worker that was sent to draw has begun to.
    pub fn arrive(&mut self, work: &mut Work) {
        if let Work::Draw { lane, arrived: arrived @ false } = work {
            *arrived = true;
            self.lanes[*lane].arriving -= 1;
        }
    }

    pub fn end(&mut self, work: &mut Work) {
        self.arrive(work);
        self.out -= 1;
        self.exclusive_out = false;
        if let Work::Run(job) = work {
            for &group in &job.groups {
                self.vacate(group);
            }
        }
    }

    /// Adds a retry, or what is left of a job.
    pub fn submit(&mut self, job: Job) {
        self.ready.push(job);
    }

    /// Someone outside this run is in the group.
    pub fn occupy(&mut self, group: usize) {
        self.groups[group].occupied = true;
    }

    pub fn vacate(&mut self, group: usize) {
        self.groups[group].occupied = false;
        self.wake(group);
    }

    /// Whether every test has been handed out.
    pub fn is_drained(&self) -> bool {
        self.ready.is_empty()
            && self.blocked == 0
            && self.lanes.iter().all(|lane| lane.drawn >= lane.ranks.len())
    }

    fn wake(&mut self, group: usize) {
        if let Some(job) = self.groups[group].waiting.pop() {
            self.blocked -= 1;
            self.ready.push(job);
        }
    }

    /// The rank of the first job whose groups are free, which this leaves on top of `ready`.
    fn first_job(&mut self) -> Option<usize> {
        loop {
            let job = self.ready.peek()?;
            let Some(&busy) = job.groups.iter().find(|&&group| self.groups[group].occupied) else {
                return Some(job.tests[0]);
            };
            let job = self.ready.pop()?;
            // It may have been woken for another of its groups, whose turn must pass on.
            for &group in &job.groups {
                if !self.groups[group].occupied {
                    self.wake(group);
                }
            }
            self.blocked += 1;
            self.groups[busy].waiting.push(job);
        }
    }

    /// The first rank that no worker has drawn or is on its way to, and its lane.
    fn first_lane(&self, except: Option<usize>) -> Option<(usize, usize)> {
        (self.lanes.iter().enumerate())
            .filter(|&(index, _)| Some(index) != except)
            .filter_map(|(index, lane)| Some((*lane.ranks.get(lane.drawn + lane.arriving)?, index)))
            .min()
    }
}
