//! One element of the registry, and the constructors that the macros call.

use std::any::{Any, TypeId};
use std::borrow::Cow;

use super::{Fixtures, Made, RawAnnotation};
use crate::driver::Driver;
use crate::model::{Ending, Failure, Location};

/// Gives the path of a function, with the functions that it is written inside.
type TypeName = fn() -> &'static str;

/// The types of the values that a function takes from setups.
pub type Wants = &'static [fn() -> TypeId];

#[derive(Clone, Copy)]
pub struct Entry {
    /// `crate::module::leaf`, and then the file's path.
    #[doc(hidden)]
    pub text: &'static str,
    leaf_length: u32,
    #[doc(hidden)]
    pub file_length: u32,
    line: u32,
    column: u32,
    #[doc(hidden)]
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// A test with no annotations, parameters or result.
    Plain(fn(), TypeName),
    Test(&'static Function),
    Suite(&'static Mount),
    Defaults(&'static [RawAnnotation]),
    Setup(Per, &'static Setup),
    Teardown(Per, &'static Teardown),
    /// A test that gave way to another macro. Some entry must have the matching [`RawAnnotation::Keeps`].
    Promise(&'static str),
    /// Registered by `main!`, to show that the linker kept the entries.
    Marker,
}

pub struct Function {
    pub raw_annotations: &'static [RawAnnotation],
    /// An `Err` says that a parameter could not be provided.
    pub run: fn(&Fixtures) -> Result<Ending, Failure>,
    pub wants: Wants,
    pub type_name: Option<TypeName>,
    /// A parametrised case's, as written.
    pub arguments: &'static str,
    pub may_branch: bool,
}

pub struct Mount {
    pub raw_annotations: &'static [RawAnnotation],
    pub open: fn() -> Box<dyn Driver>,
}

/// How long a setup's value lasts, longest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Per {
    Workspace,
    Run,
    Worker,
    Test,
}

impl Per {
    /// Whether the value stays in a process of its own, and reaches tests as text.
    pub fn is_hosted(self) -> bool {
        matches!(self, Per::Workspace | Per::Run)
    }
}

type Parse = fn(&str) -> Result<Box<dyn Any>, Failure>;

pub struct Setup {
    pub make: fn(&Fixtures) -> Result<Made, Failure>,
    /// Makes a copy of a per-run value from its text.
    pub parse: Option<Parse>,
    pub env: Option<&'static str>,
    pub wants: Wants,
    /// The types of its value and of its handle.
    pub gives: fn() -> [TypeId; 2],
    /// It runs only for a test that takes its value, directly or through another setup.
    pub is_lazy: bool,
    /// Its `file!()`, which for one that a macro wrote is that of the macro's call.
    pub file: &'static str,
}

pub struct Teardown {
    pub run: fn(&Fixtures) -> Result<(), Failure>,
    pub wants: Wants,
}

/// Only `main!` implements this, so without it no entry compiles. A program would otherwise run
/// its own `main` as its test binary, and pass.
#[diagnostic::on_unimplemented(
    message = "nothing would run this crate's tests, because `verdicts::main!()` is missing",
    label = "this would never run",
    note = "at the crate's root, add `#[cfg(test)] verdicts::main!();`",
    note = "if the crate has a `fn main`, mark that `#[cfg_attr(test, verdicts::replace_main)]`"
)]
pub trait SetUp<Proof> {}

/// Like [`entry`], for a crate that is no test target and so has no `main!`.
pub const fn library_entry(
    kind: Kind,
    text: &'static str,
    leaf_length: u32,
    file_length: u32,
    line: u32,
    column: u32,
) -> Entry {
    Entry { text, leaf_length, file_length, line, column, kind }
}

pub const fn entry<Proof>(
    kind: Kind,
    text: &'static str,
    leaf_length: u32,
    file_length: u32,
    line: u32,
    column: u32,
) -> Entry
where
    (): SetUp<Proof>,
{
    Entry { text, leaf_length, file_length, line, column, kind }
}

/// The function is given twice: for its type, and as a pointer.
pub const fn plain<F: Copy, Proof>(
    _: F,
    run: fn(),
    text: &'static str,
    leaf_length: u32,
    file_length: u32,
    line: u32,
    column: u32,
) -> Entry
where
    (): SetUp<Proof>,
{
    let kind = Kind::Plain(run, std::any::type_name::<F>);
    Entry { text, leaf_length, file_length, line, column, kind }
}

pub const fn type_name<F: Copy>(_: F) -> TypeName {
    std::any::type_name::<F>
}

pub fn mount(driver: impl Driver + 'static) -> Box<dyn Driver> {
    Box::new(driver)
}

impl Entry {
    /// `crate::module::leaf`.
    #[doc(hidden)]
    pub fn path(&self) -> &'static str {
        &self.text[..self.text.len() - self.file_length as usize]
    }

    /// `crate::module`.
    #[doc(hidden)]
    pub fn module(&self) -> &'static str {
        let after = (self.file_length + self.leaf_length) as usize + "::".len();
        &self.text[..self.text.len() - after]
    }

    #[doc(hidden)]
    pub fn location(&self) -> Location {
        let end = self.text.len();
        let file = &self.text[end - self.file_length as usize..end];
        Location { file: Cow::Borrowed(file), line: self.line, column: self.column }
    }

    /// Orders entries as they are written. Those of one macro call go by name.
    #[doc(hidden)]
    pub fn position(&self) -> (u32, u32, &'static str) {
        (self.line, self.column, self.text)
    }

    #[doc(hidden)]
    pub fn raw_annotations(&self) -> &'static [RawAnnotation] {
        match self.kind {
            Kind::Test(Function { raw_annotations, .. })
            | Kind::Suite(Mount { raw_annotations, .. }) => raw_annotations,
            Kind::Defaults(raw_annotations) => raw_annotations,
            _ => &[],
        }
    }

    #[doc(hidden)]
    pub fn wants(&self) -> Wants {
        if let Kind::Test(function) = self.kind { function.wants } else { &[] }
    }

    /// Whether it is a test that runs. Like libtest, we pass over a `#[test]` in a function's body.
    #[doc(hidden)]
    pub fn is_test(&self) -> bool {
        let real_path = match self.kind {
            Kind::Plain(_, type_name) => type_name(),
            Kind::Test(Function { type_name: Some(type_name), .. }) => type_name(),
            Kind::Test(_) => return true,
            _ => return false,
        };
        // The two may spell raw identifiers differently.
        real_path.len() == self.text.len() - self.file_length as usize
            || real_path.matches("::").count() <= self.path().matches("::").count()
            // `#[replace_main]` puts a test named `main` in a block, out of the real one's way.
            || real_path.strip_suffix("::_::main") == Some(self.module())
    }
}
