//! How the tests' process starts and ends: arguments, constructors and exit handlers.

use tempfile::TempDir;
use tests::target_dir;

use crate::comparison::{Harness, Input, compare};

fn start_up(input: &str) -> Input {
    Input::target("start_up").env("INPUT", input)
}

#[track_caller]
fn expect_one_start_up(input: &str) {
    assert_eq!(
        start_up(input).expect_green().record,
        "constructor\ntest\ntest\ntest\ndestructor\n"
    );
}

#[test]
fn tests_see_no_arguments_if_none_were_given() {
    expect_one_start_up("no_arguments");
}

#[test]
fn tests_see_libtests_arguments_and_none_of_ours() {
    let folder = TempDir::new().unwrap();
    let xml = folder.path().join("report.xml");
    // Each pair is arguments of ours, then libtest's.
    let pairs: [(&[&str], &[&str]); 4] = [
        (&["--xml", xml.to_str().unwrap()], &["--skip", "nothing"]),
        (&["--timeout=100s"], &["--test-threads", "2", "no_such_test"]),
        (&["--retries", "1", "--skip-tag", "slow"], &["--color=never"]),
        (&["--exclude", "nothing"], &["--include-ignored", "--nocapture"]),
    ];
    let input = Input::module("arguments");
    let report = compare(&[], |harness| {
        input.run_with(harness, |command| {
            for (ours, libtests) in pairs {
                command.args(if harness == Harness::Verdicts { ours } else { &[] }).args(libtests);
            }
        })
    });
    let expected = pairs.map(|(_, libtests)| libtests).concat().join(" ");
    assert_eq!(report.record, format!("arguments:: {expected}\n"));
    assert!(xml.exists());
}

#[test]
fn a_constructor_can_set_a_variable() {
    expect_one_start_up("variable");
}

#[test]
fn a_constructor_can_ask_for_one_thread() {
    expect_one_start_up("one_thread");
}

#[test]
fn a_constructor_can_start_a_thread() {
    expect_one_start_up("thread");
}

#[test]
fn a_constructor_can_print() {
    expect_one_start_up("print");
}

#[test]
fn a_constructor_can_install_a_panic_hook() {
    expect_one_start_up("hook");
}

#[test]
fn an_exit_handler_runs_once_after_the_last_test() {
    let record = start_up("exit_handler").expect_green().record;
    assert_eq!(record, "constructor\ntest\ntest\ntest\nexit handler\ndestructor\n");
}

#[test]
fn constructors_run_once_even_if_no_test_is_selected() {
    for harness in [Harness::Libtest, Harness::Verdicts] {
        let report = start_up("no_arguments").run_with(harness, |command| _ = command.arg("none"));
        report.run.expect_code(0);
        assert_eq!(report.record, "constructor\ndestructor\n");
    }
}

#[test]
fn a_failing_exit_handler_fails_the_run() {
    start_up("failing_exit_handler").expect_death(Some(3));
}

#[test]
fn doctests_cost_a_library_no_second_start_up() {
    let input = Input::target("like_libtest").env("CARGO_TARGET_DIR", target_dir().display());
    let report = compare(&[], |harness| {
        let report = input.run(harness);
        if harness == Harness::Verdicts {
            report.run.expect_text("test doctests::").expect_text("3 passed");
        }
        report
    });
    assert_eq!(report.record, "constructor\ntest\ntest\ndestructor\n");
}
