//! Running one test in this process: its setups, its body and its teardowns.

mod aborting;
mod attachments;
mod conditions;
mod context;
mod expected;
mod levels;
mod macros;
mod panics;
mod returns;
mod run;
mod settings;
mod shared;
mod state;
mod subtests;
mod temp_dir;
mod thread_panics;
mod waiting;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use conditions::{has_env, has_program};
pub use context::Context;
pub use expected::ExpectedPanic;
pub use macros::{fail, missing, skip, tolerate};
pub use panics::{catch, is_hook_replaced};
pub use returns::{Returned, Returns};
pub use run::{Case, Closure, run_closure, run_plain};
pub use settings::{LibtestOptions, Settings, libtest_options};
pub use shared::{prepare as prepare_shared, start_run_setup, tear_down_shared};
pub use state::open_subtest;
pub use thread_panics::expect as expect_thread_panics;

/// Readies this process to run tests. A later call replaces the settings.
pub fn init(settings: Settings) {
    settings::set(settings);
    panics::adopt_hook();
    // Indexed now, so that processes forked from this one need not each do it.
    crate::registry::get();
}

static HAS_PRINT_CAPTURE: AtomicBool = AtomicBool::new(false);

/// For a process in which only the print macros' output is a test's own.
pub fn say_through_print_macros() {
    HAS_PRINT_CAPTURE.store(true, Relaxed);
}

/// Writes a line of the test's output, whatever the test has done to stderr or to its lock.
fn say(line: std::fmt::Arguments) {
    if HAS_PRINT_CAPTURE.load(Relaxed) {
        eprintln!("{line}");
    } else {
        crate::sys::write_stderr(format!("{line}\n").as_bytes());
    }
}
