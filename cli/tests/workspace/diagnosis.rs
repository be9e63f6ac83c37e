//! `run -- --diagnose`, with targets on libtest and across targets.

use tests::{Run, Scratch};

use crate::{command, converted, manifest};

/// Makes sure of the failures in the run that is to be diagnosed.
const STAGING: &str = r#"
fn await_when_staged(condition: impl Fn() -> bool) {
    while std::env::var_os("STAGED").is_some() && !condition() {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
}"#;

const PLAIN: &str = r#"
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    static IS_MARKED: AtomicBool = AtomicBool::new(false);
    #[test] fn a() {}
    #[test] fn b_marks() { IS_MARKED.store(true, SeqCst) }
    #[test] fn c() {}
    #[test] fn d_minds_the_mark() {
    await_when_staged(|| IS_MARKED.load(SeqCst));
        assert!(!IS_MARKED.load(SeqCst));
    }
    #[test] fn e_holds_a_file() {
        std::fs::write("held", "").unwrap();
        await_when_staged(|| std::path::Path::new("seen").exists());
    std::thread::sleep(std::time::Duration::from_millis(300));
        std::fs::remove_file("held").unwrap();
    }"#;

const CONVERTED: &str = r#"
    #[test] fn idle() {}
    #[test] fn minds_the_file() {
    let is_held = || std::path::Path::new("held").exists();
    await_when_staged(is_held);
        for _ in 0..20 {
            std::thread::sleep(std::time::Duration::from_millis(5));
            if is_held() {
            std::fs::write("seen", "").unwrap();
            panic!("it is held");
        }
        }
    }"#;

#[test]
fn a_culprit_is_found_on_libtest_and_in_another_target() {
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest("diagnosed", "[[test]]\nname = 'new'\nharness = false")),
        ("tests/old.rs", &format!("{PLAIN}{STAGING}")),
        ("tests/new.rs", &converted("", &format!("{CONVERTED}{STAGING}"))),
    ]);
    let run =
        |arguments: &[&str]| Run::of(command(scratch.root()).args(["run", "--"]).args(arguments));
    let staged = ["run", "--", "--test-threads=4"];
    Run::of(command(scratch.root()).args(staged).env("STAGED", "1"))
        .expect_text("5 passed; 2 failed");

    let after = run(&["--diagnose", "d_minds_the_mark"]);
    after.expect_code(101).expect_text("fails after this test:\n    diagnosed::old b_marks\n");
    let names = ["diagnosed::old b_marks", "diagnosed::old d_minds_the_mark"];
    after.expect_text(&format!(
        "cargo verdicts run -- --test-threads 1 --exact '{}'",
        names.join("' '")
    ));

    let beside = run(&["--diagnose", "diagnosed::new minds_the_file"]);
    beside
        .expect_code(101)
        .expect_text("fails beside this test:\n    diagnosed::old e_holds_a_file\n");
    run(&["--test-threads=1", "--exact", names[0], names[1]]).expect_text("1 passed; 1 failed");
}
