//! Tests from outside the test binary, and what it takes to write a driver for more of them.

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
#[doc(hidden)]
pub use doctests::Doctests;
pub(crate) use doctests::Launch;
pub use files::Files;
pub use generated::Generated;
pub use googletest::GoogleTest;
pub use libtest::Libtest;
pub(crate) use opaque::Opaque;
pub use programs::Programs;
#[cfg(fuzzing)]
pub use programs::directives::check::check as check_directives;
pub use python::{Pytest, Unittest};
pub use tap::Tap;
#[cfg(fuzzing)]
pub use tap::invariants::check_tap;
