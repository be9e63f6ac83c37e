//! Ctrl-C while building, listing and running.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use tests::{Junit, Run, Scratch};

use crate::{command, converted, manifest};

/// Says that it has come this far, and stays there, if the file `stage` names this stage.
const LINGER: &str = r#"fn linger(stage: &str) {
    if std::fs::read_to_string("stage").unwrap() == stage {
        std::fs::write("reached", "").unwrap();
        std::thread::sleep(std::time::Duration::from_secs(600));
    }
}"#;

#[test]
fn an_interrupt_at_any_stage_ends_the_run_and_leaves_no_green_report() {
    let script = r#"fn main() { println!("cargo:rerun-if-changed=build.rs"); linger("building") }"#;
    let items = r#"#[test] fn waits() { linger("running") }
        fn filter() -> verdicts::Filter { linger("listing"); verdicts::Filter::free() }"#;
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest("halted", "[[test]]\nname = 'it'\nharness = false")),
        ("build.rs", &format!("{script}\n{LINGER}")),
        ("tests/it.rs", &converted("filter = filter()", &format!("{items}\n{LINGER}"))),
    ]);
    for (stage, outcome) in
        [("building", "SETUP-FAIL"), ("listing", "SETUP-FAIL"), ("running", "CANCELLED")]
    {
        scratch.write("stage", stage);
        scratch.write("all.xml", "<testsuites/>");
        let mut command = command(scratch.root());
        command.args(["run", "--", "--xml=all.xml"]).process_group(0);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let is_claimed = || fs::read_to_string(scratch.path("all.xml")).unwrap().contains("error");
        while !(is_claimed() && fs::remove_file(scratch.path("reached")).is_ok()) {
            if child.try_wait().unwrap().is_some() {
                panic!("it ended before {stage}: {}", Run::from(child.wait_with_output().unwrap()));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        // SAFETY: the group was made for this child, which has not been waited for.
        unsafe { libc::killpg(child.id() as i32, libc::SIGINT) };
        Run::from(child.wait_with_output().unwrap()).expect_code(130);
        let report = Junit::read(&scratch.path("all.xml"));
        assert!(matches!(&report.0[..], [case] if case.outcome == outcome), "{stage}: {report:?}");
    }
}
