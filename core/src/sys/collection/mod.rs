//! Gathering statics from all over a binary: through the linker where that works, else inventory.
//!
//! Each method has two macros. `collection!(T)` defines `fn collected() -> &'static [T]`,
//! and `__register!` adds an element from a user's crate.

// On windows-gnu the linker drops linkme's elements, and Miri has no linker.
#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
#[cfg_attr(any(feature = "use-inventory", miri), path = "by_constructor.rs")]
#[cfg_attr(
    not(any(feature = "use-inventory", miri)),
    cfg_attr(target_os = "linux", path = "by_section.rs"),
    cfg_attr(
        any(
            target_os = "android",
            target_os = "macos",
            target_os = "freebsd",
            target_os = "illumos",
            target_env = "msvc",
        ),
        path = "by_linkme.rs"
    )
)]
#[cfg_attr(
    not(any(
        feature = "use-inventory",
        miri,
        target_os = "linux",
        target_os = "android",
        target_os = "macos",
        target_os = "freebsd",
        target_os = "illumos",
        target_env = "msvc",
    )),
    path = "by_constructor.rs"
)]
mod method;

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
#[path = "by_nothing.rs"]
mod method;

pub(crate) use method::collection;
