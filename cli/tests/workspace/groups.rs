//! A serial group with a `max`, between binaries and between runs.

use std::fs;
use std::process::Stdio;

use tests::{Run, Scratch};

use crate::{command, converted, manifest};

/// Each notes its start and its end. None ends before three have started.
const TESTS: &str = r#"
use std::io::Write;

fn note(step: &[u8]) {
    std::fs::File::options().append(true).open("journal").unwrap().write_all(step).unwrap();
}

fn pause(milliseconds: u64) {
    std::thread::sleep(std::time::Duration::from_millis(milliseconds));
}

#[test_case(serial(group = "three at once", max = 3), timeout = "60s")]
#[test_case(matrix([1, 2, 3, 4]))]
fn shares(_case: u8) {
    note(b"(");
    while std::fs::read_to_string("journal").unwrap().matches('(').count() < 3 { pause(5) }
    pause(60);
    note(b")");
}

#[test_case(serial = "three at once")]
fn alone() { note(b"["); pause(30); note(b"]") }
"#;

#[test]
fn a_group_admits_its_max_across_binaries_and_runs() {
    let targets = "[[test]]\nname = 'a'\nharness = false\n[[test]]\nname = 'b'\nharness = false";
    let source = converted("", TESTS);
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest("crowded", targets)),
        ("tests/a.rs", &source),
        ("tests/b.rs", &source),
    ]);
    for runs in [1, 2] {
        scratch.write("journal", "");
        let start = |_| {
            let mut command = command(scratch.root());
            command.args(["run", "--", "--test-threads=8"]);
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
        };
        for child in (0..runs).map(start).collect::<Vec<_>>() {
            Run::from(child.wait_with_output().unwrap()).expect_code(0).expect_text("10 passed");
        }
        let journal = fs::read_to_string(scratch.path("journal")).unwrap();
        let (mut running, mut most) = (0, 0);
        for step in journal.replace("[]", "!").chars() {
            match step {
                '(' => running += 1,
                ')' => running -= 1,
                _ => assert_eq!((step, running), ('!', 0), "{journal}"),
            }
            most = most.max(running);
        }
        assert_eq!(most, 3, "{journal}");
    }
}
