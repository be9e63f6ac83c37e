//! Children of a test that are named as it runs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::{marks, panics};
use crate::message::{Message, send};
use crate::model::{Attempt, Ending, Failure};
use crate::slot::{self, Owner};

/// What a test, or a subtest, must remember of its children.
#[derive(Default)]
pub struct Children {
    /// How often each name has been asked for.
    names: HashMap<String, u32>,
    first_failure: Option<Failure>,
    failures: usize,
}

impl Children {
    /// `name`, or for a repeat `name #2` and so on: reports tell tests apart by name.
    fn claim(&mut self, name: &str) -> String {
        let count = self.names.entry(name.to_owned()).or_default();
        *count += 1;
        match *count {
            1 => name.to_owned(),
            count => self.claim(&format!("{name} #{count}")),
        }
    }

    fn add_failure(&mut self, name: &str, failure: &Failure) {
        self.failures += 1;
        self.first_failure.get_or_insert_with(|| Failure {
            message: format!("subtest `{name}` failed: {}", failure.message),
            ..failure.clone()
        });
    }

    /// Fails `parent` if a child failed.
    pub fn judge(self, parent: &mut Attempt) {
        if let Some(mut failure) = self.first_failure {
            if self.failures > 1 {
                failure.message += &format!("\n(and {} more failed)", self.failures - 1);
            }
            parent.inherit_failure(failure);
        }
    }
}

struct Open {
    /// From the test down.
    name: String,
    tolerated: Option<String>,
    children: Children,
}

thread_local! {
    /// The subtests that this thread is inside, outermost first.
    static OPEN: RefCell<Vec<Open>> = const { RefCell::new(Vec::new()) };
}

/// Calls `work` with the children of the innermost open subtest and its name, or of the test.
fn with_parent<T>(work: impl FnOnce(&mut Children, Option<&str>) -> T) -> T {
    OPEN.with_borrow_mut(|open| match open.last_mut() {
        Some(parent) => work(&mut parent.children, Some(&parent.name)),
        None => marks::update(|marks| work(&mut marks.children, None)),
    })
}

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

/// The name, from the test down, of the innermost subtest that this thread is inside.
pub fn open_name() -> Option<String> {
    OPEN.with_borrow(|open| open.last().map(|subtest| subtest.name.clone()))
}

/// Marks every subtest that this thread is inside.
pub fn tolerate(reason: &str) {
    // A thread-local's destructor may call this after ours has run.
    let _ = OPEN.try_with(|open| {
        for subtest in open.borrow_mut().iter_mut() {
            subtest.tolerated.get_or_insert_with(|| reason.to_owned());
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_names_never_collide() {
        let mut children = Children::default();
        let names = ["a", "a #2", "a", "a", "a #2"].map(|name| children.claim(name));
        assert_eq!(names, ["a", "a #2", "a #2 #2", "a #3", "a #2 #3"]);
    }
}
