use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use tests::{Run, has_program, is_available, root, target_dir};

use crate::Mounted;

fn mounted() -> Option<Mounted> {
    static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let mut probe = Command::new("g++");
        probe.args(["-xc++", "-E", "-include", "gtest/gtest.h", "-"]).stdin(Stdio::null());
        if Run::of(&mut probe).code != Some(0) {
            return None;
        }
        std::fs::create_dir_all(target_dir()).unwrap();
        let program = target_dir().join("googletest");
        let mut compiler = Command::new("g++");
        compiler.arg(root().join("tests/fixtures/crates/foreign/cpp/tests.cc"));
        Run::of(compiler.args(["-lgtest", "-pthread", "-o"]).arg(&program)).expect_code(0);
        Some(program)
    });
    let ready = has_program("g++") && is_available("GoogleTest", PROGRAM.is_some());
    ready.then(|| Mounted::new("cpp", PROGRAM.as_ref().unwrap()))
}

#[test]
fn each_test_keeps_its_result_and_its_output() {
    let Some(mounted) = mounted() else { return };
    for threads in ["--test-threads=1", "--test-threads=3"] {
        let run = mounted.run(&[threads, "--skip", "Slow"]);
        run.expect_code(101).expect_outcomes(&[
            ("cpp::Basic::Passes", "PASS"),
            ("cpp::Basic::Fails", "FAIL"),
            ("cpp::Basic::Aborts", "FAIL"),
            ("cpp::Basic::Skips", "SKIP"),
            ("cpp::Basic::Exits", "FAIL"),
            ("cpp::Basic::DISABLED_Off", "SKIP"),
            ("cpp::BasicDeathTest::Dies", "PASS"),
            ("cpp::BadSetUp::First", "SETUP-FAIL"),
            ("cpp::BadSetUp::Second", "SETUP-FAIL"),
            ("cpp::BadTearDown::Only", "SETUP-FAIL"),
            ("cpp::Small/Even::Is/0", "FAIL"),
            ("cpp::Small/Even::Is/1", "PASS"),
            ("cpp::Typed/0::Passes", "PASS"),
            ("cpp::odd::Suite::a b::c-d", "PASS"),
        ]);
        run.expect_message("cpp::Basic::Fails", "the reason");
        run.expect_message("cpp::Basic::Aborts", "SIGABRT");
        run.expect_message("cpp::Basic::Skips", "not today");
        run.expect_message("cpp::Basic::Exits", "exited early, with code 0");
        run.expect_message("cpp::BadSetUp::Second", "no database");
        run.expect_message("cpp::BadTearDown::Only", "left a mess");
        assert!(run.field("cpp::Basic::Passes", "stdout").starts_with("no line end"));
        run.expect_field("cpp::Basic::Fails", "stdout", "Basic.Other");
        assert!(run.field("cpp::Basic::Aborts", "stdout").starts_with("last words"));
    }
}

#[test]
fn disabled_tests_run_when_asked_for() {
    let Some(mounted) = mounted() else { return };
    mounted.run(&["--ignored"]).expect_outcomes(&[("cpp::Basic::DISABLED_Off", "PASS")]);
}

#[test]
fn a_time_limit_falls_on_the_test_that_hangs() {
    let Some(mounted) = mounted() else { return };
    let run = mounted.run(&["Slow", "--timeout=2s", "--test-threads=1"]);
    run.expect_outcomes(&[("cpp::Slow::Hangs", "TIMEOUT"), ("cpp::Slow::Passes", "PASS")]);
}

#[test]
fn a_failed_environment_fails_the_tests_that_it_kept_from_running() {
    let Some(mounted) = mounted() else { return };
    let run = Run::of(mounted.command().env("BAD_ENVIRONMENT", "").arg("Even"));
    for test in ["cpp::Small/Even::Is/0", "cpp::Small/Even::Is/1"] {
        assert_eq!(run.field(test, "outcome"), "SETUP-FAIL");
        run.expect_message(test, "no licence");
    }
}

#[test]
fn a_long_selection_runs_whole_whatever_the_variables_say() {
    let Some(mounted) = mounted() else { return };
    let mut command = mounted.command();
    command.args(["Many", "--test-threads=1"]).envs([
        ("MANY", ""),
        ("GTEST_BRIEF", "1"),
        ("GTEST_FILTER", "Basic.*"),
        ("GTEST_SHARD_INDEX", "0"),
        ("GTEST_SHUFFLE", "1"),
        ("GTEST_TOTAL_SHARDS", "2"),
        ("TESTBRIDGE_TEST_ONLY", "cpp"),
    ]);
    assert_eq!(Run::of(&mut command).expect_code(0).outcomes().len(), 1500);
}
