use std::path::Path;
use std::process::Command;

use tests::{Fixture, Junit, Run, cargo, has_program, is_available, root};

fn example() -> Fixture {
    let mut build = cargo(root());
    build.env_remove("CARGO_TARGET_DIR").args(["test", "-p", "examples", "--test", "outcomes"]);
    Fixture::built_by(&mut build, "outcomes")
}

/// Needs xmllint, and Jenkins' schema where `.ci/run` puts it.
pub fn validate(report: &Path) {
    let schema = root().join("target/tools/junit-10.xsd");
    if has_program("xmllint") && is_available("target/tools/junit-10.xsd", schema.exists()) {
        Run::of(Command::new("xmllint").args(["--noout", "--schema"]).arg(schema).arg(report))
            .expect_code(0);
    }
}

#[test]
fn each_outcome_has_its_event_its_element_and_its_exit_code() {
    let table = [
        ("green::passes", "PASS", "ok", ""),
        ("green::suspiciously_quick", "FAST", "ok", ""),
        ("green::over_budget", "SLOW", "ok", ""),
        ("green::good_enough", "TOLERABLE", "ok", ""),
        ("green::known_bug", "XFAIL", "ok", ""),
        ("green::unreliable", "FLAKY-PASS", "ok", "flakyFailure"),
        ("green::unreachable_mirror", "FLAKY-FAIL", "ok", "flakyFailure"),
        ("green::half_written", "WIP-PASS", "ok", ""),
        ("green::file_attributes", "SKIP", "ignored", "skipped"),
        ("green::licensed_feature", "MISSING", "ignored", "skipped"),
        ("red::fails", "FAIL", "failed", "failure"),
        ("red::crashes", "FAIL", "failed", "failure"),
        ("red::unfinished", "WIP-FAIL", "failed", "failure"),
        ("red::fixed_bug", "UPASS", "failed", "failure"),
        ("red::hangs", "TIMEOUT", "failed", "failure"),
        ("red::with_setup::never_starts", "SETUP-FAIL", "failed", "error"),
    ];
    let fixture = example();
    let report = fixture.path("new folder/report.xml");
    let run = fixture.json(&["--include-ignored", "--xml", report.to_str().unwrap()]);
    run.expect_code(101).expect_outcomes(&table.map(|(name, outcome, ..)| (name, outcome)));
    let (finals, junit) = (run.finals("test"), Junit::read(&report));
    for (name, outcome, event, element) in table {
        assert_eq!(finals[name]["event"], event, "{name}");
        assert!(finals[name]["exec_time"].is_number() && finals[name]["cpu_time"].is_number());
        let case = junit.case(name);
        assert_eq!((&*case.outcome, &*case.elements.concat()), (outcome, element), "{name}");
        let alone = fixture.run(&["--include-ignored", "--exact", name]);
        alone.expect_code(if event == "failed" { 101 } else { 0 });
    }
    validate(&report);
}

#[test]
fn tests_that_a_stop_keeps_from_running_are_cancelled() {
    let fixture = example();
    let report = fixture.path("report.xml");
    let arguments = ["--ignored", "red::f", "--fail-fast", "--test-threads=1", "--xml"];
    let run = Run::of(fixture.command().arg("--format=json").args(arguments).arg(&report));
    run.expect_code(101)
        .expect_outcomes(&[("red::fails", "FAIL"), ("red::fixed_bug", "CANCELLED")]);
    assert_eq!(Junit::read(&report).case("red::fixed_bug").elements, ["skipped"]);
}

#[test]
fn a_denied_outcome_fails_the_run() {
    let fixture = example();
    fixture.run(&[]).expect_code(0).expect_text("test result: ok. 8 passed; 0 failed; 8 ignored;");
    let denied = fixture.run(&["--deny", "missing,slow"]);
    denied.expect_code(101).expect_text("test result: FAILED. 7 passed; 2 failed; 7 ignored;");
}

#[test]
fn the_first_rule_that_applies_decides() {
    let fixture = Fixture::new("basics", "precedence");
    let run = fixture.json(&[]);
    let outcomes = run.expect_code(101).outcomes();
    assert_eq!(outcomes.len(), fixture.run(&["--list"]).listed().len());
    for (name, outcome) in outcomes {
        let wanted = name.rsplit_once("_is_").unwrap().1.to_uppercase().replace('_', "-");
        assert_eq!(outcome, wanted, "{name}: {run}");
    }
    run.expect_message("spin_is_timeout", "CPU");
    run.expect_message("macro_is_skip", "not on Sundays");
    run.expect_message("broken_teardown::failure_is_fail", "in the body");
}

#[test]
fn the_exact_name_of_a_subtest_runs_its_parent() {
    Fixture::new("basics", "precedence")
        .json(&["--exact", "false_subtest_is_fail::2"])
        .expect_code(101);
}

#[test]
fn conditions_are_evaluated_only_for_tests_that_run() {
    let fixture = Fixture::new("basics", "precedence");
    let evaluates = |arguments: &[&str]| {
        let run = Run::of(fixture.command().arg("--nocapture").args(arguments));
        run.stdout.contains("a condition was evaluated")
    };
    assert!(evaluates(&["panicking_condition"]));
    assert!(!evaluates(&["--list"]));
    assert!(!evaluates(&["marked_is"]));
}
