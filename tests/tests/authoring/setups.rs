use std::fs;

use tests::{Fixture, Run, fixtures_cargo, has_program};

use crate::expect;

fn journal(setups: &Fixture) -> String {
    let steps = fs::read_to_string(setups.path("journal")).unwrap_or_default();
    steps.lines().collect::<Vec<_>>().join(", ")
}

/// The run, and the steps that it took.
fn run(arguments: &[&str]) -> (Run, String) {
    let setups = Fixture::new("authoring", "setups");
    // A failed setup keeps its temporary folder.
    let mut command = setups.command();
    command.env("TEST_TMPDIR", setups.path("")).arg("--format=json").args(arguments);
    (Run::of(&mut command), journal(&setups))
}

#[test]
fn teardowns_undo_setups_in_reverse_however_the_body_ends() {
    for isolation in ["--isolation=worker", "--isolation=process", "--isolation=none"] {
        for (test, outcome) in [("passes", "PASS"), ("panics", "FAIL"), ("skips", "SKIP")] {
            let name = format!("nested::inner::{test}");
            let (run, steps) = run(&[&name, isolation]);
            expect(&run, &name, outcome, "");
            assert_eq!(steps, "outer, text, unit, body, -unit, -text from 1, -outer 2");
        }
    }
}

#[test]
fn only_setups_that_finished_are_undone() {
    let (run, steps) = run(&["nested::half"]);
    expect(
        &run,
        "nested::half::waits",
        "SETUP-FAIL",
        "`nested::half::broken` failed: Error: \"no luck\"",
    );
    assert_eq!(steps, "outer, -outer 1");
}

#[test]
fn nothing_is_set_up_for_tests_that_do_not_run() {
    for arguments in [&["never_starts"][..], &["unscoped"], &["--list"]] {
        let (run, steps) = run(arguments);
        run.expect_code(0);
        assert_eq!(steps, "");
    }
}

#[test]
fn a_parameter_that_cannot_be_provided_is_named() {
    let (run, _) = run(&["misused"]);
    expect(
        &run,
        "misused::absent",
        "SETUP-FAIL",
        "no setup in scope provides `setups::misused::Absent`",
    );
    expect(&run, "misused::twice", "SETUP-FAIL", "`u8` is taken by two parameters");
    expect(&run, "misused::moved", "SETUP-FAIL", "`u8` was moved into an earlier function");
    expect(&run, "misused::lent", "SETUP-FAIL", "`u16` comes from a per-worker setup");
}

#[test]
fn a_failed_teardown_spoils_a_pass_but_hides_no_failure() {
    let (run, _) = run(&["bad_teardown"]);
    for test in ["passes", "skips", "expected"] {
        expect(&run, &format!("bad_teardown::{test}"), "SETUP-FAIL", "stuck");
    }
    expect(&run, "bad_teardown::fails", "FAIL", "the body's own");
}

#[test]
fn a_mishap_in_a_setup_of_any_lifetime_is_never_the_tests_own() {
    for scope in ["bad_test", "bad_worker", "bad_run"] {
        for (mishap, outcome, text) in [
            ("panics", "SETUP-FAIL", "in setup"),
            ("lacks", "MISSING", "a licence"),
            ("aborts", "SETUP-FAIL", ""),
        ] {
            let name = format!("{scope}::{mishap}::waits");
            let (run, _) = run(&[&name, "unscoped"]);
            expect(&run, &name, outcome, text);
            expect(&run, "unscoped", "PASS", "");
        }
    }
}

#[test]
fn a_mishap_in_a_teardown_of_any_lifetime_fails_the_run() {
    for scope in ["bad_test", "bad_worker", "bad_run"] {
        for mishap in ["undo_panics", "undo_exits"] {
            let name = format!("{scope}::{mishap}::passes");
            for mode in [
                &[][..],
                &["--isolation=process"],
                &["--isolation=none"],
                &["--exact", "--nocapture"],
            ] {
                let (run, _) = run(&[&[&*name], mode].concat());
                run.expect_code(101);
                if !mode.contains(&"--nocapture") {
                    let mut outcomes: Vec<_> = run.outcomes().into_values().collect();
                    outcomes.sort();
                    let expected: &[_] = match scope {
                        "bad_test" => &["SETUP-FAIL"],
                        _ => &["PASS", "SETUP-FAIL"],
                    };
                    assert_eq!(outcomes, expected, "{name} {mode:?}: {run}");
                }
            }
        }
    }
}

#[test]
fn a_workers_value_lasts_as_long_as_its_process() {
    let (_, steps) = run(&["worker::uses", "--test-threads=1"]);
    assert_eq!(steps, "load, body, body, body, body, -load");
    let (_, steps) = run(&["worker::uses", "--test-threads=1", "--isolation=worker"]);
    assert_eq!(steps, "load, body, body, body, -load, load, body, -load");
}

#[test]
fn a_runs_value_is_made_once_exported_and_outlives_crashes() {
    for mode in ["--test-threads=1", "--test-threads=3", "--isolation=process"] {
        let (run, steps) = run(&["--include", "run:,:unscoped", mode]);
        run.expect_outcomes(&[
            ("run::crashes", "FAIL"),
            ("run::hangs", "TIMEOUT"),
            ("run::reads::isolated", "PASS"),
            ("run::reads::plain", "PASS"),
            ("unscoped", "PASS"),
        ]);
        assert_eq!(steps, "serve, -serve 127.0.0.1");
    }
}

#[test]
fn a_lazy_setup_runs_only_for_a_test_that_takes_its_value() {
    for (filters, between) in [
        (&["takes_nothing", "takes_an_argument", "ignored", "takes_another"][..], ""),
        (&["takes_nothing", "takes_directly", "takes_the_rival"], "costly, -costly, -child, "),
        (&["takes_nothing", "takes_through_others"], "costly, pool, pair, -costly, -child, "),
    ] {
        let (run, steps) = run(filters);
        run.expect_code(0);
        assert_eq!(run.outcomes().len(), filters.len());
        assert_eq!(steps, format!("eager, {between}-eager"));
    }
}

#[test]
fn under_nextest_each_test_is_a_run() {
    if !has_program("cargo-nextest") {
        return;
    }
    let setups = Fixture::new("authoring", "setups");
    let mut nextest = fixtures_cargo();
    nextest.args([
        "nextest",
        "run",
        "-p",
        "authoring",
        "--test",
        "setups",
        "--no-fail-fast",
        "-j1",
    ]);
    nextest.args(["--color=never", "-E", "test(/^run::/) or test(/^bad_(run|worker)::undo/)"]);
    nextest.env("SCRATCH", setups.path("")).env("VERDICTS_HISTORY_DIR", setups.path("history"));
    Run::of(&mut nextest).expect_text("8 tests run: 2 passed").expect_text("6 failed");
    assert_eq!(journal(&setups), ["serve, -serve 127.0.0.1"; 4].join(", "));
}
