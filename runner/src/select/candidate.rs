//! What a custom filter may ask about a test.

use std::fmt;
use std::time::Duration;

use crate::history::Past;
use crate::model::{Outcome, Test};

/// A test, as the closure of [`Filter::from_fn`](super::Filter::from_fn) sees it.
pub struct Candidate<'a> {
    pub(super) test: &'a Test,
    pub(super) past: &'a Past,
}

impl Candidate<'_> {
    /// The whole name, such as `parser::tests::empty`.
    pub fn name(&self) -> &str {
        self.test.name
    }

    /// The module path (the crate's name at the root), or the name of the mounted suite.
    pub fn suite(&self) -> &str {
        self.test.suite
    }

    /// The name without the suite.
    pub fn case(&self) -> &str {
        self.test.case
    }

    /// Whether it has this tag, or an annotation of this name.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.test.annotations.has_tag(tag)
    }

    /// The file that it is written in, if that is known.
    pub fn file(&self) -> Option<&str> {
        self.test.location.as_ref().map(|location| &*location.file)
    }

    /// Its latest outcome, if it has a history.
    pub fn latest_outcome(&self) -> Option<Outcome> {
        self.past.latest(self.test).map(|latest| latest.outcome)
    }

    /// Its latest wall time, if it has a history.
    pub fn latest_time(&self) -> Option<Duration> {
        self.past.latest(self.test).map(|latest| latest.wall)
    }
}

impl fmt::Debug for Candidate<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Candidate").field("name", &self.name()).finish_non_exhaustive()
    }
}
