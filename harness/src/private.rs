//! What the attributes' expansions name. None of it is stable.

pub use verdicts_core::__private::*;
pub use verdicts_macros::stacked;
pub use verdicts_runner::entry::{Main, main};

pub use crate::doctests::{DOCTESTS, doctests_if};

pub const IS_NIGHTLY: bool = cfg!(nightly);

#[cfg(std_hooks)]
#[doc(hidden)]
#[macro_export]
macro_rules! __std_hooks {
    () => {{
        #[cfg(not(doc))]
        extern crate verdicts_std_hooks as hooks;
        $crate::__private::Some($crate::__private::StdHooks {
            set_output_capture: hooks::set_output_capture,
            add_spawn_hook: hooks::add_spawn_hook,
        })
    }};
}

#[cfg(not(std_hooks))]
#[doc(hidden)]
#[macro_export]
macro_rules! __std_hooks {
    () => {
        $crate::__private::None
    };
}
