//! `cargo verdicts check`: finds the tests that escape registration.
//!
//! A test that reaches rustc's own attribute is deleted from a `harness = false` build. Built for
//! libtest instead, the target holds exactly those tests.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Result, anyhow, bail};

use crate::cargo::Build;
use crate::project::{Project, Scope, Target};
use crate::{interrupt, listing};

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
    let at_risk = |it: &&Target| it.chosen && !it.uses_libtest && (it.is_set_up || has_tests(it));
    let targets: Vec<_> = project.targets.iter().filter(at_risk).collect();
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

/// The tests that `target` loses with these feature options, or why that cannot be known.
pub fn escaped(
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
    let variable = library_path_variable();
    let mut folders = library_folders(&build, &binary)?;
    folders.extend(env::var_os(variable).iter().flat_map(env::split_paths));
    listing::list(Command::new(&binary).env(variable, env::join_paths(folders)?))
}

fn library_path_variable() -> &'static str {
    match env::consts::DLL_EXTENSION {
        "dll" => "PATH",
        "dylib" => "DYLD_FALLBACK_LIBRARY_PATH",
        _ => "LD_LIBRARY_PATH",
    }
}

fn library_folders(build: &Build, binary: &Path) -> Result<Vec<PathBuf>> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    let output = interrupt::output(rustc.args(["--print", "target-libdir"]))?;
    let standard = String::from_utf8(output.stdout).map_err(|error| anyhow!(error))?;
    let linked = build.scripts.iter().flat_map(|script| &script.linked_paths);
    let linked = linked.map(|path| path.as_str().split_once('=').map_or(path.as_str(), |it| it.1));
    let folders = linked.chain([standard.trim()]).map(PathBuf::from);
    Ok(binary.parent().map(PathBuf::from).into_iter().chain(folders).collect())
}
