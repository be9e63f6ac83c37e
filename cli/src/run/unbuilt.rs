//! The targets that a failed build left without a test binary, and what rustc said about each.

use std::collections::HashSet;

use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{CompilerMessage, DependencyKind, Package, Target};
use verdicts_core::model::TargetKind;

use super::Arguments;
use crate::cargo::Build;
use crate::cargo::workspace::{Workspace, identify, kind_of};
use crate::session::Unbuilt;

pub struct FailedBuild<'a> {
    pub workspace: &'a Workspace,
    pub build: &'a Build,
    pub arguments: &'a Arguments,
    /// Cargo's own errors, which are all there is to tell of a build script that failed.
    pub complaint: &'a str,
}

impl<'a> FailedBuild<'a> {
    pub fn unbuilt(&self) -> Vec<Unbuilt> {
        let metadata = &self.workspace.metadata;
        let packages = metadata.packages.iter();
        let packages =
            packages.filter(|package| self.arguments.packages.selects(package, metadata));
        let targets =
            packages.flat_map(|package| package.targets.iter().map(move |it| (package, it)));
        let mut quoted = HashSet::new();
        targets.filter_map(|(package, target)| self.verdict(package, target, &mut quoted)).collect()
    }

    /// `quoted` holds the errors that earlier targets have given in full.
    fn verdict(
        &self,
        package: &Package,
        target: &Target,
        quoted: &mut HashSet<&'a str>,
    ) -> Option<Unbuilt> {
        let identity = identify(package, target)?;
        let own = self.errors(&|error| error.package_id == package.id && error.target == *target);
        let missing = match self.arguments.targets.selects(target, identity.kind) {
            true => !self.was_built(package, target, true) && self.has_features(package, target),
            // Such as an example, which `cargo test` only compiles.
            false => {
                self.arguments.targets.is_default()
                    && identity.kind == TargetKind::Lib
                    && target.doctest
                    && !self.was_built(package, target, false)
            }
        };
        let is_wanted = self.arguments.targets.is_default()
            || self.arguments.targets.selects(target, identity.kind);
        if !missing && (own.is_empty() || !is_wanted) {
            return None;
        }
        let is_at_fault = !own.is_empty();
        let (errors, mut message) = match is_at_fault {
            true => (own, String::new()),
            false => {
                let errors = self.errors_beneath(package, identity.kind);
                let mut names: Vec<_> = errors.iter().map(|error| &*error.target.name).collect();
                names.dedup();
                let opening = match &names[..] {
                    [] => format!("it was not built:\n{}", self.complaint),
                    _ => format!("it needs `{}`, which did not compile:\n", names.join("` and `")),
                };
                (errors, opening)
            }
        };
        let texts =
            errors.iter().map(|it| it.message.rendered.as_deref().unwrap_or(&it.message.message));
        // One mistake in a library would otherwise be printed again for every target that needs it.
        if is_at_fault || texts.clone().any(|text| !quoted.contains(text)) {
            quoted.extend(texts.clone());
            message.extend(texts);
        } else {
            message.extend(texts.flat_map(str::lines).take(1));
        }
        let mut spans = errors.iter().flat_map(|error| &error.message.spans);
        let place = spans.find(|span| span.is_primary);
        let place = place.map(|span| (span.file_name.clone(), span.line_start as u32));
        Some(Unbuilt { target: identity, message: message.trim_end().into(), place })
    }

    fn was_built(&self, package: &Package, target: &Target, as_test: bool) -> bool {
        self.build.artifacts.iter().any(|artifact| {
            artifact.package_id == package.id
                && artifact.profile.test == as_test
                && (&artifact.target.name, &artifact.target.kind) == (&target.name, &target.kind)
        })
    }

    fn has_features(&self, package: &Package, target: &Target) -> bool {
        let mut on = self.arguments.compilation.features_of(package);
        let artifacts = self.build.artifacts.iter().filter(|it| it.package_id == package.id);
        on.extend(artifacts.flat_map(|artifact| &artifact.features).map(String::as_str));
        target.required_features.iter().all(|feature| on.contains(&&**feature))
    }

    /// A library is compiled twice, and says most things twice.
    fn errors(&self, keep: &dyn Fn(&CompilerMessage) -> bool) -> Vec<&'a CompilerMessage> {
        let mut seen = HashSet::new();
        let is_error = |it: &&CompilerMessage| {
            matches!(it.message.level, DiagnosticLevel::Error | DiagnosticLevel::Ice) && keep(it)
        };
        let errors = self.build.diagnostics.iter().filter(is_error);
        errors.filter(|error| seen.insert((&error.package_id, &error.message.rendered))).collect()
    }

    /// The errors in all that a target of this kind needs. Packages outside the workspace are not
    /// known well enough to be ruled out.
    fn errors_beneath(&self, package: &Package, kind: TargetKind) -> Vec<&'a CompilerMessage> {
        let mut needed = vec![package];
        let mut next = 0;
        while let Some(&user) = needed.get(next) {
            for dependency in &user.dependencies {
                let mut known = self.workspace.metadata.packages.iter();
                if let Some(found) = known.find(|it| *it.name == dependency.name)
                    && (next == 0 || dependency.kind != DependencyKind::Development)
                    && !needed.iter().any(|it| it.id == found.id)
                {
                    needed.push(found);
                }
            }
            next += 1;
        }
        self.errors(&|error| {
            let Some(owner) = self.workspace.package(&error.package_id) else { return true };
            let is_needed = match kind_of(&error.target) {
                None | Some(TargetKind::Lib) => needed.iter().any(|it| it.id == owner.id),
                Some(TargetKind::Bin) => {
                    owner.id == package.id && matches!(kind, TargetKind::Test | TargetKind::Bench)
                }
                Some(_) => false,
            };
            is_needed && !self.was_built(owner, &error.target, false)
        })
    }
}
