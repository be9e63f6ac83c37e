//! What the attributes' expansions name. None of it is stable.

pub use verdicts_core::__private::*;
pub use verdicts_macros::stacked;
pub use verdicts_runner::entry::Main;

use verdicts_core::model::Source;
use verdicts_core::wire::Wire;
use verdicts_drivers::{Doctests, Launch};
use verdicts_runner::entry::site::Starter;
use verdicts_runner::entry::survey::Survey;
use verdicts_runner::entry::{self, BuiltIn};
use verdicts_runner::worker::protocol::Guest;

pub const IS_NIGHTLY: bool = cfg!(nightly);

/// The runner does not know the drivers, so they are joined here.
pub const BUILT_IN: BuiltIn = BuiltIn {
    doctests: |survey, launch| Guest::new(Source::DOCTESTS, &doctests(survey, launch)),
    open: |guest| Box::new(guest.settings::<Doctests>()),
};

/// `launch` is an encoded [`Launch`], if it is known how cargo was run.
pub fn doctests(Survey { main, site, options, .. }: &Survey, launch: Option<&[u8]>) -> Doctests {
    Doctests {
        manifest_dir: main.manifest_dir.into(),
        features: main.features.iter().map(|&feature| feature.into()).collect(),
        triple: main.triple.map(Into::into),
        executable: site.executable.path().into(),
        as_one_test: site.starter == Starter::Nextest,
        threads: options.running.threads,
        launch: launch.and_then(|mut bytes| Launch::take(&mut bytes)),
    }
}

pub fn main(main: Main) {
    entry::main(main, BUILT_IN)
}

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
