//! All of a binary's tests that the selection could want, with its mounted suites listed.

use super::Main;
use crate::leak::keep_reachable;
use crate::model::{Attempt, Source, Test};
use crate::schedule::Handling;
use crate::select::{self, Selection};
use crate::worker::protocol::{BuiltInDriver, Listing};
use crate::{registry, suites};

/// The name of the entry that stands for a whole binary whose tests are not known.
pub const LISTING: &str = "(listing)";

#[derive(Default)]
pub struct Catalog {
    /// In order of name.
    pub tests: Vec<Test>,
    /// The results of suites that stand as one entry, by that entry's key.
    pub decided: Vec<Attempt>,
    pub handling: Vec<(Source, Handling)>,
    /// Native tests that were left out because they do not have the one name asked for.
    pub passed_over: usize,
    /// The names of the mounted suites' tests.
    pub mounted: Vec<&'static str>,
    /// The mounted suites whose tests are not known.
    pub unlisted: Vec<&'static str>,
    pub warnings: Vec<String>,
}

pub type Lister<'a> = &'a mut dyn FnMut(&[Test]) -> Result<Vec<Result<Listing, Attempt>>, String>;

impl Catalog {
    /// `list` is called only if a mounted suite could hold a selected test. Without `native`, this
    /// process has no tests of its own.
    pub fn gather(
        selection: &Selection,
        native: bool,
        built_in_drivers: &[BuiltInDriver],
        explain: bool,
        main: &Main,
        list: Lister,
    ) -> Result<Self, String> {
        let only = selection.only_name().filter(|_| !explain);
        let mut warnings = Vec::new();
        let mut tests = if native { suites::tests(only, &mut warnings)? } else { Vec::new() };
        let mut mounts: Vec<Test> = Vec::new();
        if registry::get().has_mounts {
            mounts.extend(tests.extract_if(.., |test| test.source != Source::Native));
        }
        let passed_over = if only.is_some() { suites::count() - tests.len() } else { 0 };
        for source in built_in_drivers.iter().map(BuiltInDriver::source) {
            let name = if source == Source::DOCTESTS { "doctests" } else { LISTING };
            mounts.push(Test { source, case: "", may_branch: true, ..Test::named(name) });
        }
        let unlisted = mounts.extract_if(.., |mount| {
            let is_undue = |built_in: &BuiltInDriver| {
                built_in.source() == Source::DOCTESTS
                    && main.doctests.is_some_and(|driver| !(driver.are_due)(built_in))
            };
            (mount.source != Source::FOREIGN && !selection.might_enter(mount))
                || (mount.source == Source::DOCTESTS && built_in_drivers.iter().any(is_undue))
        });
        let unlisted = unlisted.map(|mount| mount.name).collect();
        let mut catalog = Self { tests, passed_over, unlisted, warnings, ..Self::default() };
        for mount in mounts.iter_mut().filter(|mount| !mount.source.is_built_in()) {
            if let Some(node) =
                only.and_then(|name| name.strip_prefix(mount.name)?.strip_prefix("::"))
            {
                mount.case = keep_reachable(node.to_owned().leak());
                catalog.unlisted.push(mount.name);
            }
        }
        if !mounts.is_empty() {
            for (mount, listing) in mounts.iter().zip(list(&mounts)?) {
                catalog.add(mount, listing, main.module);
            }
        }
        select::sort_by_name(&mut catalog.tests);
        catalog.refuse_duplicates()?;
        Ok(catalog)
    }

    fn add(&mut self, mount: &Test, listing: Result<Listing, Attempt>, crate_name: &'static str) {
        let Listing { leaves, batching, is_external } = match listing {
            Ok(listing) => listing,
            Err(attempt) => {
                let key = self.decided.len() as u32;
                self.decided.push(attempt);
                self.unlisted.push(mount.name);
                let entry =
                    Test { source: Source::Harness, key, case: mount.name, ..mount.clone() };
                return self.tests.push(entry);
            }
        };
        self.handling.push((mount.source, Handling { batching, is_external }));
        let mut shared = mount.annotations;
        for (node, annotations) in leaves {
            if annotations != *shared {
                shared = annotations.leak();
            }
            let (name, (suite, case)) = if mount.source == Source::FOREIGN {
                let name: &str = keep_reachable(node.name.into_owned().leak());
                (name, name.rsplit_once("::").unwrap_or((crate_name, name)))
            } else {
                let name: &str = keep_reachable(format!("{}::{}", mount.name, node.name).leak());
                (name, (mount.suite, &name[mount.name.len() + "::".len()..]))
            };
            self.mounted.push(name);
            self.tests.push(Test {
                name,
                suite,
                case,
                location: node.location.or_else(|| mount.location.clone()),
                annotations: shared,
                key: node.key,
                may_branch: node.may_branch,
                ..mount.clone()
            });
        }
    }

    fn refuse_duplicates(&self) -> Result<(), String> {
        let mut rest = self.tests.as_slice();
        while let [first, later @ ..] = rest {
            if let [second, ..] = later
                && first.name.len() == second.name.len()
                && first.name == second.name
            {
                let places = [first, second]
                    .map(|test| test.location.as_ref().map(|at| format!("\n    {at}")));
                let places: String = places.into_iter().flatten().collect();
                return Err(format!("two tests are named `{}`{places}", first.name));
            }
            rest = later;
        }
        Ok(())
    }
}
