//! Shows that a conversion lost nothing, by comparing what each target lists before and after.
//!
//! A test that reaches the built-in attribute is not listed afterwards, so that shows too.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Result, bail};

use super::builds::{BuiltTarget, BuiltTargets, Setting, Tests};
use super::decisions::{self, Decision, Decisions};
use super::fixes;
use crate::project::{Project, Scope, Target};

const MOST_NAMES_SHOWN: usize = 10;

/// What the targets held before any change, in each setting that some of them compile in.
pub struct Baseline<'a> {
    project: &'a Project,
    builds: Vec<(Setting, BuiltTargets)>,
}

/// What stands against one target's conversion.
enum Problem {
    /// Allowing these in the test build may fix it.
    Lints(BTreeSet<String>),
    Final(String),
    /// It was not built, which may be another target's fault.
    Blocked(String),
}

impl<'a> Baseline<'a> {
    /// Lists with the features asked for; or else with the default ones and with all. A target
    /// that is built in none of these is listed with those that it requires.
    pub fn take(project: &'a Project, scope: &Scope, decisions: &Decisions) -> Result<Self> {
        let mut baseline = Self { project, builds: Vec::new() };
        for (&index, _) in decisions.iter().filter(|(_, decision)| decision.is_change()) {
            let target = &project.targets[index];
            let asked = scope.feature_options(&target.package);
            baseline.add(target, asked.clone())?;
            if asked.is_empty() && has_more_than_default_features(target) {
                baseline.add(target, vec!["--all-features".into()])?;
            }
            let gates = decisions::new_requirements(project, target).unwrap_or_default();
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
        let mut known = self.builds.iter().map(|(setting, _)| setting);
        if !known.any(|it| it.package.id == target.package.id && it.features == features) {
            let setting = Setting { package: Rc::clone(&target.package), features };
            setting.announce("Before the edits");
            let built = setting.build(self.project, &Decisions::new())?;
            self.builds.push((setting, built));
        }
        Ok(())
    }

    fn outcomes(&self, index: usize) -> impl Iterator<Item = (&Setting, &Tests)> {
        self.builds.iter().filter_map(move |(it, built)| Some((it, &built.get(&index)?.tests)))
    }

    fn listings(&self, index: usize) -> impl Iterator<Item = (&Setting, &Vec<String>)> {
        self.outcomes(index).filter_map(|(setting, tests)| match tests {
            Tests::Listed(names) => Some((setting, names)),
            Tests::Broken(_) | Tests::Unbuilt(_) => None,
        })
    }

    /// How many tests a target has in all its settings together.
    pub fn count(&self, index: usize) -> usize {
        self.listings(index).flat_map(|(_, names)| names).collect::<BTreeSet<_>>().len()
    }

    /// Nothing can be compared for a target that never compiled.
    pub fn leave_unlisted(&self, decisions: &mut Decisions) {
        for (&index, decision) in decisions.iter_mut().filter(|(_, decision)| decision.is_change())
        {
            if self.listings(index).next().is_none() {
                let complaint = self.outcomes(index).find_map(|(_, tests)| match tests {
                    Tests::Broken(complaint) | Tests::Unbuilt(Some(complaint)) => {
                        Some(&**complaint)
                    }
                    _ => None,
                });
                let complaint = complaint.unwrap_or("cargo does not build it");
                *decision =
                    Decision::Left(format!("its tests cannot be listed as it is:\n{complaint}"));
            }
        }
        decisions::align_same_roots(self.project, decisions);
    }

    /// Each setting in which a converted target could not be listed, and so was not compared.
    pub fn gaps(&self, decisions: &Decisions) -> impl Iterator<Item = &Setting> {
        let is_gap = |(index, built): (&usize, &BuiltTarget)| {
            decisions.get(index).is_some_and(Decision::is_change)
                && matches!(built.tests, Tests::Broken(_) | Tests::Unbuilt(Some(_)))
        };
        self.builds.iter().filter(move |(_, built)| built.iter().any(is_gap)).map(|it| &it.0)
    }

    /// Compares the files as they are now. If any target falls short, this changes decisions so that
    /// the next attempt can do better, and gives `false`.
    pub fn confirm(&self, decisions: &mut Decisions) -> Result<bool> {
        let mut problems = self.problems(decisions)?;
        let mut blocked = None;
        problems.retain(|_, problem| match problem {
            Problem::Blocked(complaint) => {
                blocked = Some(complaint.clone());
                false
            }
            _ => true,
        });
        if let Some(complaint) = blocked.filter(|_| problems.is_empty()) {
            bail!("the tests no longer build:\n{complaint}");
        }
        let (confirmed, before) = (problems.is_empty(), decisions.clone());
        for (index, problem) in problems {
            self.revise(index, problem, &before, decisions)?;
        }
        decisions::align_same_roots(self.project, decisions);
        Ok(confirmed)
    }

    fn problems(&self, decisions: &Decisions) -> Result<BTreeMap<usize, Problem>> {
        let mut problems = BTreeMap::new();
        let is_listed = |it: &BuiltTarget| matches!(it.tests, Tests::Listed(_));
        let builds: Vec<_> = self.builds.iter().filter(|it| it.1.values().any(is_listed)).collect();
        for (step, (setting, before)) in (1..).zip(&builds) {
            setting.announce(&format!("After the edits, {step} of {}", builds.len()));
            for (index, after) in setting.build(self.project, decisions)? {
                let Some(problem) =
                    self.problem(index, decisions.get(&index), &before[&index], &after)
                else {
                    continue;
                };
                match (problems.get_mut(&index), problem) {
                    (Some(Problem::Lints(lints)), Problem::Lints(more)) => lints.extend(more),
                    (Some(Problem::Lints(_) | Problem::Final(_)), _) => {}
                    (_, problem) => drop(problems.insert(index, problem)),
                }
            }
        }
        Ok(problems)
    }

    fn problem(
        &self,
        index: usize,
        decision: Option<&Decision>,
        before: &BuiltTarget,
        after: &BuiltTarget,
    ) -> Option<Problem> {
        let Tests::Listed(old) = &before.tests else { return None };
        let (project, target) = (self.project, &self.project.targets[index]);
        let mut old = old.clone();
        if let Some(Decision::Converted(allowed)) = decision {
            let lints = after.new_lints(before);
            if !lints.is_subset(allowed) {
                return Some(Problem::Lints(lints));
            }
            if !target.has_only_doctests()
                && fixes::has_own_core(&project.sources, &target.modules).is_some()
            {
                old = old.iter().map(|name| fixes::renamed(name)).collect();
            }
        }
        let is_changed = decision.is_some_and(Decision::is_change);
        let may_be_passed_over = is_changed
            && (decision == Some(&Decision::HelpersOnly)
                || decisions::new_requirements(project, target).is_some());
        let reason = match &after.tests {
            Tests::Listed(new) => difference(&old, new).or_else(|| {
                let (_, warning) = after.new_warnings(before).next().filter(|_| is_changed)?;
                Some(format!("it would have a new warning:\n{warning}"))
            }),
            Tests::Broken(complaint) => Some(format!("it would fail:\n{complaint}")),
            Tests::Unbuilt(_) if may_be_passed_over && old.is_empty() => None,
            Tests::Unbuilt(None) => Some("cargo would no longer build it".into()),
            Tests::Unbuilt(Some(complaint)) => return Some(Problem::Blocked(complaint.clone())),
        };
        reason.map(Problem::Final)
    }

    fn revise(
        &self,
        index: usize,
        problem: Problem,
        tried: &Decisions,
        next: &mut Decisions,
    ) -> Result<()> {
        let reason = match problem {
            Problem::Lints(lints) => {
                if let Some(Decision::Converted(allowed)) = next.get_mut(&index) {
                    allowed.extend(lints);
                }
                return Ok(());
            }
            Problem::Final(reason) | Problem::Blocked(reason) => reason,
        };
        if tried.get(&index).is_some_and(Decision::is_change) {
            next.insert(index, Decision::Left(reason));
            return Ok(());
        }
        // A target that stays was harmed, by a fix in a file that it shares.
        let broken = &self.project.targets[index];
        let shares = |other: &usize| {
            self.project.targets[*other].modules.iter().any(|it| broken.has_file(&it.file))
        };
        let changed =
            tried.iter().filter(|(_, decision)| decision.is_change()).map(|(other, _)| *other);
        let causes: Vec<_> = changed.filter(shares).collect();
        if causes.is_empty() {
            bail!("{broken} was to stay as it is, but {reason}");
        }
        let decision =
            Decision::Left(format!("it shares a file with {broken}, which stays, and {reason}"));
        next.extend(causes.into_iter().map(|cause| (cause, decision.clone())));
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

fn some_of(names: &[String]) -> String {
    let shown = names[..names.len().min(MOST_NAMES_SHOWN)].join("`, `");
    match names.len().saturating_sub(MOST_NAMES_SHOWN) {
        0 => format!("`{shown}`"),
        more => format!("`{shown}` and {more} more"),
    }
}
