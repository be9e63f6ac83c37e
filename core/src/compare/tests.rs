use std::ffi::CString;
use std::panic::{UnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};
use std::rc::Rc;

use approx::{abs_diff_eq, relative_eq, ulps_eq};

use super::{Flat, Numbers, Tolerance, close};
use crate::{
    assert_close, assert_not_close, assert_not_null, assert_not_same, assert_null, assert_same,
    assert_str_eq, assert_str_ne,
};

#[track_caller]
fn message(check: impl FnOnce() + UnwindSafe) -> String {
    *catch_unwind(check).expect_err("it should fail").downcast().unwrap()
}

macro_rules! agrees_with_approx {
    ($name:ident, $float:ident, $bits:ident) => {
        #[test]
        fn $name() {
            let mut random = fastrand::Rng::with_seed(6);
            let mut accepted = [0; 3];
            const ROUNDS: usize = 30_000;
            for _ in 0..ROUNDS {
                let e = match random.u8(..4) {
                    0 => $float::from_bits(random.$bits(..8)),
                    1 => random.$float() - 0.5,
                    _ => $float::from_bits(random.$bits(..)),
                };
                let a = match random.u8(..8) {
                    0 => -e,
                    1 => $float::from_bits(random.$bits(..)),
                    2 | 3 => e * (1.0 + random.$float()),
                    _ => $float::from_bits(e.to_bits() ^ random.$bits(..16)),
                };
                let error = (a - e).abs();
                if !error.is_finite() {
                    continue;
                }
                // Bounds right at the error, where an inequality of the wrong kind would show.
                let abs = [error, error.next_up(), error.next_down().max(0.0)][random.usize(..3)];
                let rel = [1e-15, 1e-6, 0.25, random.$float()][random.usize(..4)];
                let ulps = random.u32(..12);
                let ours = [
                    close(&a, &e, Tolerance::abs(abs.into())),
                    // approx scales by the larger of the two.
                    close(&a, &e, Tolerance::rel(rel.into()))
                        || close(&e, &a, Tolerance::rel(rel.into())),
                    close(&a, &e, Tolerance::ulps(ulps.into())),
                ];
                let theirs = [
                    abs_diff_eq!(a, e, epsilon = abs),
                    relative_eq!(a, e, epsilon = 0.0, max_relative = rel),
                    ulps_eq!(a, e, epsilon = 0.0, max_ulps = ulps),
                ];
                assert_eq!(ours, theirs, "{a:e} and {e:e}, by {abs:e}, {rel:e} and {ulps}");
                (0..3).for_each(|kind| accepted[kind] += usize::from(ours[kind]));
            }
            assert!(accepted.iter().all(|count| (ROUNDS / 10..ROUNDS * 9 / 10).contains(count)));
        }
    };
}
agrees_with_approx!(f32_tolerances_agree_with_approx, f32, u32);
agrees_with_approx!(f64_tolerances_agree_with_approx, f64, u64);

#[test]
fn each_number_must_meet_one_tolerance() {
    let (actual, expected) = ([1e-12, 1000.001], [0.0, 1000.0]);
    assert_close!(actual, expected, abs = 1e-9, rel = 1e-5);
    assert_not_close!(actual, expected, abs = 1e-9);
    assert_not_close!(actual, expected, rel = 1e-5,);
    assert_close!(actual, expected, Tolerance::rel_peak(1e-5), "with {}", "a message");
    assert_close!(1.0, 2.0, rel = 0.5);
    assert_not_close!(2.0, 1.0, rel = 0.5_f32);
    assert_close!(0.1_f32, 0.1, ulps = 1_usize);
    assert_not_close!(u64::MAX, u64::MAX - 1, Tolerance::EXACT);
    assert_close!(u64::MAX, u64::MAX - 1, abs = 1);
}

#[test]
fn extremes_are_never_close_by_accident() {
    let (infinity, max) = (f64::INFINITY, f64::MAX);
    let anything =
        Tolerance::abs(infinity).or(Tolerance::rel(infinity)).or(Tolerance::ulps(u64::MAX));
    for (a, e) in [
        (f64::NAN, f64::NAN),
        (1.0, f64::NAN),
        (max, infinity),
        (infinity, max),
        (-infinity, infinity),
    ] {
        assert_not_close!(a, e, anything);
    }
    assert_close!([infinity, -0.0], [infinity, 0.0], Tolerance::EXACT);
    assert_not_close!([infinity, 2.0], [infinity, 1.0], rel_peak = 0.5);
    assert_not_close!(-max, max, rel = 1.5);
    assert_not_close!(-f32::MAX, f32::MAX, rel = 1.5);
    assert_close!(-max, max, rel = 2.0);
    assert!(catch_unwind(|| Tolerance::abs(f64::NAN)).is_err());
    assert!(catch_unwind(|| Tolerance::rel(-1.0)).is_err());
}

