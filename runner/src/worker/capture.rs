//! Captures what Rust's print macros write, for each test and the threads that it starts.
//!
//! std gives them a plain vector, so [`trim_all`] must be called often to bound a flood. Nothing
//! here waits without limit for a buffer, since a test may hang or crash while it holds one.

use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::excerpt;
use crate::hooks::{self, StdHooks};
use crate::locking::lock;
use crate::slot::{self, PerSlot, Slot};
use crate::sys::{self, AtomicU64, PrintBuffer};

const TRIM_TIMEOUT: Duration = Duration::from_millis(1);
const READ_TIMEOUT: Duration = Duration::from_millis(200);
const FLUSH_TIMEOUT: Duration = Duration::from_millis(200);

/// A flood fills fresh pages ten times as slowly as used ones. With only this much kept, far less
/// piles up when a trim comes late.
const KEPT_CAPACITY: usize = 12 << 20;

struct Settings {
    hooks: &'static StdHooks,
    limit: usize,
    /// For a copy of the process that a test forks, where any other buffer may be locked for good.
    spare: PrintBuffer,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();
static SINKS: PerSlot<Mutex<Sinks>> = PerSlot::new();

#[derive(Default)]
struct Sinks {
    current: Arc<Sink>,
    /// Those that threads of finished tests still write to, each with the count of its test.
    leftovers: Vec<(u64, Arc<Sink>)>,
}

#[derive(Default)]
struct Sink {
    buffer: PrintBuffer,
    /// Bytes cut from its middle.
    cut: AtomicU64,
    has_waiter: AtomicBool,
}

/// Keeps `limit` bytes of each test's output from now on. False if std's hooks are not to be had.
pub fn enable(limit: usize) -> bool {
    let Some(hooks) = hooks::get() else { return false };
    SETTINGS.get_or_init(|| Settings { hooks, limit, spare: PrintBuffer::default() });
    crate::case::say_through_print_macros();
    sys::on_exit(pass_on_spare);
    true
}

pub fn is_enabled() -> bool {
    SETTINGS.get().is_some()
}

/// Runs in a copy of the process that a test has just forked.
pub fn after_fork() {
    if let (Some(Settings { hooks, spare, .. }), Some(_)) = (SETTINGS.get(), slot::owner()) {
        std::mem::forget((hooks.set_output_capture)(Some(spare.shared().clone())));
    }
}

extern "C" fn pass_on_spare() {
    if let Some(bytes) = SETTINGS.get().and_then(|settings| settings.spare.try_lock()) {
        sys::write_stderr(&bytes);
    }
}

/// Captures this thread's output, and that of the threads it starts, for the slot's next test.
pub fn begin(slot: &Slot) {
    if let Some(settings) = SETTINGS.get() {
        let buffer = lock(SINKS.of(slot)).current.buffer.shared().clone();
        (settings.hooks.set_output_capture)(Some(buffer));
    }
}

/// Ends what [`begin`] began, and returns the test's output.
pub fn end(slot: &Slot) -> Vec<u8> {
    let Some(settings) = SETTINGS.get() else { return Vec::new() };
    (settings.hooks.set_output_capture)(None);
    let mut sinks = lock(SINKS.of(slot));
    let sink = if sinks.current.is_in_use() {
        let sink = std::mem::take(&mut sinks.current);
        sinks.leftovers.retain(|(_, sink)| sink.is_in_use());
        sinks.leftovers.push((slot.begun(), sink.clone()));
        sink
    } else if matches!(sinks.current.buffer.try_lock(), Some(bytes) if bytes.is_empty()) {
        return Vec::new();
    } else {
        sinks.current.clone()
    };
    drop(sinks);
    match sink.lock_within(READ_TIMEOUT) {
        Some(mut bytes) => excerpt::of_output(
            std::mem::take(&mut *bytes),
            sink.cut.swap(0, SeqCst),
            settings.limit,
        ),
        None => b"[a thread of this test is still printing, so its output cannot be read]\n".into(),
    }
}

/// A copy of what that test has printed so far or, if it is over, its threads have since.
pub fn snapshot(slot: &Slot, test: u64) -> Vec<u8> {
    let Some(settings) = SETTINGS.get() else { return Vec::new() };
    let sinks = lock(SINKS.of(slot));
    let leftover = sinks.leftovers.iter().find(|(count, _)| *count == test).map(|(_, sink)| sink);
    let sink = leftover.or((test == slot.begun()).then_some(&sinks.current)).cloned();
    drop(sinks);
    let Some(sink) = sink else { return Vec::new() };
    let bytes = sink.lock_within(READ_TIMEOUT).map(|bytes| bytes.clone());
    let bytes = bytes.unwrap_or_else(|| sink.buffer.salvage());
    excerpt::of_output(bytes, sink.cut.load(SeqCst), settings.limit)
}

/// Returns whether a test is flooding its output.
pub fn trim_all() -> bool {
    let Some(&Settings { limit, .. }) = SETTINGS.get() else { return false };
    let mut all = Vec::new();
    for slot in slot::all() {
        let mut sinks = lock(SINKS.of(slot));
        sinks.leftovers.retain(|(_, sink)| sink.is_in_use());
        all.extend(sinks.leftovers.iter().map(|(_, sink)| sink.clone()));
        all.extend(slot.is_running().then(|| sinks.current.clone()));
    }
    let mut is_flooded = false;
    for sink in all {
        if let Some(mut bytes) = sink.lock_within(TRIM_TIMEOUT) {
            sink.trim(&mut bytes, limit);
        } else if !sink.has_waiter.swap(true, SeqCst) {
            // Spinning wins the lock only from another core, and waiting only from the same one.
            let sink = sink.clone();
            let _ = thread::Builder::new().spawn(move || {
                sink.trim(&mut lock(sink.buffer.shared()), limit);
                sink.has_waiter.store(false, SeqCst);
            });
        }
        is_flooded |= sink.cut.load(SeqCst) > 0 || sink.has_waiter.load(SeqCst);
    }
    is_flooded
}

impl Sink {
    fn is_in_use(&self) -> bool {
        Arc::strong_count(self.buffer.shared()) > 1
    }

