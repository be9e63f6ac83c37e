//! Annotations as the macros write them.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct When {
    pub condition: Option<fn() -> bool>,
    pub reason: &'static str,
}

#[derive(Clone, Copy)]
pub enum Time {
    Nanos(u64),
    Computed(fn() -> Duration),
}

/// One annotation.
#[derive(Clone, Copy)]
pub enum RawAnnotation {
    Skip(When),
    Missing(When),
    /// With the text that the failure must hold.
    Xfail(When, Option<&'static str>),
    /// With the number of retries, and the delay before each.
    Flaky(When, Option<u32>, Option<Time>),
    Wip(When),
    CpuMin(Time),
    CpuMax(Time),
    RealMax(Time),
    Timeout(Time),
    Tag(&'static str),
    /// With how many of the group may run at once.
    Serial(&'static str, usize),
    /// serial_test's `#[parallel]`, with its key.
    Parallel(&'static str),
    Exclusive,
    Isolate,
    MainThread,
    ThreadPanics,
    Ignore(&'static str),
    /// With the text that the panic must hold.
    ShouldPanic(Option<&'static str>),
    /// Keeps a [`Kind::Promise`](super::Kind::Promise).
    Keeps(&'static str),
}
