//! The process that runs tests, and what passes between it and the supervisor.
//!
//! A *shared* worker has a thread for each of several slots, and a monitor. A *private* one has a
//! single slot, which its main thread serves.

pub mod capture;
pub mod channel;
mod connection;
mod main_thread;
mod monitor;
mod port;
pub mod protocol;
pub mod queues;
mod runner;
mod serve;
mod slot_loop;
mod stacks;

pub use runner::Runner;
pub use serve::serve;
