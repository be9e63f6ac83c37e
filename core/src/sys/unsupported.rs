//! Stands in for what only Linux can do.

use std::time::Duration;

/// No thread can be reached from another.
#[derive(Clone, Copy, PartialEq)]
pub struct Thread(pub u32);

impl Thread {
    pub fn current() -> Self {
        Self(0)
    }

    pub fn all() -> Vec<Self> {
        Vec::new()
    }

    pub fn cpu_time(self) -> Option<Duration> {
        None
    }

    pub fn park(self) {}
}
