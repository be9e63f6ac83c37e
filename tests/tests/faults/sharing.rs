//! What tests that share a process are promised when one of them misbehaves.

use std::process::Command;

use tests::{Run, Scratch};

use crate::trial::*;

const TOGETHER: Mode = &["--test-threads=2"];
const AFTER: &str = "z::then_fails";

fn run(tests: &[&str], flags: &[&str]) -> (Trial, Run) {
    let trial = Trial::new();
    let run = trial.run(trial.command(tests.iter().copied()).args(TOGETHER).args(flags));
    (trial, run)
}

const CULPRITS: [(&str, &str); 3] = [
    ("sharing::culprit::aborts", "FAIL"),
    ("sharing::culprit::exits", "FAIL"),
    ("sharing::culprit::hangs", "TIMEOUT"),
];

/// All at once, since they mostly wait.
fn for_each_culprit(check: impl Fn(&str, &str) + Sync) {
    std::thread::scope(|scope| {
        for (culprit, outcome) in &CULPRITS {
            scope.spawn(|| check(culprit, outcome));
        }
    });
}

#[test]
fn a_running_neighbour_finishes_and_later_failures_name_the_culprit() {
    let neighbour = "sharing::neighbour::takes_a_while";
    for_each_culprit(|culprit, outcome| {
        let (trial, run) = run(&[culprit, neighbour, AFTER], &[]);
        run.expect_code(101);
        trial.expect_reports(&run, &[(culprit, outcome), (neighbour, "PASS"), (AFTER, "FAIL")]);
        assert_eq!(trial.pids(neighbour), trial.pids(culprit), "{run}");
        assert_eq!(trial.pids(culprit).len(), 1, "{run}");
        run.expect_field(AFTER, "stdout", &format!("of `{culprit}`"));
        let skips_handlers = run.field(culprit, "stdout").contains("exit handlers");
        assert_eq!(skips_handlers, !culprit.ends_with("exits"), "{run}");
    });
}

#[test]
fn a_neighbour_that_waits_for_the_culprit_runs_again_with_no_blame() {
    let neighbour = "sharing::neighbour::waits_for_the_lock";
    for_each_culprit(|culprit, outcome| {
        let (trial, run) = run(&[culprit, neighbour], &["--time-scale=0.5"]);
        trial.expect_reports(run.expect_code(101), &[(culprit, outcome), (neighbour, "PASS")]);
        assert_eq!((trial.pids(culprit).len(), trial.pids(neighbour).len()), (1, 2), "{run}");
    });
}

#[test]
fn a_failure_that_was_seen_is_not_erased_by_a_rerun() {
    let (culprit, neighbour) = (CULPRITS[0].0, "sharing::neighbour::fails_and_then_waits");
    let (trial, run) = run(&[culprit, neighbour], SHORT_GRACE);
    trial.expect_reports(&run, &[(culprit, "FAIL"), (neighbour, "FAIL")]);
    assert!(run.field(neighbour, "message").starts_with("seen once"), "{run}");
}

#[test]
fn an_untraced_death_is_a_known_bug_only_of_the_test_that_repeats_it_alone() {
    let (culprit, other) = ("sharing::culprit::has_a_known_crash", "sharing::neighbour::fails");
    let (trial, first) = run(&[culprit, other], &[]);
    trial.expect_reports(&first, &[(culprit, "XFAIL"), (other, "FAIL")]);
    assert_eq!(first.field(other, "message"), "as it should");
    assert_eq!(trial.pids(culprit).len(), 2);

    let other = "sharing::neighbour::has_a_known_bug";
    let (trial, second) = run(&[CULPRITS[0].0, other], &[]);
    trial.expect_reports(second.expect_code(101), &[(CULPRITS[0].0, "FAIL"), (other, "XFAIL")]);
}

#[test]
fn output_survives_a_crash_in_the_middle_of_printing() {
    let (culprit, other) =
        ("sharing::culprit::crashes_while_printing", "sharing::neighbour::fails");
    let (_, run) = run(&[culprit, other], &[]);
    let [own, others] = [culprit, other].map(|test| run.field(test, "stdout"));
    assert!(own.contains("so far") && !own.contains("its own"), "{run}");
    assert!(others.contains("its own") && !others.contains("so far"), "{run}");
}

#[test]
fn what_c_writes_is_shown_with_a_failure_and_marked() {
    let other = "sharing::neighbour::fails_after_the_write";
    let output = run(&["sharing::culprit::writes_from_c", other], &[]).1.field(other, "stdout");
    let (own, shared) = output.split_once("by another test").expect(&output);
    assert!(own.contains("its own") && shared.contains("from C"), "{output}");
}

