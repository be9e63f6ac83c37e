//! Panics on threads other than a test's own.

use serde_json::json;
use tests::Fixture;

use crate::trial::{Mode, NONE, PROCESS, SHARED_BY_FOUR, WORKER, only_events};

const MODES: [Mode; 4] = [SHARED_BY_FOUR, WORKER, PROCESS, NONE];
const PLACE: &str = "crates/faults/tests/threads.rs:14:5";
const FAIL: &str = "--thread-panics=fail";

fn fixture() -> Fixture {
    Fixture::new("faults", "threads")
}

#[test]
fn a_panic_that_is_passed_on_is_reported_as_the_threads_own() {
    for mode in MODES {
        let run = only_events(fixture().json(&[mode, &["joins::"]].concat()));
        for (test, message) in [
            ("joins::unwraps", "the real cause"),
            ("joins::expects", "the helper died: the real cause"),
            ("joins::nested", "the real cause"),
            ("joins::scoped", "the real cause"),
            ("joins::resumes", "the real cause"),
        ] {
            assert_eq!([run.field(test, "message"), run.field(test, "location")], [message, PLACE]);
        }
        assert_eq!(run.field("joins::fails_by_itself", "message"), "its own");
        let subtests = run.finals("subtest");
        assert_eq!(subtests["joins::in_subtests::first"]["message"], "the real cause");
        assert_eq!(subtests["joins::in_subtests::second"]["message"], "another cause");
        let parent = run.field("joins::in_subtests", "message");
        assert_eq!(parent, "subtest `first` failed: the real cause\n(and 1 more failed)");
    }
}

#[test]
fn a_test_that_passes_is_named_in_the_closing_lines() {
    for mode in MODES {
        let arguments = [mode, &["passes::"]].concat();
        fixture().run(&arguments).expect_code(0).expect_text(&format!(
            "\npanics on other threads:\n    passes::careless\n        \
             thread 'helper' panicked at {PLACE}:\n        the real cause\n--thread-panics=fail"
        ));
    }
    let summary = fixture().json(&["passes::"]).events().pop().unwrap();
    let panic = json!({
        "name": "passes::careless", "late": false, "thread": "helper",
        "message": "the real cause", "location": PLACE,
    });
    assert_eq!(summary["thread_panics"], json!([panic]));
    assert!(!fixture().run(&["passes::calm"]).stdout.contains("other threads"));
}

#[test]
fn the_flag_fails_it_unless_it_is_marked() {
    for mode in MODES {
        let run = only_events(fixture().json(&[mode, &["passes::", FAIL]].concat()));
        run.expect_code(101).expect_outcomes(&[
            ("passes::calm", "PASS"),
            ("passes::careless", "FAIL"),
            ("passes::on_purpose", "PASS"),
            ("passes::should_panic", "PASS"),
        ]);
        let field = |name| run.field("passes::careless", name);
        assert_eq!(field("message"), "thread 'helper' panicked: the real cause");
        assert_eq!(field("location"), PLACE);
    }
    fixture()
        .run(&["passes::", FAIL])
        .expect_text(" --thread-panics=fail --exact passes::careless");
}

#[test]
fn a_thread_that_outlives_its_test_is_not_laid_to_another() {
    let careless = ["--test-threads=1", "a_starts_it", "pool::careless"];
    fixture().run(&careless).expect_code(0).expect_text("pool::a_starts_it (after it had ended)\n");
    fixture().json(&[&careless[..], &[FAIL]].concat()).expect_code(101).expect_outcomes(&[
        ("pool::a_starts_it", "PASS"),
        ("pool::careless", "PASS"),
        ("thread left by pool.a_starts_it", "FAIL"),
    ]);
    fixture().run(&["--test-threads=1", "a_starts_it", "pool::on_purpose", FAIL]).expect_code(0);
}
