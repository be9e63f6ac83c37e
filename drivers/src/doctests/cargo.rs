//! Has cargo build the library, and say how it would call rustdoc.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Doctests;
use super::cache;
use super::tools::{self, Invocation};
use crate::cargo::tools::{from_first_error, locate};
use crate::cargo::{Launch, manifest};
use crate::excerpt;
use crate::fingerprint::fingerprint;
use crate::model::{Ending, Failure};
use crate::subprocess::setup_failed;
use crate::sys::EXE_SUFFIX;
use crate::wire::load;

const STAND_IN: &str = include_str!("stand_in.rs");
const NEEDS: &str = "doctests need the package's sources and cargo";
const LONGEST_COMPLAINT: usize = 32 << 10;

/// `None` for a library that cargo cannot doctest, such as a `cdylib`.
pub fn invocation(doctests: &Doctests, launch: &Launch) -> Result<Option<Invocation>, Ending> {
    let manifest = doctests.manifest_dir.join("Cargo.toml");
    if !manifest.exists() {
        return Err(setup_failed(format!("{NEEDS}, and {} is not there", manifest.display())));
    }
    let mut found = None;
    if launch.command_line().has_built() {
        found = choose(doctests, repeat_build(doctests, launch).unwrap_or_default());
    }
    // Some other package may have failed to build. If this one did, this says why.
    if found.is_none() {
        found = choose(doctests, ask(doctests, launch, &inferred_options(doctests, launch))?);
    }
    let custom = launch.variable("RUSTDOC").map(PathBuf::from);
    let custom = custom.or_else(|| tools::configured(launch, "rustdoc").into_iter().next());
    Ok(found.map(|found| Invocation { custom, ..found }))
}

/// Only the user's own options give the features that cargo unified. One answer covers all the
/// packages of a run, so their test binaries share it.
fn repeat_build(doctests: &Doctests, launch: &Launch) -> Result<Vec<Invocation>, Ending> {
    let (file, _lock) = (doctests.cache.join("invocations"), cache::lock(&doctests.cache)?);
    if let Some((run @ Some(_), invocations)) = load::<(Option<String>, _)>(&file)
        && run == launch.run
    {
        return Ok(invocations);
    }
    let invocations = ask(doctests, launch, &launch.command_line().options(true));
    let answer = (launch.run.clone(), invocations.unwrap_or_default());
    cache::store(&file, &answer)?;
    Ok(answer.1)
}

fn choose(doctests: &Doctests, mut invocations: Vec<Invocation>) -> Option<Invocation> {
    let package = fs::canonicalize(&doctests.manifest_dir).ok();
    invocations.retain(|invocation| {
        // Before 1.72, cargo starts rustdoc in that folder instead.
        let folder = invocation.value("--test-run-directory").map(Path::new);
        fs::canonicalize(folder.unwrap_or(&invocation.directory)).ok() == package
    });
    let is_for_target = |it: &Invocation| it.value("--target") == doctests.triple.as_deref();
    let position = invocations.iter().position(is_for_target).unwrap_or(0);
    invocations.into_iter().nth(position)
}

/// The options for this package alone, as far as the test binary tells them.
fn inferred_options(doctests: &Doctests, launch: &Launch) -> Vec<String> {
    let line = launch.command_line();
    let mut options = line.options(false);
    options.push(format!("--manifest-path={}", doctests.manifest_dir.join("Cargo.toml").display()));
    // In a workspace's root, `default-members` would choose other packages than the root's own.
    let text = manifest::read(&doctests.manifest_dir);
    if let Some(name) = manifest::names(&text, "package").next()
        && text.contains("default-members")
    {
        options.push(format!("--package={name}"));
    }
    options.push("--no-default-features".into());
    options.push(format!("--features={}", doctests.features.join(",")));
    if let Some((target_dir, folder)) = &doctests.folders {
        let triple = doctests.triple.as_deref().unwrap_or_default();
        let within = folder.strip_prefix(triple).and_then(|rest| rest.strip_prefix('-'));
        options.extend(within.map(|_| format!("--target={triple}")));
        // Two pairs of profiles share a folder, so the one that was asked for settles it.
        let profile = match (within.unwrap_or(folder), line.values("--profile").pop()) {
            ("debug", Some("dev")) => "dev",
            ("debug", _) => "test",
            ("release", Some("bench")) => "bench",
            (named, _) => named,
        };
        options.push(format!("--profile={profile}"));
        options.push(format!("--target-dir={}", target_dir.display()));
    }
    options
}

fn ask(
    doctests: &Doctests,
    launch: &Launch,
    options: &[String],
) -> Result<Vec<Invocation>, Ending> {
    let mut cargo = launch.cargo();
    cargo.args(["test", "--doc", "--color=never"]).args(options);
    cargo.env("RUSTDOC", stand_in(&doctests.cache, launch)?);
    let output = tools::output(cargo.env_remove("CARGO_TERM_VERBOSE"), None)?;
    if !output.status.success() {
        let mut complaint = from_first_error(&String::from_utf8_lossy(&output.stderr));
        let is_unbuilt = ["error: could not compile", "error: failed to run custom build"]
            .iter()
            .any(|text| complaint.contains(text));
        excerpt::shorten(&mut complaint, LONGEST_COMPLAINT);
        return Err(match is_unbuilt && !complaint.contains("couldn't read") {
            true => Ending::CompileFailed(Failure::new(complaint)),
            false => setup_failed(format!("{NEEDS}, which says:\n{complaint}")),
        });
    }
    let mut invocations: Vec<Invocation> = Vec::new();
    for field in String::from_utf8_lossy(&output.stdout).split('\0') {
        match (field.split_at_checked(1), invocations.last_mut()) {
            (Some(("D", directory)), _) => {
                invocations.push(Invocation { directory: directory.into(), ..Default::default() });
            }
            (Some(("A", argument)), Some(last)) => last.arguments.push(argument.into()),
            (Some(("V", variable)), Some(last)) => {
                if let Some((name, value)) = variable.split_once('=')
                    && !matches!(name, "" | "RUSTDOC")
                    && launch.variable(name).is_none_or(|original| original != value)
                {
                    last.variables.push((name.into(), value.into()));
                }
            }
            _ => {}
        }
    }
    Ok(invocations)
}

/// Builds it the first time.
fn stand_in(cache: &Path, launch: &Launch) -> Result<PathBuf, Ending> {
    let folder = cache.join(format!("rustdoc-{:016x}", fingerprint(STAND_IN)));
    let (program, draft) = (folder.join(format!("rustdoc{EXE_SUFFIX}")), folder.join("draft"));
    let _lock = cache::lock(&folder)?;
    if program.exists() {
        return Ok(program);
    }
    let mut complaint = String::new();
    // Which of the configured linkers is the host's is not known here.
    for linker in
        [None].into_iter().chain(tools::configured(launch, "linker").into_iter().map(Some))
    {
        let mut rustc = Command::new(locate("rustc"));
        rustc.args(["-", "--edition=2021", "-Cstrip=symbols", "-o"]).arg(&draft);
        rustc.args(linker.map(|linker| format!("-Clinker={}", linker.display())));
        let output = tools::output(rustc.current_dir(&launch.directory), Some(STAND_IN))?;
        if output.status.success() {
            fs::rename(&draft, &program).map_err(|error| cache::unwritable(&program, error))?;
            return Ok(program);
        }
        complaint += &String::from_utf8_lossy(&output.stderr);
    }
    Err(setup_failed(format!("rustc cannot build a program for this machine:\n{complaint}")))
}
