//! A linkme distributed slice: the linker lays the elements side by side.

macro_rules! collection {
    ($element:ty) => {
        /// What the expansion of `__register!` names.
        pub mod registration {
            pub use linkme;

            use super::*;

            #[linkme::distributed_slice]
            pub static VERDICTS: [$element];
        }

        fn collected() -> &'static [$element] {
            registration::VERDICTS.static_slice()
        }
    };
}
pub(crate) use collection;

#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($name:ident = $entry:expr) => {
        #[$crate::__private::registration::linkme::distributed_slice(
            $crate::__private::registration::VERDICTS
        )]
        #[linkme(crate = $crate::__private::registration::linkme)]
        static $name: $crate::__private::Entry = $entry;
    };
}
