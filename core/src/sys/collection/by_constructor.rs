//! An inventory: each element adds itself to a list before `main` starts.

macro_rules! collection {
    ($element:ty) => {
        /// What the expansion of `__register!` names.
        pub mod registration {
            pub use inventory::submit;
        }

        inventory::collect!($element);

        fn collected() -> &'static [$element] {
            static ALL: std::sync::OnceLock<Vec<$element>> = std::sync::OnceLock::new();
            ALL.get_or_init(|| inventory::iter::<$element>().copied().collect())
        }
    };
}
pub(crate) use collection;

#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($name:ident = $entry:expr) => {
        $crate::__private::registration::submit! { $entry }
    };
}
