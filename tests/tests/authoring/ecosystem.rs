//! Other crates' macros and types, and the features that go with them.

use std::fs;

use tests::Fixture;

use crate::expect;

#[test]
fn stacked_attributes_make_one_test_in_either_order() {
    let stacking = Fixture::new("ecosystem", "stacking");
    let marked = "imported_case::first::test_case_1_a imported_case::first::test_case_2_b \
        imported_case::last::test_case_1_a imported_case::last::test_case_2_b \
        imported_log::first imported_log::last log_first log_last property quickcheck_first quickcheck_last \
        rstest_first::case_1 rstest_first::case_2 rstest_last::case_1 rstest_last::case_2 rstest_single \
        serial_first serial_last tokio_cases::case_1 tokio_cases::case_2 tokio_first tokio_last";
    let plain = "case::test_case_1_a checked checked_in_a_macro log on_tokio property rstest_on_tokio::case_1";
    for (module, names, outcome) in [("marked", marked, "WIP-PASS"), ("plain", plain, "PASS")] {
        let run = stacking.json(&["--under", module, "--isolation=process", "--show-output"]);
        let names: Vec<_> = names.split(' ').map(|name| format!("{module}::{name}")).collect();
        run.expect_outcomes(&names.iter().map(|name| (&**name, outcome)).collect::<Vec<_>>());
        for name in names {
            run.expect_field(&name, "stdout", &format!("RAN {name}\n"));
        }
    }
}

#[test]
fn serial_tests_keys_hold_across_workers_and_parallel_tests_overlap() {
    let stacking = Fixture::new("ecosystem", "stacking");
    stacking.run(&["keyed", "--test-threads=8"]).expect_code(0).expect_text("8 passed");
}

#[test]
fn the_tokio_feature_runs_tests_and_setups() {
    let run = Fixture::new("ecosystem", "on_tokio").json(&["--skip", "tasks::"]);
    run.expect_outcomes(&[
        ("children", "FAIL"),
        ("fails", "FAIL"),
        ("per_test::on_its_own", "PASS"),
        ("per_test::on_ours", "PASS"),
        ("per_worker::on_its_own", "PASS"),
        ("per_worker::on_ours", "PASS"),
        ("spawns", "PASS"),
    ]);
    expect(&run, "fails", "FAIL", "after a timer");
}

#[test]
fn async_subtests_interleave_nest_and_may_be_dropped() {
    let run = Fixture::new("ecosystem", "on_tokio").json(&["children"]);
    run.expect_text("returned (false, true) false");
    expect(&run, "children", "FAIL", "subtest `first` failed: subtest `inner` failed: after an");
    let subtests = run.finals("subtest");
    let show =
        |(name, event): (&String, &serde_json::Value)| format!("{name} {}", event["outcome"]);
    let shown = subtests.iter().map(show).collect::<Vec<_>>().join(", ");
    assert_eq!(
        shown.replace("children::", "").replace('"', ""),
        "dropped SKIP, first FAIL, first::inner FAIL, second PASS, second::inner PASS, spawned FAIL"
    );
}

#[test]
fn a_tasks_panic_on_the_tests_own_thread_is_reported() {
    let fixture = Fixture::new("ecosystem", "on_tokio");
    fixture
        .run(&["tasks::"])
        .expect_text("threads:\n    tasks::ignores\n        a task panicked at");
    let run = fixture.json(&["tasks::", "--thread-panics=fail"]);
    assert_eq!(run.field("tasks::unwraps", "message"), "in the task");
    assert_eq!(run.field("tasks::ignores", "message"), "a task panicked: in the task");
    assert_eq!(run.field("tasks::catches", "outcome"), "PASS");
}

#[test]
fn arrays_and_complex_numbers_are_compared_and_stored() {
    let arrays = Fixture::new("ecosystem", "arrays");
    arrays.run(&[]).expect_code(0).expect_text("4 passed");

    // Writing must give the committed files again, and so leaves them alone.
    let file = arrays
        .package_dir
        .join("tests/data/test-arrays/stored_values_keep_their_types/spectrum.txt");
    assert!(fs::read_to_string(file).unwrap().contains("[1e-7-2.5i -0.0+1e21i]"));
    let run = arrays.run(&["--regenerate", "--show-output"]);
    assert!(!run.expect_code(0).stdout.contains("wrote"), "{run}");
}
