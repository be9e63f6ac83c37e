//! Tests, their annotations, and how an attempt becomes an outcome. Nothing here has an effect.

mod annotations;
mod attempt;
mod limits;
mod outcome;
mod test;
mod verdict;

pub use annotations::{Annotations, Mark};
pub use attempt::{Attachment, Attempt, Cause, Ending, Failure, Location, Tallies, ThreadPanic};
pub use limits::Limits;
pub use outcome::{Outcome, Tally};
pub use test::{Source, Target, TargetKind, Test, is_within};
pub use verdict::{Policy, Verdict};
