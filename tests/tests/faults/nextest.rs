//! The fixtures under the real nextest.

use std::collections::BTreeSet;
use std::process::Command;

use nextest_metadata::{NextestExitCode, TestListSummary};
use tests::{Junit, Run, fixtures_cargo, has_program};

use crate::trial::Trial;

fn nextest(trial: &Trial, action: &str, target: &str) -> Command {
    let mut command = fixtures_cargo();
    command.args(["nextest", action, "-p", "faults", "--test", target]);
    command.env("SCRATCH", trial.0.path("").components().as_path());
    command.env("VERDICTS_HISTORY_DIR", trial.0.path("history"));
    if action == "run" {
        command.args(["--no-fail-fast", "--test-threads=4", "--message-format=libtest-json"]);
        command.env("NEXTEST_EXPERIMENTAL_LIBTEST_JSON", "1");
    }
    command
}

/// The tests that had this event, less the name of the binary that nextest puts first.
fn having(event: &str, run: &Run) -> BTreeSet<String> {
    let events = run.events().into_iter().filter(|it| it["type"] == "test" && it["event"] == event);
    events.map(|it| it["name"].as_str().unwrap().rsplit('$').next().unwrap().into()).collect()
}

#[test]
fn it_lists_every_test_and_passes_over_those_that_would_not_run() {
    if has_program("cargo-nextest") {
        let trial = Trial::of("example");
        let run = trial.run_cargo(nextest(&trial, "list", "example").arg("--message-format=json"));
        let list = TestListSummary::parse_json(&run.expect_code(0).stdout).unwrap();
        let cases = &list.rust_suites.values().next().unwrap().test_cases;
        let names: Vec<&str> = cases.keys().map(|name| name.as_str()).collect();
        assert_eq!(names, trial.0.run(&["--list"]).listed());
        for (name, case) in cases {
            let idle = ["red::", "green::file_attributes", "green::licensed_feature"];
            assert_eq!(case.ignored, idle.iter().any(|it| name.as_str().starts_with(it)), "{name}");
        }
    }
}

#[test]
fn it_agrees_on_which_tests_fail_the_run() {
    if has_program("cargo-nextest") {
        let trial = Trial::of("example");
        trial.0.run(&[]).expect_code(0);
        trial.run_cargo(&mut nextest(&trial, "run", "example")).expect_code(NextestExitCode::OK);

        let own = trial.0.json(&["--include-ignored"]);
        assert!(having("failed", own.expect_code(101)).len() >= 6);
        let mut command = nextest(&trial, "run", "example");
        command.arg("--run-ignored=all").env("VERDICTS_XML", trial.0.path("report.xml"));
        for _ in 0..2 {
            let run = trial.run_cargo(&mut command);
            run.expect_code(NextestExitCode::TEST_RUN_FAILED);
            assert_eq!(having("failed", &run), having("failed", &own));
            let Junit(cases) = Junit::read(&trial.0.path("report.xml"));
            assert_eq!(cases.len(), own.outcomes().len());
            assert_eq!(cases.iter().filter(|case| case.outcome == "TIMEOUT").count(), 1);
        }
    }
}

#[test]
fn conditions_that_print_or_crash_leave_the_list_whole() {
    let run = Trial::new().0.run(&["--list", "--format=terse", "--ignored", "--under=phases"]);
    assert_eq!(run.expect_code(0).stdout, "phases::talkative_condition: test\n");
}

#[test]
fn faults_keep_their_meaning() {
    let failing = [
        "children::rusty::aborts",
        "crashes::aborts",
        "crashes::exits",
        "crashes::exits_at_once",
        "crashes::outlasts_an_expression",
        "crashes::spins_deaf",
        "drivers::idle::one",
        "flags::turns::serial_2",
        "late::handler_aborts",
        "phases::condition",
        "phases::run_teardown::body",
        "phases::worker_teardown::body",
    ];
    let passing = [
        "children::fork_returns",
        "children::leaves_a_sleeper",
        "children::rusty::passes",
        "crashes::as_expected",
        "crashes::should_panic_in_time",
        "descriptors::closes_all",
        "flags::asks_for_main_thread",
        "flags::turns::free_1",
        "flags::turns::free_2",
        "flags::turns::lone_1",
        "flags::turns::lone_2",
        "flags::turns::serial_1",
        "flags::turns::serial_3",
        "flags::turns::serial_4",
    ];
    if has_program("cargo-nextest") {
        let trial = Trial::new();
        let mut command = nextest(&trial, "run", "faults");
        let run = trial.run_cargo(command.args(["--", "--exact"]).args(failing).args(passing));
        run.expect_code(NextestExitCode::TEST_RUN_FAILED);
        assert_eq!(having("failed", &run), failing.map(String::from).into(), "{run}");
        assert_eq!(having("ok", &run), passing.map(String::from).into(), "{run}");
    }
}
