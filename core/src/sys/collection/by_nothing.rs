//! WebAssembly without WASI, where `main` is never called: wasm-bindgen-test runs only its own
//! tests, and a constructor would be run again for each call into the module.

macro_rules! collection {
    ($element:ty) => {
        /// The other methods need names here for the expansion of `__register!`.
        pub mod registration {}

        fn collected() -> &'static [$element] {
            &[]
        }
    };
}
pub(crate) use collection;

#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($name:ident = $entry:expr) => {
        #[used]
        static $name: $crate::__private::Entry = $entry;
    };
}
