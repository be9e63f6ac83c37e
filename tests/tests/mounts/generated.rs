use std::fs;

use tests::Fixture;

fn fixture() -> Fixture {
    Fixture::new("mounts", "closures")
}

fn log(fixture: &Fixture) -> Vec<String> {
    fs::read_to_string(fixture.path("log")).unwrap().lines().map(Into::into).collect()
}

#[test]
fn closures_end_as_native_tests_do() {
    for isolation in ["--isolation=worker", "--isolation=process"] {
        fixture().json(&["--under=kinds", isolation]).expect_code(101).expect_outcomes(&[
            ("kinds::named", "PASS"),
            ("kinds::panics", "FAIL"),
            ("kinds::aborts", "FAIL"),
            ("kinds::skips", "SKIP"),
            ("kinds::does_not_build", "COMPILE-FAIL"),
            ("kinds::group::branches", "FAIL"),
            ("kinds::known", "XFAIL"),
            ("kinds::hangs", "TIMEOUT"),
        ]);
    }
    fixture().json(&["--under=kinds", "--tag=bug"]).expect_outcomes(&[("kinds::known", "XFAIL")]);
    let run = fixture().json(&["--exact", "kinds::group::branches::child"]);
    run.expect_outcomes(&[("kinds::group::branches", "FAIL")]);
}

#[test]
fn a_suite_that_would_not_run_is_listed_as_ignored_for_nextest() {
    let listed = |more: &[&str]| {
        fixture().run(&[&["--list", "--include=served:,empty:"], more].concat()).listed().join(" ")
    };
    assert_eq!(listed(&[]), "empty served::a");
    assert_eq!(listed(&["--ignored"]), "empty served::a");
    assert_eq!(listed(&["--ignored", "--deny=missing"]), "empty");
}

#[test]
fn among_many_each_runs_once_and_none_in_a_spoiled_process() {
    for threads in ["--test-threads=1", "--test-threads=3"] {
        let fixture = fixture();
        let outcomes = fixture.json(&["--under=many", "--isolation=worker", threads]).outcomes();
        let names: Vec<_> = (0..3000).map(|number| format!("many::{number:04}")).collect();
        for (number, name) in names.iter().enumerate() {
            let expected = if matches!(number % 500, 200 | 300) { "FAIL" } else { "PASS" };
            assert_eq!(outcomes[name], expected, "{name}");
        }
        let mut ran = log(&fixture);
        if threads.ends_with('3') {
            ran.sort();
        }
        assert!(ran == names, "{threads}");
    }
}

#[test]
fn nothing_starts_after_a_failure_under_fail_fast() {
    let fixture = fixture();
    fixture
        .run(&["--under=many", "--isolation=worker", "--test-threads=1", "--fail-fast"])
        .expect_code(101);
    assert_eq!(log(&fixture).last().unwrap(), "many::0200");
    // Here the test after the one that changes the process is the first to fail.
    let fixture = self::fixture();
    fixture.run(&["--under=many", "--test-threads=1", "--fail-fast"]).expect_code(101);
    assert_eq!(log(&fixture).last().unwrap(), "many::0101");
}

#[test]
fn closures_run_inside_the_setups_of_their_module() {
    for isolation in ["--isolation=worker", "--isolation=none"] {
        let fixture = fixture();
        fixture.json(&["--under=around", "--test-threads=1", isolation]).expect_outcomes(&[
            ("around::suite::a::b", "PASS"),
            ("around::suite::c", "FAIL"),
            ("around::suite::d", "SETUP-FAIL"),
            ("around::suite::unready", "SETUP-FAIL"),
        ]);
        let around = |name| ["open".into(), format!("close around::suite::{name}")];
        assert_eq!(log(&fixture), ["a::b", "c", "d"].map(around).concat());
    }
}

#[test]
fn a_mounted_driver_keeps_its_keys_and_its_batches() {
    let fixture = fixture();
    fixture.json(&["--under=tree", "--test-threads=1"]).expect_outcomes(&[
        ("tree::absent", "MISSING"),
        ("tree::first", "PASS"),
        ("tree::known::x", "UPASS"),
        ("tree::known::y", "XFAIL"),
        ("tree::middle::batch::x", "PASS"),
        ("tree::middle::batch::y", "FAIL"),
        ("tree::middle::own", "PASS"),
    ]);
    assert_eq!(log(&fixture), ["batch of 2"; 2]);
    let run = fixture.json(&["--exact", "tree::middle::batch::y"]);
    run.expect_outcomes(&[("tree::middle::batch::y", "FAIL")]);
    assert_eq!(fixture.run(&["--list", "--under=tree", "--tag=tree"]).listed().len(), 7);
}

#[test]
fn a_suite_that_has_no_tests_or_loses_them_says_so() {
    fixture().json(&["--under=empty"]).expect_code(0).expect_outcomes(&[("empty", "SKIP")]);
    fixture()
        .run(&["--under=unsteady"])
        .expect_code(101)
        .expect_text("the same names on every call");
    let run = fixture().json(&["--under=broken"]);
    run.expect_outcomes(&[("broken", "SETUP-FAIL")]).expect_text("in `inner`: cannot read");
}

#[test]
fn making_the_suite_counts_toward_no_tests_limit() {
    let suite = r#"#[macro_use(test, test_case)] extern crate verdicts as core; verdicts::main!();
        use std::time::Duration;
        use verdicts::drivers::{Annotations, Generated};
        #[verdicts::suite] fn made() -> Generated {
            std::thread::sleep(Duration::from_secs(2));
            let limit = Annotations::new().timeout(Duration::from_secs(1));
            Generated::new().test("quick", |_| true).annotated(limit)
        }"#;
    let manifest = "[[test]]\nname = 'suite'\nharness = false";
    let scratch =
        tests::Scratch::package("slow_suite", "2024", manifest, &[("tests/suite.rs", suite)]);
    scratch.cargo(&["test"]).expect_code(0).expect_text("test made::quick ... ok");
}