struct Zeros(&'static [usize]);

impl Numbers for Zeros {
    fn lay_out(&self, flat: &mut Flat) {
        flat.array(self.0, std::iter::repeat_n(0.0, self.0.iter().product()));
    }
}

#[test]
fn shapes_must_agree() {
    assert_close!(Zeros(&[2, 3]), vec![[0.0; 3]; 2][..], abs = 0.0);
    assert_not_close!(Zeros(&[0, 3]), Zeros(&[0, 4]), abs = 1.0);
    assert_not_close!(1.0, [1.0], abs = 1.0);
    let text = message(|| assert_close!(Zeros(&[2, 3]), Zeros(&[3, 2]), abs = 1.0));
    assert!(text.ends_with("the shapes differ\n  actual: [2, 3]\nexpected: [3, 2]"), "{text}");
    let ragged = |second, third| [vec![0.0], vec![0.0; second], vec![0.0; third]];
    let text = message(|| assert_close!(ragged(2, 3), ragged(3, 2), abs = 1.0));
    assert!(text.ends_with("they first differ at [1][2]"), "{text}");
}

#[test]
fn a_failure_shows_the_number_that_is_furthest_out_of_tolerance() {
    let (actual, expected) = (vec![[1.0, 1100.0], [2.0, 4.5]], [[1.0, 1000.0], [2.0, 3.0]]);
    assert_eq!(
        message(|| assert_close!(actual, expected, rel = 0.01, "step {}", 7)),
        "assert_close!(actual, expected) failed: step 7\n\
         2 of 4 numbers are out of tolerance (rel = 0.01)\n   first: [0][1]\n   worst: [1][1]\n  \
         actual: 4.5\nexpected: 3.0\n   error: 1.500e0, relative 5.000e-1"
    );
    assert!(
        message(|| assert_close!([9.0, f64::NAN], [0.0, 0.0], abs = 1.0)).contains("worst: [1]")
    );
    assert!(
        message(|| assert_not_close!(1.0, 1.5, abs = 1.0))
            .ends_with("1.0 is close to 1.5 (abs = 1.0)")
    );
}

#[test]
fn operands_are_evaluated_once_and_messages_only_on_failure() {
    let mut calls = 0;
    let mut next = || {
        calls += 1;
        calls
    };
    assert_close!(next(), 1, abs = 0, "{}", next());
    assert_eq!(next(), 2);
}

#[test]
fn addresses() {
    let (shared, mut pair) = (Rc::new(1), [1, 1]);
    assert_same!(shared.clone(), &*shared);
    assert_same!(pair.as_mut_ptr(), &pair[..]);
    assert_not_same!(&pair[0], &pair[1], "equal, in two places");
    assert_null!(ptr::null_mut::<u8>());
    assert_null!(None::<&str>);
    assert_not_null!(NonNull::new(pair.as_mut_ptr()));
    assert!(message(|| assert_same!(&pair[0], &pair[1])).contains("expected: 0x"));
    assert!(message(|| assert_not_same!(&pair, &pair)).contains("both point to 0x"));
    assert!(message(|| assert_null!(&pair, "why")).contains("failed: why\nit points to 0x"));
    assert!(message(|| assert_not_null!(ptr::null::<u8>())).ends_with("it is null"));
}

#[test]
fn strings() {
    assert_str_eq!(String::from("abc"), c"abc");
    assert_str_eq!(CString::from(c"abc"), b"abd", prefix = 2);
    assert_str_eq!("éa"[..], "éb", prefix = 1, "by {}", "character");
    assert_str_ne!("é", "è", prefix = 1);
    assert_str_ne!("ab", "abc", prefix = 3);
    assert!(message(|| assert_str_eq!("a\nb\n", "a\nc\n")).ends_with(" a\n-c\n+b"));
    assert!(message(|| assert_str_eq!(b"\xff", r"\xff")).ends_with("-\\\\xff\n+\\xff"));
    assert!(message(|| assert_str_ne!("ab", "ac", prefix = 1)).ends_with("both start with \"a\""));
}
