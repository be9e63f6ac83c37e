use std::process::Command;

use tests::{Run, has_program, is_available};

use crate::{Mounted, expect_subtests};

#[test]
fn unittest_keeps_each_result_and_output() {
    if !has_program("python3") {
        return;
    }
    for threads in ["--test-threads=1", "--test-threads=3"] {
        let run = Mounted::new("unit", "unittest").run(&[threads, "--skip", "slow"]);
        let basic = |name| format!("unit::test_basic::Basic::test_{name}");
        run.expect_code(101).expect_outcomes(&[
            (&basic("a_passes"), "PASS"),
            (&basic("b_fails"), "FAIL"),
            (&basic("c_aborts"), "FAIL"),
            (&basic("d_is_skipped"), "SKIP"),
            (&basic("e_fails_as_expected"), "XFAIL"),
            (&basic("f_exits"), "FAIL"),
            (&basic("g_passes_unexpectedly"), "UPASS"),
            (&basic("h_has_subtests"), "FAIL"),
            ("unit::test_basic::BadSetUp::test_first", "SETUP-FAIL"),
            ("unit::test_basic::BadSetUp::test_second", "SETUP-FAIL"),
            ("unit::test_basic::BadTearDown::test_only", "SETUP-FAIL"),
            ("unit::test_broken", "COMPILE-FAIL"),
            ("unit::package::test_skipped::Net::test_fetches", "SKIP"),
        ]);
        expect_subtests(
            &run,
            &[
                (&basic("h_has_subtests::(number=1)"), "FAIL"),
                (&basic("h_has_subtests::(number=2)"), "PASS"),
            ],
        );
        run.expect_message(&basic("b_fails"), r"'a\tb' != 'a\\n'");
        run.expect_message(&basic("c_aborts"), "SIGABRT");
        run.expect_message(&basic("f_exits"), "exited early, with code 0");
        run.expect_message("unit::test_basic::BadSetUp::test_second", "no database");
        run.expect_message("unit::test_basic::BadTearDown::test_only", "left a mess");
        run.expect_message("unit::test_broken", "no_such_module");
        run.expect_message("unit::package::test_skipped::Net::test_fetches", "no net");
        assert!(run.field(&basic("a_passes"), "stdout").starts_with("no line end"));
        assert!(run.field(&basic("c_aborts"), "stdout").starts_with("last words"));
    }
}

#[test]
fn a_time_limit_falls_on_the_test_that_hangs() {
    if !has_program("python3") {
        return;
    }
    let run = Mounted::new("unit", "unittest/test_slow.py").run(&["--timeout=5s"]);
    run.expect_outcomes(&[
        ("unit::test_slow::Slow::test_hangs", "TIMEOUT"),
        ("unit::test_slow::Slow::test_passes", "PASS"),
    ]);
}

#[test]
fn an_interpreter_that_fails_on_its_way_out_fails_the_run() {
    if !has_program("python3") {
        return;
    }
    let mounted = Mounted::new("unit", "unittest/test_slow.py");
    for isolation in ["--isolation=worker", "--isolation=process", "--isolation=none"] {
        let run = Run::of(mounted.command().env("BAD_EXIT", "").args(["passes", isolation]));
        run.expect_code(101).expect_text("after its last test");
    }
}

#[test]
fn an_absent_interpreter_is_missing() {
    let run = Run::of(Mounted::new("unit", "unittest").command().env("PYTHON", "no-such-python"));
    run.expect_code(0).expect_outcomes(&[("unit", "MISSING")]);
}

/// The system's package of pytest serves the system's Python, which may not be first on the `PATH`.
fn python_with_pytest() -> Option<&'static str> {
    let has_pytest = |python: &&str| {
        let output = Command::new(python).args(["-c", "import pytest"]).output();
        output.is_ok_and(|output| output.status.success())
    };
    let python = ["python3", "/usr/bin/python3"].into_iter().find(has_pytest);
    is_available("pytest", python.is_some());
    python
}

