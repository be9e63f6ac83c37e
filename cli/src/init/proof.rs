//! Shows that a conversion lost nothing, by comparing what each target lists before and after.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Result, bail};

use super::plan::{self, Fate, Fates};
use super::survey::{Setting, Sighting, Survey, Tests};
use super::{cures, sharing};
use crate::check;
use crate::project::{Project, Scope, Target};

const MOST_NAMES_SHOWN: usize = 10;

/// What the targets held before any change, in each setting that some of them compile in.
pub struct Baseline<'a> {
    project: &'a Project,
    surveys: Vec<(Setting, Survey)>,
}

/// What stands against one target's conversion.
enum Objection {
    /// Allowing these in the test build may cure it.
    Lints(BTreeSet<String>),
    Final(String),
    /// It was not built, which may be another target's fault.
    Blocked(String),
}

impl<'a> Baseline<'a> {
    /// Lists with the features asked for; or else with the default ones and with all. A target
    /// that is built in none of these is listed with those that it requires.
    pub fn take(project: &'a Project, scope: &Scope, fates: &Fates) -> Result<Self> {
        let mut baseline = Self { project, surveys: Vec::new() };
        for (&index, _) in fates.iter().filter(|(_, fate)| fate.is_change()) {
            let target = &project.targets[index];
            let asked = scope.feature_options(&target.package);
            baseline.add(target, asked.clone())?;
            if asked.is_empty() && has_more_than_default_features(target) {
                baseline.add(target, vec!["--all-features".into()])?;
            }
            let gates = plan::new_requirements(project, target).unwrap_or_default();
            let is_seen =
                baseline.listings(index).any(|(_, it)| gates.is_empty() || !it.is_empty());
            if !is_seen {
                let mut features = target.with_required(&asked);
                features.extend(gates.iter().map(|name| format!("--features={name}")));
                baseline.add(target, features)?;
            }
        }
        Ok(baseline)
    }

    fn add(&mut self, target: &Target, features: Vec<String>) -> Result<()> {
        let mut known = self.surveys.iter().map(|(setting, _)| setting);
        if !known.any(|it| it.package.id == target.package.id && it.features == features) {
            let setting = Setting { package: Rc::clone(&target.package), features };
            eprintln!("Listing the tests of {}, with {}", setting.package.name, setting.describe());
            let survey = setting.survey(self.project, &Fates::new())?;
            self.surveys.push((setting, survey));
        }
        Ok(())
    }

    fn sightings(&self, index: usize) -> impl Iterator<Item = (&Setting, &Tests)> {
        self.surveys.iter().filter_map(move |(it, survey)| Some((it, &survey.get(&index)?.tests)))
    }

    fn listings(&self, index: usize) -> impl Iterator<Item = (&Setting, &Vec<String>)> {
        self.sightings(index).filter_map(|(setting, tests)| match tests {
            Tests::Listed(names) => Some((setting, names)),
            Tests::Broken(_) | Tests::Unbuilt(_) => None,
        })
    }

    /// How many tests a target has in all its settings together.
    pub fn count(&self, index: usize) -> usize {
        self.listings(index).flat_map(|(_, names)| names).collect::<BTreeSet<_>>().len()
    }

    /// Nothing can be proved of a target that never compiled.
    pub fn leave_unlisted(&self, fates: &mut Fates) {
        for (&index, fate) in fates.iter_mut().filter(|(_, fate)| fate.is_change()) {
            if self.listings(index).next().is_none() {
                let complaint = self.sightings(index).find_map(|(_, tests)| match tests {
                    Tests::Broken(complaint) | Tests::Unbuilt(Some(complaint)) => {
                        Some(&**complaint)
                    }
                    _ => None,
                });
                let complaint = complaint.unwrap_or("cargo does not build it");
                *fate = Fate::Left(format!("its tests cannot be listed as it is:\n{complaint}"));
            }
        }
        sharing::reconcile_twins(self.project, fates);
    }

    /// Each setting in which a converted target could not be listed, and so was not compared.
    pub fn gaps(&self, fates: &Fates) -> impl Iterator<Item = &Setting> {
        let is_gap = |(index, sighting): (&usize, &Sighting)| {
            fates.get(index).is_some_and(Fate::is_change)
                && matches!(sighting.tests, Tests::Broken(_) | Tests::Unbuilt(Some(_)))
        };
        self.surveys.iter().filter(move |(_, survey)| survey.iter().any(is_gap)).map(|it| &it.0)
    }

    /// Compares the files as they are now. If any target falls short, this changes fates so that
    /// the next attempt can do better, and gives `false`.
    pub fn confirm(&self, fates: &mut Fates) -> Result<bool> {
        let mut objections = self.objections(fates)?;
        let mut blocked = None;
        objections.retain(|_, objection| match objection {
            Objection::Blocked(complaint) => {
                blocked = Some(complaint.clone());
                false
            }
            _ => true,
        });
        if objections.is_empty() {
            if let Some(complaint) = blocked {
                bail!("the tests no longer build:\n{complaint}");
            }
            objections = self.escapes(fates)?;
        }
        let (confirmed, before) = (objections.is_empty(), fates.clone());
        for (index, objection) in objections {
            self.heed(index, objection, &before, fates)?;
        }
        sharing::reconcile_twins(self.project, fates);
        Ok(confirmed)
    }

