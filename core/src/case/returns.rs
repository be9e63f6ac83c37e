//! What the value that a test returns means.

use std::fmt::Debug;
use std::marker::PhantomData;
use std::ops::Deref;
use std::process::{ExitCode, Termination};

use super::{say, subtests};
use crate::model::Ending;

/// What a test or subtest may return.
///
/// | Type | Fails if |
/// |---|---|
/// | `()` | it panics, as all of these do |
/// | `bool` | it is `false` |
/// | `Result<T, E>` | it is an `Err`, or its `T` fails |
/// | `ExitCode` | it is not `SUCCESS` |
/// | [`Ending`] | it is a failure |
/// | `[bool; N]`, `Vec<bool>` | any is `false`. They are subtests `1`, `2`..., and none at all is SKIP |
///
/// A test function may also return any other [`Termination`].
#[diagnostic::on_unimplemented(
    message = "a test cannot return `{Self}`",
    note = "return `()`, `bool`, `ExitCode`, an array or `Vec` of `bool`s, or a `Result` of these"
)]
pub trait Returns: Sized {
    #[doc(hidden)]
    fn into_ending(self) -> Ending;
}

impl Returns for () {
    fn into_ending(self) -> Ending {
        Ending::Passed
    }
}

/// Names the type `!`, which a closure such as `|| todo!()` returns.
pub trait Function {
    type Output;
}

impl<R> Function for fn() -> R {
    type Output = R;
}

#[doc(hidden)]
impl Returns for <fn() -> ! as Function>::Output {
    fn into_ending(self) -> Ending {
        self
    }
}

impl Returns for Ending {
    fn into_ending(self) -> Ending {
        self
    }
}

impl Returns for bool {
    fn into_ending(self) -> Ending {
        if self { Ending::Passed } else { Ending::failed("the test returned false") }
    }
}

impl Returns for ExitCode {
    fn into_ending(self) -> Ending {
        if self == ExitCode::SUCCESS {
            return Ending::Passed;
        }
        let code = (1..=u8::MAX).find(|&code| ExitCode::from(code) == self).unwrap_or(1);
        Ending::failed(format!(
            "the test returned a termination value with a non-zero status code ({code}) \
             which indicates a failure"
        ))
    }
}

impl<T: Returns, E: Debug> Returns for Result<T, E> {
    fn into_ending(self) -> Ending {
        self.map_or_else(|error| failed_with(&error), T::into_ending)
    }
}

fn failed_with(error: &dyn Debug) -> Ending {
    let message = format!("Error: {error:?}");
    say(format_args!("{message}"));
    Ending::failed(message)
}

impl<const N: usize> Returns for [bool; N] {
    fn into_ending(self) -> Ending {
        as_subtests(&self)
    }
}

impl Returns for Vec<bool> {
    fn into_ending(self) -> Ending {
        as_subtests(&self)
    }
}

fn as_subtests(results: &[bool]) -> Ending {
    for (index, passed) in results.iter().enumerate() {
        subtests::run(None, &(index + 1).to_string(), &mut || passed.into_ending());
    }
    if results.is_empty() { Ending::Skipped("returned no results".into()) } else { Ending::Passed }
}

/// Judges a type by [`Returns`] if it has that, and else, through `Deref`, by [`Termination`].
#[doc(hidden)]
pub struct Returned<T>(Terminating<T>);
pub struct Terminating<T>(PhantomData<T>);

impl<T> Returned<T> {
    pub fn of(_: &T) -> Self {
        Self(Terminating(PhantomData))
    }
}

impl<T: Returns> Returned<T> {
    pub fn ending(&self, value: T) -> Ending {
        value.into_ending()
    }
}

impl<T> Terminating<T> {
    pub fn ending(&self, value: T) -> Ending
    where
        T: Termination,
    {
        value.report().into_ending()
    }
}

impl<T> Deref for Returned<T> {
    type Target = Terminating<T>;

    fn deref(&self) -> &Terminating<T> {
        &self.0
    }
}
