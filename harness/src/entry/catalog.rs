//! All of a binary's tests that the selection could want, with its mounted suites listed.

use crate::driver::Batching;
use crate::model::{Attempt, Source, Test};
use crate::select::{self, Selection};
use crate::worker::protocol::{GUEST, Listing};
use crate::{registry, suites};

#[derive(Default)]
pub struct Catalog {
    /// In order of name.
    pub tests: Vec<Test>,
    /// The results of suites that stand as one entry, by that entry's key.
    pub foregone: Vec<Attempt>,
    pub batching: Vec<(Source, Batching)>,
    /// Native tests that were left out because they do not have the one name asked for.
    pub passed_over: usize,
    /// The names of the mounted suites' tests.
    pub mounted: Vec<&'static str>,
    /// The mounted suites whose tests are not known.
    pub unlisted: Vec<&'static str>,
}

pub type Lister<'a> = &'a mut dyn FnMut(&[Test]) -> Result<Vec<Result<Listing, Attempt>>, String>;

impl Catalog {
    /// `list` is called only if a mounted suite could hold a selected test.
    pub fn gather(
        selection: &Selection,
        doctests: bool,
        explain: bool,
        list: Lister,
    ) -> Result<Self, String> {
        let only = selection.only_name().filter(|_| !explain);
        let mut tests = suites::tests(only)?;
        let mut mounts: Vec<Test> = Vec::new();
        if registry::get().has_mounts {
            mounts.extend(tests.extract_if(.., |test| test.source != Source::Native));
        }
        let passed_over = if only.is_some() { suites::count() - tests.len() } else { 0 };
        if doctests {
            let source = Source::Suite(GUEST);
            mounts.push(Test { source, case: "", may_branch: true, ..Test::named("doctests") });
        }
        let unlisted = mounts.extract_if(.., |mount| !selection.might_enter(mount));
        let unlisted = unlisted.map(|mount| mount.name).collect();
        let mut catalog = Self { tests, passed_over, unlisted, ..Self::default() };
        if !mounts.is_empty() {
            for (mount, listing) in mounts.iter().zip(list(&mounts)?) {
                catalog.add(mount, listing);
            }
        }
        select::sort_by_name(&mut catalog.tests);
        catalog.refuse_duplicates()?;
        Ok(catalog)
    }

    fn add(&mut self, mount: &Test, listing: Result<Listing, Attempt>) {
        let Listing { leaves, batching } = match listing {
            Ok(listing) => listing,
            Err(attempt) => {
                let key = self.foregone.len() as u32;
                self.foregone.push(attempt);
                self.unlisted.push(mount.name);
                let entry =
                    Test { source: Source::Harness, key, case: mount.name, ..mount.clone() };
                return self.tests.push(entry);
            }
        };
        self.batching.push((mount.source, batching));
        let mut shared = mount.annotations;
        for (node, mut annotations) in leaves {
            // Without evaluation the listing has only the driver's own.
            if !annotations.unevaluated && !mount.annotations.unevaluated {
                annotations.inherit(mount.annotations);
            }
            if annotations != *shared {
                shared = annotations.leak();
            }
            let name: &str = format!("{}::{}", mount.name, node.name).leak();
            self.mounted.push(name);
            self.tests.push(Test {
                name,
                case: &name[mount.name.len() + "::".len()..],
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
