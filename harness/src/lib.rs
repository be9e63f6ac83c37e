//! A test harness for `cargo test`.

// Users import this crate as `core`, so no item here may take a name that `core` has.

mod driver;

pub mod drivers;

mod event;

mod history;

mod message;

mod model;

mod options;

mod report;

mod select;

mod sys;

mod wire;

pub use model::{Annotations, Outcome};
pub use select::{Candidate, Filter};
