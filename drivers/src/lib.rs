//! Part of [verdicts](https://docs.rs/verdicts), which is the crate to depend on. Nothing here is
//! stable but what that crate exports.
//!
//! It runs tests from outside the test binary. A binary links only the drivers that it uses.

use verdicts_core::*;

mod doctests;
mod folder;
mod generated;
mod googletest;
mod launcher;
mod libtest;
mod libtest_output;
mod opaque;
mod per_file;
mod programs;
mod python;
mod subprocess;
mod tap;
mod transcript;

pub use doctests::Doctests;
pub use generated::Generated;
pub use googletest::GoogleTest;
pub use libtest::Libtest;
pub use opaque::Opaque;
pub use per_file::Files;
pub use programs::Programs;
#[cfg(fuzzing)]
pub use programs::directives::check::check as check_directives;
pub use python::{Pytest, Unittest};
pub use tap::Tap;
#[cfg(fuzzing)]
pub use tap::invariants::check_tap;
