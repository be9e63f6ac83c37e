//! Captured output, the locks of the standard streams, and descriptors.

use crate::comparison::{Harness, Input};

#[test]
fn printing_does_not_wait_for_a_held_lock() {
    Input::module("held_stdout").expect_green();
}

#[test]
fn a_leaked_stderr_lock_stops_nothing() {
    Input::module("leaked_stderr").expect_green();
}

/// Libtest has no result to compare with: it waits for that lock for ever.
#[test]
fn a_leaked_stdout_lock_stops_nothing() {
    let input = Input::module("leaked_stdout");
    for _ in 0..2 {
        input.run(Harness::Verdicts).run.expect_code(0).expect_text("3 passed; 0 failed");
    }
}

#[test]
fn the_output_of_a_tests_threads_is_its_own() {
    let failures = ["output::a_fails", "output::b_fails"];
    let report = Input::module("output").expect_failures(&failures);
    let counts: Vec<_> = report.said().iter().map(|(&name, lines)| (name, lines.len())).collect();
    assert_eq!(counts, failures.map(|name| (name, 4)));
}

#[test]
fn closing_every_descriptor_keeps_the_process_and_its_capture() {
    let report =
        Input::module("closed_descriptors").expect_failures(&["closed_descriptors::d_fails"]);
    assert_eq!(report.said()["closed_descriptors::d_fails"], ["said after the closing"]);
}
