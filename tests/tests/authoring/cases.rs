use tests::{Fixture, Run};

#[test]
fn each_case_is_a_test_with_its_own_annotations() {
    let cases = Fixture::new("authoring", "cases");
    cases.json(&["--skip", "unfinished"]).expect_code(101).expect_outcomes(&[
        ("length::case_1", "PASS"),
        ("length::é x", "XFAIL"),
        ("length::case_3", "FAIL"),
        ("length::case_4", "SKIP"),
        ("lengthy", "PASS"),
        ("generic::case_1", "PASS"),
        ("generic::case_2", "PASS"),
        ("divides::case_1", "PASS"),
        ("divides::case_2", "FAIL"),
    ]);
    assert_eq!(cases.run(&["--list", "--tag", "odd"]).listed(), ["length::case_3"]);
    assert_eq!(cases.run(&["--list", "--tag", "all"]).listed().len(), 4);
    assert_eq!(cases.json(&["--exact", "length"]).outcomes().len(), 4);
    cases.json(&["--exact", "length::é x"]).expect_outcomes(&[("length::é x", "XFAIL")]);
}

#[test]
fn defaults_reach_inner_modules_and_give_way_to_a_tests_own() {
    let cases = Fixture::new("authoring", "cases");
    cases.json(&["unfinished"]).expect_code(0).expect_outcomes(&[
        ("unfinished::inherits", "XFAIL"),
        ("unfinished::opts_out", "PASS"),
        ("unfinished::inner::inherits_both", "MISSING"),
        ("unfinished_not::is_outside", "PASS"),
    ]);
    assert_eq!(cases.run(&["--list", "--tag", "outer"]).listed().len(), 3);
    Run::of(cases.command().env("WANTED", "1").args(["--format=json", "--tag=inner"]))
        .expect_outcomes(&[("unfinished::inner::inherits_both", "UPASS")]);
}
