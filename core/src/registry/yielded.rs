//! From what a setup returns to the value that tests get.
//!
//! A macro cannot see through a type alias, so the compiler chooses: a method of the special case
//! wins where it applies, and `Deref` leads to the general one where it does not.

use std::any::{Any, TypeId, type_name};
use std::fmt::{Debug, Display};
use std::marker::PhantomData;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use super::Value;
use crate::model::Failure;

/// A setup's value, and for a hosted setup its text and its handle.
pub struct Made {
    pub(crate) value: Value,
    pub(crate) hosted: Option<(String, Value)>,
}

impl Made {
    pub fn for_test(value: impl Any) -> Self {
        Self { value: Value::Own(Box::new(value)), hosted: None }
    }

    pub fn for_worker(value: impl Any + Send + Sync) -> Self {
        Self { value: Value::Shared(Arc::new(Box::new(value))), hosted: None }
    }
}

type Unwrap<R, T> = fn(R) -> Result<T, Failure>;
type Split<R, T, Handle> = fn(R) -> (T, Handle);

pub fn given_types<R, T: Any, Handle: Any>(_: Split<R, T, Handle>) -> [TypeId; 2] {
    [TypeId::of::<T>(), TypeId::of::<Handle>()]
}

/// Unwraps a `Result`, or splits a pair, and leaves any other type as it is.
pub struct Yielded<R>(Infallible<R>);
pub struct Infallible<R>(PhantomData<R>);

impl<R> Yielded<R> {
    pub const NEW: Self = Self(Infallible(PhantomData));

    pub fn of(_: &R) -> Self {
        Self::NEW
    }

    pub fn by<Wrapped>(_: Unwrap<Wrapped, R>) -> Self {
        Self::NEW
    }
}

impl<T, Handle> Yielded<(T, Handle)> {
    pub fn splitter(&self) -> Split<(T, Handle), T, Handle> {
        |pair| pair
    }
}

impl<T, E> Yielded<Result<T, E>> {
    pub fn unwrapper(&self) -> Unwrap<Result<T, E>, T>
    where
        E: Debug,
    {
        |result| result.map_err(|error| Failure::new(format!("Error: {error:?}")))
    }
}

impl<R> Infallible<R> {
    pub fn unwrapper(&self) -> Unwrap<R, R> {
        Ok
    }

    pub fn splitter(&self) -> Split<R, R, ()> {
        |value| (value, ())
    }
}

impl<R> Deref for Yielded<R> {
    type Target = Infallible<R>;

    fn deref(&self) -> &Infallible<R> {
        &self.0
    }
}

/// Finds how a per-run value becomes text and back. `()` has no `Display`, and needs none.
pub struct Textual<T>(Displayed<T>);
pub struct Displayed<T>(PhantomData<T>);

impl<T> Textual<T> {
    pub fn of<R, Handle>(_: Split<R, T, Handle>) -> Self {
        Self(Displayed(PhantomData))
    }
}

impl Textual<()> {
    pub fn codec(&self) -> Codec<()> {
        Codec { show: |()| String::new(), read: |_| Ok(()) }
    }
}

impl<T> Displayed<T> {
    pub fn codec(&self) -> Codec<T>
    where
        T: Display + FromStr<Err: Debug>,
    {
        Codec {
            show: T::to_string,
            read: |text| text.parse().map_err(|error| format!("{error:?}")),
        }
    }
}

/// A path has no `Display` either.
impl Textual<std::path::PathBuf> {
    pub fn codec(&self) -> Codec<std::path::PathBuf> {
        Codec { show: |path| path.display().to_string(), read: |text| Ok(text.into()) }
    }
}

impl<T> Deref for Textual<T> {
    type Target = Displayed<T>;

    fn deref(&self) -> &Displayed<T> {
        &self.0
    }
}

pub struct Codec<T> {
    show: fn(&T) -> String,
    read: fn(&str) -> Result<T, String>,
}

impl<T: Any + Send + Sync> Codec<T> {
    pub fn for_run(&self, (value, handle): (T, impl Any + Send + Sync)) -> Made {
        let hosted = Some(((self.show)(&value), Made::for_worker(handle).value));
        Made { hosted, ..Made::for_worker(value) }
    }

    pub fn parse(&self, text: &str) -> Result<Box<dyn Any>, Failure> {
        match (self.read)(text) {
            Ok(value) => Ok(Box::new(value)),
            Err(error) => Err(Failure::new(format!(
                "`{}` cannot parse {text:?}, which it displayed: {error}",
                type_name::<T>()
            ))),
        }
    }
}
