//! The environment variables that per-run setups export to the tests in their scope.

use std::ffi::OsString;
use std::sync::Mutex;
use std::{env, mem};

use crate::locking::lock;
use crate::sys;

/// Each exported variable, with the value that it hides.
static EXPORTED: Mutex<Vec<(&'static str, Option<OsString>)>> = Mutex::new(Vec::new());

pub fn export(name: &'static str, value: &str) {
    lock(&EXPORTED).push((name, env::var_os(name)));
    sys::set_env(name, Some(value.as_ref()));
    sys::baseline::accept();
}

/// Puts back what was there before any export.
///
/// Call it before a test and not after one, or what that test changed would be accepted too.
pub fn withdraw() {
    let exported = mem::take(&mut *lock(&EXPORTED));
    for (name, hidden) in exported.iter().rev() {
        sys::set_env(name, hidden.as_deref());
    }
    if !exported.is_empty() {
        sys::baseline::accept();
    }
}
