//! Tests that misbehave, and runs that are disturbed.
#![cfg(target_os = "linux")]

mod misbehaviour;
mod trial;
