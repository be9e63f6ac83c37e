//! What a run was asked to do, from flags, variables and `main!(options = ...)`.

mod values;

pub use values::*;
