//! `examples/services`: two crates on one PostgreSQL server, which is never left behind.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;
use tests::{Run, Scratch, is_available, root, target_dir};

const WORKSPACE: &str = "
[workspace]
resolver = '3'
members = ['bank', 'shop', 'support']
package = { edition = '2024', license = 'MIT' }
dependencies = { verdicts = { path = '$HARNESS' } }";

/// The example as a workspace of its own, which shares the fixtures' build of the harness.
static EXAMPLE: LazyLock<std::path::PathBuf> = LazyLock::new(|| {
    let scratch = Scratch::new(&[("Cargo.toml", WORKSPACE)]);
    let kept = target_dir().join("services");
    let _ = fs::remove_dir_all(&kept);
    for from in [scratch.root(), &root().join("examples/services")] {
        Run::of(Command::new("cp").arg("-R").arg(from.join(".")).arg(&kept)).expect_code(0);
    }
    kept
});

/// `cargo verdicts run`, with the folders of servers going in `temp`.
fn run(temp: &TempDir, arguments: &[&str]) -> Command {
    let mut command = crate::command(&EXAMPLE);
    command.args(["run", "--"]).args(arguments).env("TEST_TMPDIR", temp.path());
    command
}

/// A folder that the server can reach, even if it has to run as another user.
fn temp() -> TempDir {
    use std::os::unix::fs::PermissionsExt;
    tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o755)).tempdir().unwrap()
}

fn has_postgresql() -> bool {
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let is_installed =
        debian.map(|version| version.path().join("bin/initdb")).any(|it| it.exists());
    is_available("Debian's postgresql", is_installed)
}

/// Whether the process and the folder are there, of the one server that `tests` tests printed.
#[track_caller]
fn remains(output: &str, tests: usize) -> (bool, bool) {
    let lines = output.split("server: ").skip(1).map(|rest| rest.lines().next().unwrap());
    let servers: BTreeSet<_> = lines.clone().collect();
    assert_eq!((lines.count(), servers.len()), (tests, 1), "{output}");
    let (pid, folder) = servers.first().unwrap().split_once('|').unwrap();
    // SAFETY: takes no pointer, and signal 0 only asks.
    (unsafe { libc::kill(pid.parse().unwrap(), 0) } == 0, Path::new(folder).exists())
}

#[test]
fn both_crates_use_one_server_which_is_gone_after_a_pass() {
    if has_postgresql() {
        let temp = temp();
        let run = Run::of(&mut run(&temp, &["--show-output"]));
        run.expect_code(0).expect_text("7 passed; 0 failed; 3 ignored");
        assert_eq!(remains(&run.stdout, 6), (false, false));
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 0);
    }
}

#[test]
fn the_server_outlives_a_crash_and_a_timeout_and_is_then_gone() {
    if has_postgresql() {
        let temp = temp();
        let filters = ["crashes", "hangs", "lowers"];
        let mut command = run(&temp, &["--format=json", "--show-output", "--include-ignored"]);
        let run = Run::of(command.arg("--test-threads=1").args(filters));
        let outcomes: Vec<_> = run.expect_code(101).outcomes().into_values().collect();
        assert_eq!(outcomes, ["FAIL", "TIMEOUT", "PASS"], "{run}");
        let output: String = run.outcomes().keys().map(|it| run.field(it, "stdout")).collect();
        assert_eq!(remains(&output, 3), (false, false));
    }
}

#[test]
fn the_server_is_gone_after_ctrl_c() {
    if !has_postgresql() {
        return;
    }
    let temp = temp();
    let mut command = run(&temp, &["--include-ignored", "waits", "lowers", "--nocapture"]);
    command.arg("--test-threads=2").stdout(Stdio::piped()).process_group(0);
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let (mut stdout, mut output) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    while output.matches("server: ").count() < 2 && stdout.read_line(&mut output).unwrap() > 0 {}
    let before = std::panic::catch_unwind(|| remains(&output, 2));

    // SAFETY: takes no pointer. The group is the one made above, whose leader is not yet reaped.
    unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGINT) };
    stdout.read_to_string(&mut output).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130), "{output}");
    assert_eq!([before.unwrap(), remains(&output, 2)], [(true, true), (false, false)]);
}

#[test]
fn without_postgresql_only_the_tests_that_need_it_are_missing() {
    let temp = temp();
    let mut command = run(&temp, &["--format=json", "an_o"]);
    let run = Run::of(command.env("POSTGRES_BIN", temp.path()));
    let outcomes: Vec<_> = run.expect_code(0).outcomes().into_values().collect();
    assert_eq!(outcomes, ["MISSING", "MISSING", "PASS", "MISSING"], "{run}");
}
