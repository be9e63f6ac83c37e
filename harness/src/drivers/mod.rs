//! Tests from outside the test binary, and what it takes to write a driver for more of them.

mod doctests;
mod excerpt;
mod libtest_output;
mod program;

pub use crate::driver::{Batching, Driver, Node, Recorder};
pub use crate::model::{Annotations, Ending, Failure};
#[doc(hidden)]
pub use doctests::Doctests;
