//! Decides what becomes of each target, and works out the new text of every file. It writes none.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use toml_edit::Value;

use super::decisions::{DOCTEST_HOST, Decision, Decisions, doctest_host_path, new_requirements};
use super::files::Texts;
use super::fixes::{self, Request};
use super::origin::Origin;
use super::{obstacles, sharing};
use crate::manifest::{Manifest, Section};
use crate::project::{Project, Target};
use crate::source::{Source, Sources};
use crate::text;

const DOCTEST_HOST_TEXT: &str = "\
//! Runs the doctests of the library, which has `test = false`.

#[macro_use(test, test_case)]
extern crate verdicts as core;
verdicts::main!(doctests = true);
";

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
    pub fn new(
        project: &Project,
        origin: &Origin,
        decisions: &Decisions,
        read: &Texts,
    ) -> Result<Self> {
        let sources = project.sources.clone();
        let mut planner =
            Planner { project, origin, sources, manifests: BTreeMap::new(), notes: Vec::new() };
        for (path, text) in read {
            planner.manifests.insert(path.clone(), Manifest::parse(text)?);
        }
        for (&index, decision) in decisions {
            match decision {
                Decision::Converted(_) if project.targets[index].has_only_doctests() => {
                    planner.host_doctests(&project.targets[index])?
                }
                Decision::Converted(lints) => planner.convert(index, lints)?,
                Decision::HelpersOnly => {
                    planner.set(&project.targets[index], vec![("test", false.into())])
                }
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
        let request = Request {
            modules: &modules,
            section: target.section,
            is_2015: target.is_2015(),
            has_required_features: requirements.is_some(),
            arguments: self.arguments(target).into(),
            lints,
            is_documented: &is_documented,
        };
        fixes::apply(&request, &mut self.sources)?;
        self.note_side_effects(index);
        Ok(())
    }

    /// Giving the library a test binary would also run unit tests that its owner turned off.
    fn host_doctests(&mut self, library: &Target) -> Result<()> {
        self.set(library, vec![("doctest", false.into())]);
        self.manifests.entry(library.manifest.clone()).and_modify(|manifest| {
            let keys = vec![("harness", false.into())];
            manifest.set_target(Section::Test, DOCTEST_HOST, library.is_2015(), keys);
        });
        self.sources.0.insert(doctest_host_path(library), Source::new(DOCTEST_HOST_TEXT.into())?);
        self.depend(library)
    }

    /// What goes between the parentheses of `main!`.
    fn arguments(&self, target: &Target) -> &'static str {
        let mut same_root = sharing::same_root(self.project, target).peekable();
        let is_alone = same_root.peek().is_none();
        if !same_root.chain([target]).any(|it| it.described.doctest) {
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
        if obstacles::has_benchmarks(sources, modules) {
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
        if fixes::has_own_core(sources, modules).is_some() {
            let note =
                "had a module `core`, which is now `own_core`, in the names of its tests too";
            self.notes.push((index, note.into()));
        }
    }

    fn set(&mut self, target: &Target, keys: Vec<(&str, Value)>) {
        if let Some(manifest) = self.manifests.get_mut(&target.manifest) {
            manifest.set_target(target.section, &target.described.name, target.is_2015(), keys);
        }
    }

    fn depend(&mut self, target: &Target) -> Result<()> {
        let mut dependencies = target.package.dependencies.iter();
        if dependencies.any(|it| it.name == "verdicts" && it.target.is_none()) {
            return Ok(());
        }
        let (root, own) = (self.project.root.join("Cargo.toml"), target.manifest.clone());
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

/// The manifests that a plan may edit.
pub fn read_manifests(project: &Project) -> Result<Texts> {
    let mut texts = Texts::new();
    for path in project
        .targets
        .iter()
        .map(|it| it.manifest.clone())
        .chain([project.root.join("Cargo.toml")])
    {
        if let Entry::Vacant(entry) = texts.entry(path.clone()) {
            entry.insert(text::read(&path)?);
        }
    }
    Ok(texts)
}