#[test]
fn pytest_keeps_each_result_and_output() {
    let Some(python) = python_with_pytest() else { return };
    let mounted = Mounted::new("py", "pytest");
    let run = |arguments| Run::of(mounted.command().env("PYTHON", python).args(arguments));
    let all = run(["--test-threads", "1"]);
    all.expect_code(101).expect_outcomes(&[
        ("py::test_basic::test_spaces[a b]", "PASS"),
        ("py::test_basic::test_spaces[c::d]", "FAIL"),
        ("py::test_basic::test_aborts", "FAIL"),
        ("py::test_basic::TestFixtures::test_setup", "SETUP-FAIL"),
        ("py::test_basic::TestFixtures::test_teardown", "SETUP-FAIL"),
        ("py::test_basic::TestFixtures::test_capture", "PASS"),
        ("py::test_basic::test_skipped", "SKIP"),
        ("py::test_basic::test_xfail", "XFAIL"),
        ("py::test_basic::test_upass", "UPASS"),
        ("py::deep::test_broken", "COMPILE-FAIL"),
        ("py::deep::test_optional", "SKIP"),
    ]);
    all.expect_message("py::test_basic::test_spaces[c::d]", "assert ' ' in 'c::d'");
    all.expect_message("py::test_basic::test_aborts", "SIGABRT");
    all.expect_message("py::test_basic::test_skipped", "not today");
    all.expect_message("py::deep::test_broken", "no_such_module");
    assert!(all.field("py::test_basic::test_spaces[c::d]", "stdout").starts_with("about c::d"));

    let tagged = run(["--tag", "quick"]);
    tagged
        .expect_code(0)
        .expect_outcomes(&[("py::test_basic::TestFixtures::test_capture", "PASS")]);
}

#[test]
fn asking_for_one_test_imports_no_other_file() {
    let Some(python) = python_with_pytest() else { return };
    let folder = tempfile::tempdir().unwrap();
    let test = "import unittest\nclass A(unittest.TestCase):\n    def test(self): pass\n";
    std::fs::write(folder.path().join("test_a.py"), test).unwrap();
    std::fs::write(folder.path().join("test_b.py"), "import os\nos.abort()\n").unwrap();
    for mount in ["unit", "py"] {
        let (mounted, name) =
            (Mounted::new(mount, folder.path()), format!("{mount}::test_a::A::test"));
        let one = Run::of(mounted.command().env("PYTHON", python).args(["--exact", &name]));
        one.expect_outcomes(&[(&name, "PASS")]);
        let all = Run::of(mounted.command().env("PYTHON", python));
        all.expect_code(101).expect_message(mount, "SIGABRT");
    }
}

#[test]
fn an_expected_failure_does_not_excuse_a_teardown() {
    let Some(python) = python_with_pytest() else { return };
    let folder = tempfile::tempdir().unwrap();
    let pytest = "import os, pytest
@pytest.fixture
def raises():
    yield
    raise OSError('left a mess')
@pytest.fixture
def exits():
    yield
    os._exit(0)
def test_called(raises): pytest.xfail('known')
@pytest.mark.xfail(raises=AssertionError)
def test_narrow(raises): assert False
@pytest.mark.xfail
def test_marked(raises): assert False
@pytest.mark.xfail
def test_exits(exits): assert False
@pytest.mark.xfail
def test_clean(): assert False
";
    let unittest = "import unittest
class A(unittest.TestCase):
    @classmethod
    def tearDownClass(cls): raise OSError('left a mess')
    @unittest.expectedFailure
    def test(self): self.fail()
";
    let run = |mount, text| {
        let file = folder.path().join(format!("test_{mount}.py"));
        std::fs::write(&file, text).unwrap();
        Run::of(Mounted::new(mount, file).command().env("PYTHON", python))
    };
    let under_pytest = run("py", pytest);
    under_pytest.expect_code(101).expect_outcomes(&[
        ("py::test_py::test_called", "SETUP-FAIL"),
        ("py::test_py::test_narrow", "SETUP-FAIL"),
        ("py::test_py::test_marked", "SETUP-FAIL"),
        ("py::test_py::test_exits", "SETUP-FAIL"),
        ("py::test_py::test_clean", "XFAIL"),
    ]);
    under_pytest.expect_message("py::test_py::test_called", "left a mess");
    run("unit", unittest).expect_outcomes(&[("unit::test_unit::A::test", "SETUP-FAIL")]);
}

#[cfg(unix)]
#[test]
fn an_interpreter_that_is_named_by_its_path_must_have_pytest() {
    if !has_program("python3") {
        return;
    }
    let mounted = Mounted::new("py", "pytest");
    let python = mounted.fixture.path("python");
    crate::script(&python, r#"exec python3 -I -S "$@""#);
    let run = Run::of(mounted.command().env("PYTHON", python));
    run.expect_code(101).expect_message("py", "pytest is not installed");
}
