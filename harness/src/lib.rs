//! A test harness for plain `cargo test` on stable Rust. It runs the tests you have, and adds known
//! failures, flaky tests, time budgets, setup and teardown, crash isolation, real output capture,
//! JUnit reports and history.
//!
//! # Set-up
//!
//! Turn the built-in harness off for each target, in `Cargo.toml`:
//!
//! ```toml
//! [dev-dependencies]
//! verdicts = "0.2"
//!
//! [lib]            # likewise for each [[test]] and [[bin]]
//! harness = false
//! doctest = false  # main! runs them instead
//! ```
//!
//! Then put this at the target's root. `cargo verdicts init` does both for a whole workspace.
//!
//! ```rust
//! #[cfg(test)]
//! #[macro_use(test, test_case)]
//! extern crate verdicts as core;
//! #[cfg(test)]
//! verdicts::main!(doctests = true); // plain main!() in a [[test]]
//! ```
//!
//! The crate stands in for `core` so that `#[tokio::test]` and its kin, which name the built-in
//! attribute by its path, lead here too. All of `core` is still there.
//!
//! # Tests
//!
//! Every `#[test]` runs as before, and [`#[test_case]`](macro@test_case) can say more:
//!
//! ```rust
//! #[cfg(test)]
//! mod parser {
//!     // Is XFAIL while the bug stands, and fails the run once it passes.
//!     #[test_case(xfail = "no separators yet")]
//!     fn thousands() {
//!         assert_eq!("1_000".parse(), Ok(1000));
//!     }
//!
//!     // Two tests, each SLOW over its budget and killed at its timeout.
//!     #[test_case(time(cpu_max = "50ms"), timeout = "30s")]
//!     #[test_case(name = "plain", args("42", 42))]
//!     #[test_case(name = "signed", args("-7", -7))]
//!     fn integers(text: &str, value: i32) {
//!         assert_eq!(text.parse(), Ok(value));
//!     }
//! }
//! ```
//!
//! Tests share one process, as under libtest. A supervisor watches it, so one that aborts, hangs or
//! calls `exit` fails by itself. `cargo test -- --help` lists the options for choosing tests and writing reports.
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | set a target up | [`main!`], [`macro@replace_main`] |
//! | annotate a test, or a whole module | [`macro@test_case`], [`defaults!`], [`Outcome`] |
//! | decide while the test runs | [`skip!`], [`missing!`], [`tolerable!`], [`fail!`] |
//! | prepare and clean up | [`macro@setup`], [`macro@teardown`] |
//! | have subtests, a temporary folder, attachments or reference files | [`Context`] |
//! | compare numbers and text | [`assert_close!`], [`Tolerance`], [`assert_str_eq!`] |
//! | choose tests in code | [`Filter`] |
//! | run files, tables and other frameworks' tests | [`macro@suite`], [`drivers`] |
//!
//! # Features
//!
//! None is on by default.
//!
//! | Feature | |
//! |---|---|
//! | `tokio` | runs `async` tests and setups on tokio, rather than on a minimal executor |
//! | `ndarray`, `nalgebra`, `num-complex` | implement [`Numbers`] for those crates' types |
//! | `inventory` | collects tests with constructors, for linkers that drop the usual section |

#![warn(missing_docs)]

// Users import this crate as `core`, so no item here may take a name that `core` has.
#[doc(hidden)]
pub use ::core::*;

#[doc(inline)]
pub use verdicts_core::case::{Context, Returns, has_env, has_program};
#[doc(inline)]
pub use verdicts_core::compare::{Flat, Numbers, Recordable, Restorable, Tolerance, close};
#[doc(inline)]
pub use verdicts_core::model::{Annotations, Outcome};
#[doc(hidden)]
pub use verdicts_core::{__defer_constructors, __register};
#[doc(inline)]
pub use verdicts_core::{
    assert_close, assert_not_close, assert_not_null, assert_not_same, assert_null, assert_same,
    assert_str_eq, assert_str_ne, fail, missing, skip, tolerable,
};
pub use verdicts_macros::{defaults, main, replace_main, setup, suite, teardown, test, test_case};
#[doc(inline)]
pub use verdicts_runner::select::{Candidate, Filter};

mod doctests;
pub mod drivers;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
#[doc(hidden)]
pub mod prelude;
