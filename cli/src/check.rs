//! `cargo verdicts check`: finds the targets that are not set up, and the tests that escape.
//!
//! A test that reaches rustc's own attribute is deleted from a `harness = false` build. Built for
//! libtest instead, the target holds exactly those tests.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};

use crate::cargo::Build;
use crate::cargo::libraries::library_path;
use crate::project::{Project, Scope, Target};
use crate::{init, interrupt, listing};

const ADVICE: &str = "\
These tests never run, because they reach the built-in #[test] and not that of verdicts. The usual \
causes are a path such as `std::prelude::v1::test`, `#[no_implicit_prelude]`, and `harness = false` \
without the set-up lines.";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    scope: Scope,
}

pub fn run(Arguments { scope }: Arguments) -> Result<ExitCode> {
    let project = Project::read(&scope)?;
    let has_tests =
        |target: &Target| project.sources.items(&target.modules).any(|(_, item)| item.is_test());
    let at_risk = |it: &&Target| it.chosen && !it.uses_libtest() && (it.is_set_up || has_tests(it));
    let targets: Vec<_> = project.targets.iter().filter(at_risk).collect();
    let left_out = left_out(&project);
    if let Some(command) = init_command(&scope, &left_out) {
        left_out.iter().for_each(|(_, problem)| println!("{problem}"));
        bail!(
            "Cargo.toml is behind the test files. To mend it, run\n\n    {command}\n\n\
             A target that is to stay on libtest needs `harness = true` there."
        );
    }
    if targets.is_empty() {
        bail!("no target here uses verdicts; `cargo verdicts init` sets them up");
    }
    let (mut lost, mut unchecked) = (0, 0);
    for target in &targets {
        let features = target.with_required(&scope.feature_options(&target.package));
        match escaped(&project, target, &features)? {
            Ok(names) if names.is_empty() => println!("{target}: ok"),
            Ok(names) => {
                names.iter().for_each(|name| println!("{target}: `{name}` escaped"));
                lost += names.len();
            }
            Err(complaint) => {
                println!("{target}: cannot be checked\n{complaint}");
                unchecked += 1;
            }
        }
    }
    match (lost, unchecked) {
        (0, 0) => println!("No test escaped."),
        (0, _) => bail!("{unchecked} of {} targets could not be checked", targets.len()),
        _ => bail!("{lost} escaped. {ADVICE}"),
    }
    Ok(ExitCode::SUCCESS)
}

/// In packages that use verdicts, the targets that are not set up, and the entries without a file.
fn left_out(project: &Project) -> Vec<(&Target, String)> {
    let is_adopter = |member: &Target| {
        let mut targets = project.targets.iter().filter(|it| it.manifest == member.manifest);
        member.depends_on_verdicts() && targets.any(|it| it.is_set_up)
    };
    let is_new = |it: &&Target| it.chosen && it.described.test && it.harness.is_none();
    let new = project.targets.iter().filter(is_new).filter(|it| is_adopter(it));
    let missing = init::missing_files(project).into_iter().map(|(member, name)| {
        (member, format!("{} --test {name}: its file is gone", member.package.name))
    });
    new.map(|target| (target, format!("{target}: still on libtest"))).chain(missing).collect()
}

fn init_command(scope: &Scope, problems: &[(&Target, String)]) -> Option<String> {
    let packages: BTreeSet<_> = problems.iter().map(|(it, _)| it.package.name.as_str()).collect();
    let manifest = scope
        .manifest_path
        .iter()
        .flat_map(|it| ["--manifest-path", it.to_str().unwrap_or_default()]);
    let options = packages.iter().flat_map(|name| ["-p", name]).chain(manifest);
    let words = ["cargo", "verdicts", "init"].into_iter().chain(options);
    shlex::try_join(words).ok().filter(|_| !packages.is_empty())
}

/// The tests that `target` loses with these feature options, or why that cannot be known.
fn escaped(
    project: &Project,
    target: &Target,
    features: &[String],
) -> Result<Result<Vec<String>, String>> {
    let mut command = project.command("rustc", &target.package, features);
    command.args([&target.option(), "--profile=test", "--message-format=json-render-diagnostics"]);
    command.args(["--", "--test", "--cfg=verdicts_check", "--cap-lints=allow"]);
    let output = interrupt::output(&mut command)?;
    let build = Build::read(&output.stdout, output.status.success())?;
    let mut binaries = build.test_binaries();
    let Some((_, binary)) = binaries.find(|(it, _)| target.is(&it.package_id, &it.target)) else {
        return Ok(Err(listing::complaint(&output)));
    };
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    let standard = interrupt::output(rustc.arg("--print=target-libdir"))?.stdout;
    let standard = PathBuf::from(String::from_utf8_lossy(&standard).trim());
    let (name, path) = library_path(&project.metadata, &build, &binary, &standard)?;
    Ok(listing::read(&interrupt::output(
        Command::new(&binary).env(name, path).args(listing::FLAGS),
    )?))
}
