//! The tests that are running in this process, one in each slot, and which test owns each thread.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use crate::hooks;
use crate::locking::lock;
use crate::sys::{self, AtomicU64, Thread};

/// The low bits of a slot's state. Above them is the count of the tests that it has begun.
const RUNNING: u64 = 1;
const CRASHED: u64 = 2;
const STATE_BITS: u32 = 2;

#[derive(Debug, Default)]
pub struct Slot {
    pub index: usize,
    /// What `Context::slot` gives, which is unique in the whole run.
    pub number: AtomicUsize,
    state: AtomicU64,
    thread: AtomicU32,
    /// While a test has the process to itself: the threads whose time is still not the test's.
    background: Mutex<Option<Vec<(u32, Duration)>>>,
}

struct Slots {
    all: Vec<Slot>,
    is_shared: bool,
}

static SLOTS: OnceLock<Slots> = OnceLock::new();

/// The test that a thread belongs to.
#[derive(Clone, Copy, Debug)]
pub struct Owner {
    pub slot: &'static Slot,
    /// Which of the slot's tests, from 1; or 0 for the thread that runs them all in turn.
    pub test: u64,
}

thread_local!(static OWNER: Cell<Option<Owner>> = const { Cell::new(None) });

/// `is_shared` says that tests share the process as under libtest. The first call decides.
pub fn init(count: usize, is_shared: bool) {
    SLOTS.get_or_init(|| {
        if let Some(hooks) = hooks::get().filter(|_| is_shared) {
            (hooks.add_spawn_hook)(inherit);
        }
        let all = (0..count).map(|index| Slot { index, ..Slot::default() }).collect();
        Slots { all, is_shared }
    });
}

/// Passes this thread's test and captured output on to one that it starts.
fn inherit() -> Box<dyn FnOnce() + Send> {
    let Some(hooks) = hooks::get() else { return Box::new(|| ()) };
    let (owner, buffer) = (owner_of_child(), (hooks.set_output_capture)(None));
    (hooks.set_output_capture)(buffer.clone());
    Box::new(move || {
        OWNER.set(owner);
        (hooks.set_output_capture)(buffer);
    })
}

pub fn all() -> &'static [Slot] {
    match SLOTS.get() {
        Some(slots) => &slots.all,
        None => &[],
    }
}

pub fn is_shared() -> bool {
    matches!(SLOTS.get(), Some(slots) if slots.is_shared)
}

/// Safe in a signal handler.
pub fn owner() -> Option<Owner> {
    OWNER.get()
}

/// The owner of a thread that this one would start.
pub fn owner_of_child() -> Option<Owner> {
    match OWNER.get() {
        Some(Owner { slot, test: 0 }) => Some(Owner { slot, test: slot.begun() }),
        owner => owner,
    }
}

/// Runs `work` as if this thread were `owner`'s.
pub fn acting_for<T>(owner: Option<Owner>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Owner>);
    impl Drop for Restore {
        fn drop(&mut self) {
            OWNER.set(self.0);
        }
    }
    let _restore = Restore(OWNER.replace(owner.or(OWNER.get())));
    work()
}

/// Makes this thread the one that runs the body of `owner`'s test.
pub fn enter_test(owner: Option<Owner>) {
    OWNER.set(owner);
    if let Some(owner) = owner {
        owner.slot.thread.store(Thread::current().0, Relaxed);
    }
}

/// The slot that this thread works for; `None` if its test is over, or was never known.
pub fn current() -> Option<&'static Slot> {
    match OWNER.get() {
        Some(Owner { slot, test }) if test == 0 || slot.is_running_test(test) => Some(slot),
        _ => None,
    }
}

/// The slots that this thread might be working for: one of a thread pool could be any test's.
pub fn candidates() -> Vec<&'static Slot> {
    match current() {
        Some(slot) => vec![slot],
        None => all().iter().filter(|slot| slot.is_running()).collect(),
    }
}

/// The clock that tests are charged by. Beside other tests it is that of this thread alone.
pub fn cpu_time() -> Duration {
    if !is_shared() {
        return sys::cpu_time();
    }
    let Some(Owner { slot, .. }) = OWNER.get() else { return sys::thread_cpu_time() };
    let Some(background) = &mut *lock(&slot.background) else { return sys::thread_cpu_time() };
    for (thread, time) in background.iter_mut() {
        *time = Thread(*thread).cpu_time().unwrap_or(*time);
    }
    sys::cpu_time().saturating_sub(background.iter().map(|(_, time)| *time).sum())
}

impl Slot {
    /// Makes the calling thread the one that runs this slot's tests.
    pub fn serve(&'static self) {
        OWNER.set(Some(Owner { slot: self, test: 0 }));
    }

    pub fn begun(&self) -> u64 {
        self.state.load(SeqCst) >> STATE_BITS
    }

    pub fn is_running(&self) -> bool {
        self.state.load(SeqCst) & RUNNING != 0
    }

    pub fn is_running_test(&self, test: u64) -> bool {
        self.state.load(SeqCst) & !CRASHED == test << STATE_BITS | RUNNING
    }

    pub fn begin(&self) {
        self.thread.store(0, Relaxed);
        self.state.store((self.begun() + 1) << STATE_BITS | RUNNING, SeqCst);
    }

    /// False if one of the test's threads has crashed, so that it must report no result.
    pub fn finish(&self) -> bool {
        self.state.fetch_and(!RUNNING, SeqCst) & CRASHED == 0
    }

    /// Blames a crash on that test, unless it has finished. Safe in a signal handler.
    pub fn crash(&self, test: u64) -> bool {
        let running = test << STATE_BITS | RUNNING;
        let blamed = self.state.compare_exchange(running, running | CRASHED, SeqCst, SeqCst);
        test == 0 || blamed.is_ok() || blamed == Err(running | CRASHED)
    }

    /// Stops the thread of that test, if it is still running.
    pub fn park(&self, test: u64) {
        let thread = self.thread.load(Relaxed);
        if thread != 0 && self.is_running_test(test) {
            Thread(thread).park();
        }
    }

    /// With `Some`, its tests are charged for the whole process but for these threads.
    pub fn measure_process(&self, except: Option<Vec<Thread>>) {
        let unread = |thread: Thread| (thread.0, Duration::ZERO);
        *lock(&self.background) = except.map(|threads| threads.into_iter().map(unread).collect());
    }
}

/// A value for each slot.
#[derive(Default)]
pub struct PerSlot<T>(OnceLock<Vec<T>>);

impl<T: Default> PerSlot<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn of(&self, slot: &Slot) -> &T {
        &self.0.get_or_init(|| all().iter().map(|_| T::default()).collect()).as_slice()[slot.index]
    }
}
