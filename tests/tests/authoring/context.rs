use std::fs;

use tests::{Fixture, Junit, Run};

use crate::expect;

fn context() -> Fixture {
    Fixture::new("authoring", "context")
}

#[test]
fn a_test_learns_its_name_and_the_options_of_the_run() {
    context().run(&["tells", "--show-output"]).expect_text("facts::tells::x y false None None");
    context()
        .run(&["tells", "--display", "--option", "k=1", "--option=k=a=b"])
        .expect_text("facts::tells::x y true Some(\"a=b\") None");
}

#[test]
fn only_a_failed_test_keeps_its_folder_and_says_where() {
    let context = context();
    fs::create_dir(context.path("temp")).unwrap();
    let run = Run::of(context.command().arg("folder").env("TEST_TMPDIR", context.path("temp")));
    let kept: Vec<_> =
        fs::read_dir(context.path("temp")).unwrap().map(|it| it.unwrap().path()).collect();
    let [kept] = &kept[..] else { panic!("{kept:?}") };
    assert_eq!(fs::read_to_string(kept.join("left")).unwrap(), "facts::folder::fails");
    run.expect_text(kept.to_str().unwrap());
}

#[test]
fn running_tests_have_different_slots() {
    context().run(&["slots", "--test-threads=3"]).expect_code(0).expect_text("3 passed");
}

#[test]
fn each_try_keeps_its_attachment_until_the_next_run() {
    let context = context();
    let attached = || {
        let run = context.json(&["attaches"]);
        let event = &run.finals("test")["facts::attaches"];
        std::path::PathBuf::from(event["attachments"][0]["path"].as_str().unwrap())
    };
    let (earlier, latest) = (attached(), attached());
    assert!(!earlier.exists());
    let tries = fs::read_dir(latest.ancestors().nth(2).unwrap()).unwrap();
    let mut texts: Vec<_> = tries
        .map(|it| fs::read_to_string(it.unwrap().path().join(latest.file_name().unwrap())).unwrap())
        .collect();
    texts.sort();
    assert_eq!(texts, ["first", "second"]);
}

#[test]
fn subtests_nest_fail_their_parents_and_survive_a_crash() {
    for isolation in ["--isolation=worker", "--isolation=process"] {
        let context = context();
        let xml = context.path("report.xml");
        let run = context.json(&["children", isolation, "--xml", xml.to_str().unwrap()]);
        run.expect_code(101).expect_outcomes(&[
            ("children::array", "FAIL"),
            ("children::crash", "FAIL"),
            ("children::empty", "SKIP"),
            ("children::list", "PASS"),
            ("children::nest", "FAIL"),
            ("children::no", "FAIL"),
            ("children::on_threads", "FAIL"),
            ("children::skip_after_failure", "FAIL"),
            ("children::yes", "PASS"),
        ]);
        expect(&run, "children::nest", "FAIL", "subtest `fails` failed: deep down");
        let subtests: Vec<_> = (run.finals("subtest").iter())
            .map(|(name, event)| {
                format!("{} {}", &name["children::".len()..], event["outcome"].as_str().unwrap())
            })
            .collect();
        let expected = "array::1 PASS, array::2 FAIL, crash::fails FAIL, crash::passes PASS, list::1 PASS, \
            nest::a FAIL, nest::a #2 PASS, nest::a::fails FAIL, nest::a::passes PASS, nest::skips SKIP, \
            nest::tolerable TOLERABLE, on_threads::fails FAIL, skip_after_failure::fails FAIL";
        assert_eq!(subtests.join(", "), expected);
        assert!(Junit::read(&xml).0.iter().any(|case| case.name.ends_with("crash::passes")));
    }
    context().run(&["children"]).expect_text("2 passed; 6 failed; 1 ignored");
}

#[test]
fn none_of_many_subtests_is_lost() {
    let run = context().json(&["--exact", "many", "--option", "count=20000"]);
    assert_eq!(run.finals("subtest").len(), 20_000);
    expect(&run, "many", "FAIL", "subtest `same #8` failed");
}

#[test]
fn async_tests_need_no_runtime() {
    context().json(&["woken"]).expect_outcomes(&[
        ("woken_by_a_thread::passes", "PASS"),
        ("woken_by_a_thread::fails", "FAIL"),
    ]);
}
