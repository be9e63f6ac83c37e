//! What the macros put in a test binary: tests, suites, setups and defaults, as static data.
//!
//! An entry's key is its index, which is the same in every process of one binary.

mod build;
mod declared;
mod entry;
mod executor;
mod fixtures;
mod parallel;
mod raw_annotations;
mod scopes;
mod yielded;

use std::sync::OnceLock;

pub use build::Build;
pub use declared::Declared;
pub use entry::{
    Entry, Function, Kind, Mount, Per, SetUp, Setup, Teardown, Wants, entry, library_entry, mount,
    plain, type_name,
};
pub use fixtures::{Fixtures, Shared, Value};
pub use raw_annotations::{RawAnnotation, Time, When};
pub use scopes::{Level, Scopes};
pub use yielded::{Made, Textual, Yielded, given_types};

crate::sys::collection!(Entry);

pub struct Registry {
    pub entries: &'static [Entry],
    /// The length of the crate's name, or `None` if the marker of `main!` is not here.
    pub crate_length: Option<usize>,
    pub scopes: Scopes,
    pub has_mounts: bool,
}

pub fn get() -> &'static Registry {
    static REGISTRY: OnceLock<Registry> = OnceLock::new();
    REGISTRY.get_or_init(|| {
        let entries = collected();
        let (mut crate_length, mut has_mounts) = (None, false);
        let mut scoped = Vec::new();
        // Every process pays for this loop, and unoptimised iterators would triple its time.
        let mut rest = entries;
        while let [entry, later @ ..] = rest {
            match entry.kind {
                Kind::Marker => crate_length = entry.path().find("::"),
                Kind::Defaults(_) | Kind::Setup(..) | Kind::Teardown(..) => scoped.push(entry),
                Kind::Suite(_) => has_mounts = true,
                Kind::Plain(..) | Kind::Test(_) | Kind::Promise(_) => {}
            }
            rest = later;
        }
        Registry { entries, crate_length, scopes: Scopes::new(scoped), has_mounts }
    })
}

impl Registry {
    /// The entry's path without the crate: for a test, its name.
    pub fn name(&self, entry: &Entry) -> &'static str {
        &entry.text[self.name_start()..entry.text.len() - entry.file_length as usize]
    }

    /// The name of a setup or teardown. One for the workspace may be another crate's.
    pub fn fixture_name(&self, entry: &Entry) -> &'static str {
        match entry.kind {
            Kind::Setup(Per::Workspace, _) | Kind::Teardown(Per::Workspace, _) => entry.path(),
            _ => self.name(entry),
        }
    }

    /// Where in an entry's text its name starts.
    pub fn name_start(&self) -> usize {
        match self.crate_length {
            Some(length) => length + "::".len(),
            None => 0,
        }
    }

    /// The entry's annotations on top of its modules' defaults; `None` if there are none at all.
    pub fn declared(&self, entry: &Entry) -> Option<Declared> {
        let own = entry.raw_annotations();
        if own.is_empty() && !self.scopes.has_defaults() {
            return None;
        }
        let mut declared = Declared::default();
        declared.add(own);
        for raw_annotations in self.scopes.defaults(entry.module()) {
            declared.add(raw_annotations);
        }
        declared.add_implied_groups(entry);
        (!declared.is_empty()).then_some(declared)
    }
}
