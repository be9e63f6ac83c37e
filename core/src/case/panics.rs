//! The panic hook, and turning an unwinding into an [`Ending`].

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::{Arc, Mutex, Weak};

use super::{aborting, expected, state, thread_panics};
use crate::locking::lock;
use crate::message::{Message, send};
use crate::model::{Cause, Ending, Failure, Location};
use crate::slot::{self, Owner};
use crate::sys;

type Hook = Box<dyn Fn(&PanicHookInfo) + Send + Sync>;
pub type Payload = Box<dyn Any + Send>;

/// The payload with which `skip!`, `missing!` and `fail!` unwind. It is no panic, and no hook sees
/// it.
pub struct Stop(pub Ending);

thread_local! {
    /// Whether a panic on this thread is the test's own, and not that of a thread it started.
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: RefCell<Option<Failure>> = const { RefCell::new(None) };
}

/// Hooks cannot be compared, so ours is known by its address, for as long as it lives.
struct Installed {
    address: usize,
    alive: Weak<()>,
}

static INSTALLED: Mutex<Option<Installed>> = Mutex::new(None);

fn address(hook: &Hook) -> usize {
    (&raw const **hook).addr()
}

/// Whether a test has set a hook of its own. Only for a moment when none is running.
pub fn is_hook_replaced() -> bool {
    let current = panic::take_hook();
    let is_ours = matches!(&*lock(&INSTALLED), Some(ours)
        if ours.address == address(&current) && ours.alive.strong_count() > 0);
    panic::set_hook(current);
    !is_ours
}

/// Makes sure that our hook is the one in force, in front of whichever is there now.
pub fn adopt_hook() {
    if !is_hook_replaced() {
        return;
    }
    let (life, chained) = (Arc::new(()), panic::take_hook());
    // With that one taken out, the one in force is the standard hook.
    let is_standard = std::ptr::eq(&raw const *chained, &raw const *panic::take_hook());
    let alive = Arc::downgrade(&life);
    let hook: Hook = Box::new(move |info| {
        let _owned_by_the_hook = &life;
        record(info);
        if !(is_standard && expected::announce(&|| described(info))) {
            chained(info);
        }
        if !sys::UNWINDS {
            aborting::end_with_panic(described(info), info.payload());
        }
    });
    *lock(&INSTALLED) = Some(Installed { address: address(&hook), alive });
    panic::set_hook(hook);
}

fn described(info: &PanicHookInfo) -> Failure {
    Failure { location: info.location().map(located), ..failure(info.payload()) }
}

fn record(info: &PanicHookInfo) {
    if IS_WATCHED.get() {
        let failure = described(info);
        // It fails in a thread-local's destructor, where the process is about to abort anyway.
        let _ = LAST_PANIC.try_with(|last| last.replace(Some(failure.clone())));
        send(Message::Panicked(failure));
    }
    if sys::UNWINDS && (!IS_WATCHED.get() || thread_panics::is_in_task()) {
        thread_panics::report(described(info), IS_WATCHED.get());
    }
}

pub fn located(at: &panic::Location) -> Location {
    Location { file: at.file().to_owned().into(), line: at.line(), column: at.column() }
}

fn failure(payload: &(dyn Any + Send)) -> Failure {
    Failure::caused(Cause::Panic, expected::text(payload).unwrap_or("Box<dyn Any>"))
}

/// Counts this thread's panics as the test's from now on, its thread-locals' destructors included.
pub fn watch_thread(owner: Option<Owner>) {
    slot::enter_test(owner);
    IS_WATCHED.set(true);
}

/// Whether an unwinding on this thread would end its test, and not just the thread or a subtest.
pub fn is_in_test() -> bool {
    IS_WATCHED.get() && state::open_subtest().is_none()
}

/// Runs `work` on this thread, turning a panic, `skip!`, `missing!` or `fail!` into an ending.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Ending> {
    let was_watched = IS_WATCHED.replace(true);
    let result = unwinding(work).map_err(ending);
    IS_WATCHED.set(was_watched);
    result
}

pub fn unwinding<T>(work: impl FnOnce() -> T) -> Result<T, Payload> {
    panic::catch_unwind(AssertUnwindSafe(|| __rust_begin_short_backtrace(work)))
}

/// The standard library leaves out of a short backtrace all frames below one with this name.
#[inline(never)]
fn __rust_begin_short_backtrace<T>(work: impl FnOnce() -> T) -> T {
    let result = work();
    // Keeps the call above from becoming a jump, which would lose this frame.
    std::hint::black_box(());
    result
}

/// What an unwinding with this payload means for a test that did not expect it.
pub fn ending(payload: Payload) -> Ending {
    let payload = match payload.downcast::<Stop>() {
        Ok(stop) => return stop.0,
        Err(payload) => payload,
    };
    let unlocated = failure(&*payload);
    // The hook saw a different panic, or none, if this one was resumed from another thread.
    let seen = LAST_PANIC.take().filter(|seen| seen.message == unlocated.message);
    if let Err(from_its_drop) = unwinding(|| drop(payload)) {
        std::mem::forget(from_its_drop);
    }
    Ending::Failed(seen.unwrap_or(unlocated))
}
