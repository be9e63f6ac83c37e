//! How far a number may be from the one expected, and how far it is.

use std::fmt;

use super::number::Number;

/// How far each number may be from the one expected. Meeting any one of its bounds is enough.
///
/// ```
/// use verdicts::{Tolerance, close};
///
/// const ROUNDING: Tolerance = Tolerance::rel(1e-12).or(Tolerance::abs(1e-15));
/// assert!(close(&[0.1 + 0.2, 1e-17], &[0.3, 0.0], ROUNDING));
/// ```
///
/// The constructors panic if given a negative bound, or NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    abs: f64,
    rel: f64,
    rel_peak: f64,
    ulps: u64,
}

#[track_caller]
const fn checked(bound: f64) -> f64 {
    assert!(bound >= 0.0, "a tolerance cannot be negative or NaN");
    bound
}

impl Tolerance {
    /// Only an equal number will do.
    pub const EXACT: Self = Self { abs: 0.0, rel: 0.0, rel_peak: 0.0, ulps: 0 };

    /// |actual − expected| ≤ `bound`.
    #[track_caller]
    pub const fn abs(bound: f64) -> Self {
        Self { abs: checked(bound), ..Self::EXACT }
    }

    /// |actual − expected| ≤ `bound` × |expected|.
    #[track_caller]
    pub const fn rel(bound: f64) -> Self {
        Self { rel: checked(bound), ..Self::EXACT }
    }

    /// |actual − expected| ≤ `bound` × the largest finite |expected|, for signals and spectra.
    #[track_caller]
    pub const fn rel_peak(bound: f64) -> Self {
        Self { rel_peak: checked(bound), ..Self::EXACT }
    }

    /// Of one sign, and at most `count` representable numbers apart.
    pub const fn ulps(count: u64) -> Self {
        Self { ulps: count, ..Self::EXACT }
    }

    /// Accepts what either accepts.
    #[must_use]
    pub const fn or(self, other: Self) -> Self {
        Self {
            abs: self.abs.max(other.abs),
            rel: self.rel.max(other.rel),
            rel_peak: self.rel_peak.max(other.rel_peak),
            ulps: if self.ulps > other.ulps { self.ulps } else { other.ulps },
        }
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bounds = [("abs", self.abs), ("rel", self.rel), ("rel_peak", self.rel_peak)];
        let mut given: Vec<_> = (bounds.iter().filter(|(_, bound)| *bound > 0.0))
            .map(|(name, bound)| format!("{name} = {bound:?}"))
            .collect();
        if self.ulps > 0 {
            given.push(format!("ulps = {}", self.ulps));
        }
        out.write_str(&if given.is_empty() { "exact".into() } else { given.join(" or ") })
    }
}

/// The tolerances as the macros spell them, which take a bound of any numeric type.
#[doc(hidden)]
pub struct Given;

impl Given {
    #[track_caller]
    pub fn abs(bound: impl Into<f64>) -> Tolerance {
        Tolerance::abs(bound.into())
    }

    #[track_caller]
    pub fn rel(bound: impl Into<f64>) -> Tolerance {
        Tolerance::rel(bound.into())
    }

    #[track_caller]
    pub fn rel_peak(bound: impl Into<f64>) -> Tolerance {
        Tolerance::rel_peak(bound.into())
    }

    #[track_caller]
    pub fn ulps(count: impl TryInto<u64>) -> Tolerance {
        Tolerance::ulps(count.try_into().ok().expect("a tolerance cannot be negative"))
    }
}

/// Differences and moduli of finite numbers overflow, but not after this exact scaling.
const SHRINK: f64 = 0.25;

fn modulus(re: f64, im: f64) -> f64 {
    if im == 0.0 { re.abs() } else { re.hypot(im) }
}

/// A tolerance, applied to one expected value.
pub struct Gauge {
    tolerance: Tolerance,
    /// What `rel_peak` comes to.
    peak_bound: f64,
}

/// By how much a number is out.
#[derive(Clone, Copy)]
pub struct Miss {
    /// In multiples of the most lenient bound.
    excess: f64,
    pub error: f64,
    /// The size of the expected number.
    pub size: f64,
    pub ulps: Option<u128>,
}

