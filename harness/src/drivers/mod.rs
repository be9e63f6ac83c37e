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

mod doctests;
mod excerpt;
mod files;
mod folder;
mod generated;
mod googletest;
mod launcher;
mod libtest;
mod libtest_output;
mod opaque;
mod program;
mod programs;
mod python;
mod tap;
mod transcript;

pub use crate::driver::{Batching, Driver, Node, Recorder};
pub use crate::model::{Annotations, Ending, Failure};
pub(crate) use doctests::{Doctests, Launch};
pub use files::Files;
pub use generated::Generated;
pub use googletest::GoogleTest;
pub use libtest::Libtest;
pub(crate) use libtest::LibtestTarget;
pub(crate) use opaque::Opaque;
pub use programs::Programs;
#[cfg(fuzzing)]
pub use programs::directives::check::check as check_directives;
pub use python::{Pytest, Unittest};
pub use tap::Tap;
#[cfg(fuzzing)]
pub use tap::invariants::check_tap;
