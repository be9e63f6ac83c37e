use tests::{Fixture, Run};

#[test]
fn each_case_is_a_test_with_its_own_annotations() {
    let cases = Fixture::new("authoring", "cases");
    cases.json(&["--skip=unfinished", "--skip=combined"]).expect_code(101).expect_outcomes(&[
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

#[test]
fn a_matrix_has_each_combination_and_a_failure_shows_its_arguments() {
    let cases = Fixture::new("authoring", "cases");
    cases.json(&["pairs"]).expect_text("arguments: number").expect_outcomes(&[
        ("combined::pairs::case_1", "PASS"),
        ("combined::pairs::case_2", "PASS"),
        ("combined::pairs::case_3", "PASS"),
        ("combined::pairs::case_4", "PASS"),
        ("combined::pairs::case_5", "FAIL"),
        ("combined::pairs::big_1", "WIP-PASS"),
        ("combined::pairs::big_2", "WIP-PASS"),
    ]);
    let run = cases.run(&["combined", "--show-output", "--test-threads=1"]);
    run.expect_text("\narguments: number = 1 + 1, text = r\"b\"\n");
    run.expect_text("\narguments: (_a, _b) = (1, 2), _list = vec![3, 4]\n");
    assert_eq!(run.stdout.matches("arguments:").count(), 2, "{run}");
}
