//! What runs `async` tests and setups: tokio with that feature, or else a minimal executor.

#[cfg(not(feature = "tokio"))]
pub use minimal::Executor;
#[cfg(feature = "tokio")]
pub use on_tokio::Executor;

#[cfg(not(feature = "tokio"))]
mod minimal {
    #[derive(Clone)]
    pub struct Executor {}

    impl Executor {
        pub fn for_test() -> Self {
            Self {}
        }

        pub fn for_process() -> Self {
            Self {}
        }

        pub fn block_on<F: Future>(&self, future: F, _in_background: bool) -> F::Output {
            pollster::block_on(future)
        }

        pub fn enter(&self, work: impl FnOnce()) {
            work();
        }
    }
}

#[cfg(feature = "tokio")]
mod on_tokio {
    use std::sync::{Arc, LazyLock, OnceLock};

    use tokio::runtime::{Builder, Runtime};

    /// A runtime that is made when first needed.
    #[derive(Clone, Default)]
    pub struct Executor(Arc<OnceLock<Runtime>>);

    impl Executor {
        pub fn for_test() -> Self {
            Self::default()
        }

        pub fn for_process() -> Self {
            static SHARED: LazyLock<Executor> = LazyLock::new(Executor::default);
            SHARED.clone()
        }

        /// A test alone gets the runtime that `#[tokio::test]` would give it. A setup's gets a
        /// thread, since its sockets and tasks must be served while a body runs outside it.
        pub fn block_on<F: Future>(&self, future: F, in_background: bool) -> F::Output {
            let runtime = self.0.get_or_init(|| {
                let mut builder = match in_background {
                    true => Builder::new_multi_thread(),
                    false => Builder::new_current_thread(),
                };
                builder.worker_threads(1).enable_all().build().expect("cannot start tokio")
            });
            runtime.block_on(future)
        }

        /// Many values made in a runtime panic if they are dropped outside it.
        pub fn enter(&self, work: impl FnOnce()) {
            let _entered = self.0.get().map(Runtime::enter);
            work();
        }
    }
}
