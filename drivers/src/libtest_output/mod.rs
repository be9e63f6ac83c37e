//! Reads libtest's `pretty` format, the only one that stable Rust offers.
//!
//! `lines` knows how each line is spelled. Two state machines build on it, since they can rely on
//! opposite things: `progress` knows the tests and their order, but shares its pipe with whatever
//! they print; `sections` knows no names, but nothing comes between the results that it reads.

mod failure;
mod lines;
pub mod progress;
mod sections;

pub use failure::{failure_in, failure_of};
pub use sections::{Reader, Reported, Status};
