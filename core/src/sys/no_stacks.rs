//! Stands in for `unix/stacks` where a thread's stack cannot be read.

use std::any::Any;
use std::backtrace::Backtrace;

pub const ARE_READABLE: bool = false;
pub const SOURCES: &str = env!("CARGO_MANIFEST_DIR");

pub struct Held<'a> {
    pub label: &'a dyn Any,
}

impl Held<'_> {
    pub fn name(&self) -> String {
        String::new()
    }

    pub fn backtrace(&self) -> Backtrace {
        Backtrace::disabled()
    }
}

pub fn hold(_label: &dyn Any, work: &dyn Fn()) {
    work();
}

pub fn listen(_on_signal: fn()) {}

pub fn ask(_worker: u32) -> bool {
    false
}

pub fn read(_interrupts: bool, _in_copy: &dyn Fn(&[&Held])) -> bool {
    false
}
