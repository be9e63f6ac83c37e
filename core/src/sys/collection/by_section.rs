//! An ELF section, whose bounds the linker gives as two symbols.
//!
//! linkme does the same, but would add its macros to every user's build, and a function and two
//! closures to each test.

macro_rules! collection {
    ($element:ty) => {
        /// The other methods need names here for the expansion of `__register!`.
        pub mod registration {}

        fn collected() -> &'static [$element] {
            // Makes sure that there is a section, and so that the symbols exist.
            #[used]
            #[unsafe(link_section = "verdicts_entries")]
            static NONE: [$element; 0] = [];
            unsafe extern "Rust" {
                static __start_verdicts_entries: [$element; 0];
                static __stop_verdicts_entries: [$element; 0];
            }
            let (start, end) =
                (&raw const __start_verdicts_entries, &raw const __stop_verdicts_entries);
            let length = (end.addr() - start.addr()) / size_of::<$element>();
            // SAFETY: only `__register!` adds to the section, and only statics of this type. The
            // optimiser must not take the pointer for one to an empty array.
            unsafe { std::slice::from_raw_parts(std::hint::black_box(start.cast()), length) }
        }
    };
}
pub(crate) use collection;

#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($name:ident = $entry:expr) => {
        #[used]
        #[unsafe(link_section = "verdicts_entries")]
        static $name: $crate::__private::Entry = $entry;
    };
}
