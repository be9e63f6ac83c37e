//! The unstable functions of std that give each test's threads their own output.
//! See `harness/build.rs`.
//!
//! `main!` hands them over, so that this crate does not depend on the one that wraps them: rustdoc
//! would not find it, and it cannot be linked with a std that cargo has built.

use std::sync::{Arc, Mutex, OnceLock};

type Buffer = Arc<Mutex<Vec<u8>>>;
type SpawnHook = fn() -> Box<dyn FnOnce() + Send>;

#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct StdHooks {
    /// Has the calling thread's print macros write to a buffer, and returns the last one.
    pub set_output_capture: fn(Option<Buffer>) -> Option<Buffer>,
    /// The hook runs whenever this thread or a descendant starts another, which runs its result.
    pub add_spawn_hook: fn(SpawnHook),
}

static HOOKS: OnceLock<StdHooks> = OnceLock::new();

pub fn provide(hooks: Option<StdHooks>) {
    let is_forbidden = || std::env::var_os("RUSTC_BOOTSTRAP").is_some_and(|value| value == "-1");
    if let Some(hooks) = hooks.filter(|_| !is_forbidden()) {
        HOOKS.get_or_init(|| hooks);
    }
}

pub fn get() -> Option<&'static StdHooks> {
    HOOKS.get()
}
