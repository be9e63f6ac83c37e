//! Hunting a flaky test: delayed retries, repeated runs, and stopping early.

use std::fs;

use serde_json::json;
use tests::{Fixture, Run};

pub fn hunted() -> Fixture {
    Fixture::new("basics", "hunted")
}

pub fn run(fixture: &Fixture, cause: &str, arguments: &str) -> Run {
    Run::of(fixture.command().env("CAUSE", cause).args(arguments.split(' ')))
}

#[test]
fn a_retry_waits_for_its_delay() {
    for isolation in ["shared", "worker", "none"] {
        let fixture = hunted();
        run(&fixture, "", &format!("delayed --format=json --isolation={isolation}"))
            .expect_outcomes(&[
                ("delayed::computed", "FLAKY-PASS"),
                ("delayed::literal", "FLAKY-PASS"),
                ("delayed::meanwhile", "PASS"),
            ]);
        for name in ["literal", "computed"] {
            let log = fs::read_to_string(fixture.path(name)).unwrap();
            let times: Vec<u64> = log.lines().map(|line| line.parse().unwrap()).collect();
            assert!(times.windows(2).all(|pair| pair[1] - pair[0] >= 149), "{times:?}");
        }
    }
}

/// The tests in the order that they started.
fn started(run: &Run) -> Vec<String> {
    let events =
        run.events().into_iter().filter(|it| it["type"] == "test" && it["event"] == "started");
    events.map(|event| event["name"].as_str().unwrap().replace("turns::", "")).collect()
}

#[test]
fn a_repeated_run_ends_with_rates_and_shows_each_failure_once() {
    for isolation in ["shared", "process"] {
        let shown = run(&hunted(), "chance", &format!("small --repeat=12 --isolation={isolation}"));
        shown
            .expect_code(101)
            .expect_text("running 6 tests, 12 times")
            .expect_text("69 passed; 3 failed");
        shown.expect_text("round 2\ntest small::victim ... FAILED\n");
        shown.expect_text(
            "    25.0%         3 of 12                2  small::victim\n    5 tests never failed",
        );
        let count = |text| shown.stdout.matches(text).count();
        assert_eq!([count(" ... "), count("rerun:")], [7, 1], "{shown}");
    }
    let fixture = hunted();
    let events = run(&fixture, "chance", "small --repeat=4 --format=json").events();
    let rate = json!({ "name": "small::victim", "runs": 4, "failed": 1, "first_bad_round": 2 });
    assert_eq!(
        [&events[0]["test_count"], &events.last().unwrap()["failure_rates"]],
        [&json!(24), &json!([rate])]
    );
    // The later passes do not wipe out the failure.
    assert_eq!(run(&fixture, "", "--list --only-failed").listed(), ["small::victim"]);
}

#[test]
fn a_duration_repeats_until_it_is_over() {
    let fixture = hunted();
    let summary = run(&fixture, "", "victim --repeat=300ms --format=json")
        .expect_code(0)
        .events()
        .pop()
        .unwrap();
    let rounds = fs::read_to_string(fixture.path("victim")).unwrap().lines().count();
    assert_eq!([&summary["rounds"], &summary["passed"]], [rounds, rounds]);
    assert!(summary["exec_time"].as_f64().unwrap() >= 0.3);

    run(&hunted(), "chance", "victim --repeat=1h --max-fail=2").expect_text("in 6 rounds:");
    run(&fixture, "", "nothing --repeat=1h").expect_code(0);
    run(&fixture, "", "--repeat=5x").expect_code(101).expect_text("expected a duration");
}

#[test]
fn a_limit_of_failures_stops_the_run_without_a_line_for_each_cancelled_test() {
    let first = run(&hunted(), "chance", "small --repeat=500 --fail-fast --test-threads=1");
    first.expect_code(101).expect_text("10 PASS, 1 CANCELLED, 1 FAIL").expect_text("in 2 rounds");
    let second = run(&hunted(), "b c always", "small --max-fail=2 --test-threads=1");
    second.expect_code(101).expect_text("1 PASS, 3 CANCELLED, 2 FAIL").expect_text("(--max-fail)");
    assert!(![first, second].iter().any(|run| run.stdout.contains("... CANCELLED")));
    let below = run(&hunted(), "b", "small --max-fail=2");
    below.expect_code(101).expect_text("5 passed; 1 failed; 0 ignored");
}

#[test]
fn with_a_limit_of_failures_the_latest_to_fail_start_first_and_then_the_quickest() {
    let fixture = hunted();
    for cause in ["turn-b", "turn-c", "times"] {
        run(&fixture, cause, "turns");
    }
    let order =
        |flags| started(&run(&fixture, "", &format!("turns --format=json --no-record {flags}")));
    for flags in ["--fail-fast --test-threads=2", "--max-fail=5 --test-threads=2"] {
        assert_eq!(order(flags), ["c", "b", "d", "a_slow"]);
    }
    assert_eq!(order("--fail-fast --test-threads=1"), ["a_slow", "b", "c", "d"]);
}
