//! The attributes of the `verdicts` test harness. Use them through that crate.
