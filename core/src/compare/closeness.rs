//! Whether two sets of numbers are close, and if not, where they are furthest apart.

use std::fmt::Write;

use super::tolerance::{Gauge, Miss};
use super::{Flat, Numbers, Tolerance};

/// Whether the shapes agree and each number is within the tolerance of the one expected.
///
/// NaN is close to nothing, and an infinity only to itself.
///
/// ```
/// use verdicts::{Tolerance, close};
///
/// assert!(close(&vec![1.0, 2.0], &[1.0, 2.000_001], Tolerance::rel(1e-6)));
/// assert!(!close(&f64::NAN, &f64::NAN, Tolerance::abs(1.0)));
/// ```
#[must_use = "this only answers; `assert_close!` fails the test"]
pub fn close(
    actual: &(impl Numbers + ?Sized),
    expected: &(impl Numbers + ?Sized),
    tolerance: Tolerance,
) -> bool {
    difference(&Flat::of(actual), &Flat::of(expected), tolerance, false).is_none()
}

/// What there is to say if the numbers are not as `close` claims.
pub fn check_close(
    close: bool,
    actual: &(impl Numbers + ?Sized),
    expected: &(impl Numbers + ?Sized),
    tolerance: Tolerance,
) -> Option<String> {
    check(close, &Flat::of(actual), &Flat::of(expected), tolerance)
}

fn check(close: bool, actual: &Flat, expected: &Flat, tolerance: Tolerance) -> Option<String> {
    match (difference(actual, expected, tolerance, false), close) {
        (difference, true) => difference,
        (None, false) => Some(match (&actual.numbers[..], &expected.numbers[..]) {
            ([actual], [expected]) => format!("{actual} is close to {expected} ({tolerance})"),
            (all, _) => format!("all {} numbers are close ({tolerance})", all.len()),
        }),
        _ => None,
    }
}

/// Describes, in a few lines, how the two fail to be close.
pub fn difference(
    actual: &Flat,
    expected: &Flat,
    tolerance: Tolerance,
    nan_matches: bool,
) -> Option<String> {
    if !actual.has_shape_of(expected) {
        return Some(shape_difference(actual, expected));
    }
    let gauge = Gauge::new(tolerance, &expected.numbers);
    let (mut misses, mut first, mut worst) = (0, 0, None::<(usize, Miss)>);
    // Unoptimised, iterators would take longer than the arithmetic.
    let (mut rest, mut at) = ((&actual.numbers[..], &expected.numbers[..]), 0);
    while let ([a, later_actual @ ..], [e, later_expected @ ..]) = rest {
        if let Some(miss) = gauge.miss(*a, *e, nan_matches) {
            match worst {
                None => (first, worst) = (at, Some((at, miss))),
                Some((_, so_far)) if miss.is_worse_than(&so_far) => worst = Some((at, miss)),
                Some(_) => {}
            }
            misses += 1;
        }
        (rest, at) = ((later_actual, later_expected), at + 1);
    }
    let (position, miss) = worst?;

    let mut text = match actual.index_of_number(position) {
        index if index.is_empty() => format!("the number is out of tolerance ({tolerance})"),
        index => {
            let verb = if misses == 1 { "is" } else { "are" };
            let mut text =
                format!("{misses} of {at} numbers {verb} out of tolerance ({tolerance})");
            if first != position {
                let _ = write!(text, "\n   first: {}", actual.index_of_number(first));
            }
            text + "\n   worst: " + &index
        }
    };
    let (mut a, mut e) = (actual.numbers[position], expected.numbers[position]);
    if a.is_single_precision() != e.is_single_precision() {
        // Or both might be shown as 0.1.
        (a, e) = (a.widened(), e.widened());
    }
    let _ = write!(text, "\n  actual: {a}\nexpected: {e}\n   error: ");
    let parts = [a.parts().0, a.parts().1, e.parts().0, e.parts().1];
    if parts.iter().any(|part| part.is_nan()) {
        return Some(text + "NaN is close to no number");
    } else if parts.iter().any(|part| part.is_infinite()) {
        return Some(text + "an infinity is close only to itself");
    }
    let _ = write!(text, "{:.3e}", miss.error);
    if miss.size > 0.0 {
        let _ = write!(text, ", relative {:.3e}", miss.error / miss.size);
    }
    if let Some(ulps @ ..1_000_000) = miss.ulps {
        let _ = write!(text, ", ulps {ulps}");
    }
    Some(text)
}

fn shape_difference(actual: &Flat, expected: &Flat) -> String {
    let (one, other) = (describe_shape(actual), describe_shape(expected));
    let text = format!("the shapes differ\n  actual: {one}\nexpected: {other}");
    if actual.cursor().shape() != expected.cursor().shape() {
        return text;
    }
    let marks = actual.marks.iter().zip(&expected.marks).take_while(|(a, e)| a == e).count();
    let next = |flat: &Flat| flat.marks.get(marks).map_or(flat.numbers.len(), |(at, _)| *at);
    let index = actual.index(next(actual).min(next(expected)), marks);
    format!("{text}\nthey first differ at {index}")
}

pub fn describe_shape(flat: &Flat) -> String {
    let (shape, count) = (flat.cursor().shape(), flat.numbers.len());
    let product = shape.iter().fold(1_usize, |product, &length| product.saturating_mul(length));
    match shape[..] {
        [] if count == 1 => "one number".into(),
        _ if product == count => format!("{shape:?}"),
        _ => format!("{count} numbers in lists of unequal lengths"),
    }
}
