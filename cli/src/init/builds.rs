//! Builds a package's tests, and notes what each target lists and what rustc says of it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;
use cargo_metadata::Package;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};

use super::decisions::{DOCTEST_HOST, Decision, Decisions};
use crate::cargo::Build;
use crate::project::{Project, Target};
use crate::{interrupt, listing};

/// A package, and the feature options to build it with.
pub struct Setting {
    pub package: Rc<Package>,
    pub features: Vec<String>,
}

/// One target in one setting.
pub struct BuiltTarget {
    pub tests: Tests,
    /// Each as rustc shows it, by what stays the same when lines move.
    pub warnings: BTreeMap<Warning, String>,
}

pub enum Tests {
    /// Sorted. Doctests are among them, named as the harness names them.
    Listed(Vec<String>),
    /// It does not compile, or cannot list its tests.
    Broken(String),
    /// Cargo passed over it, or could not build what it needs; with cargo's complaint, if any.
    Unbuilt(Option<String>),
}

/// A warning or an error.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    pub lint: Option<String>,
    message: String,
    file: String,
}

/// By the target's index in the project.
pub type BuiltTargets = BTreeMap<usize, BuiltTarget>;

impl Setting {
    pub fn describe(&self) -> String {
        match &self.features[..] {
            [] => "default features".into(),
            options => options.join(" "),
        }
    }

    /// Looks at the package's targets that were on libtest. `decisions` holds the changes made so far.
    pub fn build(&self, project: &Project, decisions: &Decisions) -> Result<BuiltTargets> {
        let mut command = project.command("build", &self.package, &self.features);
        command.args(["--tests", "--profile=test", "--keep-going", "--message-format=json"]);
        let output = interrupt::output(&mut command)?;
        let build = Build::read(&output.stdout, output.status.success())?;
        let complaint = (!build.succeeded).then(|| {
            let errors = build.diagnostics.iter().map(|it| &it.message).filter(|it| is_error(it));
            errors.take(1).map(rendered).collect::<String>() + &listing::complaint(&output)
        });

        let mut built = BuiltTargets::new();
        for (index, target) in project.targets.iter().enumerate() {
            if target.package.id != self.package.id || !target.uses_libtest || !target.is_run() {
                continue;
            }
            let own = build.diagnostics.iter().filter(|it| target.is(&it.package_id, &it.target));
            let diagnostics: Vec<_> = own.map(|it| &it.message).collect();
            let is_converted = matches!(decisions.get(&index), Some(Decision::Converted(_)));
            let has_binary =
                build.test_binaries().any(|(it, _)| target.is(&it.package_id, &it.target));
            let tests = if let Some(error) = diagnostics.iter().find(|it| is_error(it)) {
                Tests::Broken(rendered(error))
            } else if has_binary || target.has_only_doctests() {
                let listed = self.list(project, target, is_converted)?;
                listed.map_or_else(Tests::Broken, Tests::Listed)
            } else {
                Tests::Unbuilt(complaint.clone())
            };
            let warnings = diagnostics.into_iter().filter_map(warning).collect();
            built.insert(index, BuiltTarget { tests, warnings });
        }
        Ok(built)
    }

    /// Through cargo, which knows the folder, the variables and the runner that a binary needs.
    fn list(
        &self,
        project: &Project,
        target: &Target,
        is_converted: bool,
    ) -> Result<Result<Vec<String>, String>> {
        let list = |options: &[&str]| {
            listing::list(project.command("test", &self.package, &self.features).args(options))
        };
        let own = match (target.has_only_doctests(), is_converted) {
            (false, _) => list(&[&target.option(), "--"])?,
            (true, true) => list(&["--test", DOCTEST_HOST, "--"])?,
            (true, false) => Ok(Vec::new()),
        };
        let Ok(mut names) = own else { return Ok(own) };
        if target.described.doctest && !is_converted {
            // With this flag rustdoc lists doctests without first building them all as one.
            match list(&["--doc", "--", "--show-output"])? {
                Ok(doctests) => names.extend(numbered(&doctests)),
                failed => return Ok(failed),
            }
            names.sort();
        } else if target.described.doctest && !target.has_only_doctests() {
            // `--lib` leaves them out, unless they are named.
            match list(&["--lib", "--", "doctests::"])? {
                Ok(doctests) => names.extend(doctests),
                failed => return Ok(failed),
            }
            names.sort();
            names.dedup();
        }
        Ok(Ok(names))
    }
}

/// A macro can give several doctests one name, and the harness numbers them.
fn numbered(sorted: &[String]) -> impl Iterator<Item = String> {
    sorted.chunk_by(|one, other| one == other).flat_map(|alike| {
        alike.iter().enumerate().map(|(earlier, name)| match earlier {
            0 => format!("doctests::{name}"),
            _ => format!("doctests::{name} #{}", earlier + 1),
        })
    })
}

fn is_error(diagnostic: &Diagnostic) -> bool {
    matches!(diagnostic.level, DiagnosticLevel::Error | DiagnosticLevel::Ice)
}

fn rendered(diagnostic: &Diagnostic) -> String {
    diagnostic.rendered.clone().unwrap_or_else(|| diagnostic.message.clone())
}

/// Those with no place in the source, such as rustc's closing count, are left out.
fn warning(diagnostic: &Diagnostic) -> Option<(Warning, String)> {
    let file = diagnostic.spans.first()?.file_name.rsplit(['/', '\\']).next()?.to_owned();
    let code = diagnostic.code.as_ref().map(|code| code.code.clone());
    let lint = code.filter(|code| code.starts_with(char::is_lowercase));
    Some((Warning { lint, message: diagnostic.message.clone(), file }, rendered(diagnostic)))
}

impl BuiltTarget {
    /// The warnings that `before` did not have.
    pub fn new_warnings<'a>(
        &'a self,
        before: &'a Self,
    ) -> impl Iterator<Item = (&'a Warning, &'a String)> {
        self.warnings.iter().filter(|(warning, _)| !before.warnings.contains_key(warning))
    }

    pub fn new_lints(&self, before: &Self) -> BTreeSet<String> {
        self.new_warnings(before).filter_map(|(warning, _)| warning.lint.clone()).collect()
    }
}
