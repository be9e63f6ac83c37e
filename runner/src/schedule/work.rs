//! What the schedule hands out.

use std::cmp::Ordering;

/// The kind of process that a test runs in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    /// Its binary's shared worker.
    Shared,
    /// Any private worker of its binary.
    #[default]
    Private,
    /// A private worker that has run nothing.
    Fresh,
    /// A fresh one, while neither the shared worker nor another such is alive.
    Alone,
}

impl Placement {
    /// Where to retry a test, so that it does not see the state that its last try left.
    pub fn afresh(self) -> Self {
        match self {
            Placement::Shared | Placement::Alone => Placement::Alone,
            Placement::Private | Placement::Fresh => Placement::Fresh,
        }
    }

    pub fn is_fresh(self) -> bool {
        matches!(self, Placement::Fresh | Placement::Alone)
    }
}

/// Tests that one slot is told to run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    /// Ranks, ascending and never empty.
    pub tests: Vec<usize>,
    pub queue: usize,
    pub groups: Vec<usize>,
    /// Nothing else of this run may be running.
    pub exclusive: bool,
    pub placement: Placement,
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
    Claim { queue: usize, placement: Placement, arrived: bool },
    Run(Job),
}

impl Work {
    /// A job for these tests, under the same constraints.
    pub fn job_for(&self, tests: Vec<usize>) -> Job {
        match *self {
            Work::Claim { queue, placement, .. } => {
                Job { tests, queue, placement, ..Job::default() }
            }
            Work::Run(ref job) => Job { tests, groups: job.groups.clone(), ..*job },
        }
    }

    pub fn queue(&self) -> usize {
        match self {
            Work::Claim { queue, .. } | Work::Run(Job { queue, .. }) => *queue,
        }
    }

    pub fn placement(&self) -> Placement {
        match self {
            Work::Claim { placement, .. } | Work::Run(Job { placement, .. }) => *placement,
        }
    }

    /// The rank of its first test, unless the worker chooses its tests itself.
    pub fn first(&self) -> Option<usize> {
        if let Work::Run(job) = self { Some(job.tests[0]) } else { None }
    }
}
