//! Values that live until the process ends.

use std::sync::{Mutex, PoisonError};

static ADDRESSES: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Keeps a leaked value within reach of a static, or a leak checker would fail the run for it.
pub fn lasting<T: ?Sized>(leaked: &'static mut T) -> &'static T {
    ADDRESSES.lock().unwrap_or_else(PoisonError::into_inner).push((&raw const *leaked).addr());
    leaked
}
