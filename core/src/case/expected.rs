//! Holds back the backtrace of a panic that a test expects, until it turns out to be the wrong one.
//!
//! Naming the frames takes tens of milliseconds in each process, which is more than whole suites do.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::thread;

use super::say;
use crate::model::Failure;

thread_local! {
    static IS_EXPECTING: Cell<bool> = const { Cell::new(false) };
    static WITHHELD: Cell<Option<Backtrace>> = const { Cell::new(None) };
}

/// Applies to this thread's next panic.
pub fn begin() {
    IS_EXPECTING.set(true);
}

/// Stands in for the standard hook, if the panic is expected and that would print a backtrace.
pub fn announce(panic: &dyn Fn() -> Failure) -> bool {
    let backtrace = IS_EXPECTING.replace(false).then(Backtrace::capture);
    let Some(backtrace) = backtrace.filter(|it| it.status() == BacktraceStatus::Captured) else {
        return false;
    };
    let Failure { message, location, .. } = panic();
    let (thread, location) = (thread::current(), location.map(|at| at.to_string()));
    let name = thread.name().unwrap_or("<unnamed>");
    say(format_args!("\nthread '{name}' panicked at {}:\n{message}", location.unwrap_or_default()));
    WITHHELD.set(Some(backtrace));
    true
}

pub fn end(failed: bool) {
    IS_EXPECTING.set(false);
    if let Some(backtrace) = WITHHELD.take().filter(|_| failed) {
        say(format_args!("stack backtrace:\n{backtrace}"));
    }
}
