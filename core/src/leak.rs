//! Values that live until the process ends.

use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;

use crate::locking::lock;

/// Pointers, since Miri does not follow a number.
static ADDRESSES: Mutex<Vec<AtomicPtr<()>>> = Mutex::new(Vec::new());

/// Keeps a leaked value within reach of a static, or a leak checker would fail the run for it.
pub fn keep_reachable<T: ?Sized>(leaked: &'static mut T) -> &'static T {
    lock(&ADDRESSES).push(AtomicPtr::new((&raw const *leaked).cast_mut().cast()));
    leaked
}
