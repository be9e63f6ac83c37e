//! The targets that cargo runs beside this one, and that add nothing to the `--xml` file.

use std::path::{Path, PathBuf};
use std::process::Command;

use nojson::RawJson;

use super::environment::Environment;
use crate::cargo::tools::stdout;
use crate::cargo::{CommandLine, Launch, manifest};
use crate::entry::Main;
use crate::files::read_text;
use crate::json::{Json, member, string, text};
use crate::libtest_list;
use crate::model::{Ending, Failure, Target, TargetKind};
use crate::report::Gap;

const ADVICE: &str = "Convert it, or use `cargo verdicts run`, which reports every target";

struct WorkspaceTarget {
    target: Target,
    manifest: PathBuf,
    source: PathBuf,
    /// Whether cargo tests it without being asked to.
    is_default: bool,
    is_converted: bool,
    has_stock_harness: bool,
    /// Whether its doctests are left to rustdoc.
    uses_rustdoc: bool,
}

pub fn find(main: &Main, environment: &Environment) -> Result<Vec<Gap>, String> {
    let launch = Launch::recover(main.manifest_dir, environment.target_dir());
    let line = launch.command_line();
    let is_cargos = line.is_test_run() && !line.is_nextest();
    let wants_doctests = is_cargos && line.targets.is_empty() && line.runs_doctests();
    let wants_all = is_cargos && line.targets.iter().any(|option| option != "--lib");
    let mut candidates = workspace_targets(main, &launch)?;
    candidates.retain(|it| {
        (!it.is_converted && (it.is_default || wants_all)) || (it.uses_rustdoc && wants_doctests)
    });
    if candidates.is_empty() {
        return Ok(Vec::new());
    }

    if line.is_nextest() {
        candidates.retain(|it| may_select(&line, &it.target));
    }

    let (mut gaps, built) = (Vec::new(), is_cargos.then(|| test_binaries(&launch)).flatten());
    for candidate in candidates {
        let WorkspaceTarget { target, manifest, source, .. } = &candidate;
        let mut add = |name, ending| gaps.push(Gap { target: target.clone(), name, ending });
        let Some(built) = &built else {
            if !candidate.is_converted {
                let why = "does not use verdicts, so if it was run, its results are not here";
                add("(not reported)", Ending::Skipped(format!("this target {why}. {ADVICE}")));
            }
            continue;
        };
        let mut of_package = built.iter().filter(|it| it.manifest == *manifest).peekable();
        if candidate.uses_rustdoc && wants_doctests && of_package.peek().is_some() {
            let why = "rustdoc runs any doctests of this library, so their results are not here";
            add("(doctests not reported)", Ending::Skipped(format!("{why}. {ADVICE}")));
        }
        let binary = of_package.find(|it| it.source == *source && it.name == target.name);
        if binary.is_some_and(|it| !candidate.is_converted && may_have_tests(&candidate, it)) {
            let why = "this target does not use verdicts, so its results are not here";
            add("(not reported)", Ending::SetupFailed(Failure::new(format!("{why}. {ADVICE}"))));
        }
    }
    Ok(gaps)
}

/// False only if cargo's options for packages and targets surely leave it out.
fn may_select(line: &CommandLine, target: &Target) -> bool {
    let may_name =
        |pattern: &str, name: &str| pattern == name || pattern.contains(['*', '?', '[', '@', ':']);
    let (packages, option) = (line.values("--package"), target.cargo_arguments()[2]);
    let may_choose = |given: &String| match given.split_once('=') {
        Some((kind, pattern)) => kind == option && may_name(pattern, &target.name),
        None => given != "--lib" || option == "--lib",
    };
    (packages.is_empty()
        || line.options(true).iter().any(|it| it == "--workspace")
        || packages.iter().any(|pattern| may_name(pattern, &target.package)))
        && (line.targets.is_empty() || line.targets.iter().any(may_choose))
}

fn is_true(object: Json, key: &str) -> bool {
    member(object, key).is_some_and(|value| value.as_raw_str() == "true")
}

