//! How an interrupt ends a run whose tests have not begun.

use std::fmt;

use anyhow::Result;

use super::Session;
use crate::job::Waiter;

/// The run was interrupted, or ran out of time, and should exit with this code.
#[derive(Debug)]
pub struct Stopped(pub i32);

impl fmt::Display for Stopped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the run was stopped before any test began")
    }
}

impl std::error::Error for Stopped {}

impl Waiter for Session {
    fn check(&mut self) -> Result<()> {
        Ok(self.check_stop().map_err(Stopped)?)
    }

    fn pause(&mut self) {
        self.wait_for_signal();
    }
}
