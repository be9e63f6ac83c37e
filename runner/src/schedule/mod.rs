//! What runs next. A pure state machine: no process, no clock.
//!
//! A test's *rank* is its index in the run's order. Tests with no constraints wait in their
//! binary's queue, from which workers claim them by themselves. The rest are [`Job`]s, which the
//! supervisor hands out. A queue's limit makes its workers come and ask when something that
//! ranks ahead of its next test could start.

mod order;
mod plan;
#[cfg(test)]
mod tests;
mod work;

use std::collections::BinaryHeap;

pub use order::{Order, arrange};
pub use plan::{Handling, Plan, PlannedQueue, Planner, needs_quiet};
pub use work::{Job, Placement, Work};

/// Placements that may start under the same conditions.
const CLASSES: [Placement; 3] = [Placement::Shared, Placement::Private, Placement::Alone];

fn class(placement: Placement) -> usize {
    match placement {
        Placement::Shared => 0,
        Placement::Private | Placement::Fresh => 1,
        Placement::Alone => 2,
    }
}

/// A binary has one for each set of exported variables.
struct Queue {
    binary: usize,
    /// Where the tests of `ranks` run.
    placement: Placement,
    ranks: Vec<usize>,
    claimed: usize,
    /// Workers that were sent here, and have yet to claim.
    arriving: usize,
    /// For each class.
    ready: [BinaryHeap<Job>; 3],
    /// Shared jobs that have not ended, and shared claims that are out.
    shared_work: usize,
}

#[derive(Default)]
struct BinaryState {
    /// The queue of its shared worker, and whether that still takes work. There is never more than
    /// one, since two could not see each other's locks.
    shared: Option<(usize, bool)>,
    waiting: usize,
    out: usize,
    /// Jobs that run alone and have not ended.
    alone: usize,
    is_alone_out: bool,
}

#[derive(Default)]
struct Group {
    max: usize,
    /// The groups of its name, itself included. They differ in `max`, and are counted together.
    kin: Vec<usize>,
    running: usize,
    /// Other runs hold all of its permits.
    is_contested: bool,
    /// No more of its jobs may start.
    occupied: bool,
    /// By queue and class, since one of these may be held up for another reason.
    waiting: Vec<BinaryHeap<Job>>,
}

pub struct Schedule {
    queues: Vec<Queue>,
    binaries: Vec<BinaryState>,
    groups: Vec<Group>,
    workers: usize,
    shared_workers: usize,
    /// Work that was handed out and has not ended.
    out: usize,
    exclusive_out: bool,
    only_binary: Option<usize>,
}

impl Schedule {
    pub fn new(
        queues: Vec<PlannedQueue>,
        jobs: Vec<Job>,
        groups: &[Option<(String, usize)>],
        workers: usize,
    ) -> Self {
        let binaries = queues.iter().map(|queue| queue.binary + 1).max().unwrap_or(0);
        let queue = |PlannedQueue { binary, placement, ranks }| {
            let ready = Default::default();
            Queue { binary, placement, ranks, claimed: 0, arriving: 0, ready, shared_work: 0 }
        };
        let mut all = Vec::new();
        for (index, group) in groups.iter().enumerate() {
            let max = group.as_ref().map_or(1, |(_, max)| *max);
            all.push(Group { max, kin: vec![index], ..Group::default() });
        }
        for (index, group) in groups.iter().enumerate() {
            let Some((name, max @ 2..)) = group else { continue };
            for (other, group) in groups.iter().enumerate() {
                if group.as_ref().is_some_and(|it| it.0 == *name && it.1 < *max) {
                    all[index].kin.push(other);
                    all[other].kin.push(index);
                }
            }
        }
        let mut schedule = Self {
            queues: queues.into_iter().map(queue).collect(),
            binaries: (0..binaries).map(|_| BinaryState::default()).collect(),
            groups: all,
            workers,
            shared_workers: 0,
            out: 0,
            exclusive_out: false,
            only_binary: None,
        };
        jobs.into_iter().for_each(|job| schedule.submit(job));
        schedule
    }

    pub fn ranks(&self, queue: usize) -> &[usize] {
        &self.queues[queue].ranks
    }

    pub fn binary_of(&self, queue: usize) -> usize {
        self.queues[queue].binary
    }

    /// Tells how many of a queue's tests have been claimed.
    pub fn advance(&mut self, queue: usize, claimed: usize) {
        self.queues[queue].claimed = claimed;
    }

