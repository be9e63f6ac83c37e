//! Waiting for a word of shared memory, where the system cannot do that between processes.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::AtomicU64;

const SHORTEST_SLEEP: Duration = Duration::from_micros(50);
const LONGEST_SLEEP: Duration = Duration::from_millis(10);

/// Returns once `word` is not `seen`, or the time is up, or for no reason.
pub fn wait_for_change(word: &AtomicU64, seen: u64, limit: Option<Duration>) {
    let began = Instant::now();
    while word.load(SeqCst) == seen && limit.is_none_or(|limit| began.elapsed() < limit) {
        std::thread::sleep((began.elapsed() / 8).clamp(SHORTEST_SLEEP, LONGEST_SLEEP));
    }
}

pub fn wake_waiters(_: &AtomicU64) {}
