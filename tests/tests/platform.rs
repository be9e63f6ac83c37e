//! What the platform layer must get right anywhere. These run on this machine's platform, or, when
//! scripts/wine sets `WINE_FIXTURES`, on the Windows binaries in that folder.

use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;
use tests::{Fixture, Junit, Run, clean_command, eventually};

fn wine_fixtures() -> Option<PathBuf> {
    std::env::var_os("WINE_FIXTURES").map(PathBuf::from)
}

fn is_windows() -> bool {
    cfg!(windows) || wine_fixtures().is_some()
}

fn launch(program: &Path) -> Command {
    if wine_fixtures().is_none() {
        return clean_command(program);
    }
    let mut command = clean_command("wine");
    command.arg(program);
    command
}

/// A test binary, with a folder to run in.
struct Subject {
    executable: PathBuf,
    folder: TempDir,
}

impl Subject {
    fn new(name: &str) -> Self {
        let executable = match wine_fixtures() {
            Some(folder) => folder.join(name).with_extension("exe"),
            None => Fixture::new("platform", name).executable,
        };
        Self { executable, folder: TempDir::new().unwrap() }
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = launch(&self.executable);
        command.current_dir(&self.folder).env("VERDICTS_HISTORY_DIR", "history");
        command.args(arguments.split(' '));
        command
    }

    fn json(&self, arguments: &str) -> Run {
        Run::of(self.command(arguments).args(["--format", "json", "--show-output"]))
    }