    /// Work that may start now, if there is any and there is room for it.
    pub(crate) fn next(&mut self) -> Option<Work> {
        if self.exclusive_out || self.out >= self.workers {
            return None;
        }
        let work = match (self.first_job(), self.first_queue(None)) {
            (job, Some((rank, queue))) if job.is_none_or(|(first, ..)| rank < first) => {
                let Queue { placement, arriving, shared_work, .. } = &mut self.queues[queue];
                *arriving += 1;
                *shared_work += usize::from(*placement == Placement::Shared);
                Work::Claim { queue, placement: *placement, arrived: false }
            }
            (job, _) => {
                let (_, queue, class) = job?;
                let Queue { ready, binary, .. } = &mut self.queues[queue];
                if self.out > 0 && ready[class].peek()?.exclusive {
                    return None;
                }
                let job = ready[class].pop()?;
                self.binaries[*binary].waiting -= 1;
                for &group in &job.groups {
                    self.groups[group].running += 1;
                    self.recount(group);
                }
                self.exclusive_out = job.exclusive;
                Work::Run(job)
            }
        };
        let binary = &mut self.binaries[self.queues[work.queue()].binary];
        match work.placement() {
            Placement::Shared if binary.shared.is_none() => {
                binary.shared = Some((work.queue(), true));
                self.shared_workers += 1;
            }
            Placement::Alone => binary.is_alone_out = true,
            _ => {}
        }
        binary.out += 1;
        self.out += 1;
        Some(work)
    }

    /// The position in `queue` at which its workers must stop claiming.
    pub fn limit(&mut self, queue: usize) -> usize {
        let elsewhere = self.first_queue(Some(queue)).map(|(rank, _)| rank);
        let rival = self.first_job().map(|(rank, ..)| rank).into_iter().chain(elsewhere).min();
        let ranks = &self.queues[queue].ranks;
        rival.map_or(ranks.len(), |rival| ranks.partition_point(|&rank| rank < rival))
    }

    /// A worker that was told to claim tests has started claiming.
    pub fn arrive(&mut self, work: &mut Work) {
        if let Work::Claim { queue, arrived: arrived @ false, .. } = work {
            *arrived = true;
            self.queues[*queue].arriving -= 1;
        }
    }

    pub fn end(&mut self, work: &mut Work) {
        self.arrive(work);
        let queue = &mut self.queues[work.queue()];
        let binary = &mut self.binaries[queue.binary];
        match work.placement() {
            Placement::Shared => queue.shared_work -= 1,
            Placement::Alone => (binary.alone, binary.is_alone_out) = (binary.alone - 1, false),
            Placement::Private | Placement::Fresh => {}
        }
        binary.out -= 1;
        self.out -= 1;
        self.exclusive_out = false;
        if let Work::Run(job) = work {
            for &group in &job.groups {
                self.groups[group].running -= 1;
                self.recount(group);
            }
        }
    }

    /// Adds a retry, or what is left of a job.
    pub fn submit(&mut self, job: Job) {
        let queue = &mut self.queues[job.queue];
        let binary = &mut self.binaries[queue.binary];
        queue.shared_work += usize::from(job.placement == Placement::Shared);
        binary.alone += usize::from(job.placement == Placement::Alone);
        binary.waiting += 1;
        queue.ready[class(job.placement)].push(job);
    }

    /// A job of this queue will come by [`Self::submit_awaited`], so its binary is not finished.
    pub fn await_job(&mut self, queue: usize) {
        self.binaries[self.queues[queue].binary].waiting += 1;
    }

    pub fn submit_awaited(&mut self, job: Job) {
        self.binaries[self.queues[job.queue].binary].waiting -= 1;
        self.submit(job);
    }

    /// Other runs hold all of the group's permits.
    pub fn occupy(&mut self, group: usize) {
        self.groups[group].is_contested = true;
        self.recount(group);
    }

    pub fn release_group(&mut self, group: usize) {
        self.groups[group].is_contested = false;
        self.recount(group);
    }

    /// Wakes one waiting job in each group of this name that is below its `max`. That job wakes the
    /// next as it starts, since several permits may have been released at once.
    fn recount(&mut self, group: usize) {
        let kin = self.groups[group].kin.clone();
        let (mut running, mut most) = (0, usize::MAX);
        for &index in &kin {
            let group = &self.groups[index];
            if group.running > 0 {
                (running, most) = (running + group.running, most.min(group.max));
            }
        }
        for index in kin {
            let group = &mut self.groups[index];
            group.occupied = group.is_contested || running >= most.min(group.max);
            if !group.occupied {
                self.wake(index);
            }
        }
    }

