//! Assertions on where pointers point.

use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::Arc;

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a pointer",
    note = "give a reference, a raw pointer, a `NonNull`, `Box`, `Rc` or `Arc`, or an `Option` of one"
)]
pub trait Pointer {
    fn address(&self) -> *const ();
}

macro_rules! pointers {
    ($($pointer:ty => $target:expr),*) => {$(
        impl<T: ?Sized> Pointer for $pointer {
            fn address(&self) -> *const () {
                let target: fn(&Self) -> *const T = $target;
                target(self).cast()
            }
        }
    )*};
}
pointers!(
    *const T => |it| *it,
    *mut T => |it| *it,
    NonNull<T> => |it| it.as_ptr(),
    &T => |it| *it,
    &mut T => |it| &**it,
    Box<T> => |it| &**it,
    Rc<T> => Rc::as_ptr,
    Arc<T> => Arc::as_ptr
);

impl<P: Pointer> Pointer for Option<P> {
    fn address(&self) -> *const () {
        self.as_ref().map_or(ptr::null(), P::address)
    }
}

/// What there is to say if the addresses are not as `same` claims.
pub fn check_same(same: bool, actual: &impl Pointer, expected: &impl Pointer) -> Option<String> {
    let (actual, expected) = (actual.address(), expected.address());
    match (actual == expected, same) {
        (false, true) => Some(format!("  actual: {actual:p}\nexpected: {expected:p}")),
        (true, false) => Some(format!("both point to {actual:p}")),
        _ => None,
    }
}

/// What there is to say if the pointer is not as `null` claims.
pub fn check_null(null: bool, pointer: &impl Pointer) -> Option<String> {
    match (pointer.address().is_null(), null) {
        (false, true) => Some(format!("it points to {:p}", pointer.address())),
        (true, false) => Some("it is null".into()),
        _ => None,
    }
}