#[test]
fn without_the_hooks_of_std_tests_still_share_a_process_and_their_output_is_marked() {
    let (other, trial) = ("sharing::neighbour::fails", Trial::new());
    let mut command = trial.command([CULPRITS[0].0, other]);
    let run = trial.run(command.args(TOGETHER).env("RUSTC_BOOTSTRAP", "-1"));
    trial.expect_reports(run.expect_code(101), &[(CULPRITS[0].0, "FAIL"), (other, "FAIL")]);
    assert_eq!(trial.pids(other), trial.pids(CULPRITS[0].0));
    let output = run.field(other, "stdout");
    assert!(output.split_once("by another test").expect(&output).1.contains("its own"), "{output}");
}

#[test]
fn a_build_that_forbids_the_hooks_does_without_them() {
    let suite = r#"#[macro_use(test, test_case)] extern crate verdicts as core; verdicts::main!();
        static ONCE: std::sync::Once = std::sync::Once::new();
        #[test] fn first() { ONCE.call_once(|| ()) }
        #[test] fn second() { println!("shared: {}", ONCE.is_completed()); std::process::abort() }"#;
    let manifest = "[[test]]\nname = 'suite'\nharness = false";
    let scratch = Scratch::package("hookless", "2024", manifest, &[("tests/suite.rs", suite)]);
    let mut cargo = scratch.command();
    cargo.env("RUSTC_BOOTSTRAP", "-1").env("CARGO_TARGET_DIR", scratch.path("target"));
    let run = Run::of(cargo.args(["test", "--", "--test-threads=1"]));
    run.expect_code(101).expect_text("shared: true").expect_text("1 passed; 1 failed");
    let found = Run::of(Command::new("find").arg(scratch.root()).args(["-name", "*std_hooks*"]));
    assert_eq!(found.expect_code(0).stdout, "");
}

#[test]
fn a_retry_waits_until_the_shared_process_has_gone() {
    let tests = ["sharing::retried::fails_once", "sharing::retried::outlasts_it"];
    run(&tests, &[]).1.expect_outcomes(&[(tests[0], "FLAKY-PASS"), (tests[1], "PASS")]);
}

#[test]
fn no_annotation_takes_a_test_away_from_the_statics() {
    let tests: Vec<_> = (0..7).map(|number| format!("sharing::annotated::t{number}")).collect();
    let trial = Trial::new();
    let run = trial.run(&mut trial.command(tests.iter().map(String::as_str)));
    assert_eq!(run.expect_code(0).outcomes().len(), 7);
    assert!(trial.ran().iter().all(|(_, pid)| *pid == trial.ran()[0].1), "{:?}", trial.ran());
}

#[test]
fn a_per_worker_setup_runs_once_for_each_slot() {
    let trial = Trial::new();
    let mut command = trial.0.command();
    let run =
        trial.run(command.args(["--format=json", "--under=sharing::per_slot"]).args(TOGETHER));
    assert_eq!(run.expect_code(0).outcomes().len(), 4);
    assert!(matches!(trial.pids("per_slot::setup")[..], [first, second] if first == second));
}

#[test]
fn a_process_has_one_value_of_an_exported_variable() {
    let [one, two] = ["sharing::one::sees_it", "sharing::two::sees_it"];
    let outsider = "sharing::sees_another_scopes_export";
    let (trial, run) = run(&[one, two, outsider], &[]);
    run.expect_outcomes(&[(one, "PASS"), (two, "PASS"), (outsider, "PASS")]);
    assert!([trial.pids(one), trial.pids(two)].contains(&trial.pids(outsider)));
    assert_ne!(trial.pids(one), trial.pids(two));
}

#[test]
fn a_failure_to_open_the_terminal_names_the_option_that_allows_it() {
    let test = "sharing::opens_the_terminal";
    assert!(run(&[test], &[]).1.field(test, "stdout").contains("--isolation none"));
}

#[test]
fn a_binary_started_with_no_variables_does_not_wait_for_its_starters_lock() {
    let trial = Trial::new();
    let other = trial.0.path("target/debug/deps/other");
    Run::of(Command::new("cp").arg(&trial.0.executable).arg(other)).expect_code(0);
    trial.run(&mut trial.command(["sharing::runs_another_binary"])).expect_code(0);
    assert_eq!(trial.pids("a::passes").len(), 1);
}

#[test]
fn an_exit_handler_is_heard_although_stdout_was_left_locked() {
    for mode in [SHARED, WORKER, PROCESS] {
        let (_, run) = run(&["sharing::locks_stdout_and_fails_at_exit"], mode);
        run.expect_code(101).expect_text("code 7");
    }
}

#[test]
fn no_test_that_an_editor_runs_ends_the_run_with_zero() {
    for test in [
        "crashes::exits",
        "crashes::exits_at_once",
        "crashes::execs",
        "sharing::exits_while_it_panics",
    ] {
        let trial = Trial::new();
        let run = trial.run(trial.0.command().args([test, "--exact", "--nocapture"]));
        run.expect_code(101).expect_text("0 passed; 1 failed");
    }
}
