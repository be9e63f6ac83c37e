//! Tests from outside the test binary, and what it takes to write a driver for more of them.

mod doctests;
mod excerpt;
mod files;
mod folder;
mod generated;
mod launcher;
mod libtest;
mod libtest_output;
mod opaque;
mod program;
mod programs;
mod transcript;

pub use crate::driver::{Batching, Driver, Node, Recorder};
pub use crate::model::{Annotations, Ending, Failure};
#[doc(hidden)]
pub use doctests::Doctests;
pub(crate) use doctests::Launch;
pub use files::Files;
pub use generated::Generated;
pub use libtest::Libtest;
pub(crate) use opaque::Opaque;
pub use programs::Programs;