fn elements<'a>(object: Json<'a>, key: &str) -> impl Iterator<Item = Json<'a>> + use<'a> {
    member(object, key).and_then(|array| array.to_array().ok()).into_iter().flatten()
}

fn workspace_targets(main: &Main, launch: &Launch) -> Result<Vec<WorkspaceTarget>, String> {
    let mut command = launch.cargo();
    command.args(["metadata", "--no-deps", "--offline", "--format-version=1", "--manifest-path"]);
    let output = stdout(command.arg(main.manifest_dir.join("Cargo.toml"))).unwrap_or_default();
    let metadata = RawJson::parse(&output).map_err(|_| "`cargo metadata` failed")?;
    let mut candidates = Vec::new();
    for package in elements(metadata.value(), "packages") {
        let path = PathBuf::from(text(package, "manifest_path").unwrap_or_default());
        let manifest = read_text(&path).unwrap_or_default();
        let describe = |target| candidate(&text(package, "name")?, &path, &manifest, target);
        candidates.extend(elements(package, "targets").filter_map(describe));
    }
    Ok(candidates)
}

fn candidate(package: &str, path: &Path, manifest: &str, target: Json) -> Option<WorkspaceTarget> {
    let (name, source) = (text(target, "name")?, PathBuf::from(text(target, "src_path")?));
    let kind = match &*string(elements(target, "kind").next()?)? {
        "custom-build" => return None,
        "bin" => TargetKind::Bin,
        "test" => TargetKind::Test,
        "bench" => TargetKind::Bench,
        "example" => TargetKind::Example,
        _ => TargetKind::Lib,
    };
    let has_stock_harness = manifest::has_stock_harness(manifest, kind.name(), &name);
    let code = if has_stock_harness { String::new() } else { read_text(&source).ok()? };
    let is_converted = ["verdicts::main!", "crate verdicts"].iter().any(|it| code.contains(it));
    Some(WorkspaceTarget {
        target: Target { package: package.into(), kind, name },
        manifest: path.into(),
        is_default: is_true(target, "test"),
        uses_rustdoc: is_true(target, "doctest") && !code.contains("(doctests = "),
        source,
        is_converted,
        has_stock_harness,
    })
}

struct TestBinary {
    manifest: PathBuf,
    source: PathBuf,
    name: String,
    executable: PathBuf,
}

/// What the running `cargo test` has built, which a second one finds fresh.
fn test_binaries(launch: &Launch) -> Option<Vec<TestBinary>> {
    let (mut command, mut words) =
        (launch.cargo(), launch.arguments.iter().take_while(|word| *word != "--"));
    while let Some(word) = words.next() {
        match word.split('=').next()? {
            "--message-format" if !word.contains('=') => drop(words.next()),
            "--message-format" | "--timings" => {}
            _ => drop(command.arg(word)),
        }
    }
    let binary = |line: &str| {
        let event = RawJson::parse(line).ok()?;
        let (event, target) = (event.value(), member(event.value(), "target")?);
        is_true(member(event, "profile")?, "test").then_some(TestBinary {
            manifest: text(event, "manifest_path")?.into(),
            source: text(target, "src_path")?.into(),
            name: text(target, "name")?,
            executable: text(event, "executable")?.into(),
        })
    };
    let events = stdout(command.args(["--no-run", "--message-format=json"])).ok()?;
    Some(events.lines().filter(|it| !it.ends_with(NOT_A_PROGRAM)).filter_map(binary).collect())
}

/// How the events of fresh libraries end. They are most of the text, and need no parsing.
const NOT_A_PROGRAM: &str = r#""executable":null,"fresh":true}"#;

/// Only libtest is asked: another `main` might take any argument as its cue to run.
fn may_have_tests(candidate: &WorkspaceTarget, binary: &TestBinary) -> bool {
    let list = || stdout(Command::new(&binary.executable).args(libtest_list::FLAGS)).ok();
    !candidate.has_stock_harness || list().is_none_or(|names| !names.is_empty())
}
