//! What has happened so far to each running test, and to the subtests that this thread is inside.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::locking::lock;
use crate::model::{Attempt, Failure};
use crate::slot::{self, PerSlot, Slot};

/// What has happened to a running test, on any of its threads.
#[derive(Default)]
pub struct TestState {
    /// The first reason given.
    pub tolerated: Option<String>,
    /// The first `fail!`, in case its unwinding is caught, or ends only a thread that nobody joins.
    pub failure: Option<Failure>,
    pub children: Children,
}

/// The flag spares most tests the lock.
static STATES: PerSlot<(AtomicBool, Mutex<Option<TestState>>)> = PerSlot::new();

fn update_slot<T>(slot: &Slot, change: impl FnOnce(&mut TestState) -> T) -> T {
    let (has_changed, state) = STATES.of(slot);
    let mut state = lock(state);
    has_changed.store(true, Relaxed);
    change(state.get_or_insert_default())
}

/// A thread that belongs to no running test changes them all, so that no failure is lost.
pub fn update_candidates(change: &dyn Fn(&mut TestState)) {
    slot::candidates().into_iter().for_each(|slot| update_slot(slot, change));
}

/// Changes the state of the test that this thread's messages are about.
fn update<T>(change: impl FnOnce(&mut TestState) -> T) -> T {
    match slot::candidates().pop() {
        Some(slot) => update_slot(slot, change),
        None => change(&mut TestState::default()),
    }
}

/// Takes what has happened in this thread's slot since the last call.
pub fn take() -> Option<TestState> {
    let (has_changed, state) = STATES.of(slot::owner()?.slot);
    if has_changed.swap(false, Relaxed) { lock(state).take() } else { None }
}

/// Adds to `attempt` what has happened in this thread's slot.
pub fn apply(attempt: &mut Attempt) {
    if let Some(state) = take() {
        attempt.tolerated = attempt.tolerated.take().or(state.tolerated);
        state.children.judge(attempt);
        if let (Some(failure), None) = (state.failure, attempt.failure()) {
            attempt.inherit_failure(failure);
        }
    }
}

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
    pub fn claim(&mut self, name: &str) -> String {
        let count = self.names.entry(name.to_owned()).or_default();
        *count += 1;
        match *count {
            1 => name.to_owned(),
            count => self.claim(&format!("{name} #{count}")),
        }
    }

    pub fn add_failure(&mut self, name: &str, failure: &Failure) {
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

pub struct Open {
    /// From the test down.
    pub name: String,
    pub tolerated: Option<String>,
    pub children: Children,
}

thread_local! {
    /// The subtests that this thread is inside, outermost first.
    pub static OPEN: RefCell<Vec<Open>> = const { RefCell::new(Vec::new()) };
}

/// Calls `work` with the children of the innermost open subtest and its name, or of the test.
pub fn with_parent<T>(work: impl FnOnce(&mut Children, Option<&str>) -> T) -> T {
    OPEN.with_borrow_mut(|open| match open.last_mut() {
        Some(parent) => work(&mut parent.children, Some(&parent.name)),
        None => update(|state| work(&mut state.children, None)),
    })
}

/// The name, from the test down, of the innermost subtest that this thread is inside.
pub fn open_subtest() -> Option<String> {
    OPEN.with_borrow(|open| open.last().map(|subtest| subtest.name.clone()))
}

/// Marks every subtest that this thread is inside as tolerated.
pub fn tolerate_subtests(reason: &str) {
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
