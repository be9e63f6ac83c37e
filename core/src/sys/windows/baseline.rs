//! Notices when a test has changed its process in a way that the next test would see.

use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle};
use std::path::PathBuf;
use std::sync::Mutex;

use windows_sys::Win32::Foundation::{CompareObjectHandles, HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Environment::{FreeEnvironmentStringsW, GetEnvironmentStringsW};

use super::standard_handles;
use crate::locking::lock;

static BASELINE: Mutex<Option<Baseline>> = Mutex::new(None);

unsafe extern "C" {
    fn wcslen(text: *const u16) -> usize;
}

struct Baseline {
    environment: Vec<u16>,
    directory: Option<PathBuf>,
    /// Copies, since the value of a closed handle soon goes to another.
    handles: [Option<OwnedHandle>; 3],
}

/// Takes the process as it is now to be the way that tests should find it.
pub fn accept() {
    let baseline = Baseline {
        environment: environment(),
        directory: std::env::current_dir().ok(),
        handles: standard_handles().map(copy),
    };
    *lock(&BASELINE) = Some(baseline);
}

/// What has changed since [`accept`].
pub fn change() -> Option<&'static str> {
    let guard = lock(&BASELINE);
    let baseline = guard.as_ref()?;
    let is_same = |(now, before): (HANDLE, &Option<OwnedHandle>)| match before {
        // SAFETY: takes no pointer, and a closed handle is the same as no other.
        Some(before) => unsafe { CompareObjectHandles(now, before.as_raw_handle()) != 0 },
        None => copy(now).is_none(),
    };
    // The directory first, since C's `chdir` also sets a hidden variable.
    if std::env::current_dir().ok() != baseline.directory {
        Some("changed the directory")
    } else if environment() != baseline.environment {
        Some("changed the environment")
    } else if !standard_handles().into_iter().zip(&baseline.handles).all(is_same) {
        Some("changed a standard descriptor")
    } else {
        None
    }
}

fn copy(handle: HANDLE) -> Option<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return None;
    }
    // SAFETY: it is only duplicated, which fails if it has been closed.
    unsafe { BorrowedHandle::borrow_raw(handle) }.try_clone_to_owned().ok()
}

/// Every `name=value`, each ended by a zero.
fn environment() -> Vec<u16> {
    // SAFETY: the block is ours until freed, and an empty entry ends it.
    unsafe {
        let block = GetEnvironmentStringsW();
        if block.is_null() {
            return Vec::new();
        }
        let mut length = 0;
        while *block.add(length) != 0 {
            length += wcslen(block.add(length)) + 1;
        }
        let entries = std::slice::from_raw_parts(block, length).to_vec();
        FreeEnvironmentStringsW(block);
        entries
    }
}
