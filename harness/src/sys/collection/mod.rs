//! Gathering statics from all over a binary: through linkme where that works, else inventory.
//!
//! Either way there are two macros. `collection!(T)` defines `fn collected() -> &'static [T]`,
//! and `__register!` adds an element from a user's crate.

// On windows-gnu the linker drops linkme's elements, and Miri has no linker.
#[cfg(all(
    not(any(feature = "inventory", miri)),
    any(
        target_os = "linux",
        target_os = "android",
        target_os = "macos",
        target_os = "freebsd",
        target_os = "illumos",
        target_env = "msvc",
    )
))]
#[path = "by_linker.rs"]
mod method;

#[cfg(not(all(
    not(any(feature = "inventory", miri)),
    any(
        target_os = "linux",
        target_os = "android",
        target_os = "macos",
        target_os = "freebsd",
        target_os = "illumos",
        target_env = "msvc",
    )
)))]
#[path = "by_constructor.rs"]
mod method;

pub(crate) use method::collection;
