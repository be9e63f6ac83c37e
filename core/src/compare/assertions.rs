//! The assertion macros, and the failure that they share.

use std::fmt::Arguments;

/// Panics for the macro `name`, whose operands were written as `operands`.
#[track_caller]
pub fn refute(name: &str, operands: &str, message: Arguments, details: &str) -> ! {
    const LONGEST: usize = 100;
    let operands = operands.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    let cut = if operands.chars().count() > LONGEST { "…" } else { "" };
    let message = message.to_string();
    let colon = if message.is_empty() { "" } else { ": " };
    panic!("{name}!({operands:.LONGEST$}{cut}) failed{colon}{message}\n{details}")
}

/// Calls `check` with the operands by reference and any further argument, and panics if it objects.
///
/// As in `assert!`, the message's arguments are evaluated only then.
#[doc(hidden)]
#[macro_export]
macro_rules! __claim {
    ($check:ident $name:literal $holds:literal $operands:tt $further:tt $(,)?) => {
        $crate::__claim!($check $name $holds $operands $further, "")
    };
    ($check:ident $name:literal $holds:literal ($($operand:expr),+) ($($further:expr)?), $($message:tt)+) => {{
        let objection = $crate::__private::$check($holds, $(&$operand,)+ $($further)?);
        if let $crate::__private::Some(details) = objection {
            $crate::__private::refute(
                $name,
                $crate::__private::stringify!($($operand),+),
                $crate::__private::format_args!($($message)+),
                &details,
            )
        }
    }};
}

/// Gathers tolerances in the brackets, until what is left is the message.
#[doc(hidden)]
#[macro_export]
macro_rules! __closeness {
    ($name:literal $holds:literal $operands:tt [$($given:expr),*] $kind:ident = $bound:expr $(, $($rest:tt)*)?) => {
        $crate::__closeness!(
            $name $holds $operands [$($given,)* $crate::__private::Given::$kind($bound)] $($($rest)*)?
        )
    };
    ($name:literal $holds:literal $operands:tt [] $($message:literal $($arguments:tt)*)?) => {
        $crate::__private::compile_error!(
            "a tolerance is needed: `abs = 1e-9`, `rel = ...`, `rel_peak = ...` or `ulps = ...`"
        )
    };
    ($name:literal $holds:literal $operands:tt [] $tolerance:expr $(, $($message:tt)*)?) => {
        $crate::__claim!(check_close $name $holds $operands ($tolerance), $($($message)*)?)
    };
    ($name:literal $holds:literal $operands:tt [$($given:expr),+] $($message:tt)*) => {
        $crate::__claim!(check_close $name $holds $operands ($crate::__private::Tolerance::EXACT$(.or($given))+), $($message)*)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __strings {
    ($name:literal $holds:literal $operands:tt, prefix = $length:expr $(, $($message:tt)*)?) => {
        $crate::__claim!(check_strings $name $holds $operands ($crate::__private::Some($length)) $(, $($message)*)?)
    };
    ($name:literal $holds:literal $operands:tt $($message:tt)*) => {
        $crate::__claim!(check_strings $name $holds $operands ($crate::__private::None) $($message)*)
    };
}

/// Asserts that two [`Numbers`](super::Numbers) have one shape and are close, number by number.
///
/// After the two come one or more of `abs`, `rel`, `rel_peak` and `ulps`, of which each number must
/// meet one, or else a [`Tolerance`](super::Tolerance). A message may follow.
///
/// ```
/// use verdicts::assert_close;
///
/// assert_close!(0.1 + 0.2, 0.3, ulps = 1);
/// assert_close!(vec![[1e-17, 2.0]], [[0.0, 2.0]], abs = 1e-12, rel = 1e-9, "at step {}", 7);
/// ```
#[macro_export]
macro_rules! assert_close {
    ($actual:expr, $expected:expr $(, $($rest:tt)*)?) => {
        $crate::__closeness!("assert_close" true ($actual, $expected) [] $($($rest)*)?)
    };
}

/// Asserts that [`assert_close!`] would fail, as it does for a NaN or for shapes that differ.
#[macro_export]
macro_rules! assert_not_close {
    ($actual:expr, $expected:expr $(, $($rest:tt)*)?) => {
        $crate::__closeness!("assert_not_close" false ($actual, $expected) [] $($($rest)*)?)
    };
}

/// Asserts that two pointers hold one address. A message may follow.
///
/// Each is a reference, a raw pointer, a `NonNull`, `Box`, `Rc` or `Arc`, or an `Option` of one.
///
/// ```
/// let shared = std::rc::Rc::new(1);
/// verdicts::assert_same!(shared.clone(), &*shared);
/// ```
#[macro_export]
macro_rules! assert_same {
    ($actual:expr, $expected:expr $(, $($message:tt)*)?) => {
        $crate::__claim!(check_same "assert_same" true ($actual, $expected) () $(, $($message)*)?)
    };
}

/// Asserts that two pointers hold different addresses. See [`assert_same!`].
#[macro_export]
macro_rules! assert_not_same {
    ($actual:expr, $expected:expr $(, $($message:tt)*)?) => {
        $crate::__claim!(check_same "assert_not_same" false ($actual, $expected) () $(, $($message)*)?)
    };
}

/// Asserts that a pointer is null, or that an `Option` of one is `None`. A message may follow.
///
/// ```
/// verdicts::assert_null!(std::ptr::null::<u8>());
/// ```
#[macro_export]
macro_rules! assert_null {
    ($pointer:expr $(, $($message:tt)*)?) => {
        $crate::__claim!(check_null "assert_null" true ($pointer) () $(, $($message)*)?)
    };
}

/// Asserts that a pointer is not null. See [`assert_null!`].
#[macro_export]
macro_rules! assert_not_null {
    ($pointer:expr $(, $($message:tt)*)?) => {
        $crate::__claim!(check_null "assert_not_null" false ($pointer) () $(, $($message)*)?)
    };
}

/// Asserts that two strings are equal, and shows a diff if not. Each is a `str`, a `CStr` or bytes.
///
/// `prefix = n` compares only the first `n` characters of two `str`s, or else the first `n` bytes.
/// A message may follow.
///
/// ```
/// verdicts::assert_str_eq!(c"HTTP/1.1 200", "HTTP/1.0 200", prefix = 7, "not HTTP/1");
/// ```
#[macro_export]
macro_rules! assert_str_eq {
    ($actual:expr, $expected:expr $(, $($rest:tt)*)?) => {
        $crate::__strings!("assert_str_eq" true ($actual, $expected) $(, $($rest)*)?)
    };
}

/// Asserts that two strings differ. See [`assert_str_eq!`].
#[macro_export]
macro_rules! assert_str_ne {
    ($actual:expr, $expected:expr $(, $($rest:tt)*)?) => {
        $crate::__strings!("assert_str_ne" false ($actual, $expected) $(, $($rest)*)?)
    };
}
