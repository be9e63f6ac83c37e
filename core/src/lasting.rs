//! Values that live until the process ends.

use std::sync::Mutex;

use crate::locking::lock;

static ADDRESSES: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Keeps a leaked value within reach of a static, or a leak checker would fail the run for it.
pub fn lasting<T: ?Sized>(leaked: &'static mut T) -> &'static T {
    lock(&ADDRESSES).push((&raw const *leaked).addr());
    leaked
}
