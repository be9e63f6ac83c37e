//! Part of [verdicts](https://docs.rs/verdicts), which is the crate to depend on. Nothing here is
//! stable but what that crate exports.
//!
//! It holds what a test can reach: the operating system, the model, the registry, one test's setups
//! and body, comparisons, and the driver trait.

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub mod cargo;
pub mod case;
pub mod compare;
pub mod diff;
pub mod driver;
pub mod event;
pub mod excerpt;
pub mod file_lock;
pub mod files;
pub mod fingerprint;
pub mod glob;
pub mod hooks;
pub mod json;
pub mod leak;
pub mod libtest_list;
pub mod locking;
pub mod message;
pub mod model;
pub mod registry;
pub mod slot;
pub mod sorting;
pub mod sys;
pub mod value;
pub mod wire;
