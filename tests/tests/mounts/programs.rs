use crate::{Folder, judge};

#[test]
fn a_program_must_exit_as_its_folder_says_and_print_what_it_promises() {
    let (_, run) = judge(
        "",
        &[
            ("bare.x", "", "PASS", ""),
            (
                "should-pass/lines.x",
                "// #return a\n// #return b\nout ;out a;out b;out ",
                "PASS",
                "",
            ),
            (
                "should-pass/wrong.x",
                "\n// #return 42\nout 41",
                "FAIL",
                "expected: 42\n  actual: 41",
            ),
            ("should-pass/more.x", "// #return a\nout a;out b", "FAIL", "+b"),
            ("should-pass/silent.x", "// #return\nout a", "FAIL", "expected: (nothing)"),
            ("should-pass/exits.x", "// #return a\nout a;exit 1", "FAIL", "actual: exit code 1"),
            ("should-pass/code.x", "// #exit 3\nexit 3", "PASS", ""),
            ("should-pass/floods.x", "flood", "FAIL", "printed over 16 MiB"),
            ("should-fail/stderr.x", "// #return bad type\nerr a bad type here;exit 1", "PASS", ""),
            ("should-fail/stdout.x", "// #return bad\nout bad;exit 2", "PASS", ""),
            ("should-fail/succeeds.x", "// #return bad\nerr bad", "FAIL", "actual: exit code 0"),
            ("should-fail/other.x", "// #return bad\nerr worse;exit 1", "FAIL", "actual: worse"),
            (
                "should-fail/twice.x",
                "// #return a\n// #return a\nerr a;exit 1",
                "FAIL",
                "once more",
            ),
            ("should-fail/panics.x", "// #return bad\nerr bad;exit 101", "FAIL", "Rust panic"),
            ("should-fail/wrapped.x", "// #return bad\nerr bad;exit 139", "FAIL", "after a crash"),
            ("should-fail/aborts.x", "// #return bad\nerr bad;abort", "FAIL", ""),
            (
                "should-fail/code.x",
                "// #exit 65\n// #return a\nerr a;exit 70",
                "FAIL",
                "exit code 65",
            ),
            (
                "should-fail/vague.x",
                "exit 1",
                "SETUP-FAIL",
                "vague.x:1: a should-fail program needs",
            ),
            ("should-fail/blank.x", "\n// #return\nexit 1", "SETUP-FAIL", "blank.x:2: "),
            (".hidden/a.x", "exit 1", "", ""),
        ],
    );
    run.expect_code(101);
}

#[test]
fn directives_annotate_a_program_and_a_misspelt_one_fails_it() {
    let (folder, run) = judge(
        "",
        &[
            ("xfail.x", "// #xfail\nexit 1", "XFAIL", ""),
            ("upass.x", "// #xfail", "UPASS", ""),
            ("flaky.x", "// #flaky\nexit 1", "FLAKY-FAIL", ""),
            ("skip.x", "// #skip later\nabort", "SKIP", "later"),
            ("missing.x", "// #missing\nabort", "MISSING", ""),
            ("wip.x", "// #wip\n// #tags a,b", "WIP-PASS", ""),
            ("hangs.x", "// #timeout 200ms\nhang", "TIMEOUT", ""),
            ("flags.x", "// #flags -O '$HOME; b'\n// #return -O|$HOME; b\narguments", "PASS", ""),
            ("typo.x", "// #xfail\n// #retrun 1", "SETUP-FAIL", "typo.x:2: unknown directive"),
            ("r12.x", "// #desc the twelfth\nexit 1", "FAIL", ""),
            ("r.name.x", "", "PASS", ""),
            ("rem.x", "", "PASS", ""),
        ],
    );
    assert!(run.field("p::r12", "stdout").starts_with("the twelfth\n$ "), "{run}");
    assert_eq!(folder.run("", &["--list", "--tag=b"]).listed(), ["p::wip"]);
    assert_eq!(folder.run("", &["--list", "--tag=regression"]).listed(), ["p::r.name", "p::r12"]);
    assert_eq!(folder.run("", &["--list", "--tag=program"]).listed().len(), 10);
}

#[test]
fn an_expectation_that_is_nearly_right_fails_its_program() {
    let near = [
        "// # return 43",
        "// # Return nothing much",
        "//! #return 43",
        "/* #return 43 */",
        " * #test out 1 #return 2",
        "out 42 // #return 43",
        "// #return:43",
        "// # exit 3",
        "# return 43",
    ];
    for suite in ["", "any-comment"] {
        let folder = Folder::new(&[]);
        for (number, line) in near.iter().enumerate() {
            folder.write(&format!("{number}.x"), format!("out 42\n{line}"));
        }
        let run = folder.json(suite);
        for (number, line) in near.iter().enumerate() {
            let message = run.field(&format!("p::{number}"), "message");
            assert!(message.starts_with(&format!("{number}.x:2: ")), "{line}: {message:?}");
        }
    }
    judge(
        "any-comment",
        &[
            ("prose.x", "# return early\n// return 1\n# exit the loop", "PASS", ""),
            ("code.x", "n = a % #test\nprint(\"// #return 1\")", "PASS", ""),
            ("settled.x", "// #exit 0\n# return 0", "PASS", ""),
        ],
    );
    judge(
        "marked",
        &[
            ("a.x", "out 1 // expected: 2", "SETUP-FAIL", "did you mean `// expect:`?"),
            ("b.x", "out 1 // expect 2", "SETUP-FAIL", "did you mean `// expect:`?"),
            ("c.x", "out 1 // expect no trouble", "PASS", ""),
        ],
    );
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let saved = |value| format!("\u{feff}//\t#RETURN\té\r\n\r\nout é;out 2\r\n  //#Return {value}");
    let (folder, _) =
        judge("", &[("naïve name.x", &saved(2), "PASS", ""), ("b.x", &saved(3), "FAIL", "-3")]);
    folder.write("latin.x", b"// caf\xe9\n// #return 1\nout 2");
    folder.write("wide.x", b"\xff\xfe/\0/\0");
    let run = folder.json("");
    run.expect_message("p::latin", "expected: 1");
    run.expect_message("p::wide", "UTF-16");
}

