//! Tests from outside the test binary, and what it takes to write a driver for more of them.
//!
//! A function marked [`#[suite]`](macro@crate::suite) mounts the driver that it returns. Its tests
//! are then selected, run and reported like any others, under the function's name.
//!
//! | Driver | A test for each |
//! |---|---|
//! | [`Generated`] | closure added at run time |
//! | [`Files`] | file under a folder, given to a closure |
//! | [`Programs`] | source file that is compiled, run and checked by its own directives |
//! | [`Tap`] | program that prints the Test Anything Protocol |
//! | [`Pytest`], [`Unittest`] | Python test |
//! | [`GoogleTest`] | test of a GoogleTest binary |
//! | [`Libtest`] | test of another Rust test binary |
//!
//! For any other source of tests, implement [`Driver`].

#[doc(inline)]
pub use verdicts_core::driver::{Batching, Driver, Node, Recorder};
#[doc(inline)]
pub use verdicts_core::model::{Annotations, Ending, Failure};
#[doc(inline)]
pub use verdicts_drivers::{
    Files, Generated, GoogleTest, Libtest, Programs, Pytest, Tap, Unittest,
};
