//! Reference files, in a package of their own, since the tests write and damage them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tests::{Fixture, Run, Scratch};

use crate::expect;

const SOURCE: &str = r#"
#[macro_use(test, test_case)]
extern crate verdicts as core;
verdicts::main!();

use verdicts::{Context, Tolerance};

fn value(cx: &Context) -> f64 {
    cx.option("value").map_or(1.0, |text| text.parse().unwrap())
}

mod kept {
    use super::*;

    #[test]
    fn numbers(cx: &Context) {
        cx.reference("row", &[value(cx), f64::NAN], Tolerance::abs(0.01));
    }

    #[test]
    fn text(cx: &Context) {
        cx.reference("page", &format!("first\r\nvalue {}\n", value(cx)), Tolerance::EXACT);
    }

    #[test]
    fn stored(cx: &Context) -> bool {
        value(cx) <= cx.stored("most", &value(cx))
    }

    #[test_case(name = "a", args(1))]
    #[test_case(name = "A", args(2))]
    fn apart(cx: &Context, case: u8) {
        for name in ["x", "X", "../../../../x", "nul", &"x".repeat(300)] {
            let unique = format!("{} {case} {name}", module_path!());
            cx.reference(name, &unique, Tolerance::EXACT);
            cx.subtest(name, || cx.reference("x", &(unique + " inside"), Tolerance::EXACT));
        }
    }
}

mod around {
    use super::*;

    #[verdicts::setup(per = "run")]
    fn shared(cx: &Context) { cx.reference("made", "shared", Tolerance::EXACT) }
    #[verdicts::teardown]
    fn undo(cx: &Context) { cx.reference("left", "undone", Tolerance::EXACT) }
    #[test]
    fn runs() {}
}

#[test_case(timeout = "60s")]
fn ends(cx: &Context) {
    cx.reference("first", &value(cx), Tolerance::EXACT);
    match cx.option("end") {
        Some("panic") => panic!(),
        Some("abort") => std::process::abort(),
        Some("exit") => std::process::exit(0),
        Some("skip") => verdicts::skip!(),
        Some("subtest") => _ = cx.subtest("fails", || false),
        Some("twice") => cx.reference("first", &0.5, Tolerance::EXACT),
        Some("hang") => loop { std::thread::park() },
        _ => {}
    }
}

mod known {
    use {super::*, verdicts::drivers::Generated};
    verdicts::defaults!(xfail = std::env::var_os("BROKEN").is_some());

    #[test]
    fn native(cx: &Context) { cx.reference("right", &value(cx), Tolerance::EXACT) }
    #[verdicts::suite]
    fn mounted() -> Generated { Generated::new().test("closure", native) }
}

#[test]
#[should_panic]
fn should_panic(cx: &Context) {
    cx.reference("absent", &1, Tolerance::EXACT);
}

#[test]
fn huge(cx: &Context) {
    let scale = value(cx);
    let numbers: Vec<f64> = (0..100_000).map(|n| f64::from(n).sin() * scale).collect();
    cx.reference("numbers", &numbers, Tolerance::ulps(1));
}
"#;

/// The files under `folder`, by their paths within it.
fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        match fs::read(entry.path()) {
            Ok(bytes) => _ = found.insert(name, bytes),
            Err(_) => found
                .extend(files(&entry.path()).into_iter().map(|(it, bytes)| (name.join(it), bytes))),
        }
    }
    found
}

#[test]
fn reference_files() {
    let targets =
        "[lib]\nharness = false\ndoctest = false\n[[test]]\nname = 'lib'\nharness = false";
    let library = format!("#![cfg(test)]{SOURCE}");
    let package = Scratch::package("references", "2024", targets, &[("tests/lib.rs", SOURCE)]);
    package.write("src/lib.rs", &library);
    let build = |name| Fixture::built_by(package.command().arg("test"), name);
    let (binary, data) = (build("lib"), package.path("tests/data"));

    are_written_only_on_request(&package, &binary, &data);
    never_collide(&binary, &build("references"), &data);
    show_what_changed(&binary);
    survive_runs_that_go_wrong(&binary, &data);
    survive_a_checkout_but_not_damage(&binary, &data);
}

/// Release 0.1.0 wrote the files from the source beside them. They are never rewritten.
#[test]
fn files_of_the_first_release_are_found_and_read() {
    let targets = "[[test]]\nname = 'kinds'\nharness = false";
    let package = Scratch::package("released_references", "2024", targets, &[]);
    for (path, bytes) in files(&tests::root().join("tests/fixtures/references-0.1.0")) {
        package.write(&format!("tests/{}", path.display()), str::from_utf8(&bytes).unwrap());
    }
    package.cargo(&["test"]).expect_code(0).expect_text("3 passed");
}

