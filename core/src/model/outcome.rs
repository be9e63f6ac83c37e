//! The outcomes, and how each is spelled and counted.

use std::fmt;

use crate::wire::{Wire, take_bytes};

/// Which of libtest's three counts an outcome joins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tally {
    Passed,
    Failed,
    Ignored,
}

macro_rules! outcomes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $tally:ident;)*) => {
        /// How a test ended.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Outcome {
            $($(#[$doc])* $variant,)*
        }

        impl Outcome {
            /// Every outcome; `outcome as usize` is its index.
            #[doc(hidden)] pub const ALL: &[Outcome] = &[$(Outcome::$variant),*];

            /// The spelling used in reports, such as `SETUP-FAIL`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Outcome::$variant => $name,)*
                }
            }

            #[doc(hidden)] pub const fn tally(self) -> Tally {
                match self {
                    $(Outcome::$variant => Tally::$tally,)*
                }
            }
        }
    };
}

outcomes! {
    /// Passed.
    Pass = "PASS", Passed;
    /// Passed in less than `cpu_min`.
    Fast = "FAST", Passed;
    /// Passed, but over `cpu_max` or `real_max`.
    Slow = "SLOW", Passed;
    /// Passed after calling `tolerable!`.
    Tolerable = "TOLERABLE", Passed;
    /// Failed, as `xfail` said it would.
    Xfail = "XFAIL", Passed;
    /// Passed, and is `flaky` or needed a retry.
    FlakyPass = "FLAKY-PASS", Passed;
    /// Failed, and is `flaky`.
    FlakyFail = "FLAKY-FAIL", Passed;
    /// Passed, and is `wip`.
    WipPass = "WIP-PASS", Passed;
    /// Has no meaning here, or is `#[ignore]`d.
    Skip = "SKIP", Ignored;
    /// Needs something that is not installed or configured.
    Missing = "MISSING", Ignored;
    /// Was running or waiting when the run was stopped.
    Cancelled = "CANCELLED", Ignored;
    /// In history only: did not exist in that run.
    Unavailable = "UNAVAILABLE", Ignored;
    /// Panicked, returned an error or `false`, crashed or exited.
    Fail = "FAIL", Failed;
    /// Failed, and is `wip`.
    WipFail = "WIP-FAIL", Failed;
    /// Passed, though `xfail` said it would fail.
    Upass = "UPASS", Failed;
    /// Was killed for time.
    Timeout = "TIMEOUT", Failed;
    /// Its setup failed, or its teardown did after a pass.
    SetupFail = "SETUP-FAIL", Failed;
    /// Did not compile.
    CompileFail = "COMPILE-FAIL", Failed;
}

impl Outcome {
    /// Whether it fails the run without any `--deny`.
    pub const fn is_failure(self) -> bool {
        matches!(self.tally(), Tally::Failed)
    }

    /// Whether something went wrong, even if that was expected.
    pub const fn is_red(self) -> bool {
        self.is_failure() || matches!(self, Outcome::Xfail | Outcome::FlakyFail)
    }
}

/// By name, so that a new row in the table cannot turn one outcome into another.
impl Wire for Outcome {
    fn put(&self, out: &mut Vec<u8>) {
        self.name().put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let name = take_bytes(input)?;
        Self::ALL.iter().copied().find(|outcome| outcome.name().as_bytes() == name)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
