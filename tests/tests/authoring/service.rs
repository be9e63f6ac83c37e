//! The example that runs on PostgreSQL leaves no server behind.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;

use tests::{Fixture, Run, is_available};

fn service() -> Option<Fixture> {
    let service = Fixture::new("authoring", "service");
    let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let is_installed =
        debian.map(|version| version.path().join("bin/initdb")).any(|it| it.exists());
    is_available("Debian's postgresql", is_installed).then_some(service)
}

/// Whether the process, and the folder, of the server that a test's setup printed are there.
#[track_caller]
fn remains(output: &str) -> (bool, bool) {
    let line = output.split_once("server: ").unwrap_or_else(|| panic!("{output}")).1.lines().next();
    let (pid, folder) = line.unwrap().split_once('|').unwrap();
    // SAFETY: takes no pointer, and signal 0 only asks.
    (unsafe { libc::kill(pid.parse().unwrap(), 0) } == 0, Path::new(folder).exists())
}

#[test]
fn the_server_is_gone_after_a_pass() {
    let Some(service) = service() else { return };
    let run = service.run(&["--show-output"]);
    run.expect_code(0).expect_text("4 passed; 0 failed; 3 ignored");
    assert_eq!(remains(&run.stdout), (false, false));
}

#[test]
fn the_server_is_gone_after_a_crash_and_a_timeout() {
    let Some(service) = service() else { return };
    let run = service.json(&["--ignored", "crashes", "hangs"]);
    run.expect_outcomes(&[
        ("bank::accidents::crashes", "FAIL"),
        ("bank::accidents::hangs", "TIMEOUT"),
    ]);
    assert_eq!(remains(&run.field("bank::accidents::crashes", "stdout")), (false, false));
}

#[test]
fn the_server_is_gone_after_ctrl_c() {
    let Some(service) = service() else { return };
    let mut command = service.command();
    command.args(["--ignored", "waits", "--nocapture"]).stdout(Stdio::piped()).process_group(0);
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let (mut stdout, mut output) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    while !output.contains("server: ") && stdout.read_line(&mut output).unwrap() > 0 {}
    let before = remains(&output);

    // SAFETY: takes no pointer. The group is the one made above, whose leader is not yet reaped.
    unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGINT) };
    stdout.read_to_string(&mut output).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130), "{output}");
    assert_eq!([before, remains(&output)], [(true, true), (false, false)]);
}

#[test]
fn without_postgresql_the_tests_are_missing() {
    let service = Fixture::new("authoring", "service");
    let mut command = service.command();
    command.env("POSTGRES_BIN", service.path("")).args(["--format=json", "transfers"]);
    Run::of(&mut command).expect_code(0).expect_outcomes(&[
        ("bank::transfers::all", "MISSING"),
        ("bank::transfers::some", "MISSING"),
    ]);
}
