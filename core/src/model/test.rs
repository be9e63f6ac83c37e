//! A test's identity: its names, where it is written and what runs it.

use super::{Annotations, Location};
use crate::leak::keep_reachable;
use crate::wire::{Wire, wire};

/// Which driver runs a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A function of the test binary.
    Native,
    /// The mounted suite with this registry key.
    Suite(u32),
    /// None: the entry stands for something that failed outside any test, such as a listing.
    Harness,
}
wire!(enum Source { 0 => Native, 1 => Suite(key), 2 => Harness });

impl Source {
    /// The doctests of the binary's library.
    pub const DOCTESTS: Self = Self::Suite(u32::MAX);
    /// A test binary of another harness, whose tests keep the names that it gives them.
    pub const FOREIGN: Self = Self::Suite(u32::MAX - 1);

    /// Whether the run mounts it, rather than the program's own code.
    pub fn is_built_in(self) -> bool {
        matches!(self, Self::DOCTESTS | Self::FOREIGN)
    }
}

/// One listed test. Its text lasts as long as the run, which keeps it cheap to make and to move.
#[derive(Clone, Debug)]
pub struct Test {
    /// As libtest spells it: `parser::tests::empty`.
    pub name: &'static str,
    /// The module path (the crate's name at the root), or the name a driver is mounted under.
    pub suite: &'static str,
    /// The rest of the name. For a mounted driver, the name of its node.
    pub case: &'static str,
    pub location: Option<Location>,
    pub annotations: &'static Annotations,
    /// A parametrised case's, as written. Empty for any other test.
    pub arguments: &'static str,
    pub source: Source,
    /// The driver's own number for it.
    pub key: u32,
    /// Whether it may turn out to have children that have no name until it runs.
    pub may_branch: bool,
    /// Index of its [`Target`] among those of the run.
    pub target: u32,
}
wire!(struct Test { name, suite, case, location, annotations, arguments, source, key, may_branch, target });

impl Wire for &'static Annotations {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_plain().put(out);
        if !self.is_plain() {
            Annotations::put(self, out);
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(if bool::take(input)? {
            Annotations::none()
        } else {
            Annotations::take(input)?.leak()
        })
    }
}

impl Test {
    /// A plain native test, from a name such as `suite::case`. One without `::` is its own suite.
    pub fn named(name: impl Into<String>) -> Self {
        let name: &'static str = keep_reachable(name.into().leak());
        let (suite, case) = name.rsplit_once("::").unwrap_or((name, name));
        Self {
            name,
            suite,
            case,
            location: None,
            annotations: Annotations::none(),
            arguments: "",
            source: Source::Native,
            key: 0,
            may_branch: false,
            target: 0,
        }
    }
}

/// Whether `name` is `node`, or below it.
pub fn is_within(name: &str, node: &str) -> bool {
    matches!(name.as_bytes().strip_prefix(node.as_bytes()), Some([] | [b':', b':', ..]))
}

/// The kind of cargo target that a test binary was built from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum TargetKind {
    Lib,
    Bin,
    Test,
    Bench,
    Example,
}
wire!(enum TargetKind { 0 => Lib, 1 => Bin, 2 => Test, 3 => Bench, 4 => Example });

impl TargetKind {
    /// Cargo's word for it, which also names its table in a manifest.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lib => "lib",
            Self::Bin => "bin",
            Self::Test => "test",
            Self::Bench => "bench",
            Self::Example => "example",
        }
    }
}

/// A test binary, as cargo knows it.
#[derive(Clone, Debug, PartialEq)]
#[doc(hidden)]
pub struct Target {
    pub package: String,
    pub kind: TargetKind,
    /// The name that follows `--test` or `--bin`.
    pub name: String,
}
wire!(struct Target { package, kind, name });

impl Target {
    /// A name that is unique in the workspace, and is nextest's for the same binary.
    pub fn id(&self) -> String {
        let Self { package, name, .. } = self;
        match self.kind {
            TargetKind::Lib => package.clone(),
            TargetKind::Test => format!("{package}::{name}"),
            kind => format!("{package}::{}/{name}", kind.name()),
        }
    }

    /// The arguments that make `cargo test` run this binary alone.
    pub fn cargo_arguments(&self) -> Vec<&str> {
        let flag = match self.kind {
            TargetKind::Lib => return vec!["-p", &self.package, "--lib"],
            TargetKind::Bin => "--bin",
            TargetKind::Test => "--test",
            TargetKind::Bench => "--bench",
            TargetKind::Example => "--example",
        };
        vec!["-p", &self.package, flag, &self.name]
    }
}
