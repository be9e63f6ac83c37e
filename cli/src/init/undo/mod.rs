//! `init --undo`: takes the set-up out again.
//!
//! What can only be ours is recognised and removed, so a set-up by hand goes too. The other edits
//! look like a user's own, and do no harm under libtest. Those are in the [`record`].

mod record;
mod sources;
mod uses;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::decisions::{DOCTEST_HOST, DOCTEST_HOST_TEXT, new_requirements};
use super::files::{Files, Texts};
use super::{profile, roots};
use crate::manifest::Section;
use crate::project::{Project, Target};
use crate::text;
use record::Record;

pub struct Undone {
    pub texts: Texts,
    pub report: String,
}

pub fn plan(project: &Project) -> Result<Undone> {
    let mut texts = remove_set_up(project, |target| target.chosen)?;
    if texts.is_empty() {
        bail!("no target here uses verdicts");
    }
    let mut record = Record::read(&project.root)?;
    let is_kept = |path: &PathBuf| {
        let mut kept = project.targets.iter().filter(|it| !it.chosen && it.depends_on_verdicts());
        let is_workspace = *path == project.root.join("Cargo.toml");
        kept.any(|it| is_workspace || it.manifest == *path || it.has_file(path))
    };
    let misfits = record.apply(&mut texts, |path| !is_kept(path));

    let mut report = String::new();
    for target in project.targets.iter().filter(|it| it.chosen && it.is_set_up) {
        report += &format!("{target}: back on libtest\n");
    }
    for path in misfits {
        report += &format!(
            "note: {} has changed since `init`, so it keeps some edits that libtest does not need.\n",
            project.shown(&path)
        );
    }
    let uses = uses::find(project, &texts);
    if !uses.is_empty() {
        report += "warning: these use verdicts, and need rewriting for libtest:\n";
        report.extend(uses.iter().map(|place| format!("    {place}\n")));
    }
    texts.extend(record.to_text());
    Ok(Undone { texts, report })
}

/// What `--undo` would make of the files that it would change.
pub struct Originals(Texts);

impl Originals {
    pub fn of(project: &Project) -> Result<Self> {
        let mut texts = remove_set_up(project, |_| true)?;
        Record::read(&project.root)?.apply(&mut texts, |_| true);
        Ok(Self(texts))
    }

    /// The record that leads back to these from `converted`, which `files` has given the `edits`.
    /// With it comes a note, if the record is new.
    pub fn record(
        mut self,
        converted: &Project,
        files: &mut Files,
        edits: &Texts,
    ) -> Result<(Texts, Option<String>)> {
        let reached = remove_set_up(converted, |_| true)?;
        for path in edits.keys().chain(reached.keys()) {
            if !self.0.contains_key(path) {
                self.0.insert(path.clone(), files.original(path)?);
            }
        }
        let mut pairs = BTreeMap::new();
        for (path, original) in self.0 {
            let now = reached.get(&path).cloned().unwrap_or_else(|| text::read(&path).ok());
            pairs.extend(now.zip(original).map(|pair| (path, pair)));
        }
        let text = Record::new(&converted.root, pairs).to_text();
        let is_new = text.iter().any(|(path, text)| text.is_some() && !path.exists());
        Ok((text, is_new.then(|| record::NOTE.into())))
    }
}

/// Takes out of the wanted targets' packages all that can only be ours.
fn remove_set_up(project: &Project, is_wanted: impl Fn(&Target) -> bool) -> Result<Texts> {
    let (mut manifests, mut files) = (project.manifests.clone(), project.sources.clone());
    let mut texts = Texts::new();
    for target in project.targets.iter().filter(|it| is_wanted(it) && it.depends_on_verdicts()) {
        let Some(manifest) = manifests.get_mut(&target.manifest) else { continue };
        let (section, name) = (target.section, &*target.described.name);
        let mut keys = Vec::from_iter(manifest.is_marked(section, name).then_some("test"));
        if section == Section::Lib && mounts_doctests(project, target) {
            keys.push("doctest");
        }
        if target.is_set_up {
            keys.push("harness");
            let implied = new_requirements(project, target);
            if implied.as_ref() == Some(&target.described.required_features) {
                keys.push("required-features");
            }
            if name == DOCTEST_HOST && project.sources.0[target.root()].text == DOCTEST_HOST_TEXT {
                texts.insert(target.root().into(), None);
            }
            sources::remove_set_up(&target.modules, &mut files)?;
            if let Some(file) = roots::join(target.root(), &mut files)? {
                texts.insert(target.root().into(), None);
                manifest.set_target(
                    section,
                    name,
                    false,
                    vec![("path", target.in_manifest(&file).into())],
                );
                keys.extend(roots::is_usual_place(target, &file).then_some("path"));
            }
        }
        manifest.unset_target(section, name, target.is_2015(), &keys);
        manifest.remove_dev_dependency();
    }
    let is_still_used = project.targets.iter().any(|it| !is_wanted(it) && it.depends_on_verdicts());
    if !is_still_used && project.targets.iter().any(Target::depends_on_verdicts) {
        texts.extend(profile::remove(&project.root));
        if !manifests.values().any(|it| it.inherits_dependency()) {
            let workspace = manifests.entry(project.root.join("Cargo.toml"));
            workspace.and_modify(|it| it.remove_shared_dependency());
        }
    }
    for (path, text) in project.changed_sources(files).chain(project.changed_manifests(manifests)) {
        texts.entry(path).or_insert(text);
    }
    Ok(texts)
}

/// Whether some `main!` of the library's package runs its doctests.
fn mounts_doctests(project: &Project, library: &Target) -> bool {
    let targets = project.targets.iter().filter(|it| it.manifest == library.manifest);
    let mut items = targets.flat_map(|it| project.sources.items(&it.modules));
    items.any(|(_, item)| item.mounts_doctests())
}
