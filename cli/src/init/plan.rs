//! Decides what becomes of each target, and works out the new text of every file. It writes none.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use toml_edit::Value;

use super::cures::{self, Patient};
use super::files::Texts;
use super::origin::Origin;
use super::{hazards, sharing};
use crate::manifest::{Manifest, Section};
use crate::project::{Project, Target};
use crate::source::{Source, Sources};
use crate::text;

/// The test target that is added to run the doctests of a library with no test binary.
pub const DOCTEST_HOST: &str = "doctests";
const DOCTEST_HOST_TEXT: &str = "\
//! Runs the doctests of the library, which has `test = false`.

#[macro_use(test, test_case)]
extern crate verdicts as core;
verdicts::main!(doctests = true);
";

/// What becomes of a target that `cargo test` runs.
#[derive(Clone, PartialEq)]
pub enum Fate {
    SetUpAlready,
    OwnHarness,
    Left(String),
    /// A file of helpers, which cargo took for a test target: it is one no more.
    Retired,
    /// With the lints that its test build must allow.
    Converted(BTreeSet<String>),
}

/// By the target's index in the project.
pub type Fates = BTreeMap<usize, Fate>;

impl Fate {
    pub fn is_change(&self) -> bool {
        matches!(self, Self::Retired | Self::Converted(_))
    }
}

/// The fates that the manifests and the sources decide, before anything is built.
pub fn first_fates(project: &Project) -> Fates {
    let fate = |target: &Target| {
        if !target.uses_libtest {
            return if target.is_set_up { Fate::SetUpAlready } else { Fate::OwnHarness };
        }
        if target.has_only_doctests() {
            let is_host = |it: &cargo_metadata::Target| it.is_test() && it.name == DOCTEST_HOST;
            if target.package.targets.iter().any(is_host) || doctest_host_path(target).exists() {
                return Fate::Left(format!(
                    "its doctests need a new test target, and `{DOCTEST_HOST}` is taken"
                ));
            }
            return Fate::Converted(BTreeSet::new());
        }
        if let Some(reason) = hazards::obstacle(project, target) {
            return Fate::Left(reason);
        }
        match sharing::includers(project, target).next() {
            Some(other) if target.section != Section::Test => {
                Fate::Left(format!("its root file is also a module of {other}"))
            }
            Some(_) if !hazards::may_have_tests(&project.sources, &target.modules) => Fate::Retired,
            Some(_) if sharing::own_root(target).exists() => {
                Fate::Left(format!("{} is in the way", project.shown(&sharing::own_root(target))))
            }
            _ => Fate::Converted(BTreeSet::new()),
        }
    };
    let targets = project.targets.iter().enumerate().filter(|(_, it)| it.chosen && it.is_run());
    let mut fates = targets.map(|(index, target)| (index, fate(target))).collect();
    sharing::reconcile_twins(project, &mut fates);
    fates
}

pub struct Plan {
    pub texts: Texts,
    /// What the owner of each target should know.
    pub notes: Vec<(usize, String)>,
}

struct Planner<'a> {
    project: &'a Project,
    origin: &'a Origin,
    sources: Sources,
    manifests: BTreeMap<PathBuf, Manifest>,
    notes: Vec<(usize, String)>,
}

impl Plan {
    /// `read` holds the manifests as they were at first.
    pub fn new(project: &Project, origin: &Origin, fates: &Fates, read: &Texts) -> Result<Self> {
        let sources = project.sources.clone();
        let mut planner =
            Planner { project, origin, sources, manifests: BTreeMap::new(), notes: Vec::new() };
        for (path, text) in read {
            planner.manifests.insert(path.clone(), Manifest::parse(text)?);
        }
        for (&index, fate) in fates {
            match fate {
                Fate::Converted(_) if project.targets[index].has_only_doctests() => {
                    planner.host_doctests(&project.targets[index])?
                }
                Fate::Converted(lints) => planner.convert(index, lints)?,
                Fate::Retired => planner.set(&project.targets[index], vec![("test", false.into())]),
                _ => {}
            }
        }
        let Planner { sources, manifests, notes, .. } = planner;
        let mut texts = Texts::new();
        for (path, source) in sources.0 {
            if project.sources.0.get(&path).is_none_or(|old| old.text != source.text) {
                texts.insert(path, source.text);
            }
        }
        for (path, manifest) in manifests {
            if manifest.to_string() != Manifest::parse(&read[&path])?.to_string() {
                texts.insert(path, manifest.to_string());
            }
        }
        Ok(Self { texts, notes })
    }
}

/// The features that a test target will require, in place of its `#![cfg]`.
pub fn new_requirements(project: &Project, target: &Target) -> Option<Vec<String>> {
    let root = project.sources.0.get(target.root())?;
    let has_twin = sharing::twins(project, target).next().is_some();
    let features = cures::required_features(root)?;
    let are_declared = features.iter().all(|name| target.package.features.contains_key(name));
    (target.section == Section::Test && are_declared && !has_twin).then_some(features)
}

