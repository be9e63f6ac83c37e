//! Builds fixture crates, runs them as a user would, and reads what they report.

mod fixture;
mod junit;
mod programs;
mod run;
mod scratch;
mod waiting;

pub use fixture::{Fixture, cargo, clean_command, fixtures_cargo, root, target_dir};
pub use junit::{Case, Junit};
pub use programs::{has_program, is_available};
pub use run::Run;
pub use scratch::Scratch;
pub use waiting::eventually;