impl Miss {
    pub fn is_worse_than(&self, other: &Self) -> bool {
        self.excess > other.excess || (self.excess == other.excess && self.error > other.error)
    }
}

impl Gauge {
    pub fn new(tolerance: Tolerance, expected: &[Number]) -> Self {
        let mut peak_bound = 0.0;
        for number in if tolerance.rel_peak > 0.0 { expected } else { &[] } {
            let (re, im) = number.parts();
            let bound = match modulus(re, im) {
                f64::INFINITY => tolerance.rel_peak * modulus(re * SHRINK, im * SHRINK) / SHRINK,
                size => tolerance.rel_peak * size,
            };
            if bound > peak_bound && re.is_finite() && im.is_finite() {
                peak_bound = bound;
            }
        }
        Self { tolerance, peak_bound }
    }

    /// `None` if `actual` is close enough.
    pub fn miss(&self, actual: Number, expected: Number, nan_matches: bool) -> Option<Miss> {
        let (a, e) = (actual.parts(), expected.parts());
        let integer_error = match (actual, expected) {
            (Number::Integer(a), Number::Integer(e)) => Some(a.abs_diff(e)),
            _ => None,
        };
        if a.0 == e.0 && a.1 == e.1 && matches!(integer_error, None | Some(0)) {
            return None;
        }
        // Only infinities and NaNs do not cancel.
        if (a.0 * 0.0 + a.1 * 0.0 + e.0 * 0.0 + e.1 * 0.0).is_nan() {
            let same = |a: f64, e: f64| a == e || (nan_matches && a.is_nan() && e.is_nan());
            let miss = Miss { excess: f64::INFINITY, error: f64::INFINITY, size: 0.0, ulps: None };
            return if same(a.0, e.0) && same(a.1, e.1) { None } else { Some(miss) };
        }

        let (mut error, mut size, mut scale) =
            (modulus(a.0 - e.0, a.1 - e.1), modulus(e.0, e.1), 1.0);
        if let Some(exact) = integer_error {
            error = exact as f64;
        } else if error == f64::INFINITY || size == f64::INFINITY {
            scale = SHRINK;
            error = modulus(a.0 * scale - e.0 * scale, a.1 * scale - e.1 * scale);
            size = modulus(e.0 * scale, e.1 * scale);
        }
        let Tolerance { abs, rel, ulps: most_ulps, .. } = self.tolerance;
        let bound = (abs.max(self.peak_bound) * scale).max(rel * size);
        let singles = (actual.is_single_precision(), expected.is_single_precision());
        // Two `f32`s are judged as their own arithmetic would judge them.
        let is_within = match singles {
            (true, true) if error <= f32::MAX as f64 => error as f32 <= bound as f32,
            _ => error <= bound,
        };
        if is_within {
            return None;
        }
        let single = singles.0 || singles.1;
        let ulps = match (integer_error, ulps(a.0, e.0, single), ulps(a.1, e.1, single)) {
            (Some(exact), ..) => Some(exact),
            (_, Some(re), Some(im)) => Some(if re > im { re } else { im } as u128),
            _ => None,
        };
        let mut excess = error / bound;
        if let (Some(ulps), 1..) = (ulps, most_ulps) {
            if ulps <= most_ulps as u128 {
                return None;
            }
            excess = excess.min(ulps as f64 / most_ulps as f64);
        }
        Some(Miss { excess, error: error / scale, size: size / scale, ulps })
    }
}

/// How many steps apart two numbers are. `None` if their signs differ.
fn ulps(a: f64, e: f64, single_precision: bool) -> Option<u64> {
    if a == e {
        Some(0)
    } else if a.is_sign_negative() != e.is_sign_negative() {
        None
    } else if single_precision {
        let (a, e) = (a as f32, e as f32);
        (a.is_finite() && e.is_finite()).then_some(a.to_bits().abs_diff(e.to_bits()) as u64)
    } else {
        Some(a.to_bits().abs_diff(e.to_bits()))
    }
}
