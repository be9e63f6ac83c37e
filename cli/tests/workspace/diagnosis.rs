//! `run -- --diagnose`, with targets on libtest and across targets.

use tests::{Run, Scratch};

use crate::{command, converted, manifest};

const PLAIN: &str = r#"
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    static IS_MARKED: AtomicBool = AtomicBool::new(false);
    #[test] fn a() {}
    #[test] fn b_marks() { IS_MARKED.store(true, SeqCst) }
    #[test] fn c() {}
    #[test] fn d_minds_the_mark() {
        std::thread::sleep(std::time::Duration::from_millis(20));
        assert!(!IS_MARKED.load(SeqCst));
    }
    #[test] fn e_holds_a_file() {
        std::fs::write("held", "").unwrap();
        std::thread::sleep(std::time::Duration::from_millis(200));
        std::fs::remove_file("held").unwrap();
    }"#;

const CONVERTED: &str = r#"
    #[test] fn idle() {}
    #[test] fn minds_the_file() {
        for _ in 0..20 {
            std::thread::sleep(std::time::Duration::from_millis(5));
            assert!(!std::path::Path::new("held").exists());
        }
    }"#;

#[test]
fn a_culprit_is_found_on_libtest_and_in_another_target() {
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest("diagnosed", "[[test]]\nname = 'new'\nharness = false")),
        ("tests/old.rs", PLAIN),
        ("tests/new.rs", &converted("", CONVERTED)),
    ]);
    let run =
        |arguments: &[&str]| Run::of(command(scratch.root()).args(["run", "--"]).args(arguments));
    assert!((0..20).any(|_| run(&["--test-threads=4"]).stdout.contains("5 passed; 2 failed")));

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
