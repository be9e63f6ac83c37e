//! Reports panics on threads other than a test's own, which end only that thread or task.

use std::backtrace::Backtrace;
use std::sync::atomic::Ordering::Relaxed;

use super::libtest_options;
use crate::message::{Message, Origin, send_for};
use crate::model::{Failure, ThreadPanic};
use crate::slot::{self, Owner, PerSlot, Slot};
use crate::sys::AtomicU64;

/// For each slot, the count of its last test that expected such panics.
static EXPECTED_BY: PerSlot<AtomicU64> = PerSlot::new();

/// Says that the test which is running in this thread's slot causes panics on purpose.
pub fn expect() {
    if let Some(slot) = slot::current() {
        EXPECTED_BY.of(slot).store(slot.begun(), Relaxed);
    }
}

/// Whether this thread is polling a spawned task, whose runtime will catch the panic.
pub fn is_in_task() -> bool {
    #[cfg(feature = "tokio")]
    if tokio::task::try_id().is_some() {
        return true;
    }
    // Symbolising the frames takes tens of milliseconds, so it is done only under this flag.
    libtest_options().is_some_and(|options| options.policy.denies_thread_panics)
        && !slot::current().is_some_and(is_expected_in)
        && Backtrace::force_capture().to_string().contains("tokio::runtime::task::")
}

fn is_expected_in(slot: &Slot) -> bool {
    EXPECTED_BY.of(slot).load(Relaxed) == slot.begun()
}

pub fn report(failure: Failure, is_task: bool) {
    let candidates = slot::candidates();
    // A pool's thread belongs to the test that happened to start it, and works for them all.
    if slot::current().is_none()
        && slot::is_shared()
        && candidates.iter().any(|slot| is_expected_in(slot))
    {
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
    send_for(
        slot,
        Message::ThreadPanicked(Box::new(ThreadPanic { thread, is_task, failure }), origin),
    );
}
