//! Part of [verdicts](https://docs.rs/verdicts), which is the crate to depend on. Nothing here is
//! stable but what that crate exports.
//!
//! It takes a test binary from its arguments to its exit code: options, selection, history, the
//! schedule, workers, the supervisor and reports.

use verdicts_core::*;

pub mod diagnose;
pub mod entry;
pub mod history;
pub mod options;
pub mod report;
pub mod schedule;
pub mod select;
pub mod suites;
pub mod supervisor;
#[cfg(test)]
mod testing;
pub mod worker;