    fn lock_within(&self, timeout: Duration) -> Option<MutexGuard<'_, Vec<u8>>> {
        let mut began = None;
        loop {
            if let Some(bytes) = self.buffer.try_lock() {
                return Some(bytes);
            }
            match began.get_or_insert_with(Instant::now).elapsed() {
                waited if waited > timeout => return None,
                waited if waited > TRIM_TIMEOUT => thread::yield_now(),
                _ => {}
            }
        }
    }

    fn trim(&self, bytes: &mut Vec<u8>, limit: usize) {
        let cut = excerpt::trim_if_doubled(bytes, limit);
        if cut > 0 {
            self.cut.fetch_add(cut, SeqCst);
            bytes.shrink_to(KEPT_CAPACITY);
        }
    }
}

/// Writes out a line that was left unfinished in `io::stdout()`, unless a test holds its lock.
pub fn flush_stdout() {
    static IS_STUCK: AtomicBool = AtomicBool::new(false);
    if IS_STUCK.load(SeqCst) {
        return;
    }
    let flush = || {
        let _ = std::io::stdout().flush();
        IS_STUCK.store(false, SeqCst);
    };
    let (Ok(flusher), began) = (thread::Builder::new().spawn(flush), Instant::now()) else {
        return;
    };
    while !flusher.is_finished() {
        match began.elapsed() {
            waited if waited > FLUSH_TIMEOUT => return IS_STUCK.store(true, SeqCst),
            waited if waited > TRIM_TIMEOUT => thread::sleep(TRIM_TIMEOUT),
            _ => thread::yield_now(),
        }
    }
}