    fn start(&self, arguments: &str) -> Child {
        let mut command = self.command(arguments);
        command.args(["--format", "json"]).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    fn wait_for(&self, file: &str) {
        assert!(eventually(|| self.folder.path().join(file).exists()), "no file `{file}`");
    }

    fn expect_child_gone(&self) {
        let name = "helpers::finds_the_lock_free";
        self.json(&format!("--ignored {name}")).expect_outcomes(&[(name, "PASS")]);
    }

    fn report_path(&self) -> PathBuf {
        self.folder.path().join("report.xml")
    }

    fn report(&self) -> Junit {
        Junit::read(&self.report_path())
    }
}

#[test]
fn each_example_has_its_outcome() {
    let subject = Subject::new("outcomes");
    subject.json("green").expect_code(0);
    let run = subject.json("--include-ignored --xml report.xml");
    let unreliable = run.field("green::unreliable", "outcome");
    assert!(unreliable.starts_with("FLAKY-"), "{run}");
    let expected = [
        ("green::file_attributes", "SKIP"),
        ("green::good_enough", "TOLERABLE"),
        ("green::half_written", "WIP-PASS"),
        ("green::known_bug", "XFAIL"),
        ("green::licensed_feature", "MISSING"),
        ("green::over_budget", "SLOW"),
        ("green::passes", "PASS"),
        ("green::suspiciously_quick", "FAST"),
        ("green::unreachable_mirror", "FLAKY-FAIL"),
        ("green::unreliable", &unreliable),
        ("red::crashes", "FAIL"),
        ("red::fails", "FAIL"),
        ("red::fixed_bug", "UPASS"),
        ("red::hangs", "TIMEOUT"),
        ("red::unfinished", "WIP-FAIL"),
        ("red::with_setup::never_starts", "SETUP-FAIL"),
    ];
    run.expect_code(101).expect_outcomes(&expected);
    assert_eq!(subject.report().0.len(), expected.len());
    let failed = expected.iter().filter(|(name, _)| name.starts_with("red::"));
    let again = subject.json("--include-ignored --only-failed");
    again.expect_outcomes(&failed.copied().collect::<Vec<_>>());
}

#[test]
fn crashes_are_named_and_keep_their_output() {
    let run = Subject::new("portable").json("--under crash");
    // Wine 8 leaves Rust's handler too little stack, and ends the thread instead of the process.
    let overflow = if wine_fixtures().is_some() { "" } else { "stack overflow" };
    run.expect_code(101);
    for (test, words) in [
        ("crash::aborts", "(aborted)"),
        ("crash::aborts_in_c", "(aborted)"),
        ("crash::overflows", overflow),
        ("crash::segfaults", "(invalid memory reference)"),
    ] {
        assert_eq!(run.field(test, "outcome"), "FAIL");
        run.expect_field(test, "message", words);
        run.expect_field(test, "stdout", "last words");
    }
    assert_eq!(run.field("crash::then_passes", "outcome"), "PASS");
    let run = Subject::new("portable").json("crash::overflows --main-thread");
    run.expect_outcomes(&[("crash::overflows", "FAIL")]);
}

#[test]
fn exit_zero_fails_however_the_test_is_run() {
    let subject = Subject::new("portable");
    let all = [("exits::in_c", "FAIL"), ("exits::in_rust", "FAIL"), ("exits::then_passes", "PASS")];
    for isolation in ["worker", "process", "none"] {
        let run = subject.json(&format!("--under exits --isolation {isolation}"));
        run.expect_code(101).expect_outcomes(&all);
    }
    for test in ["exits::in_c", "exits::in_rust"] {
        let run = subject.json(&format!("--exact {test} --nocapture"));
        run.expect_code(101).expect_field(test, "message", "exited early");
    }
    subject.json("--exact exits::then_passes --nocapture").expect_code(0);
}

#[test]
fn a_hang_is_ended_and_keeps_its_output() {
    let run = Subject::new("portable").json("--under hang");
    run.expect_code(101);
    run.expect_outcomes(&[("hang::sleeps", "TIMEOUT"), ("hang::then_passes", "PASS")]);
    run.expect_field("hang::sleeps", "stdout", "last words");
}

#[test]
fn cpu_time_is_counted_and_limited() {
    let subject = Subject::new("portable");
    subject.json("cpu::works").expect_outcomes(&[("cpu::works", "SLOW")]);
    if wine_fixtures().is_some() {
        return eprintln!("skipped the limit: Wine tells no process the CPU time of another");
    }
    for isolation in ["shared", "worker"] {
        let run = subject.json(&format!("cpu::spins --isolation {isolation}"));
        run.expect_code(101).expect_field("cpu::spins", "message", "of CPU time");
    }
}

#[test]
fn output_from_any_source_stays_with_its_test() {
    for isolation in ["shared", "worker"] {
        let flags = format!("--under output --test-threads 1 --isolation {isolation}");
        let run = Subject::new("portable").json(&flags);
        let passed = run.field("output::a_passes", "stdout");
        assert!(
            passed.contains("before") && passed.contains('!') && !passed.contains("from"),
            "{run}"
        );
        for text in ["from C", "from stderr", "from a thread", "from a child", "no newline"] {
            run.expect_field("output::b_fails", "stdout", text);
        }
        let flood = run.field("output::c_floods", "stdout");
        assert!(flood.starts_with("head\n") && flood.ends_with("tail\n") && flood.len() < 2 << 20);
        assert_eq!(run.field("output::d_passes", "stdout"), "after");
    }
}

#[test]
fn a_changed_process_runs_no_other_test() {
    let run = Subject::new("portable").json("--under meddling --test-threads 1 --isolation worker");
    assert_eq!(run.expect_code(0).field("meddling::d_reads_stdin", "stdout"), "still captured");
}

#[test]
fn only_process_isolation_gives_each_test_a_process() {
    for (isolation, shared) in [("worker", true), ("process", false)] {
        let arguments = format!("--under process_ids --test-threads 1 --isolation {isolation}");
        let run = Subject::new("portable").json(&arguments);
        let id = |case| run.field(&format!("process_ids::prints::case_{case}"), "stdout");
        assert_eq!(id(1) == id(2), shared, "{run}");
    }
}

#[test]
fn a_child_left_running_dies_with_the_run() {
    let ends_own_children = cfg!(any(windows, target_os = "linux"));
    for isolation in ["worker"].into_iter().chain(ends_own_children.then_some("none")) {
        let subject = Subject::new("portable");
        let run = subject.json(&format!("leaves_a_child --isolation {isolation}"));
        run.expect_outcomes(&[("leaves_a_child", "PASS")]);
        subject.expect_child_gone();
    }
}

#[test]
fn a_killed_supervisor_leaves_nothing_but_its_teardowns_run() {
    let subject = Subject::new("portable");
    let mut supervisor = subject.start("stalled");
    subject.wait_for("locked");
    supervisor.kill().unwrap();
    supervisor.wait().unwrap();
    subject.expect_child_gone();
    subject.wait_for("torn down");
}

/// Wine turns SIGINT into Ctrl-C.
#[cfg(unix)]
#[test]
fn an_interrupt_cancels_the_run() {
    let subject = Subject::new("portable");
    let supervisor = subject.start("stalled --xml report.xml");
    subject.wait_for("locked");
    // SAFETY: the id is that of our own child, which has not been waited for.
    unsafe { libc::kill(supervisor.id() as libc::pid_t, libc::SIGINT) };
    let run = Run::from(supervisor.wait_with_output().unwrap());
    run.expect_code(130).expect_outcomes(&[("stalled::with_a_child", "CANCELLED")]);
    assert_eq!(subject.report().0.len(), 1);
    subject.wait_for("torn down");
    subject.expect_child_gone();
}

#[test]
fn a_serial_group_holds_between_runs() {
    let subject = Subject::new("portable");
    for run in [subject.start("--under serial"), subject.start("--under serial")] {
        assert_eq!(Run::from(run.wait_with_output().unwrap()).expect_code(0).outcomes().len(), 2);
    }
}

#[test]
fn programs_are_named_and_compared_alike_everywhere() {
    let subject = Subject::new("scripts");
    let folder = subject.folder.path().join("programs/inner");
    std::fs::create_dir_all(&folder).unwrap();
    let script = if is_windows() { "@echo %~f0" } else { "echo \"$0\"" };
    for name in ["right", "wrong"] {
        std::fs::write(folder.join(name).with_extension("bat"), script).unwrap();
        std::fs::write(folder.join(name).with_extension("stdout"), "$DIR/inner/right.bat\n")
            .unwrap();
    }
    let expect = |arguments, wrong| {
        let expected = [("scripts::inner::right", "PASS"), ("scripts::inner::wrong", wrong)];
        subject.json(arguments).expect_outcomes(&expected);
    };
    expect("--under scripts", "FAIL");
    expect("--under scripts --regenerate", "PASS");
    expect("--under scripts", "PASS");
}

/// A shell plays cargo: what counts is that `CARGO` names an ancestor.
#[test]
fn binaries_of_one_cargo_share_a_report() {
    let subject = Subject::new("portable");
    let shell = if is_windows() { r"C:\Windows\System32\cmd.exe" } else { "/bin/bash" };
    let mut command = launch(Path::new(shell));
    let word = |path: &Path| match path.to_str().unwrap() {
        path if is_windows() => path.replace('/', r"\"),
        path => format!("'{path}'"),
    };
    let (executable, report) = (word(&subject.executable), word(&subject.report_path()));
    let run = |filter| format!("{executable} --no-record --xml {report} {filter}");
    command.arg(if is_windows() { "/c" } else { "-c" });
    command.arg(format!("{} && {} && exit", run("then_passes"), run("process_ids")));
    let package =
        tests::root().join("tests/fixtures/crates/platform".replace('/', MAIN_SEPARATOR_STR));
    command.current_dir(&subject.folder).env("CARGO", shell).env("CARGO_MANIFEST_DIR", package);
    for _ in 0..2 {
        Run::of(&mut command).expect_code(0);
        assert_eq!(subject.report().0.len(), 5);
    }
}
