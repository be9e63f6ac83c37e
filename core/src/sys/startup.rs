//! Puts off the executable's constructors, so that they run only in a process that runs tests.
//!
//! `main!` adds a constructor that comes before any of the user's, and calls `main` at once. That
//! takes glibc, which gives constructors the arguments, and tests that register without them.

pub use method::*;

#[cfg(all(target_os = "linux", target_env = "gnu", not(any(feature = "use-inventory", miri))))]
mod method {
    use std::ffi::{CString, OsString, c_char, c_int};
    use std::os::unix::ffi::OsStringExt;
    use std::sync::Mutex;

    use crate::locking::lock;

    /// Gets the count of arguments, the arguments and the environment.
    pub type Constructor = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char);

    // Priorities up to 100 are the implementation's, and std reads the arguments at 99.
    #[doc(hidden)]
    #[macro_export]
    macro_rules! __defer_constructors {
        () => {
            #[cfg(test)]
            #[used]
            #[unsafe(link_section = ".init_array.00100")]
            static FIRST: $crate::__private::startup::Constructor =
                $crate::__private::startup::first_constructor($crate::__private::module_path!());
        };
    }

    unsafe extern "C" {
        static __init_array_start: [Constructor; 0];
        static __init_array_end: [Constructor; 0];
        fn main(count: c_int, arguments: *mut *mut c_char, variables: *mut *mut c_char) -> c_int;
        static mut environ: *mut *mut c_char;
    }

    struct Deferred {
        constructors: &'static [Constructor],
        count: usize,
        /// The address of the list that `env::args` reads.
        arguments: usize,
    }

    static DEFERRED: Mutex<Option<Deferred>> = Mutex::new(None);

    /// `module` is within the one that has `main!`. Unless that is the root, `main` is not ours.
    pub const fn first_constructor(module: &str) -> Constructor {
        extern "C" fn nothing(_: c_int, _: *mut *mut c_char, _: *mut *mut c_char) {}
        let (mut rest, mut colons) = (module.as_bytes(), 0);
        while let [byte, later @ ..] = rest {
            (rest, colons) = (later, colons + (*byte == b':') as usize);
        }
        if colons == "::".len() { enter_main } else { nothing }
    }

    #[inline(never)]
    unsafe extern "C" fn enter_main(
        count: c_int,
        arguments: *mut *mut c_char,
        variables: *mut *mut c_char,
    ) {
        let (start, end) = (&raw const __init_array_start, &raw const __init_array_end);
        let length = (end.addr() - start.addr()) / size_of::<Constructor>();
        // SAFETY: the linker puts these two symbols around the executable's constructors.
        let all = unsafe { std::slice::from_raw_parts(start.cast::<Constructor>(), length) };
        let is_this = |entry: &Constructor| std::ptr::fn_addr_eq(*entry, enter_main as Constructor);
        let Some(position) = all.iter().position(is_this) else { return };
        *lock(&DEFERRED) = Some(Deferred {
            constructors: &all[position + 1..],
            count: count as usize,
            arguments: arguments.expose_provenance(),
        });
        // SAFETY: these are the values that the C library was about to call it with.
        crate::sys::exit(unsafe { main(count, arguments, variables) })
    }

    pub fn has_deferred_constructors() -> bool {
        lock(&DEFERRED).is_some()
    }

    /// Whether any of them is the program's own. The C runtime always has one.
    pub fn has_own_constructors() -> bool {
        lock(&DEFERRED).as_ref().is_some_and(|deferred| deferred.constructors.len() > 1)
    }

    /// Makes `env::args` give these after the program's name. It needs deferred constructors,
    /// which is also how it knows that no other thread reads them, and cannot add to their number.
    pub fn replace_arguments(replacements: &[OsString]) {
        let Some(Deferred { count, arguments, .. }) = &mut *lock(&DEFERRED) else { return };
        let list = std::ptr::with_exposed_provenance_mut::<*mut c_char>(*arguments);
        let mut words = replacements.iter().flat_map(|word| CString::new(word.clone().into_vec()));
        for index in 1..*count {
            let word = words.next().map_or(std::ptr::null_mut(), CString::into_raw);
            // SAFETY: the list is that long. std stops reading it at a null.
            unsafe { list.add(index).write(word) };
        }
        *count = (*count).min(1 + replacements.len());
    }

    /// Runs the deferred constructors, if there are any.
    pub fn run_constructors() {
        let Some(Deferred { constructors, count, arguments }) = lock(&DEFERRED).take() else {
            return;
        };
        // SAFETY: each is called once, in order, with what the C library would have passed.
        unsafe {
            let arguments = std::ptr::with_exposed_provenance_mut(arguments);
            for constructor in constructors {
                constructor(count as c_int, arguments, environ);
            }
            // Rust's own start-up would have come after them.
            libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        }
    }
}

#[cfg(not(all(
    target_os = "linux",
    target_env = "gnu",
    not(any(feature = "use-inventory", miri))
)))]
mod method {
    #[doc(hidden)]
    #[macro_export]
    macro_rules! __defer_constructors {
        () => {};
    }

    pub fn has_deferred_constructors() -> bool {
        false
    }

    pub fn has_own_constructors() -> bool {
        false
    }

    pub fn replace_arguments(_: &[std::ffi::OsString]) {}

    pub fn run_constructors() {}
}
