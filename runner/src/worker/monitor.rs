//! The thread of a shared worker that runs no test's code, and so outlasts any crash or hang.
//!
//! It starts the slots' threads, bounds captured output, and saves what it can before the process
//! is killed.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::channel::{self, Flag, SlotFlag};
use super::{capture, connection, port, stacks};
use crate::slot::{self, Slot};
use crate::sys::{self, Thread};

/// At the speed of memory, a flood adds some ten megabytes in this time.
const TRIM_INTERVAL: Duration = Duration::from_millis(4);
/// Once its buffer has grown, it fills many times as fast.
const FLOOD_INTERVAL: Duration = Duration::from_micros(500);

static THREAD: AtomicU32 = AtomicU32::new(0);

pub fn thread() -> Thread {
    Thread(THREAD.load(Relaxed))
}

pub fn run(start_slot: &dyn Fn(&'static Slot)) -> ! {
    THREAD.store(Thread::current().0, Relaxed);
    let connection = connection::get();
    let status = &connection.status;
    // For each slot, `None` until its thread starts, and then the count of the last test salvaged.
    let (mut salvaged, mut knows_stray) = (vec![None; slot::all().len()], false);
    loop {
        let alerts = status.get(Flag::Alert);
        let quits = status.get(Flag::Quit) != 0;
        for (slot, salvaged) in slot::all().iter().zip(&mut salvaged) {
            let (channel, test) = (port::of(slot).channel, slot.begun());
            if salvaged.is_none() && status.get_at(channel, SlotFlag::Number) != 0 {
                *salvaged = Some(0);
                start_slot(slot);
            }
            let timed_out = status.get_at(channel, SlotFlag::TimedOut);
            let is_over = quits || timed_out == test || status.crash(channel).is_some();
            if is_over && salvaged.is_some_and(|last| last != test) {
                *salvaged = Some(test);
                salvage(slot, test, channel);
                slot.park(timed_out);
            }
        }
        if let Some((channel, test)) = status.stray_origin().filter(|_| !knows_stray) {
            knows_stray = true;
            salvage(&slot::all()[channel - 1], test, 0);
        }
        if quits {
            quit();
        }
        let interval = if capture::trim_all() { FLOOD_INTERVAL } else { TRIM_INTERVAL };
        let interval = capture::is_enabled().then_some(interval);
        sys::wait_for_change(status.word(Flag::Alert), alerts, interval);
    }
}

/// Sends a test's output on the monitor's own channel, since the slot's may be locked for good.
fn salvage(slot: &Slot, test: u64, channel: usize) {
    sys::mark_pending_kill();
    port::all()[0].push(&channel::printed(channel, &capture::snapshot(slot, test)));
}

fn quit() -> ! {
    let connection = connection::get();
    capture::flush_stdout();
    stacks::take_if_wanted();
    sys::complete_crash();
    connection.status.set(Flag::Flushed, 1);
    connection.link.wake_supervisor();
    sys::park()
}
