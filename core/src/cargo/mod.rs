//! What the harness knows of cargo: how it was run, its files, and where it puts what it builds.

mod command_line;
mod dep_info;
mod launch;
pub mod layout;
pub mod manifest;
pub mod tools;

pub use command_line::CommandLine;
pub use dep_info::DepInfo;
pub use launch::Launch;
