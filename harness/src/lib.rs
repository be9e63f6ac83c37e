//! A test harness for `cargo test`.

// Users import this crate as `core`, so no item here may take a name that `core` has.

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

#[cfg(feature = "__cli")]
#[doc(hidden)]
#[path = "door/mod.rs"]
pub mod __cli;

mod case;

mod compare;

mod diff;

mod driver;

pub mod drivers;

mod entry;

mod event;

mod files;

mod history;

mod lasting;
mod message;

mod model;

mod options;

#[doc(hidden)]
pub mod prelude;

mod registry;

mod report;

mod schedule;

mod select;

mod sorting;

mod suites;

mod supervisor;

mod sys;

#[cfg(test)]
mod testing;

mod wire;

mod worker;

#[doc(hidden)]
pub use ::core::*;

pub use case::{Context, Returns, has_env, has_program};
pub use compare::{Flat, Numbers, Recordable, Restorable, Tolerance, close};
pub use model::{Annotations, Outcome};
pub use select::{Candidate, Filter};
pub use verdicts_macros::{defaults, main, replace_main, setup, suite, teardown, test, test_case};
