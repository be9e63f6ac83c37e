//! What becomes of each target, as far as the manifests and the sources tell.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{fixes, obstacles, roots};
use crate::manifest::Section;
use crate::project::{Project, Target};

/// The test target that is added to run the doctests of a library with no test binary.
pub const DOCTEST_HOST: &str = "doctests";
pub const DOCTEST_HOST_TEXT: &str = "\
//! Runs the doctests of the library, which has `test = false`.

#[macro_use(test, test_case)]
extern crate verdicts as core;
verdicts::main!(doctests = true);
";

/// What becomes of a target that `cargo test` runs.
#[derive(Clone, PartialEq)]
pub enum Decision {
    SetUpAlready,
    OwnHarness,
    /// Its manifest says `harness = true`.
    KeepsLibtest,
    Left(String),
    /// A file of helpers, which cargo took for a test target: it is one no more.
    HelpersOnly,
    /// With the lints that its test build must allow.
    Converted(BTreeSet<String>),
}

/// By the target's index in the project.
pub type Decisions = BTreeMap<usize, Decision>;

impl Decision {
    pub fn is_change(&self) -> bool {
        matches!(self, Self::HelpersOnly | Self::Converted(_))
    }
}

/// The decisions that the manifests and the sources decide, before anything is built.
pub fn first(project: &Project) -> Decisions {
    let decision = |target: &Target| {
        if !target.uses_libtest() {
            return if target.is_set_up { Decision::SetUpAlready } else { Decision::OwnHarness };
        }
        if target.harness == Some(true) {
            return Decision::KeepsLibtest;
        }
        if target.has_only_doctests() {
            let is_host = |it: &cargo_metadata::Target| it.is_test() && it.name == DOCTEST_HOST;
            if target.package.targets.iter().any(is_host) || doctest_host_path(target).exists() {
                return Decision::Left(format!(
                    "its doctests need a new test target, and `{DOCTEST_HOST}` is taken"
                ));
            }
            return Decision::Converted(BTreeSet::new());
        }
        if let Some(reason) = obstacles::obstacle(project, target) {
            return Decision::Left(reason);
        }
        match roots::includers(project, target).next() {
            Some(other) if target.section != Section::Test => {
                Decision::Left(format!("its root file is also a module of {other}"))
            }
            Some(_) if !obstacles::may_have_tests(&project.sources, &target.modules) => {
                Decision::HelpersOnly
            }
            Some(_) if roots::own_root(target).exists() => {
                Decision::Left(format!("{} is in the way", project.shown(&roots::own_root(target))))
            }
            _ => Decision::Converted(BTreeSet::new()),
        }
    };
    let targets = project.targets.iter().enumerate().filter(|(_, it)| it.chosen && it.is_run());
    let mut decisions = targets.map(|(index, target)| (index, decision(target))).collect();
    align_same_roots(project, &mut decisions);
    decisions
}

/// Targets with one root file are converted together, allowing the same lints, or not at all.
pub fn align_same_roots(project: &Project, decisions: &mut Decisions) {
    let before = decisions.clone();
    for (index, decision) in decisions {
        let Decision::Converted(lints) = decision else { continue };
        let mut all_lints = BTreeSet::new();
        let root = project.targets[*index].root();
        let mut sharers = project.targets.iter().enumerate().filter(|(_, it)| it.root() == root);
        let staying = sharers.find(|(other, _)| match before.get(other) {
            Some(Decision::Converted(lints)) => {
                all_lints.extend(lints.clone());
                false
            }
            _ => true,
        });
        match staying {
            Some((_, other)) => {
                *decision =
                    Decision::Left(format!("it has the same root file as {other}, which stays"));
            }
            None => *lints = all_lints,
        }
    }
}

/// The features that a test target will require, in place of its `#![cfg]`.
pub fn new_requirements(project: &Project, target: &Target) -> Option<Vec<String>> {
    let root = project.sources.0.get(target.root())?;
    let shares_root = roots::same_root(project, target).next().is_some();
    let features = fixes::required_features(root)?;
    let are_declared = features.iter().all(|name| target.package.features.contains_key(name));
    (target.section == Section::Test && are_declared && !shares_root).then_some(features)
}

pub fn doctest_host_path(library: &Target) -> PathBuf {
    library.manifest.with_file_name("tests").join(DOCTEST_HOST).with_extension("rs")
}
