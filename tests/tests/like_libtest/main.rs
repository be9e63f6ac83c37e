//! Plain tests end under verdicts, with its default settings, as they do under libtest.
#![cfg(target_os = "linux")]

mod comparison;
mod postgres;
mod processes;
mod start_up;
mod state;
mod stdio;
#[allow(dead_code, reason = "the rest serves the tests of faults")]
#[path = "../faults/trial.rs"]
mod trial;
