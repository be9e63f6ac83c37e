//! Hunting a flaky test: delayed retries, repeated runs, and stopping early.

use std::fs;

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
