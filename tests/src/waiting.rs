//! Waits for what another process is about to do.

use std::time::{Duration, Instant};

/// Only a hang takes this long.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Polls `condition`, and says whether it came to hold.
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > TIMEOUT {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}
