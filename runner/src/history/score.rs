//! One test's result in one word, as it is stored.

use std::time::Duration;

use crate::model::{Outcome, Tally};

/// What history keeps of a result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latest {
    pub outcome: Outcome,
    pub wall: Duration,
    /// Whether it failed its run, by its nature or by `--deny`, or was involved in a failure that
    /// belonged to no test.
    pub failed: bool,
}

impl Latest {
    pub fn is_red(self) -> bool {
        // A pass was only involved in some other failure.
        (self.failed && self.outcome != Outcome::Pass) || self.outcome.is_red()
    }

    /// Whether the test itself failed, whatever its annotations or `--deny` made of that.
    pub fn has_failure(self) -> bool {
        self.outcome.is_red() && self.outcome != Outcome::Upass
    }

    /// Whether `wall` says how long the test takes: it has run, now or before.
    pub fn is_timed(self) -> bool {
        !self.wall.is_zero() || self.outcome.tally() == Tally::Passed
    }
}

/// Nanoseconds of wall time, above a byte that holds two flags and the outcome's code.
#[derive(Clone, Copy)]
pub struct Score(pub u64);

const CODE: u64 = 0x3f;
const FAILED: u64 = 0x40;
/// The test did not run to its end, so it takes at least this long, and maybe longer.
const CUT_SHORT: u64 = 0x80;
const WALL_SHIFT: u32 = 8;
const LONGEST: u64 = u64::MAX >> WALL_SHIFT;

macro_rules! codes {
    ($($code:literal => $outcome:ident,)*) => {
        fn code_of(outcome: Outcome) -> u64 {
            match outcome {
                $(Outcome::$outcome => $code,)*
            }
        }

        fn outcome_of(code: u64) -> Outcome {
            match code {
                $($code => Outcome::$outcome,)*
                _ => Outcome::Unavailable,
            }
        }
    };
}

// Part of the stored format. Of two results that agree on failing, the higher code is the worse.
codes! {
    0 => Unavailable,
    1 => Skip,
    2 => Missing,
    3 => Pass,
    4 => Fast,
    5 => WipPass,
    6 => Slow,
    7 => Tolerable,
    8 => FlakyPass,
    9 => Cancelled,
    10 => Xfail,
    11 => FlakyFail,
    12 => Upass,
    13 => WipFail,
    14 => Fail,
    15 => Timeout,
    16 => SetupFail,
    17 => CompileFail,
}

impl Score {
    pub fn new(outcome: Outcome, failed: bool, wall: Duration) -> Self {
        let nanos = wall.as_nanos();
        let nanos = if nanos > LONGEST as u128 { LONGEST } else { nanos as u64 };
        let cut_short = matches!(outcome, Outcome::Skip | Outcome::Missing | Outcome::Cancelled);
        let flags = (failed as u64 * FAILED) | (cut_short as u64 * CUT_SHORT);
        Self(nanos << WALL_SHIFT | flags | code_of(outcome))
    }

    /// Stands for a test that has started, until it reports.
    pub fn presumed_crash() -> Self {
        Self(Self::new(Outcome::Fail, true, Duration::ZERO).0 | CUT_SHORT)
    }

    pub fn as_failed(self) -> Self {
        Self(self.0 | FAILED)
    }

    pub fn wall(self) -> Duration {
        Duration::from_nanos(self.0 >> WALL_SHIFT)
    }

    pub fn unpack(self) -> Latest {
        Latest {
            outcome: outcome_of(self.0 & CODE),
            wall: self.wall(),
            failed: self.0 & FAILED != 0,
        }
    }

    /// The worse of two results of one run; of equals, the slower.
    pub fn worse(self, other: Self) -> Self {
        let badness = |score: Self| (score.0 & (FAILED | CODE), score.0 >> WALL_SHIFT);
        if badness(other) > badness(self) { other } else { self }
    }

    /// This result as the successor of `earlier`, whose time stands if this has no better one.
    #[inline(always)]
    pub fn following(self, earlier: Self) -> Self {
        if self.0 & CUT_SHORT != 0 && earlier.0 > self.0 {
            Self(earlier.0 >> WALL_SHIFT << WALL_SHIFT | self.0 & 0xff)
        } else {
            self
        }
    }
}
