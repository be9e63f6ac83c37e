//! What a worker does when one of its threads is about to end the process.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};

use super::{AtomicU64, platform};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crash {
    Signal(i32),
    StackOverflow(i32),
    /// A call of `exit`. Its code is known only once the process has ended.
    Exit,
}

struct Handler {
    report: fn(Crash),
    parks: bool,
}

static HANDLER: OnceLock<Handler> = OnceLock::new();
static FIRST_SIGNAL: AtomicI32 = AtomicI32::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static MAY_EXIT: AtomicU64 = AtomicU64::new(0);
static KILL_IS_PENDING: AtomicBool = AtomicBool::new(false);

/// Has `report`, which must be signal-safe, called on a thread that crashes or calls `exit`. With
/// `parks`, that thread then waits for [`complete_crash`], and the others go on.
pub fn on_crash(report: fn(Crash), parks: bool) {
    HANDLER.get_or_init(|| Handler { report, parks });
    platform::handle_fatal_signals(parks);
    platform::on_exit(exiting);
}

/// Stops treating `exit` as a crash, since the worker itself is about to call it.
pub fn allow_exit() {
    MAY_EXIT.store(1, SeqCst);
}

/// Says that the process will start no more tests, and will be ended.
pub fn mark_pending_kill() {
    KILL_IS_PENDING.store(true, SeqCst);
}

pub(super) fn has_pending_kill() -> bool {
    KILL_IS_PENDING.load(SeqCst)
}

/// Returns only if threads are not parked, or this is a copy that a test forked.
#[allow(dead_code, reason = "some platforms have no signals")]
pub(super) fn report_signal(number: i32, is_overflow: bool) {
    let Some(handler) = HANDLER.get().filter(|_| !platform::is_raw_fork()) else { return };
    let _ = FIRST_SIGNAL.compare_exchange(0, number, SeqCst, SeqCst);
    (handler.report)(if is_overflow {
        Crash::StackOverflow(number)
    } else {
        Crash::Signal(number)
    });
    if handler.parks {
        park();
    }
}

/// Never returns, and needs no thread-local and no lock.
pub fn park() -> ! {
    loop {
        std::thread::sleep(std::time::Duration::from_secs(3600));
    }
}

extern "C" fn exiting() {
    let Some(handler) = HANDLER.get() else { return };
    if MAY_EXIT.load(SeqCst) != 0 || platform::is_raw_fork() {
        return;
    }
    if handler.parks {
        // Each handler is called once, and another thread may call `exit` too.
        platform::on_exit(exiting);
    }
    let is_first = !IS_EXITING.swap(true, SeqCst);
    (handler.report)(Crash::Exit);
    if handler.parks && !is_first {
        park();
    }
    while handler.parks && MAY_EXIT.load(SeqCst) == 0 {
        platform::wait_for_change(&MAY_EXIT, 0, None);
    }
}

/// Ends the process as a parked thread would have. If none is parked, it only saves the coverage.
pub fn complete_crash() {
    if IS_EXITING.load(SeqCst) {
        allow_exit();
        platform::wake_waiters(&MAY_EXIT);
        park();
    }
    platform::save_coverage();
    match FIRST_SIGNAL.load(SeqCst) {
        0 => {}
        number => platform::die_of(number),
    }
}
