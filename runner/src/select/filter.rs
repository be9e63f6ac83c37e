//! Filters as values, for `main!(filter = ...)`.

use std::fmt;
use std::time::Duration;

use super::Candidate;
use super::rule::Rule;
use crate::options::MaxTime;
use crate::value::comma_separated;

/// Chooses tests. `main!(filter = ...)` installs one, and a test must then pass both it and the
/// filters on the command line.
///
/// ```
/// use std::time::Duration;
/// use verdicts::Filter;
///
/// let quick_and_green = Filter::all([
///     Filter::untagged("network"),
///     Filter::not_red(),
///     Filter::within(Duration::from_secs(2)),
///     Filter::from_fn(|test| !test.case().starts_with("soak_")),
/// ]);
/// ```
#[must_use]
pub struct Filter {
    pub(super) rules: Vec<Rule>,
}

impl Filter {
    /// Keeps the tests that every one of `filters` keeps.
    pub fn all(filters: impl IntoIterator<Item = Filter>) -> Self {
        Self { rules: filters.into_iter().flat_map(|filter| filter.rules).collect() }
    }

    /// Keeps every test.
    pub fn free() -> Self {
        Self { rules: Vec::new() }
    }

    /// Keeps the tests for which `keep` returns true.
    pub fn from_fn(keep: impl Fn(&Candidate<'_>) -> bool + 'static) -> Self {
        Self { rules: vec![Rule::Custom(Box::new(keep))] }
    }

    /// Keeps the tests with any of these comma-separated tags, as `--tag` does. Annotations count
    /// as tags: `"db,xfail"`.
    pub fn tagged(tags: &str) -> Self {
        let tags = comma_separated(tags);
        if tags.is_empty() { Self::free() } else { Self { rules: vec![Rule::Tagged(tags)] } }
    }

    /// Keeps the tests with none of these comma-separated tags, as `--skip-tag` does.
    pub fn untagged(tags: &str) -> Self {
        Self { rules: vec![Rule::Untagged(comma_separated(tags))] }
    }

    /// Drops the tests whose latest result was a failure, XFAIL or FLAKY-FAIL, as `--skip-failed`
    /// does. A test with no history is kept.
    pub fn not_red() -> Self {
        Self { rules: vec![Rule::NotRed] }
    }

    /// Keeps the tests whose latest wall time was at most `limit`, as `--max-time` does. A test
    /// with no history is kept.
    pub fn within(limit: Duration) -> Self {
        Self { rules: vec![Rule::Within(MaxTime::Fixed(limit))] }
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Filter").finish_non_exhaustive()
    }
}
