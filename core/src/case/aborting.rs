//! Ends a test where a panic cannot be caught. Its result is sent, and then the process exits.

use std::sync::Mutex;

use super::expected::ExpectedPanic;
use super::state;
use crate::event::FAILURE_CODE;
use crate::locking::lock;
use crate::message::{Message, send_for};
use crate::model::{Attempt, Ending, Failure};
use crate::slot::{self, Owner, PerSlot, Slot};
use crate::sys;

static EXPECTED: PerSlot<Mutex<Option<ExpectedPanic>>> = PerSlot::new();

/// Says what a panic means for this thread's test from now on.
pub fn expect(panic: Option<ExpectedPanic>) {
    if let Some(slot) = slot::current() {
        *lock(EXPECTED.of(slot)) = panic;
    }
}

/// As under libtest, a panic on any of a test's threads is the test's. Returns if it is nobody's.
pub fn end_with_panic(panic: Failure, payload: &(dyn std::any::Any + Send)) {
    let Some(slot) = running_slot() else { return };
    let expected = lock(EXPECTED.of(slot)).take().filter(|_| state::open_subtest().is_none());
    let mismatch = expected.map(|expected| expected.mismatch(payload));
    end_with(match mismatch {
        None => Ending::Failed(panic),
        Some(Some(message)) => Ending::Failed(Failure { message, ..panic }),
        Some(None) => Ending::Passed,
    });
}

/// Returns if this thread has no test.
pub fn end_with(ending: Ending) {
    let Some(slot) = running_slot() else { return };
    let mut attempt = Attempt::new(ending);
    slot::acting_for(Some(Owner { slot, test: 0 }), || state::apply(&mut attempt));
    send_for(slot, Message::Aborted(Box::new(attempt.ending)));
    // An abort would dump core, and lose the coverage.
    sys::exit(FAILURE_CODE)
}

fn running_slot() -> Option<&'static Slot> {
    // Threads have owners only where tests share a process.
    let slot = if slot::is_shared() { slot::current() } else { slot::all().first() };
    slot.filter(|slot| slot.is_running() && !sys::is_raw_fork())
}
