//! The macros that end or mark the running test.

use std::fmt::Arguments;
use std::panic::{self, resume_unwind};

use super::panics::{self, Stop, located};
use super::{aborting, say, state};
use crate::model::{Ending, Failure};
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
    state::update_candidates(&|test| _ = test.failure.get_or_insert_with(|| failure.clone()));
    stop(Ending::Failed(failure))
}

/// What `tolerable!` calls. The first reason stands.
pub fn tolerate(reason: Arguments) {
    let reason = reason.to_string();
    state::tolerate_subtests(&reason);
    state::update_candidates(&|test| _ = test.tolerated.get_or_insert_with(|| reason.clone()));
}
