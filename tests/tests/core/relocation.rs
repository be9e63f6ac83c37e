//! A package that is copied, moved or archived after its build, and folders with odd names.

use std::fs;
use std::path::Path;

use tests::{Fixture, Junit, Run, Scratch, cargo, clean_command, has_program};

use crate::set_up::{LIB, LINES};

const TEST: &str = r#"
#[test]
fn kept(cx: &verdicts::Context) {
    cx.reference("word", "original", verdicts::Tolerance::EXACT);
}"#;

/// A package of two targets, whose reference files have been written.
fn package(name: &str) -> Scratch {
    let source = format!("{LINES}{TEST}");
    let manifest = format!("{LIB}\n[[test]]\nname = 'other'\nharness = false");
    let files = [("src/lib.rs", &*source), ("tests/other.rs", &source)];
    let scratch = Scratch::package(name, "2024", &manifest, &files);
    scratch.cargo(&["test", "--", "--regenerate"]).expect_code(0);
    scratch
}

/// With the files' times, so that cargo finds the build fresh.
fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let to = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &to);
        } else {
            fs::copy(entry.path(), &to).unwrap();
            let file = fs::File::options().write(true).open(to).unwrap();
            file.set_modified(entry.metadata().unwrap().modified().unwrap()).unwrap();
        }
    }
}

fn expect_both_targets(report: &Path) {
    let outcomes: Vec<_> = Junit::read(report).0.into_iter().map(|case| case.outcome).collect();
    assert_eq!(outcomes, ["PASS"; 2]);
}

#[test]
fn a_copy_reads_and_writes_its_own_files_and_outlives_the_original() {
    let (original, new) = (package("copied"), Scratch::new(&[]));
    copy(original.root(), new.root());
    fs::remove_dir_all(new.path("tests/data")).unwrap();
    let test = |arguments: &[&str]| Run::of(cargo(new.root()).arg("test").args(arguments));
    let run = test(&[]);
    assert!(!run.expect_code(101).stderr.contains("Compiling"), "{run}");

    fs::remove_dir_all(original.path("tests")).unwrap();
    test(&["--", "--regenerate"]).expect_code(0);
    assert!(new.path("tests/data").exists() && !original.path("tests").exists());
    drop(original);
    test(&["--", "--xml", "report.xml"]).expect_code(0);
    expect_both_targets(&new.path("report.xml"));
}

#[test]
fn a_binary_started_by_hand_finds_the_package_that_was_copied_with_it() {
    let (original, new) = (package("copied_by_hand"), Scratch::new(&[]));
    // Only this one crate is built into a folder of the package.
    let out_dir = original.path("target/debug/deps");
    let built = Fixture::built_by(original.command().args(["test", "--test=other"]), "other");
    fs::remove_file(&built.executable).unwrap();
    let verbose = original.cargo(&["test", "--test=other", "--no-run", "-v"]);
    let line = verbose.stderr.split('`').find(|it| it.contains("--crate-name other")).unwrap();
    let mut words: Vec<_> = line.split(' ').map(|word| word.trim_matches('\'')).collect();
    words.drain(..words.iter().position(|word| *word == "--out-dir").unwrap() + 2);
    let mut rustc = clean_command("rustc");
    rustc.current_dir(original.root()).env("CARGO_MANIFEST_DIR", original.root());
    rustc.args(["tests/other.rs", "--edition=2024", "--cfg=test", "--out-dir"]).arg(out_dir);
    Run::of(rustc.args(words).env("CARGO_TARGET_TMPDIR", "")).expect_code(0);

    copy(original.root(), new.root());
    let run = || Run::of(&mut clean_command(new.path("target/debug/deps/other")));
    run().expect_code(0).expect_text("1 passed");
    fs::remove_dir_all(new.path("tests/data")).unwrap();
    run().expect_code(101).expect_text("1 failed");
}

#[test]
fn an_archive_of_nextest_runs_in_the_remapped_workspace() {
    if !has_program("cargo-nextest") {
        return;
    }
    let (original, new) = (package("archived"), Scratch::new(&[]));
    original.cargo(&["nextest", "archive", "--archive-file=all.tar.zst"]).expect_code(0);
    copy(original.root(), new.root());
    drop(original);
    let mut command = new.command();
    command.args(["nextest", "run", "--archive-file=all.tar.zst", "--workspace-remap=."]);
    Run::of(command.env("VERDICTS_XML", "report.xml")).expect_code(0);
    expect_both_targets(&new.path("report.xml"));
}

#[cfg(target_os = "linux")]
#[test]
fn attachments_stay_in_a_folder_whose_name_is_not_utf_8() {
    use std::os::unix::ffi::OsStrExt;

    let fixture = Fixture::new("authoring", "context");
    let folder = fixture.path("odd").join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    let executable = folder.join("debug/deps/context");
    fs::create_dir_all(executable.parent().unwrap()).unwrap();
    // A copy made here could still be open for writing in another thread's child.
    Run::of(clean_command("cp").arg(&fixture.executable).arg(&executable)).expect_code(0);
    let mut command = clean_command(executable);
    Run::of(command.env("SCRATCH", fixture.path("")).arg("attaches")).expect_code(0);
    assert!(folder.join("verdicts/attachments").exists());
    assert_eq!(fs::read_dir(fixture.path("odd")).unwrap().count(), 1);
}