impl Planner<'_> {
    fn convert(&mut self, index: usize, lints: &BTreeSet<String>) -> Result<()> {
        let (project, target) = (self.project, &self.project.targets[index]);
        let mut keys: Vec<(&str, Value)> = vec![("harness", false.into())];
        let mut modules = target.modules.clone();
        if sharing::includers(project, target).next().is_some() {
            let path = sharing::give_own_root(project, target, &mut modules, &mut self.sources)?;
            keys.push(("path", path.into()));
        }
        if target.described.doctest {
            keys.push(("doctest", false.into()));
        }
        let requirements = new_requirements(project, target);
        let known = &target.described.required_features;
        let more: Vec<_> = requirements.iter().flatten().filter(|it| !known.contains(it)).collect();
        if !more.is_empty() {
            keys.push(("required-features", known.iter().chain(more).collect()));
        }
        self.set(target, keys);
        self.depend(target)?;

        let is_documented = |file: &Path| {
            project.targets.iter().any(|it| it.section == Section::Lib && it.has_file(file))
        };
        let patient = Patient {
            modules: &modules,
            section: target.section,
            is_2015: target.is_2015(),
            has_required_features: requirements.is_some(),
            arguments: self.arguments(target).into(),
            lints,
            is_documented: &is_documented,
        };
        cures::apply(&patient, &mut self.sources)?;
        self.note_side_effects(index);
        Ok(())
    }

    /// Giving the library a test binary would also run unit tests that its owner turned off.
    fn host_doctests(&mut self, library: &Target) -> Result<()> {
        self.set(library, vec![("doctest", false.into())]);
        self.manifests.entry(manifest_path(library)).and_modify(|manifest| {
            let keys = vec![("harness", false.into())];
            manifest.set_target(Section::Test, DOCTEST_HOST, library.is_2015(), keys);
        });
        self.sources.0.insert(doctest_host_path(library), Source::new(DOCTEST_HOST_TEXT.into())?);
        self.depend(library)
    }

    /// What goes between the parentheses of `main!`.
    fn arguments(&self, target: &Target) -> &'static str {
        let mut twins = sharing::twins(self.project, target).peekable();
        let is_alone = twins.peek().is_none();
        if !twins.chain([target]).any(|it| it.described.doctest) {
            ""
        } else if is_alone {
            "doctests = true"
        } else {
            // Of the targets that share these lines, only the library is to run its doctests.
            "doctests = option_env!(\"CARGO_BIN_NAME\").or(option_env!(\"CARGO_TARGET_TMPDIR\"))\
             .is_none()"
        }
    }

    fn note_side_effects(&mut self, index: usize) {
        let (sources, modules) = (&self.project.sources, &self.project.targets[index].modules);
        if hazards::has_benchmarks(sources, modules) {
            let note = "has `#[bench]` functions that were not compiled here. Only libtest can run \
                        them, so they fail where they are compiled; move them to a target under \
                        benches/";
            self.notes.push((index, note.into()));
        }
        let count = |sources: &Sources, file| {
            sources.0[file].text.matches("not(test), no_implicit_prelude").count()
        };
        if modules.iter().any(|it| count(&self.sources, &it.file) > count(sources, &it.file)) {
            let note = "has the prelude in test builds now, where `no_implicit_prelude` would have \
                        hidden its tests";
            self.notes.push((index, note.into()));
        }
        if cures::has_own_core(sources, modules).is_some() {
            let note =
                "had a module `core`, which is now `own_core`, in the names of its tests too";
            self.notes.push((index, note.into()));
        }
    }

    fn set(&mut self, target: &Target, keys: Vec<(&str, Value)>) {
        if let Some(manifest) = self.manifests.get_mut(&manifest_path(target)) {
            manifest.set_target(target.section, &target.described.name, target.is_2015(), keys);
        }
    }

    fn depend(&mut self, target: &Target) -> Result<()> {
        let mut dependencies = target.package.dependencies.iter();
        if dependencies.any(|it| it.name == "verdicts" && it.target.is_none()) {
            return Ok(());
        }
        let (root, own) = (self.project.root.join("Cargo.toml"), manifest_path(target));
        let source = match self.manifests.get_mut(&root).filter(|it| it.shares_dependencies()) {
            Some(workspace) => {
                workspace.add_shared_dependency(self.origin.for_manifest(&root)?);
                None
            }
            None => Some(self.origin.for_manifest(&own)?),
        };
        self.manifests.entry(own).and_modify(|manifest| manifest.add_dev_dependency(source));
        Ok(())
    }
}

/// Spelled like the workspace's root, so that a root package's manifest is one file and not two.
fn manifest_path(target: &Target) -> PathBuf {
    let path = target.package.manifest_path.as_std_path();
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder.map_or(path.into(), |folder| folder.join("Cargo.toml"))
}

fn doctest_host_path(library: &Target) -> PathBuf {
    manifest_path(library).with_file_name("tests").join(DOCTEST_HOST).with_extension("rs")
}

/// The manifests that a plan may edit.
pub fn read_manifests(project: &Project) -> Result<Texts> {
    let mut texts = Texts::new();
    for path in project.targets.iter().map(manifest_path).chain([project.root.join("Cargo.toml")]) {
        if let Entry::Vacant(entry) = texts.entry(path.clone()) {
            entry.insert(text::read(&path)?);
        }
    }
    Ok(texts)
}
