//! Changes this process's variables, whatever its other threads are doing.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Release;

use super::os;
use crate::leak::keep_reachable;
use crate::locking::lock;

/// Sets or removes a variable.
///
/// `setenv` may free the list that C code on another thread is reading. This puts a new list in its
/// place and never frees the old one, so it is not for work that is done for each test.
pub fn set_env(name: impl AsRef<OsStr>, value: Option<&OsStr>) {
    replace(name.as_ref(), value);
}

fn replace(name: &OsStr, value: Option<&OsStr>) {
    static CHANGING: Mutex<()> = Mutex::new(());
    let _changing = lock(&CHANGING);
    if std::env::var_os(name).as_deref() == value {
        return;
    }
    let mut list = Vec::new();
    let mut add = |name: &OsStr, value: &OsStr| {
        if let Ok(entry) = CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()) {
            list.push(entry.into_raw());
        }
    };
    for (other, value) in std::env::vars_os() {
        if other != name {
            add(&other, &value);
        }
    }
    if let Some(value) = value {
        add(name, value);
    }
    list.push(std::ptr::null_mut());
    let list = list.leak();
    let address = list.as_mut_ptr();
    keep_reachable(list);
    // SAFETY: POSIX lets a program point `environ` at a list of its own. A reader gets the whole
    // of the old list or of the new, and both stay.
    unsafe { AtomicPtr::from_ptr(os::environ()) }.store(address, Release);
}
