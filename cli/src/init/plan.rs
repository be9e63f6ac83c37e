//! Works out the new text of every file from the decisions. It writes none.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use toml_edit::Value;

use super::decisions::{
    DOCTEST_HOST, DOCTEST_HOST_TEXT, Decision, Decisions, doctest_host_path, new_requirements,
};
use super::files::Texts;
use super::fixes::{self, Request};
use super::origin::Origin;
use super::{format, obstacles, roots};
use crate::manifest::{Manifest, Section};
use crate::project::{Project, Target};
use crate::source::{Source, Sources};

pub struct Plan {
    pub texts: Texts,
    /// What the user should know.
    pub notes: Vec<String>,
}

struct Planner<'a> {
    project: &'a Project,
    origin: &'a Origin,
    sources: Sources,
    manifests: BTreeMap<PathBuf, Manifest>,
    notes: Vec<String>,
}

impl Plan {
    pub fn new(
        project: &Project,
        origin: &Origin,
        profile: &Texts,
        decisions: &Decisions,
    ) -> Result<Self> {
        let (sources, manifests) = (project.sources.clone(), project.manifests.clone());
        let mut planner = Planner { project, origin, sources, manifests, notes: Vec::new() };
        for (&index, decision) in decisions {
            match decision {
                Decision::Converted(_) if project.targets[index].has_only_doctests() => {
                    planner.host_doctests(&project.targets[index])?
                }
                Decision::Converted(lints) => planner.convert(index, lints)?,
                Decision::HelpersOnly => {
                    let target = &project.targets[index];
                    let manifest = planner.manifests.entry(target.manifest.clone());
                    manifest.and_modify(|it| {
                        it.turn_off_test(&target.described.name, target.is_2015())
                    });
                }
                _ => {}
            }
        }
        let Planner { sources, manifests, mut notes, .. } = planner;
        let mut texts: Texts = project.changed_sources(sources).collect();
        notes.extend(format::keep_formatted(project, &mut texts)?);
        texts.extend(project.changed_manifests(manifests));
        if project.targets.iter().all(|it| !it.depends_on_verdicts())
            && decisions.values().any(|it| matches!(it, Decision::Converted(_)))
        {
            texts.extend(profile.clone());
        }
        Ok(Self { texts, notes })
    }
}

impl Planner<'_> {
    fn convert(&mut self, index: usize, lints: &BTreeSet<String>) -> Result<()> {
        let (project, target) = (self.project, &self.project.targets[index]);
        let mut keys: Vec<(&str, Value)> = vec![("harness", false.into())];
        let mut modules = target.modules.clone();
        let requirements = new_requirements(project, target);
        if roots::includers(project, target).next().is_some()
            || (requirements.is_none() && roots::can_hold_condition(project, target))
        {
            roots::give_own_root(project, target, &mut modules, &mut self.sources)?;
            keys.push(("path", target.in_manifest(&roots::own_root(target)).into()));
        }
        if target.described.doctest {
            keys.push(("doctest", false.into()));
        }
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
        self.note_side_effects(target);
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
        let mut same_root = roots::same_root(self.project, target).peekable();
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

    fn note_side_effects(&mut self, target: &Target) {
        let (sources, modules) = (&self.project.sources, &target.modules);
        if obstacles::has_benchmarks(sources, modules) {
            let note = "has `#[bench]` functions that were not compiled here. Only libtest can run \
                        them, so they fail where they are compiled; move them to a target under \
                        benches/";
            self.notes.push(format!("{target} {note}"));
        }
        let count = |sources: &Sources, file| {
            sources.0[file].text.matches("not(test), no_implicit_prelude").count()
        };
        if modules.iter().any(|it| count(&self.sources, &it.file) > count(sources, &it.file)) {
            let note = "has the prelude in test builds now, where `no_implicit_prelude` would have \
                        hidden its tests";
            self.notes.push(format!("{target} {note}"));
        }
        if fixes::has_own_core(sources, modules).is_some() {
            let note =
                "had a module `core`, which is now `own_core`, in the names of its tests too";
            self.notes.push(format!("{target} {note}"));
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