    /// Whether the queue's shared worker has nothing left to do.
    pub fn is_shared_work_done(&self, queue: usize) -> bool {
        let queue = &self.queues[queue];
        queue.shared_work == 0 && queue.claimed >= queue.ranks.len()
    }

    /// The binary's shared worker takes no more work.
    pub fn close_shared(&mut self, binary: usize) {
        if let Some((_, accepts)) = &mut self.binaries[binary].shared {
            *accepts = false;
        }
    }

    /// Its process has gone.
    pub fn end_shared(&mut self, binary: usize) {
        self.shared_workers -= usize::from(self.binaries[binary].shared.take().is_some());
    }

    /// From now on, only this binary's work is handed out.
    pub fn restrict_to(&mut self, binary: usize) {
        self.only_binary = Some(binary);
    }

    /// Whether all of the binary's tests have been handed out.
    pub fn is_drained(&self, binary: usize) -> bool {
        let is_claimed =
            |queue: &Queue| queue.binary != binary || queue.claimed >= queue.ranks.len();
        self.binaries[binary].waiting == 0 && self.queues.iter().all(is_claimed)
    }

    /// Whether they have all come back, too.
    pub fn is_finished(&self, binary: usize) -> bool {
        self.binaries[binary].out == 0 && self.is_drained(binary)
    }

    pub fn is_idle(&self) -> bool {
        self.out == 0
    }

    /// Whether the processes that exist let such work start.
    fn admits(&self, queue: usize, placement: Placement) -> bool {
        let index = self.queues[queue].binary;
        let binary = &self.binaries[index];
        self.only_binary.is_none_or(|only| only == index)
            && match (placement, binary.shared) {
                (Placement::Shared, Some((serving, accepts))) => serving == queue && accepts,
                (Placement::Shared, None) => {
                    binary.alone == 0 && self.shared_workers < self.workers
                }
                (Placement::Alone, shared) => shared.is_none() && !binary.is_alone_out,
                (Placement::Private | Placement::Fresh, _) => true,
            }
    }

    fn wake(&mut self, group: usize) {
        for job in self.groups[group].waiting.iter_mut().filter_map(BinaryHeap::pop) {
            self.queues[job.queue].ready[class(job.placement)].push(job);
        }
        self.groups[group].waiting.retain(|jobs| !jobs.is_empty());
    }

    /// The rank, queue and class of the first job that may start, which this leaves on top.
    fn first_job(&mut self) -> Option<(usize, usize, usize)> {
        'again: loop {
            let mut first = None;
            for queue in 0..self.queues.len() {
                for (class, placement) in CLASSES.into_iter().enumerate() {
                    let Some(job) = self.queues[queue].ready[class].peek() else { continue };
                    if !self.admits(queue, placement) {
                        continue;
                    }
                    if job.groups.iter().any(|&group| self.groups[group].occupied) {
                        self.set_aside_blocked(queue, class);
                        continue 'again;
                    }
                    first = first.into_iter().chain([(job.tests[0], queue, class)]).min();
                }
            }
            return first;
        }
    }

    /// Moves blocked jobs from the top of a heap to their groups' waiting lists.
    fn set_aside_blocked(&mut self, queue: usize, class_index: usize) {
        while let Some(job) = self.queues[queue].ready[class_index].peek()
            && let Some(&busy) = job.groups.iter().find(|&&group| self.groups[group].occupied)
            && let Some(job) = self.queues[queue].ready[class_index].pop()
        {
            // It may have been woken for another of its groups, whose next job must now be woken.
            for &group in &job.groups {
                if !self.groups[group].occupied {
                    self.wake(group);
                }
            }
            let is_alike =
                |other: &Job| other.queue == queue && class(other.placement) == class_index;
            let waiting = &mut self.groups[busy].waiting;
            match waiting.iter_mut().find(|jobs| jobs.peek().is_some_and(is_alike)) {
                Some(jobs) => jobs.push(job),
                None => waiting.push([job].into()),
            }
        }
    }

    /// The first rank that may start and that no worker has claimed or is on its way to, and its
    /// queue.
    fn first_queue(&self, except: Option<usize>) -> Option<(usize, usize)> {
        let next = |(index, queue): (usize, &Queue)| {
            let rank = *queue.ranks.get(queue.claimed + queue.arriving)?;
            (Some(index) != except && self.admits(index, queue.placement)).then_some((rank, index))
        };
        self.queues.iter().enumerate().filter_map(next).min()
    }
}