#[test]
fn each_expression_is_a_subtest() {
    let tests = "// #test out $(a) {file} #return $(a) {file}\n// #test out 2 #return 3\n// #test out 4 #return 4";
    let (_, run) = judge(
        "",
        &[
            ("a.x", tests, "FAIL", "subtest `out 2` failed"),
            ("b.x", "// #test out 1 #return 1\nexit 1", "FAIL", "exit code 1"),
            ("should-fail/c.x", "// #test err no;exit 1 #return no", "PASS", ""),
        ],
    );
    let subtests = run.finals("subtest");
    let outcomes = ["out $(a) {file}", "out 2", "out 4"]
        .map(|name| &subtests[&format!("p::a::{name}")]["outcome"]);
    assert_eq!(outcomes, ["PASS", "FAIL", "PASS"]);

    let (_, run) = judge(
        "entry",
        &[
            ("a.x", "// #return 1\n// #test main! #return 2\nout 1;out 2", "PASS", ""),
            ("b.x", "exit 1", "FAIL", "subtest `main!`"),
            ("c.x", "// #test out 1 #return 1\nexit 1", "PASS", ""),
        ],
    );
    assert!(run.finals("subtest").contains_key("p::a::main!"), "{run}");
    judge("no-eval", &[("a.x", "\n// #test f #return 1", "SETUP-FAIL", "a.x:2: `#test` needs")]);
}

#[test]
fn other_markers_are_found_anywhere_on_a_line() {
    judge(
        "marked",
        &[
            ("a.x", "out 1 // expect: 1\nout  // expect:\nout 2 // expect: 2", "PASS", ""),
            ("b.x", "out 1 // expect: 2", "FAIL", "expected: 2"),
            ("c.x", "out 1 // expect: 1\nerr bad;exit 1 // error: bad", "PASS", ""),
            ("d.x", "out 1 // expect: 1\nout bad;exit 1 // error: bad", "PASS", ""),
            ("e.x", "out 1;out 2 // expect: 1\nerr bad;exit 1 // error: bad", "FAIL", "+2"),
            ("f.x", "err bad // error: bad", "FAIL", "exit code 0"),
            ("quoted.x", "quote;exit 1 // error: bad type", "FAIL", "the message is wrong"),
        ],
    );
}

#[test]
fn a_build_step_only_prepares_the_test() {
    judge(
        "compiled",
        &[
            ("a.x", "// #flags -v\n// #return -v\narguments", "PASS", ""),
            ("b.x", "// #xfail\ngarbage", "COMPILE-FAIL", "syntax error"),
            ("should-fail/c.x", "// #return syntax error\ngarbage", "COMPILE-FAIL", ""),
        ],
    );
    judge("unbuilt", &[("a.x", "", "COMPILE-FAIL", "made no program")]);
}

#[test]
fn an_absent_interpreter_is_missing_and_one_that_is_given_no_file_fails() {
    let (folder, run) =
        judge("absent", &[("a.x", "// #return 1", "MISSING", "no-such-interpreter")]);
    run.expect_code(0);
    folder.json("blind").expect_outcomes(&[("p", "SETUP-FAIL")]).expect_text("needs `{file}`");
}

#[test]
fn a_compiler_that_was_not_built_fails() {
    judge("absent-path", &[("a.x", "", "SETUP-FAIL", "no such file")]);
}

#[test]
fn an_absent_interpreter_hides_no_earlier_failure() {
    let text = |code| format!("// #test f #return 1\nexit {code}");
    judge(
        "absent-eval",
        &[("a.x", &text(1), "FAIL", "exit code"), ("b.x", &text(0), "MISSING", "")],
    );
}

#[test]
fn the_summary_counts_each_program_once_by_its_last_try() {
    let folder = Folder::new(&[
        ("a.x", "// #return 1\nout 1"),
        ("r1.x", "once"),
        ("r2.x", "exit 1"),
        ("hangs.x", "// #timeout 1s\n// #return\nhang"),
        ("skipped.x", "// #skip"),
        ("should-fail/a.x", "// #return no\nerr no;exit 1"),
        ("should-fail/b.x", "// #return no"),
        ("should-fail/r3.x", "// #return no\nexit 1"),
        ("should-fail/d.x", "// #return no\nabort"),
    ]);
    folder.run("", &["--retries=1", "--verbose=2"]).expect_text(
        "summary of p:
                            all  programs  regressions
    Expected Passes:          4         2            2
    Expected Failures:        4         3            1
    Actual Passes:            2         1            1
    Actual Failures:          1         1            0
    Unexpected Passes:        1         1            0
    Unexpected Failures:      2         1            1
    Wrong Messages:           1         0            1
    Failed Otherwise:         1         1            0
    Exit Code Only:           2         0            2
",
    );
    let run = folder.run("", &["--isolation=none", "--skip=hangs"]);
    run.expect_text("summary of p:\n    Expected Passes:          3\n");
}
