//! Running one test in this process: its setups, its body and its teardowns.

mod attachments;
mod conditions;
mod context;
mod expected;
mod exports;
mod levels;
mod marks;
mod panics;
mod returns;
mod run;
mod settings;
mod shared;
mod subtests;
mod waiting;

pub use conditions::{has_env, has_program};
pub use context::Context;
pub use exports::withdraw as withdraw_exports;
pub use marks::{fail, missing, skip, tolerate};
pub use panics::{catch, is_watched_thread};
pub use returns::{Returned, Returns};
pub use run::{Case, Closure, ExpectedPanic, run_closure, run_plain};
pub use settings::{Settings, init};
pub use shared::{prepare as prepare_shared, start_run_setup, tear_down_shared};
pub use subtests::open_name as open_subtest;

/// Writes a line of the test's output. Unlike `eprintln!`, it survives a closed descriptor.
fn say(line: std::fmt::Arguments) {
    use std::io::Write;

    let _ = writeln!(std::io::stderr(), "{line}");
}
