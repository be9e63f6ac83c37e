use tests::{Fixture, Run};

use crate::Mounted;

fn mounted(binary: &str) -> Mounted {
    Mounted::new("rust", Fixture::new("foreign", binary).executable)
}

#[test]
fn each_test_keeps_its_result_and_its_output() {
    for threads in
        ["--test-threads=1", "--test-threads=3", "--isolation=worker", "--isolation=process"]
    {
        let run = mounted("plain").run(&[threads, "--skip", "slow"]);
        run.expect_code(101).expect_outcomes(&[
            ("rust::a_passes", "PASS"),
            ("rust::b_panics", "FAIL"),
            ("rust::c_returns_an_error", "FAIL"),
            ("rust::d_aborts", "FAIL"),
            ("rust::e_has_its_directory_and_variable", "PASS"),
            ("rust::f_exits", "FAIL"),
            ("rust::g_is_ignored", "SKIP"),
            ("rust::h_panics_as_it_should", "PASS"),
            ("rust::i_does_not_panic", "FAIL"),
            ("rust::j_runs_the_next_test_in_a_child", "FAIL"),
            ("rust::k_passes", "PASS"),
            ("rust::l_fails_last", "FAIL"),
        ]);
        run.expect_message("rust::b_panics", "two\nlines");
        run.expect_message("rust::c_returns_an_error", "no luck");
        run.expect_message("rust::d_aborts", "SIGABRT");
        run.expect_message("rust::f_exits", "exited early, with code 0");
        run.expect_message("rust::g_is_ignored", "too slow");
        run.expect_message("rust::i_does_not_panic", "did not panic");
        run.expect_message("rust::l_fails_last", "at the end");
        assert!(run.field("rust::b_panics", "stdout").starts_with("from b\nok\ntest c_"));
        assert!(run.field("rust::d_aborts", "stdout").starts_with("last words"));
    }
    let run = mounted("plain").run(&["--skip=slow", "passes"]);
    assert!(run.field("rust::a_passes", "stdout").starts_with("from a, with no line end"));
}

#[test]
fn tests_share_their_statics_as_under_libtest() {
    for mount in ["rust", "nested"] {
        let mounted = Mounted::new(mount, Fixture::new("foreign", "statics").executable);
        for selection in [&[][..], &["--include-ignored"]] {
            let run = mounted.run(&[&["--test-threads=3", "--timeout=10s"], selection].concat());
            assert_eq!(run.expect_code(0).outcomes().len(), 4);
        }
    }
}

#[test]
fn the_limit_the_group_and_the_arguments_of_the_mount_apply() {
    let limited = |binary| Mounted::new("limited", Fixture::new("foreign", binary).executable);
    let run = limited("plain").run(&["slow", "--test-threads=3"]);
    run.expect_outcomes(&[
        ("limited::slow::a_passes", "PASS"),
        ("limited::slow::b_hangs", "TIMEOUT"),
    ]);
    limited("statics").run(&["--ignored", "--test-threads=3"]).expect_text("on 1 threads");
}

#[test]
fn ignored_tests_run_when_asked_for() {
    let run = mounted("plain").run(&["--ignored"]);
    run.expect_code(0).expect_outcomes(&[("rust::g_is_ignored", "PASS")]);
}

#[test]
fn a_time_limit_falls_on_the_test_that_hangs() {
    let run = mounted("plain").run(&["slow", "--timeout=2s", "--test-threads=1"]);
    run.expect_outcomes(&[
        ("rust::slow::a_passes", "PASS"),
        ("rust::slow::b_hangs", "TIMEOUT"),
        ("rust::slow::c_passes", "PASS"),
    ]);
    assert!(run.field("rust::slow::b_hangs", "stdout").starts_with("waiting"));
}

#[test]
fn libtest_mimic_keeps_its_messages() {
    for threads in ["--test-threads=1", "--test-threads=3"] {
        let run = mounted("mimic").run(&[threads]);
        run.expect_code(101).expect_outcomes(&[
            ("rust::with space", "PASS"),
            ("rust::[kind] fails", "FAIL"),
            ("rust::aborts", "FAIL"),
            ("rust::panics", "FAIL"),
            ("rust::ignored", "SKIP"),
            ("rust::gives up", "SKIP"),
            ("rust::-forges", "FAIL"),
        ]);
        run.expect_message("rust::[kind] fails", "a \"quoted\"\nreason");
        run.expect_message("rust::panics", "boom");
        run.expect_message("rust::-forges", "after all");
        assert!(run.field("rust::with space", "stdout").starts_with("no line end"));
    }
}

#[test]
fn a_selection_may_be_too_long_for_a_command_line() {
    let run = Run::of(mounted("mimic").command().env("MANY", "").args(["--include", ":*7"]));
    assert_eq!(run.expect_code(0).outcomes().len(), 30);
}

#[cfg(unix)]
#[test]
fn an_unknown_harness_is_judged_by_its_exit_codes() {
    let folder = tempfile::tempdir().unwrap();
    let harness = r#"case "$*" in
        --list) printf 'a: test\nb: test\nc: test\n' ;;
        '--list --ignored') echo 'c: test' ;;
        '--exact a --nocapture' | '--exact c --nocapture --ignored') ;;
        *) echo "no $2"; exit 1 ;;
    esac"#;
    crate::script(&folder.path().join("harness"), harness);
    let run = Mounted::new("rust", folder.path().join("harness")).run(&["--include-ignored"]);
    run.expect_outcomes(&[("rust::a", "PASS"), ("rust::b", "FAIL"), ("rust::c", "PASS")]);
    assert!(run.field("rust::b", "stdout").starts_with("no b"));
}

#[cfg(unix)]
#[test]
fn a_program_that_is_no_test_binary_fails() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    for (text, outcome) in [("echo hello", "SETUP-FAIL"), ("echo 0 tests, 0 benchmarks", "SKIP")] {
        crate::script(&program, text);
        Mounted::new("rust", &program).run(&[]).expect_outcomes(&[("rust", outcome)]);
    }
}
