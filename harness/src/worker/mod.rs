//! The process that runs tests, and what passes between it and the supervisor.

pub mod lanes;
mod port;
pub mod protocol;
pub mod ring;
mod runner;
mod serve;

pub use runner::Runner;
pub use serve::serve;

/// Starts a worker's first argument. It is not a flag, since tools such as rusty-fork read their
/// process's arguments and refuse flags that they do not know.
pub const ROLE: &str = "verdicts-worker:";
