//! Builds a package's tests, and notes what each target lists and what rustc says of it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Context, Result};
use cargo_metadata::Package;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};

use super::decisions::{DOCTEST_HOST, Decision, Decisions};
use super::roots;
use crate::cargo::Build;
use crate::interrupt::UntilSignal;
use crate::job::{self, Job, Stderr};
use crate::listing;
use crate::project::{Project, Target};

const DOCTESTS: &str = "doctests::";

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
    /// Sorted. Doctests are among them, named as [`comparable`] names them.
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

    /// Says on stderr what the wait is for. Cargo then shows how the build goes.
    pub fn announce(&self, when: &str) {
        eprintln!("{when}: building the tests of {}, with {}", self.package.name, self.describe());
    }

    /// Looks at the package's targets that were on libtest. `decisions` holds the changes made so far.
    pub fn build(&self, project: &Project, decisions: &Decisions) -> Result<BuiltTargets> {
        let mut command = project.command("build", &self.package, &self.features);
        command.args(["--tests", "--profile=test", "--keep-going", "--message-format=json"]);
        let output = Job::tool(&mut command, Stderr::Shown)?.wait(&mut UntilSignal)?;
        let build = Build::read(&output.stdout, output.status.success())?;
        let complaint = (!build.succeeded).then(|| {
            let error = build.diagnostics.iter().map(|it| &it.message).find(|it| is_error(it));
            error.map_or_else(|| "cargo has said why above".into(), rendered)
        });

        let (mut built, mut listings) = (BuiltTargets::new(), Vec::new());
        for (index, target) in project.targets.iter().enumerate() {
            if target.package.id != self.package.id || !target.uses_libtest() || !target.is_run() {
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
                listings.extend(listing_options(target, is_converted).map(|it| (index, it)));
                Tests::Listed(Vec::new())
            } else {
                Tests::Unbuilt(complaint.clone())
            };
            let warnings = diagnostics.into_iter().filter_map(warning).collect();
            built.insert(index, BuiltTarget { tests, warnings });
        }
        self.list(project, listings, &mut built)?;
        Ok(built)
    }

    /// Through cargo, which knows the folder, the variables and the runner that a binary needs.
    fn list(
        &self,
        project: &Project,
        listings: Vec<(usize, Vec<String>)>,
        built: &mut BuiltTargets,
    ) -> Result<()> {
        eprintln!("{:>12} the tests of {}", "Listing", self.package.name);
        let commands = listings.iter().map(|(_, options)| {
            let mut command = project.command("test", &self.package, &self.features);
            command.args(options).args(listing::FLAGS);
            (command, Vec::new())
        });
        let outputs = job::run_all(commands, &mut UntilSignal)?;
        for ((index, options), output) in listings.into_iter().zip(outputs) {
            let Some(BuiltTarget { tests, .. }) = built.get_mut(&index) else { continue };
            match (listing::read(&output.context("cannot start cargo")?), &mut *tests) {
                (Ok(names), Tests::Listed(known)) => {
                    known.extend(comparable(names, options[0] == "--doc"));
                    known.sort();
                    known.dedup();
                }
                (Err(complaint), Tests::Listed(_)) => *tests = Tests::Broken(complaint),
                _ => {}
            }
        }
        Ok(())
    }
}

/// The options of each `cargo test` that lists a part of the target's tests.
fn listing_options(target: &Target, is_converted: bool) -> impl Iterator<Item = Vec<String>> {
    let option = target.option();
    let own = target.described.test.then_some(vec![&*option, "--"]);
    let doctests = target.described.doctest.then(|| match (is_converted, target.described.test) {
        // With this flag rustdoc lists doctests without first building them all as one.
        (false, _) => vec!["--doc", "--", "--show-output"],
        // `--lib` leaves them out, unless they are named.
        (true, true) => vec!["--lib", "--", DOCTESTS],
        (true, false) => vec!["--test", DOCTEST_HOST, "--"],
    });
    let owned = |words: Vec<&str>| words.into_iter().map(String::from).collect();
    [own.map(owned), doctests.map(owned)].into_iter().flatten()
}

/// An edit can move a doctest, so those of one item are numbered, and lose their lines.
fn comparable(names: Vec<String>, is_from_rustdoc: bool) -> impl Iterator<Item = String> {
    let mut seen = BTreeMap::<String, usize>::new();
    names.into_iter().map(move |name| {
        let name = if is_from_rustdoc { format!("{DOCTESTS}{name}") } else { name };
        let item = name.rsplit_once("(line ").filter(|_| name.starts_with(DOCTESTS));
        let Some((item, _)) = item else { return name };
        let count = seen.entry(item.into()).or_default();
        *count += 1;
        format!("{item}(example {count})")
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
    let file = diagnostic.spans.first()?.file_name.rsplit(['/', '\\']).next()?;
    // A new root has the old one's header, and its warnings.
    let file = file.replace(roots::SUFFIX, ".rs");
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
