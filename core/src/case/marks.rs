//! The macros that end or mark the running test, and what they leave behind for it.

use std::fmt::Arguments;
use std::panic::{self, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::panics::{self, Stop, located};
use super::subtests::{self, Children};
use super::{aborting, say};
use crate::locking::lock;
use crate::model::{Ending, Failure};
use crate::slot::{self, PerSlot, Slot};
use crate::sys;

/// Ends the test as SKIP: it has no meaning here. Takes a reason, as format arguments.
///
/// It works in a setup too. In a subtest it ends only that subtest.
///
/// ```no_run
/// # let cores = 1;
/// if cores < 2 {
///     verdicts::skip!("needs two cores, found {cores}");
/// }
/// ```
#[macro_export]
macro_rules! skip {
    () => { $crate::skip!("") };
    ($($reason:tt)+) => { $crate::__private::skip($crate::__private::format_args!($($reason)+)) };
}

/// Ends the test as MISSING: it needs something that is not installed or configured.
///
/// It is used like [`skip!`]. A run with `--deny missing` fails if any test does this.
///
/// ```no_run
/// let Ok(url) = std::env::var("DATABASE_URL") else {
///     verdicts::missing!("set DATABASE_URL");
/// };
/// ```
#[macro_export]
macro_rules! missing {
    () => { $crate::missing!("") };
    ($($what:tt)+) => { $crate::__private::missing($crate::__private::format_args!($($what)+)) };
}

/// Notes that a result is acceptable but not ideal, and goes on. A pass becomes TOLERABLE.
///
/// ```
/// # let error = 1e-7;
/// if error > 1e-9 {
///     verdicts::tolerable!("off by {error}");
/// }
/// ```
#[macro_export]
macro_rules! tolerable {
    () => { $crate::tolerable!("") };
    ($($why:tt)+) => { $crate::__private::tolerate($crate::__private::format_args!($($why)+)) };
}

/// Fails the test, with a message as format arguments.
///
/// Unlike a panic, it fails a `#[should_panic]` test too, and counts even if it is caught, or
/// called on another thread.
///
/// ```no_run
/// # let reply = 500;
/// verdicts::fail!("the server answered {reply}");
/// ```
#[macro_export]
macro_rules! fail {
    () => { $crate::fail!("explicit failure") };
    ($($why:tt)+) => { $crate::__private::fail($crate::__private::format_args!($($why)+)) };
}

fn stop(ending: Ending) -> ! {
    if !sys::UNWINDS && (panics::is_in_test() || ending.failure().is_some()) {
        aborting::end_with(ending.clone());
    }
    resume_unwind(Box::new(Stop(ending)))
}

/// What `skip!` calls.
pub fn skip(reason: Arguments) -> ! {
    stop(Ending::Skipped(reason.to_string()))
}

/// What `missing!` calls.
pub fn missing(reason: Arguments) -> ! {
    stop(Ending::Missing(reason.to_string()))
}

/// What `fail!` calls.
#[track_caller]
pub fn fail(message: Arguments) -> ! {
    let location = located(panic::Location::caller());
    let message = message.to_string();
    // On a thread that the test started, nothing else would show it.
    say(format_args!("failed at {location}:\n{message}"));
    let failure = Failure { location: Some(location), ..Failure::new(message) };
    update_candidates(&|marks| _ = marks.failure.get_or_insert_with(|| failure.clone()));
    stop(Ending::Failed(failure))
}

/// What `tolerable!` calls. The first reason stands.
pub fn tolerate(reason: Arguments) {
    let reason = reason.to_string();
    subtests::tolerate(&reason);
    update_candidates(&|marks| _ = marks.tolerated.get_or_insert_with(|| reason.clone()));
}

/// What has happened to a running test, on any of its threads.
#[derive(Default)]
pub struct Marks {
    /// The first reason given.
    pub tolerated: Option<String>,
    /// The first `fail!`, in case its unwinding is caught, or ends only a thread that nobody joins.
    pub failure: Option<Failure>,
    pub children: Children,
}

/// The flag spares most tests the lock.
static MARKS: PerSlot<(AtomicBool, Mutex<Option<Marks>>)> = PerSlot::new();

fn update_slot<T>(slot: &Slot, change: impl FnOnce(&mut Marks) -> T) -> T {
    let (is_marked, marks) = MARKS.of(slot);
    let mut marks = lock(marks);
    is_marked.store(true, Relaxed);
    change(marks.get_or_insert_default())
}

/// A thread that belongs to no running test marks them all, so that no failure is lost.
fn update_candidates(change: &dyn Fn(&mut Marks)) {
    slot::candidates().into_iter().for_each(|slot| update_slot(slot, change));
}

/// Changes the marks of the test that this thread's messages are about.
pub fn update<T>(change: impl FnOnce(&mut Marks) -> T) -> T {
    match slot::candidates().pop() {
        Some(slot) => update_slot(slot, change),
        None => change(&mut Marks::default()),
    }
}

/// Takes the marks made in this thread's slot since the last call.
pub fn take() -> Option<Marks> {
    let (is_marked, marks) = MARKS.of(slot::owner()?.slot);
    if is_marked.swap(false, Relaxed) { lock(marks).take() } else { None }
}
