use tests::{Run, has_program};

use crate::{Mounted, expect_subtests, script};

fn run_scripts(scripts: &[(&str, &str)], arguments: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    scripts.iter().for_each(|(name, text)| script(&folder.path().join(name), text));
    Mounted::new("tap", folder.path()).run(arguments)
}

#[test]
fn test_more_runs_by_its_first_line_or_by_a_given_interpreter() {
    if !has_program("perl") {
        return;
    }
    for mount in ["tap", "perl"] {
        let run = Mounted::new(mount, "tap").run(&["--skip", "shell"]);
        let [more, taint, skipped] =
            ["more", "nested::taint", "skipped"].map(|name| format!("{mount}::{name}"));
        run.expect_outcomes(&[(&more, "FAIL"), (&taint, "PASS"), (&skipped, "SKIP")]);
        run.expect_message(&skipped, "no database");
        run.expect_field(&more, "stdout", "expected: '2'");
        let points = [
            ("more::use Greeting;", "PASS"),
            ("more::greets #1", "PASS"),
            ("more::compares", "FAIL"),
            ("more::flies", "XFAIL"),
            ("more::5", "SKIP"),
            ("more::outer", "PASS"),
            ("more::outer::inner", "PASS"),
            ("more::outer::inner::deep", "PASS"),
            ("nested::taint::1", "PASS"),
        ]
        .map(|(name, outcome)| (format!("{mount}::{name}"), outcome));
        expect_subtests(&run, &points.each_ref().map(|(name, outcome)| (&**name, *outcome)));
    }
}

#[test]
fn bats_keeps_its_diagnostics() {
    if !has_program("bats") {
        return;
    }
    let run = Mounted::new("tap", "tap/shell words.bats").run(&[]);
    expect_subtests(
        &run,
        &[
            ("tap::shell words::adds", "PASS"),
            ("tap::shell words::fails", "FAIL"),
            ("tap::shell words::waits", "SKIP"),
        ],
    );
    run.expect_message("tap::shell words", "the reason");
}

#[test]
fn a_program_that_reports_less_than_it_promised_fails() {
    let cases = [
        ("plan_only", "echo 1..2", "the plan is 1..2, but 0 ran"),
        ("signal", "echo 1..1; echo ok 1; kill -SEGV $$", "SIGSEGV"),
        ("signal_early", "echo ok 1; kill -KILL $$", "SIGKILL"),
        ("silent", "", "no plan"),
        ("on_stderr", "echo 1..1 >&2; echo ok >&2", "no plan"),
        ("bad_exit", "echo 1..1; echo ok; exit 3", "exit status: 3"),
        ("bails", "echo 1..1; echo ok; echo 'Bail out! no disk'", "bailed out: no disk"),
        ("todo_passes", "echo 1..1; echo 'ok # TODO'", "UPASS"),
    ];
    let mut scripts = cases.map(|(name, text, _)| (name, text)).to_vec();
    scripts.push(("sound", "sleep 600 & printf '1..1\\nok'"));
    let run = run_scripts(&scripts, &[]);
    for (name, _, message) in cases {
        assert_eq!(run.field(&format!("tap::{name}"), "outcome"), "FAIL", "{name}");
        run.expect_message(&format!("tap::{name}"), message);
    }
    assert_eq!(run.expect_code(101).field("tap::sound", "outcome"), "PASS");
}

#[test]
fn endless_output_fails_without_a_time_limit() {
    let run = run_scripts(&[("lines", "exec yes")], &[]);
    run.expect_code(101)
        .expect_message("tap::lines", "stopped after 1000000 lines or 256 MiB with no test point");
}

#[test]
fn an_absent_interpreter_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.t"), "#!/usr/bin/env no-such-shell\r\n").unwrap();
    let run = Mounted::new("tap", folder.path()).run(&[]);
    run.expect_code(0).expect_outcomes(&[("tap::a", "MISSING")]);
}
