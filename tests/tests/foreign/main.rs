//! Other frameworks' tests, run through their drivers against the real programs.

mod googletest;
mod libtest;
mod python;
#[cfg(unix)]
mod tap;

use std::ffi::OsStr;
use std::process::Command;

use tests::{Fixture, Run};

/// The driver that the fixture mounts as `mount`, on some suite.
struct Mounted {
    fixture: Fixture,
    mount: &'static str,
    suite: std::path::PathBuf,
}

impl Mounted {
    fn new(mount: &'static str, suite: impl AsRef<OsStr>) -> Self {
        Self { fixture: Fixture::new("foreign", "mounts"), mount, suite: suite.as_ref().into() }
    }

    fn command(&self) -> Command {
        let mut command = self.fixture.command();
        command.env("SUITE", &self.suite).env("PYTHONDONTWRITEBYTECODE", "1");
        command.args(["--format=json", "--show-output", "--under", self.mount]);
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.command().args(arguments))
    }
}

/// Asserts that these subtests ended so, and that there were no others.
#[track_caller]
fn expect_subtests(run: &Run, expected: &[(&str, &str)]) {
    let subtests = run.finals("subtest");
    let found: Vec<_> = subtests
        .iter()
        .map(|(name, event)| (&**name, event["outcome"].as_str().unwrap()))
        .collect();
    let mut expected = expected.to_vec();
    expected.sort_unstable();
    assert_eq!(found, expected, "{run}");
}

#[test]
fn a_suite_that_is_absent_or_empty_fails() {
    let empty = tempfile::tempdir().unwrap();
    for mount in ["rust", "tap", "cpp", "unit", "py"] {
        let run = Mounted::new(mount, "no/such/suite").run(&[]);
        run.expect_code(101).expect_outcomes(&[(mount, "SETUP-FAIL")]);
        run.expect_message(mount, "cannot find no/such/suite");
    }
    Mounted::new("tap", empty.path()).run(&[]).expect_outcomes(&[("tap", "SETUP-FAIL")]);
    if tests::has_program("python3") {
        Mounted::new("unit", empty.path()).run(&[]).expect_outcomes(&[("unit", "SETUP-FAIL")]);
    }
}

#[cfg(unix)]
fn script(path: &std::path::Path, text: &str) {
    executable(path, &format!("#!/bin/sh\n{text}\n"));
}

#[cfg(unix)]
fn executable(path: &std::path::Path, text: &str) {
    use std::io::Write;
    // Written by another process: a fork of this one could still hold the file open, which would
    // keep it from running.
    let mut writer = Command::new("sh");
    writer.args(["-c", r#"cat > "$0" && chmod +x "$0""#]).arg(path);
    let mut writer = writer.stdin(std::process::Stdio::piped()).spawn().unwrap();
    write!(writer.stdin.take().unwrap(), "{text}").unwrap();
    assert!(writer.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn selecting_only_native_tests_starts_no_foreign_program() {
    let fixture = Fixture::new("foreign", "mounts");
    let (spy, trace) = (fixture.path("spy"), fixture.path("trace"));
    script(&spy, r#"touch "$SCRATCH/trace""#);
    let run = |arguments: &[&str]| {
        Run::of(fixture.command().env("SUITE", &spy).env("PYTHON", &spy).args(arguments))
    };
    for arguments in [&["--exact", "native"], &["--include", "mounts:*"], &["--under", "native"]] {
        run(arguments).expect_code(0).expect_text("1 passed");
        assert!(!trace.exists(), "{arguments:?}");
    }
    for mount in ["rust", "tap", "cpp", "unit", "py"] {
        run(&["--under", mount]);
        std::fs::remove_file(&trace).expect(mount);
    }
}

#[cfg(unix)]
#[test]
fn a_list_with_no_end_fails() {
    let folder = tempfile::tempdir().unwrap();
    script(&folder.path().join("endless"), "exec yes");
    let run = Mounted::new("cpp", folder.path().join("endless")).run(&[]);
    run.expect_code(101).expect_message("cpp", "the list is over 1048576 lines or 128 MiB");
}

#[cfg(unix)]
#[test]
fn only_a_bare_name_that_is_not_on_the_path_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    executable(&path("crlf"), "#!/bin/sh\r\n");
    executable(&path("orphan"), "#!/no/such/shell\n");
    std::os::unix::fs::symlink("gone", path("link")).unwrap();
    for (mount, name, cause) in [
        ("rust", "crlf", "CRLF"),
        ("cpp", "orphan", "/no/such/shell"),
        ("tap", "orphan", "/no/such/shell"),
    ] {
        let run = Mounted::new(mount, path(name)).run(&[]);
        let outcomes: Vec<_> =
            run.expect_code(101).expect_text(cause).outcomes().into_values().collect();
        assert_eq!(outcomes, ["SETUP-FAIL"]);
    }
    for (python, outcome, cause) in [
        ("absent", "MISSING", "not installed"),
        (".venv/bin/python", "SETUP-FAIL", "no such file"),
        ("crlf", "SETUP-FAIL", "CRLF"),
        ("link", "SETUP-FAIL", "links to gone"),
        ("python3 -u", "SETUP-FAIL", "separate words"),
    ] {
        let mounted = Mounted::new("unit", "unittest");
        let run = Run::of(mounted.command().env("PYTHON", python).env("PATH", folder.path()));
        run.expect_outcomes(&[("unit", outcome)]).expect_message("unit", cause);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_binary_without_its_loader_fails() {
    if !tests::has_program("cc") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.c"), "int main() {}").unwrap();
    let mut compiler = Command::new("cc");
    compiler.current_dir(&folder).args(["a.c", "-Wl,--dynamic-linker=/no/such/loader"]);
    Run::of(&mut compiler).expect_code(0);
    let run = Mounted::new("cpp", folder.path().join("a.out")).run(&[]);
    run.expect_code(101).expect_message("cpp", "the loader");
}
