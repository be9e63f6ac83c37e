//! `--diagnose`, on a suite that fails in each of the ways that it tells apart.

use std::fs;

use tests::{Fixture, Run};

use crate::hunting::{hunted, run};

/// Fails a run with these arguments, and diagnoses that.
fn diagnose(cause: &str, arguments: &str) -> (Fixture, Run) {
    let fixture = hunted();
    // A race may need several.
    assert!((0..20).any(|_| run(&fixture, cause, arguments).stdout.contains("victim ... FAILED")));
    // The log of its runs then has one line that is not the diagnosis's.
    fs::write(fixture.path("victim"), "failed\n").unwrap();
    let diagnosis = run(&fixture, cause, "--diagnose small::victim");
    assert!(!diagnosis.stdout.contains("note:"), "{diagnosis}");
    (fixture, diagnosis)
}

/// Checks the arguments of the command that was printed, and that it shows the failure.
#[track_caller]
fn expect_command((fixture, diagnosis): &(Fixture, Run), cause: &str, arguments: &str) {
    diagnosis.expect_code(101).expect_text(&format!(" {arguments}\n"));
    run(fixture, cause, arguments).expect_text("test small::victim ... FAILED");
}

/// The end of the command that was printed, from this flag on.
fn printed_from<'a>(diagnosis: &'a Run, flag: &str) -> &'a str {
    diagnosis.stdout[diagnosis.stdout.find(flag).unwrap()..].trim_end()
}

#[test]
fn a_test_that_fails_by_itself_does_so_always_or_at_times() {
    let always = diagnose("always", "small");
    always.1.expect_text("small::victim always fails").expect_text(": broken");
    expect_command(&always, "always", "--exact small::victim");

    let chance = diagnose("chance", "small");
    chance.1.expect_text(" times in 50 by itself");
    expect_command(&chance, "chance", printed_from(&chance.1, "--repeat"));
}

#[test]
fn the_one_culprit_among_a_thousand_is_found_in_under_thirty_runs() {
    let found = diagnose("after", "many small --test-threads=2");
    found.1.expect_text("small::victim fails after this test:\n    many::case_617\n");
    let runs = fs::read_to_string(found.0.path("victim")).unwrap().lines().count() - 1;
    assert!(runs < 30, "{}", found.1);
    found.1.expect_text(&format!("\n{runs} runs in "));
    expect_command(&found, "after", "--test-threads 1 --exact many::case_617 small::victim");
}

#[test]
fn two_culprits_are_found_together() {
    let found = diagnose("after-two", "many small --test-threads=1");
    found.1.expect_text("fails after these 2 tests:\n    many::case_42\n    many::case_617\n");
}

#[test]
fn the_order_of_a_shuffled_run_is_kept() {
    let found = diagnose("after-later", "small --shuffle --test-threads=1");
    found.1.expect_text("fails after this test:\n    small::z_marks\n");
    expect_command(
        &found,
        "after-later",
        "--test-threads 1 --in-order --exact small::z_marks small::victim",
    );
}

#[test]
fn a_test_that_overlapped_it_is_found() {
    let found = diagnose("beside", "small --test-threads=6");
    found
        .1
        .expect_text("fails beside this test:\n    small::holds\n")
        .expect_text("--test-threads 2 --repeat ");
    expect_command(&found, "beside", printed_from(&found.1, "--test-threads"));
}

#[test]
fn a_failure_that_does_not_come_again_is_not_explained() {
    let (fixture, diagnosis) = diagnose("once", "small");
    diagnosis.expect_code(0).expect_text("could not be reproduced");
    assert!(!diagnosis.stdout.contains("rerun:"));
    // None of its runs is recorded.
    assert_eq!(run(&fixture, "", "--list --only-failed").listed(), ["small::victim"]);
}

#[test]
fn a_pass_on_retry_points_to_the_diagnosis_which_does_not_retry() {
    let fixture = hunted();
    let retried = run(&fixture, "after", "many small delayed --test-threads=1 --retries=1");
    retried.expect_code(0).expect_text(" --diagnose small::victim\n");
    assert_eq!(retried.stdout.matches("rerun:").count(), 1, "{retried}");
    // Running it by itself, as people do first, does not lose the record.
    run(&fixture, "after", "--exact small::victim").expect_code(0);
    let diagnosis = run(&fixture, "after", "--diagnose victim --retries=1");
    diagnosis.expect_text("--retries 0 --test-threads 1 --exact many::case_617 small::victim");
    assert!(!diagnosis.stdout.contains("note:"), "{diagnosis}");
}

#[test]
fn it_has_a_time_limit_and_keeps_the_timeout_of_the_failed_run() {
    let fixture = hunted();
    let hung = run(&fixture, "hangs", "--diagnose victim --run-timeout=1s");
    hung.expect_code(101).expect_text("the time ran out").expect_text("in order of name");
    hung.expect_text("had not ended");
    run(&fixture, "hangs", "small --timeout=20ms").expect_code(101);
    run(&fixture, "hangs", "--diagnose victim")
        .expect_text("always fails")
        .expect_text("--timeout 0.02s");
}

#[test]
fn a_name_must_fit_one_test() {
    let fixture = hunted();
    run(&fixture, "", "--diagnose absent").expect_code(101).expect_text("no test here is named");
    run(&fixture, "", "--diagnose plain").expect_code(101).expect_text("fits 2 tests");
    // Cargo must go on to its next binary.
    let mut under_cargo = fixture.command();
    under_cargo.env("CARGO", env!("CARGO")).env("CARGO_MANIFEST_DIR", &fixture.package_dir);
    Run::of(under_cargo.args(["--diagnose", "plain"])).expect_code(0).expect_text("no test here");
    run(&fixture, "c", "small");
    run(&fixture, "c", "--diagnose plain").expect_text("small::c_plain always fails");
}
