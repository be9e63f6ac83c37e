//! Changes this process's variables, whatever its other threads are doing.

use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::os;
use crate::leak::keep_reachable;
use crate::locking::lock;

/// Sets or removes a variable.
///
/// `setenv` may free the list that C code on another thread is reading. This puts a new list in its
/// place and never frees the old one, so it is not for work that is done for each test.
pub fn set_env(name: impl AsRef<OsStr>, value: Option<&OsStr>) {
    if std::env::var_os(name.as_ref()).as_deref() != value {
        replace(name.as_ref(), value);
    }
}

/// The variables at one moment.
pub struct Snapshot {
    variables: Vec<(OsString, OsString)>,
    /// The address of a list of our own, and the addresses that it held then.
    list: usize,
    entries: Vec<usize>,
}

impl Snapshot {
    pub fn take() -> Self {
        let (list, entries) = replace(OsStr::new(""), None);
        Self { variables: std::env::vars_os().collect(), list, entries }
    }

    /// This runs after every test of a private worker, so it seldom reads the variables.
    pub fn still_holds(&self) -> bool {
        // SAFETY: only the list that `replace` made is read, which is never freed, and none of its
        // entries is followed. Linux's `setenv` puts a new entry in it, or another list in its place.
        let is_untouched = cfg!(target_os = "linux")
            && unsafe {
                let list = AtomicPtr::from_ptr(os::environ()).load(Acquire);
                let length = size_of_val(self.entries.as_slice());
                list.addr() == self.list
                    && libc::memcmp(list.cast(), self.entries.as_ptr().cast(), length) == 0
            };
        is_untouched || std::env::vars_os().collect::<Vec<_>>() == self.variables
    }
}

/// Returns the new list's address, and those in it.
fn replace(name: &OsStr, value: Option<&OsStr>) -> (usize, Vec<usize>) {
    static CHANGING: Mutex<()> = Mutex::new(());
    let _changing = lock(&CHANGING);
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
    let entries = list.iter().map(|entry| entry.addr()).collect();
    let list = list.leak();
    let address = list.as_mut_ptr();
    keep_reachable(list);
    // SAFETY: POSIX lets a program point `environ` at a list of its own. A reader gets the whole
    // of the old list or of the new, and both stay.
    unsafe { AtomicPtr::from_ptr(os::environ()) }.store(address, Release);
    (address.addr(), entries)
}