    fn objections(&self, fates: &Fates) -> Result<BTreeMap<usize, Objection>> {
        let mut objections = BTreeMap::new();
        for (setting, before) in &self.surveys {
            let is_listed = |it: &Sighting| matches!(it.tests, Tests::Listed(_));
            if !before.values().any(is_listed) {
                continue;
            }
            eprintln!(
                "Comparing the tests of {}, with {}",
                setting.package.name,
                setting.describe()
            );
            for (index, after) in setting.survey(self.project, fates)? {
                let Some(objection) =
                    self.object(index, fates.get(&index), &before[&index], &after)
                else {
                    continue;
                };
                match (objections.get_mut(&index), objection) {
                    (Some(Objection::Lints(lints)), Objection::Lints(more)) => lints.extend(more),
                    (Some(Objection::Lints(_) | Objection::Final(_)), _) => {}
                    (_, objection) => drop(objections.insert(index, objection)),
                }
            }
        }
        Ok(objections)
    }

    fn object(
        &self,
        index: usize,
        fate: Option<&Fate>,
        before: &Sighting,
        after: &Sighting,
    ) -> Option<Objection> {
        let Tests::Listed(old) = &before.tests else { return None };
        let (project, target) = (self.project, &self.project.targets[index]);
        let mut old = old.clone();
        if let Some(Fate::Converted(allowed)) = fate {
            let lints = after.new_lints(before);
            if !lints.is_subset(allowed) {
                return Some(Objection::Lints(lints));
            }
            if !target.has_only_doctests()
                && cures::has_own_core(&project.sources, &target.modules).is_some()
            {
                old = old.iter().map(|name| cures::renamed(name)).collect();
            }
        }
        let is_changed = fate.is_some_and(Fate::is_change);
        let may_be_passed_over = is_changed
            && (fate == Some(&Fate::Retired) || plan::new_requirements(project, target).is_some());
        let reason = match &after.tests {
            Tests::Listed(new) => difference(&old, new).or_else(|| {
                let (_, warning) = after.new_remarks(before).next().filter(|_| is_changed)?;
                Some(format!("it would have a new warning:\n{warning}"))
            }),
            Tests::Broken(complaint) => Some(format!("it would fail:\n{complaint}")),
            Tests::Unbuilt(_) if may_be_passed_over && old.is_empty() => None,
            Tests::Unbuilt(None) => Some("cargo would no longer build it".into()),
            Tests::Unbuilt(Some(complaint)) => return Some(Objection::Blocked(complaint.clone())),
        };
        reason.map(Objection::Final)
    }

    /// What `cargo verdicts check` finds, where each target has most tests.
    fn escapes(&self, fates: &Fates) -> Result<BTreeMap<usize, Objection>> {
        eprintln!("Checking that no test escapes");
        let mut objections = BTreeMap::new();
        for (&index, _) in fates.iter().filter(|(_, fate)| matches!(fate, Fate::Converted(_))) {
            let fullest = self.listings(index).max_by_key(|(_, names)| names.len());
            let Some((setting, _)) = fullest.filter(|(_, names)| !names.is_empty()) else {
                continue;
            };
            let target = &self.project.targets[index];
            if target.has_only_doctests() {
                continue;
            }
            let reason = match check::escaped(self.project, target, &setting.features)? {
                Ok(names) if names.is_empty() => continue,
                Ok(names) => format!("tests would escape the harness: {}", some_of(&names)),
                Err(complaint) => format!("it could not be checked:\n{complaint}"),
            };
            objections.insert(index, Objection::Final(reason));
        }
        Ok(objections)
    }

    fn heed(
        &self,
        index: usize,
        objection: Objection,
        tried: &Fates,
        next: &mut Fates,
    ) -> Result<()> {
        let reason = match objection {
            Objection::Lints(lints) => {
                if let Some(Fate::Converted(allowed)) = next.get_mut(&index) {
                    allowed.extend(lints);
                }
                return Ok(());
            }
            Objection::Final(reason) | Objection::Blocked(reason) => reason,
        };
        if tried.get(&index).is_some_and(Fate::is_change) {
            next.insert(index, Fate::Left(reason));
            return Ok(());
        }
        // A target that stays was harmed, by a cure in a file that it shares.
        let victim = &self.project.targets[index];
        let shares = |other: &usize| {
            self.project.targets[*other].modules.iter().any(|it| victim.has_file(&it.file))
        };
        let changed = tried.iter().filter(|(_, fate)| fate.is_change()).map(|(other, _)| *other);
        let culprits: Vec<_> = changed.filter(shares).collect();
        if culprits.is_empty() {
            bail!("{victim} was to stay as it is, but {reason}");
        }
        let fate = Fate::Left(format!("it shares a file with {victim}, which stays, and {reason}"));
        next.extend(culprits.into_iter().map(|culprit| (culprit, fate.clone())));
        Ok(())
    }
}

fn has_more_than_default_features(target: &Target) -> bool {
    let features = &target.package.features;
    let (mut on, mut pending) = (BTreeSet::new(), vec!["default"]);
    while let Some(name) = pending.pop() {
        if on.insert(name) {
            pending.extend(features.get(name).into_iter().flatten().map(String::as_str));
        }
    }
    features.keys().any(|name| !on.contains(name.as_str()))
}

fn difference(old: &[String], new: &[String]) -> Option<String> {
    let only = |these: &[String], not: &[String], verb| {
        let not: BTreeSet<_> = not.iter().collect();
        let names: Vec<_> = these.iter().filter(|name| !not.contains(name)).cloned().collect();
        (!names.is_empty()).then(|| format!("it would {verb} {}", some_of(&names)))
    };
    let parts: Vec<_> = only(old, new, "lose").into_iter().chain(only(new, old, "gain")).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

pub fn some_of(names: &[String]) -> String {
    let shown = names[..names.len().min(MOST_NAMES_SHOWN)].join("`, `");
    match names.len().saturating_sub(MOST_NAMES_SHOWN) {
        0 => format!("`{shown}`"),
        more => format!("`{shown}` and {more} more"),
    }
}