fn are_written_only_on_request(package: &Scratch, binary: &Fixture, data: &Path) {
    let run = binary.json(&["numbers", "stored", "should_panic", "--no-record"]);
    let path = Path::new("tests")
        .join("data")
        .join("test-lib")
        .join("kept")
        .join("numbers")
        .join("row.txt");
    expect(&run, "kept::numbers", "FAIL", &format!("{} does not exist", path.display()));
    expect(&run, "kept::stored", "FAIL", "does not exist");
    expect(&run, "should_panic", "FAIL", "does not exist");
    assert!(!data.exists());

    let message = run.field("kept::numbers", "message");
    let command = message.split_once(": cargo ").unwrap().1.replace('\'', "");
    package.cargo(&command.split(' ').collect::<Vec<_>>()).expect_code(0);
    assert_eq!(files(data).len(), 1);
    assert!(package.path(path.to_str().unwrap()).exists());

    binary.run(&["--regenerate", "--skip=should_panic"]).expect_code(0);
    assert!(files(&binary.path("history")).is_empty());
    binary.run(&["--skip=should_panic"]).expect_code(0);
}

fn never_collide(binary: &Fixture, twin: &Fixture, data: &Path) {
    twin.run(&["--regenerate", "apart"]).expect_code(0);
    twin.run(&["apart"]).expect_code(0);
    binary.run(&["apart"]).expect_code(0);
    let mut paths: Vec<_> =
        files(data).keys().map(|path| path.to_str().unwrap().to_lowercase()).collect();
    paths.retain(|path| path.contains("apart"));
    paths.sort();
    paths.dedup();
    assert_eq!(paths.len(), 2 * 2 * 5 * 2);
}

fn show_what_changed(binary: &Fixture) {
    binary.run(&["numbers", "--option=value=1.005"]).expect_code(0);
    binary.run(&["stored", "--option=value=0"]).expect_code(0);
    let run = binary.json(&["kept", "huge", "--option=value=2"]);
    expect(&run, "kept::numbers", "FAIL", "worst: [0]\n  actual: 2.0\nexpected: 1.0");
    expect(&run, "kept::text", "FAIL", "-value 1\n+value 2");
    expect(&run, "kept::stored", "FAIL", "returned false");
    expect(&run, "huge", "FAIL", "99999 of 100000 numbers are out of tolerance");
    assert!(run.field("huge", "message").lines().count() < 10);
}

fn survive_runs_that_go_wrong(binary: &Fixture, data: &Path) {
    let before = files(data);
    let regenerate = |more: &[&str]| {
        Run::of(binary.command().args(["--regenerate", "--option=value=2"]).args(more))
    };
    for end in ["panic", "abort", "exit", "skip", "subtest", "twice"] {
        regenerate(&["ends", &format!("--option=end={end}")]).expect_code(if end == "skip" {
            0
        } else {
            101
        });
    }
    regenerate(&["ends", "--option=end=hang", "--run-timeout=500ms"]).expect_code(101);
    regenerate(&["no_such_test"]).expect_code(0);
    let known = ["known", "--regenerate", "--option=value=2", "--format=json"];
    Run::of(binary.command().args(known).env("BROKEN", "1"))
        .expect_outcomes(&[("known::mounted::closure", "XFAIL"), ("known::native", "XFAIL")]);
    assert!(files(data) == before);

    regenerate(&["ends"]).expect_code(0);
    let after = files(data);
    assert!(after.keys().eq(before.keys()));
    assert_eq!(after.iter().filter(|&(path, bytes)| before[path] != *bytes).count(), 1);
}

fn survive_a_checkout_but_not_damage(binary: &Fixture, data: &Path) {
    for (path, bytes) in files(data) {
        let text = String::from_utf8(bytes).unwrap();
        fs::write(data.join(path), format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    }
    let checked_out = files(data);
    binary.run(&["kept"]).expect_code(0);
    binary.run(&["kept", "--regenerate"]).expect_code(0);
    assert!(files(data) == checked_out);

    let row = data.join("test-lib/kept/numbers/row.txt");
    for (bytes, problem) in [
        (&b"verdicts reference 1\nf64\n[\n1.O\n"[..], "row.txt is damaged at line 4"),
        (b"verdicts reference 1\n\xe9", "row.txt cannot be read: line 2 is not UTF-8"),
        (b"\xff\xfev\0", "saved as UTF-16"),
        (b"verdicts reference 1\ntext\n| 1\nend", "it holds text"),
    ] {
        fs::write(&row, bytes).unwrap();
        expect(&binary.json(&["numbers"]), "kept::numbers", "FAIL", problem);
    }
    binary.run(&["numbers", "--regenerate"]).expect_code(0);
    binary.run(&["numbers"]).expect_code(0);

    fs::remove_file(&row).unwrap();
    fs::create_dir(&row).unwrap();
    expect(&binary.json(&["numbers", "--regenerate"]), "kept::numbers", "FAIL", "cannot write");
    assert!(files(row.parent().unwrap()).is_empty());
}
