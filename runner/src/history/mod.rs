//! What earlier runs found, kept in one folder for each target and build profile.
//!
//! | File | Holds |
//! |---|---|
//! | `journal` | the lock, a head that names the current table, and the small runs since that table |
//! | `table-N` | every test's name and latest result, and the list of recent runs |
//! | `run-N` | one run's results by fingerprint, and the reasons for its failures |
//! | `roster-N` | the fingerprints of the tests that existed; runs with the same tests share one |
//! | `failures` | the tests that failed most recently |
//! | `failed-run` | the order and overlaps of the last run in which a test failed |
//!
//! A small run only appends to the journal, so its cost does not depend on the size of the suite.
//! A large run, or one that finds the journal full, folds it into a new table. Either way nothing
//! counts until the journal's head is rewritten, in one small write, so a writer that is killed
//! loses only its own results. No file is renamed over another, which on ext4 starts a flush.
//!
//! Every file starts with the format's version. The bulk is arrays of 64-bit words, which
//! unoptimised code can check and index in nanoseconds each.
//!
//! Format 2 added reasons at the end of a run's file and of a journal's part. So format 1 reads as
//! format 2 with no reasons, and a store is migrated by the next write of its head.

mod contents;
mod failures;
mod file;
mod journal;
mod matrix;
mod past;
mod reason;
mod recording;
mod score;
mod store;
#[cfg(test)]
mod tests;

pub use failures::{FailedRun, Span, test_key};
pub use matrix::{Cell, History, Line, Slowdown};
pub use past::Past;
pub use reason::Reason;
pub use recording::{ExistingTests, Recording, RunKey};
pub use store::Store;
