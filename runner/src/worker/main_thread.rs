//! The main thread of a shared worker, which runs the tests that need it and ends the process.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::protocol::Batch;
use crate::locking::lock;
use crate::slot::Slot;

struct State {
    request: Option<(&'static Slot, Batch)>,
    is_busy: bool,
    slots_started: usize,
    slots_ended: usize,
}

static STATE: Mutex<State> =
    Mutex::new(State { request: None, is_busy: false, slots_started: 0, slots_ended: 0 });
static CHANGED: Condvar = Condvar::new();

fn wait_while(condition: fn(&mut State) -> bool) -> MutexGuard<'static, State> {
    CHANGED.wait_while(lock(&STATE), condition).unwrap_or_else(PoisonError::into_inner)
}

/// Runs what the slots ask for, until they have all ended.
pub fn serve(run: &mut dyn FnMut(&'static Slot, Batch)) {
    loop {
        let mut state = wait_while(|state| {
            state.request.is_none() && state.slots_ended < state.slots_started.max(1)
        });
        let Some((slot, batch)) = state.request.take() else { return };
        drop(state);
        run(slot, batch);
        lock(&STATE).is_busy = false;
        CHANGED.notify_all();
    }
}

/// Returns once the main thread has run `batch`. The schedule lets one slot ask at a time.
pub fn run(slot: &'static Slot, batch: Batch) {
    let mut state = wait_while(|state| state.is_busy);
    (state.request, state.is_busy) = (Some((slot, batch)), true);
    drop(state);
    CHANGED.notify_all();
    drop(wait_while(|state| state.is_busy));
}

pub fn slot_started() {
    lock(&STATE).slots_started += 1;
}

pub fn slot_ended() {
    lock(&STATE).slots_ended += 1;
    CHANGED.notify_all();
}
