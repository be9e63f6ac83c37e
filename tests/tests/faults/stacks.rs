//! The stacks that a timeout, a crash and an interrupt show.
#![cfg(all(target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]

use std::process::Command;

use tests::Run;

use crate::trial::{Mode, PROCESS, SHARED, Trial, WORKER, signal};

/// Each test, its outcome, a part of its message, and what its output names, in order.
#[rustfmt::skip]
const FAULTS: [(&str, &str, &str, &[&str]); 11] = [
    ("hangs::deadlock", "TIMEOUT", "timed out", &[
        "stack of the test's thread:", "join", "deadlock\n        at ./tests/stacks.rs:",
        "stack of another thread, and of 2 more:", "sleep_for_ever",
        "stack of thread 'waiter':", "lock", "wait_for_the_lock",
    ]),
    ("hangs::on_the_main_thread", "TIMEOUT", "timed out", &["sleep_for_ever", "on_the_main"]),
    ("hangs::in_a_subtest", "TIMEOUT", "timed out", &["sleep_for_ever", "in_a_subtest"]),
    ("hangs::allocating", "TIMEOUT", "timed out", &["the test's thread:", "allocating"]),
    ("crashes::faults", "FAIL", "SIGSEGV", &["which crashed:", "write_to_nowhere", "faults"]),
    ("crashes::within_its_limit", "FAIL", "SIGSEGV", &["which crashed:", "write_to_nowhere"]),
    ("crashes::on_another_thread", "FAIL", "SIGSEGV", &[
        "another thread, which crashed:", "write_to_nowhere", "the test's thread:", "join",
    ]),
    ("crashes::aborts", "FAIL", "SIGABRT", &["which crashed:", "abort", "aborts"]),
    ("crashes::exits", "FAIL", "with code 3", &["the test's thread", "exit", "exits"]),
    ("crashes::overflows", "FAIL", "stack overflow", &["ping", "[the 2 frames above, ", "overflows"]),
    ("crashes::jumps_to_nowhere", "FAIL", "SIGSEGV", &["the stacks could not be read"]),
];

fn command(trial: &Trial, tests: &[&str], mode: Mode) -> Command {
    let mut command = trial.command(tests.iter().copied());
    command.env_remove("RUST_BACKTRACE").args(mode);
    command
}

#[track_caller]
fn expect_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in its place in {text}")).1
    });
    for harness in ["verdicts_", "VERDICTS", "catch_unwind", "call_once", "start_thread"] {
        assert!(!text.contains(harness), "{harness} in {text}");
    }
}

#[track_caller]
fn expect_stacks(run: &Run, test: &str) {
    let (_, outcome, message, parts) = FAULTS.iter().find(|fault| fault.0 == test).unwrap();
    assert_eq!(run.field(test, "outcome"), *outcome, "{run}");
    run.expect_message(test, message);
    let output = run.field(test, "stdout");
    expect_in_order(&output, parts);
    assert!(output.lines().count() < 30, "{output}");
}

#[test]
fn a_timeout_or_a_crash_shows_where_the_test_was() {
    let check = |mode| {
        let (trial, all) = (Trial::of("stacks"), FAULTS.map(|fault| fault.0));
        // The last has a stack that cannot be followed, which also loses those of a neighbour.
        for tests in all.chunks(all.len() - 1) {
            let run = trial.run(command(&trial, tests, mode).arg("--test-threads=2"));
            assert_eq!(run.expect_code(101).outcomes().len(), tests.len(), "{run}");
            tests.iter().for_each(|test| expect_stacks(&run, test));
        }
    };
    std::thread::scope(|scope| {
        for mode in [SHARED, WORKER, PROCESS] {
            scope.spawn(move || check(mode));
        }
    });
}

#[test]
fn a_neighbour_is_not_disturbed_and_each_test_has_its_own_stacks() {
    let trial = Trial::of("stacks");
    let tests = ["neighbour", "hangs::deadlock", "crashes::within_its_limit"];
    for tests in [&tests[..2], &[tests[0], tests[2]]] {
        let run = trial.run(command(&trial, tests, SHARED).arg("--test-threads=2"));
        assert_eq!(run.field("neighbour", "outcome"), "PASS");
        expect_stacks(&run, tests[1]);
        assert!(!run.field(tests[1], "stdout").contains("neighbour"), "{run}");
    }
}

#[test]
fn stacks_that_never_come_change_no_result() {
    const TEST: &str = "crashes::with_a_lock_held";
    let start = |mode| {
        let trial = Trial::of("stacks");
        (trial.start(&mut command(&trial, &[TEST], mode)), trial)
    };
    for (child, trial) in [SHARED, PROCESS].map(start) {
        let run = trial.finish(child);
        run.expect_outcomes(&[(TEST, "FAIL")]);
        expect_in_order(&run.field(TEST, "stdout"), &["could not be read", "killed by SIGSEGV"]);
    }
}

#[test]
fn a_retry_has_them_too() {
    let trial = Trial::of("stacks");
    let run = trial.run(command(&trial, &["hangs::deadlock"], SHARED).arg("--retries=1"));
    assert_eq!(run.finals("test")["hangs::deadlock"]["attempts"], 2);
    expect_stacks(&run, "hangs::deadlock");
}

#[test]
fn ctrl_c_shows_those_of_a_test_that_has_run_long() {
    const TEST: &str = "hangs::until_interrupted";
    for (mode, scale) in [(SHARED, "0.05"), (WORKER, "0.05"), (SHARED, "100")] {
        let trial = Trial::of("stacks");
        let child = trial.start(command(&trial, &[TEST], mode).args(["--time-scale", scale]));
        trial.await_file("began");
        signal(child.id() as i32, libc::SIGINT);
        let run = trial.finish(child);
        run.expect_code(130).expect_outcomes(&[(TEST, "CANCELLED")]);
        if scale == "100" {
            assert!(!run.stderr.contains("stack of"), "{run}");
        } else {
            expect_in_order(&run.stderr, &[TEST, "had been running for", "sleep_for_ever"]);
        }
    }
}

#[test]
fn rust_backtrace_turns_them_off() {
    let trial = Trial::of("stacks");
    let run = trial.run(trial.command(["crashes::faults"]).env("RUST_BACKTRACE", "0"));
    assert!(!run.expect_code(101).field("crashes::faults", "stdout").contains("stack"), "{run}");
}
