//! Reports panics on threads other than a test's own, which end only that thread or task.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::message::{Message, Origin, send_for};
use crate::model::{Failure, ThreadPanic};
use crate::slot::{self, Owner, PerSlot, Slot};

/// For each slot, the count of its last test that expected such panics.
static EXPECTED_BY: PerSlot<AtomicU64> = PerSlot::new();

/// Says that the test which is running in this thread's slot causes panics on purpose.
pub fn expect() {
    if let Some(slot) = slot::current() {
        EXPECTED_BY.of(slot).store(slot.begun(), Relaxed);
    }
}

pub fn report(failure: Failure) {
    let candidates = slot::candidates();
    // A pool's thread belongs to the test that happened to start it, and works for them all.
    let expects = |slot: &&Slot| EXPECTED_BY.of(slot).load(Relaxed) == slot.begun();
    if slot::current().is_none() && slot::is_shared() && candidates.iter().any(expects) {
        return;
    }
    let (slot, origin) = match (slot::owner(), &candidates[..], slot::all().first()) {
        (Some(Owner { slot, test: test @ 1.. }), ..) if slot::is_shared() => {
            (slot, Origin::Test(test))
        }
        (_, &[only], _) => (only, Origin::Running),
        (.., Some(first)) => (first, Origin::Unknown),
        (.., None) => return,
    };
    let thread = std::thread::current().name().map(String::from);
    send_for(slot, Message::ThreadPanicked(Box::new(ThreadPanic { thread, failure }), origin));
}
