//! Waits for a test's thread without letting the core fall asleep.
//!
//! Most tests are over in microseconds. Blocking at once leaves a core idle, the next thread is
//! placed on it, and waking it costs more than the test did: several times more, in a virtual
//! machine. Yielding avoids that, but beside other busy programs it gives away a whole time slice,
//! so it is given up for a while whenever that happens.

use std::cell::Cell;
use std::thread;
use std::time::{Duration, Instant};

const LONGEST_SPIN: Duration = Duration::from_micros(100);
const TIME_SLICE: Duration = Duration::from_micros(700);
const SHORTEST_REST: u32 = 32;
const LONGEST_REST: u32 = 8192;

thread_local! {
    /// For how many more tests not to yield, and how many that will be next time.
    static REST: Cell<(u32, u32)> = const { Cell::new((0, SHORTEST_REST)) };
}

/// Returns once `is_finished`, or once it is time to block instead.
pub fn spin_until(is_finished: &dyn Fn() -> bool) {
    let (rest, next_rest) = REST.get();
    if rest > 0 {
        return REST.set((rest - 1, next_rest));
    }
    let began = Instant::now();
    let waited = loop {
        thread::yield_now();
        let waited = began.elapsed();
        if is_finished() || waited > LONGEST_SPIN {
            break waited;
        }
    };
    if waited > TIME_SLICE {
        REST.set((next_rest, LONGEST_REST.min(next_rest * 4)));
    } else if next_rest > SHORTEST_REST {
        REST.set((0, next_rest - 1));
    }
}
