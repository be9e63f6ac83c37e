//! Panics that a test expects.

use std::any::Any;
use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::thread;

use super::say;
use crate::model::{Ending, Failure, Location};

/// What `#[should_panic]` asks for.
#[derive(Clone)]
pub struct ExpectedPanic {
    pub text: Option<&'static str>,
    pub test: Location,
}

/// The messages are libtest's.
impl ExpectedPanic {
    pub(super) fn unmet(&self) -> Ending {
        let message = format!("test did not panic as expected at {}", self.test);
        Ending::Failed(Failure { location: Some(self.test.clone()), ..Failure::new(message) })
    }

    /// What is wrong with a panic that has this payload, if anything is.
    pub(super) fn mismatch(&self, payload: &(dyn Any + Send)) -> Option<String> {
        self.text.and_then(|expected| match text(payload) {
            Some(text) if text.contains(expected) => None,
            Some(text) => Some(format!(
                "panic did not contain expected string\n      panic message: {text:?}\n \
                 expected substring: {expected:?}"
            )),
            None => Some(format!(
                "expected panic with string value,\n found non-string value: `{:?}`\n     \
                 expected substring: {expected:?}",
                (*payload).type_id()
            )),
        })
    }
}

pub fn text(payload: &(dyn Any + Send)) -> Option<&str> {
    payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied())
}

thread_local! {
    static IS_EXPECTING: Cell<bool> = const { Cell::new(false) };
    static WITHHELD: Cell<Option<Backtrace>> = const { Cell::new(None) };
}

/// Applies to this thread's next panic.
pub fn begin() {
    IS_EXPECTING.set(true);
}

/// Stands in for the standard hook, if the panic is expected and that would print a backtrace.
/// That is held back until the panic turns out to be the wrong one, since naming the frames takes
/// tens of milliseconds in each process, which is more than whole suites do.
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
