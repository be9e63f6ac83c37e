//! A driver's name for a test or a group of tests.

use std::borrow::Cow;

use crate::model::{Location, Source, Test};
use crate::wire::wire;

/// A test or a group of tests, named from the driver's root down: `Parser::empty`.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    #[doc(hidden)]
    pub name: Cow<'static, str>,
    #[doc(hidden)]
    pub key: u32,
    #[doc(hidden)]
    pub location: Option<Location>,
    #[doc(hidden)]
    pub may_branch: bool,
}
wire!(struct Node { name, key, location, may_branch });

impl Node {
    /// A node with this whole name.
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        Self { name: name.into(), key: 0, location: None, may_branch: false }
    }

    /// The node that a listed test came from.
    #[doc(hidden)]
    pub fn of(test: &Test) -> Self {
        let Test { key, may_branch, .. } = *test;
        let name = if matches!(test.source, Source::FOREIGN) { test.name } else { test.case };
        Self { name: name.into(), key, location: test.location.clone(), may_branch }
    }

    /// A node below this one.
    pub fn child(&self, name: &str) -> Self {
        Self::new(format!("{}::{name}", self.name))
    }

    /// Attaches a number of the driver's own, such as an index, that comes back with the node.
    pub fn with_key(self, key: u32) -> Self {
        Self { key, ..self }
    }

    /// Says where the test is written.
    pub fn at(self, file: impl Into<String>, line: u32) -> Self {
        Self { location: Some(Location { file: file.into().into(), line, column: 1 }), ..self }
    }

    /// Says that running it may report subtests, so that a filter which names one selects it.
    pub fn with_subtests(self) -> Self {
        Self { may_branch: true, ..self }
    }

    /// The name, without that of the suite.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number given to [`with_key`](Self::with_key), or 0.
    pub fn key(&self) -> u32 {
        self.key
    }

    /// The file given to [`at`](Self::at).
    pub fn file(&self) -> Option<&str> {
        self.location.as_ref().map(|location| &*location.file)
    }
}
