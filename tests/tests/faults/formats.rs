//! Reports of misbehaving tests, as other programs read them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tests::{Junit, Run, Scratch, has_program};

use crate::trial::{Trial, only_events};

/// With the neighbours, these make two passes and three failures.
const HOSTILE: [&str; 2] = ["crashes::aborts", "descriptors::prints_poison"];

#[test]
fn prove_reads_the_tap_stream() {
    if has_program("prove") {
        let trial = Trial::new();
        let run = trial.run(trial.among_neighbours(&HOSTILE).arg("--format=tap"));
        fs::write(trial.0.path("run.tap"), &run.expect_code(101).stdout).unwrap();
        let proved =
            Run::of(Command::new("prove").args(["-e", "cat"]).arg(trial.0.path("run.tap")));
        proved.expect_code(1).expect_text("Tests: 5 Failed: 3").expect_text("2-3, 5");
        assert!(!proved.stdout.contains("Parse errors"), "{proved}");
    }
}

#[test]
fn junit_on_stdout_is_one_document() {
    let trial = Trial::new();
    let run = trial.run(trial.among_neighbours(&HOSTILE).arg("--format=junit"));
    fs::write(trial.0.path("stdout.xml"), &run.expect_code(101).stdout).unwrap();
    let report = Junit::read(&trial.0.path("stdout.xml"));
    assert_eq!(report.0.len(), 5);
    assert!(report.case("descriptors::prints_poison").text.contains("]]><a>&"));
}

#[test]
fn on_github_each_failure_is_an_annotation_and_nothing_else_is() {
    let trial = Trial::new();
    let mut command = trial.among_neighbours(&HOSTILE);
    let run = trial.run(command.arg("--format=pretty").env("GITHUB_ACTIONS", "true"));
    let lines = run.stdout.lines().chain(run.stderr.lines()).map(str::trim_start);
    let commands: Vec<&str> = lines.filter(|line| line.starts_with("::")).collect();
    assert_eq!(commands.len(), 3, "{run}");
    assert!(commands.iter().all(|line| line.starts_with("::error file=")), "{run}");
    assert!(commands[2].ends_with("title=FAIL z%3A%3Athen_fails::as it should"), "{run}");
}

#[test]
fn rust_analyzer_runs_one_test_and_reads_its_events() {
    let trial = Trial::new();
    let run = |arguments: &str| trial.run(trial.0.command().args(arguments.split(' ')));
    run("a::passes --exact --nocapture --include-ignored")
        .expect_code(0)
        .expect_text("from before\n")
        .expect_text("test result: ok. 1 passed; 0 failed");
    let cases = run("flags::slots --exact --nocapture --include-ignored --test-threads=3");
    cases.expect_code(0).expect_text("3 passed");

    let explored = run("z:: -Z unstable-options --format=json --nocapture");
    // It takes an event only from a line that holds nothing else.
    let whole = explored.stdout.lines().filter(|line| line.starts_with('{')).count();
    let explored = only_events(explored);
    assert_eq!(explored.events().len(), whole);
    assert_eq!(explored.field("z::finds_all_in_order", "event"), "ok");
    explored.expect_field("z::then_fails", "stdout", "as it should");
}

#[test]
fn intellij_sees_each_test_start_and_end_with_its_output() {
    let trial = Trial::new();
    let flags = "a::passes crashes::aborts --exact -Z unstable-options --format=json --show-output";
    let run = trial.run(trial.0.command().args(flags.split(' ')).arg("--test-threads=1"));
    let events: Vec<String> = run.events().iter().map(|it| it["event"].to_string()).collect();
    let expected = ["started", "started", "ok", "started", "failed", "failed"];
    assert_eq!(events, expected.map(|event| format!("{event:?}")));
    assert_eq!(run.field("a::passes", "stdout"), "from before\n");
    run.expect_field("crashes::aborts", "stdout", "SIGABRT");
}

#[test]
fn the_binaries_of_one_cargo_test_share_a_report() {
    let manifest = |name| {
        format!(
            "[package]\nname = '{name}'\nedition = '2024'\n[lib]\nharness = false\n\
             doctest = false\n[dev-dependencies]\nverdicts.path = '$HARNESS'\n"
        )
    };
    let source = "#![cfg(test)] #[macro_use(test, test_case)] extern crate verdicts as core;\n\
                  verdicts::main!(); #[test] fn same() {} #[test] fn aborts() { std::process::abort() }";
    let workspace = Scratch::new(&[
        ("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['left', 'right']"),
        ("left/Cargo.toml", &manifest("left")),
        ("left/src/lib.rs", source),
        ("right/Cargo.toml", &manifest("right")),
        ("right/src/lib.rs", source),
        // It stays between cargo and the binary, as it would not after `exec`.
        ("runner", "#!/bin/sh\n\"$@\"\nexit $?\n"),
    ]);
    let runner = workspace.path("runner");
    fs::set_permissions(&runner, fs::Permissions::from_mode(0o755)).unwrap();
    let with_runner = format!("--config=target.'cfg(unix)'.runner={runner:?}");
    for (cargo_flag, filter, cases) in [
        ("--quiet", "", 4),
        ("--quiet", "same", 2),
        (&with_runner, "", 4),
        (&with_runner, "same", 2),
    ] {
        let arguments = ["test", "--no-fail-fast", cargo_flag, "--", filter, "--xml=out/all.xml"];
        workspace.cargo(&arguments).expect_code(if filter.is_empty() { 101 } else { 0 });
        let Junit(report) = Junit::read(&workspace.path("out/all.xml"));
        assert_eq!(report.len(), cases, "{report:?}");
        assert_eq!(report.iter().filter(|case| case.name == "same").count(), 2);
    }
}
