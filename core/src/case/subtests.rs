//! Children of a test that are named as it runs.

use std::task::Poll;
use std::time::{Duration, Instant};

use super::panics;
use super::state::{Children, OPEN, Open, with_parent};
use crate::message::{Message, send};
use crate::model::{Attempt, Ending};
use crate::slot::{self, Owner};

/// Runs and reports a child that is not async. Returns false if it failed.
pub fn run(owner: Option<Owner>, name: &str, body: &mut dyn FnMut() -> Ending) -> bool {
    Subtest::begin(owner, name).step(&mut || Poll::Ready(body())) == Poll::Ready(true)
}

/// A child that has begun. An async one is entered anew for each poll, perhaps on another thread.
pub struct Subtest {
    owner: Option<Owner>,
    leaf: String,
    /// Away while it is entered, and once it has been reported.
    open: Option<Open>,
    began: Instant,
    cpu: Duration,
}

impl Subtest {
    /// A child of whatever is running on this thread, or else of `owner`'s test.
    pub fn begin(owner: Option<Owner>, name: &str) -> Self {
        let claim = |siblings: &mut Children, parent: Option<&str>| {
            let leaf = siblings.claim(name);
            let name = parent.map_or_else(|| leaf.clone(), |parent| format!("{parent}::{leaf}"));
            (leaf, name)
        };
        let (leaf, name) = slot::acting_for(owner, || with_parent(claim));
        let open = Some(Open { name, tolerated: None, children: Children::default() });
        Self { owner, leaf, open, began: Instant::now(), cpu: Duration::ZERO }
    }

    /// Runs some or all of its body. Once that ends, reports it and returns false if it failed.
    pub fn step(&mut self, body: &mut dyn FnMut() -> Poll<Ending>) -> Poll<bool> {
        slot::acting_for(self.owner, || {
            OPEN.with_borrow_mut(|open| open.push(self.open.take().expect("it has not ended")));
            let cpu = slot::cpu_time();
            let progress = panics::catch(body).unwrap_or_else(Poll::Ready);
            self.cpu += slot::cpu_time().saturating_sub(cpu);
            self.open = OPEN.with_borrow_mut(Vec::pop);
            progress.map(|ending| self.report(ending))
        })
    }

    fn report(&mut self, ending: Ending) -> bool {
        let Open { name, tolerated, children } = self.open.take().expect("it has not ended");
        let (wall, cpu) = (self.began.elapsed(), self.cpu);
        let mut attempt = Attempt { tolerated, wall, cpu, ..Attempt::new(ending) };
        children.judge(&mut attempt);

        let failure = attempt.ending.failure();
        let passed = failure.is_none();
        if let Some(failure) = failure {
            with_parent(|siblings, _| siblings.add_failure(&self.leaf, failure));
        }
        send(Message::Subtest { name, attempt: Box::new(attempt), annotations: None });
        passed
    }
}

impl Drop for Subtest {
    fn drop(&mut self) {
        slot::acting_for(self.owner, || {
            // A runtime may drop its tasks after the test, or as its thread ends.
            if self.open.is_some() && slot::current().is_some() && OPEN.try_with(|_| ()).is_ok() {
                self.report(Ending::Skipped("its future was dropped before it finished".into()));
            }
        });
    }
}
