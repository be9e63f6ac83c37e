//! Tests that misbehave, runs that are disturbed, and the tools that drive a test binary.
#![cfg(target_os = "linux")]

mod disturbed;
mod flags;
mod formats;
mod misbehaviour;
mod nextest;
mod sharing;
mod soak;
mod stacks;
mod thread_panics;
mod tools;
mod trial;
