//! JSON, TAP, the log file and GitHub's commands.

use std::process::Command;

use nojson::RawJson;

use super::*;
use crate::event::Stop;
use crate::model::Attachment;

fn field(line: &str, key: &str) -> String {
    let json = RawJson::parse(line).unwrap_or_else(|error| panic!("{error} in {line}"));
    json.value().to_member(key).unwrap().required().unwrap().try_into().unwrap()
}

#[test]
fn the_json_schema_is_pinned() {
    let (test, mut failed) = (Test::named("a::b"), printing(Outcome::WipFail, "said\n"));
    failed.reason = Some("soon".into());
    failed.attempt.attachments.push(Attachment { name: "plot".into(), path: "/x/p.png".into() });
    failed.earlier.push(failed.attempt.clone());
    let mut playing = Stage::new(Format::Json).start(std::slice::from_ref(&test));
    playing.reports.event(&Event::Started(&test));
    playing.reports.event(&Event::Note("mind this"));
    playing.reports.event(&Event::StillRunning { test: &test, elapsed: Duration::from_secs(60) });
    playing.reports.event(&Event::Retrying { test: &test, verdict: &verdict(Outcome::Fail) });
    playing.subtest(&test, "c", &verdict(Outcome::Pass));
    playing.finish(&test, &failed);
    assert_eq!(playing.stderr.text(), "note: mind this\n");
    let expected = r#"{ "type": "suite", "event": "started", "test_count": 1 }
{ "type": "test", "event": "started", "name": "a::b" }
{ "type": "test", "event": "timeout", "name": "a::b" }
{ "type": "retry", "name": "a::b", "event": "failed", "outcome": "FAIL", TIMES, "message": "boom", WHERE, "stdout": "boom\n" }
{ "type": "subtest", "parent": "a::b", "name": "a::b::c", "event": "ok", "outcome": "PASS", TIMES }
{ "type": "test", "name": "a::b", "event": "failed", "outcome": "WIP-FAIL", TIMES, "message": "boom", "reason": "soon", WHERE, "attempts": 2, "attachments": [{ "name": "plot", "path": "/x/p.png" }], "stdout": "said\nboom\n" }
{ "type": "suite", "event": "failed", "passed": 0, "failed": 1, "ignored": 0, "measured": 0, "filtered_out": 2, "exec_time": 0.250000, "crashed": 0, "subtests": { "passed": 1, "failed": 0, "ignored": 0 } }
"#
    .replace("TIMES", r#""exec_time": 1.500000, "cpu_time": 0.000020"#)
    .replace("WHERE", r#""cause": "panic", "location": "src/a b.rs:7:1""#);
    assert_eq!(playing.end(), expected);
}

#[test]
fn json_fails_what_fails_the_run_and_keeps_hostile_text() {
    let script = [every_outcome(), hostile()].concat();
    let mut stage = Stage::new(Format::Json);
    stage.around.on_github = true;
    let stream = stage.play(&script);
    assert!(!stream.contains("##["));
    assert_eq!(stream.lines().count(), 2 * script.len() + 2);
    for (line, (test, verdict)) in stream.lines().skip(2).step_by(2).zip(&script) {
        assert_eq!(field(line, "name"), test.name);
        assert_eq!(field(line, "outcome"), verdict.outcome.name());
        assert_eq!(field(line, "event") == "failed", verdict.fails_run(), "{line}");
    }
}

#[test]
fn tap_is_pinned() {
    let expected = r#"TAP version 13
ok 1 - a::passes
not ok 2 - a::fails
  ---
  outcome: FAIL
  BOOM
  ...
# | said
ok 3 - b::ignored # SKIP slow
  ---
  outcome: SKIP
  message: "slow"
  ...
not ok 4 - b::known # TODO bug 12
  ---
  outcome: XFAIL
  BOOM
  ...
not ok 5 - b::needs
  ---
  outcome: MISSING
  message: "MISSING is denied"
  ...
1..5
"#
    .replace("BOOM", "message: \"boom\"\n  cause: \"panic\"\n  at: \"src/a b.rs:7:1\"");
    assert_eq!(Stage::new(Format::Tap).play(&mixed()), expected);
}

/// What `prove` prints of `stream`, and whether it passes. `None` without `prove`.
fn prove(stream: &str) -> Option<(String, bool)> {
    let folder = Folder::new();
    let path = folder.0.join("run.tap");
    std::fs::create_dir_all(&folder.0).unwrap();
    std::fs::write(&path, stream).unwrap();
    let Ok(output) = Command::new("prove").args(["--norc", "--exec", "cat"]).arg(&path).output()
    else {
        assert!(std::env::var_os("CI").is_none(), "CI needs prove");
        eprintln!("skipped: prove is not installed");
        return None;
    };
    Some((String::from_utf8_lossy(&output.stdout).into_owned(), output.status.success()))
}

#[test]
fn prove_agrees_on_what_fails() {
    let script = [every_outcome(), hostile()].concat();
    let Some((said, passed)) = prove(&Stage::new(Format::Tap).play(&script)) else { return };
    let failed = script.iter().filter(|(_, verdict)| verdict.fails_run()).count();
    assert!(!passed && !said.contains("Parse errors"), "{said}");
    assert!(said.contains(&format!("Tests: {} Failed: {failed})", script.len())), "{said}");

    let (mut playing, parent) = (Stage::new(Format::Tap).start(&[]), Test::named("p"));
    playing.subtest(&parent, "dropped", &verdict(Outcome::Fail));
    playing.reports.event(&Event::Retrying { test: &parent, verdict: &verdict(Outcome::Fail) });
    playing.subtest(&parent, "kept", &verdict(Outcome::Fail));
    playing.finish(&parent, &verdict(Outcome::FlakyFail));
    let excused = playing.end();
    assert!(excused.contains("    not ok 1 - p::kept # TODO") && !excused.contains("dropped"));
    assert!(prove(&excused).unwrap().1);
    assert!(prove(&Stage::new(Format::Tap).play(&[])).unwrap().1);

    let mut playing = Stage::new(Format::Tap).start(&[]);
    playing.finish(&parent, &verdict(Outcome::Cancelled));
    playing.summary.stop = Some(Stop::RunTimeout);
    assert!(!prove(&playing.end()).unwrap().1);
}

#[test]
fn the_log_file_is_libtests() {
    let (folder, mut stage) = (Folder::new(), Stage::new(Format::Pretty));
    let path = folder.0.join("new/log.txt");
    stage.options.reports.logfile = Some(path.clone());
    stage.play(&mixed());
    let expected = "ok a::passes\nfailed a::fails\nignored: slow b::ignored\nok b::known\n\
        failed: MISSING is denied b::needs\n";
    assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
}

#[test]
fn on_github_the_only_commands_are_ours() {
    for format in [Format::Pretty, Format::Terse, Format::Json, Format::Tap, Format::Junit] {
        let mut stage = Stage::new(format);
        stage.options.reports.github_annotations = true;
        stage.run.workspace_root = "/repo/rust".into();
        stage.around.github_checkout = Some("/repo".into());
        let stderr = stage.stderr.clone();
        let log = stage.play(&[mixed(), hostile()].concat()) + &stderr.text();
        let commands: Vec<_> =
            log.lines().filter(|line| line.trim_start().starts_with("::")).collect();
        assert_eq!(commands.len(), 3, "{log}");
        assert_eq!(
            commands[0],
            "::error file=rust/src/a b.rs,line=7,col=1,title=FAIL a%3A%3Afails::boom"
        );
        assert_eq!(commands[1], "::error title=MISSING b%3A%3Aneeds::MISSING is denied");
        assert!(log.lines().all(|line| line == commands[2] || !line.contains("##[")), "{log}");
    }
}
