//! `run --changed`: what it passes over, what it runs again, and how it says so.

#[cfg(unix)]
mod edits;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use tests::{Junit, Run, Scratch};

use crate::{command, converted, manifest};

const PASSES: &str = "#[test] fn passes() {}";

pub fn plain(name: &str, rest: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{rest}\n")
}

/// With a target directory of its own, which costs plain crates nothing and waits for no lock.
pub fn apart(directory: &Path) -> Command {
    let mut command = command(directory);
    command.env_remove("CARGO_TARGET_DIR").env_remove("VERDICTS_HISTORY_DIR");
    command
}

fn changed(mut command: Command, options: &[&str]) -> Run {
    Run::of(command.args(["run", "--changed", "--workspace", "--", "--format=json"]).args(options))
}

/// The targets of the events of this type.
fn targets(run: &Run, kind: &str) -> String {
    let events = run.events().into_iter().filter(|event| event["type"] == kind);
    let target = |name: &str| name.split(' ').next().unwrap().to_owned();
    let targets: BTreeSet<_> = events.map(|it| target(it["name"].as_str().unwrap())).collect();
    Vec::from_iter(targets).join(" ")
}

#[track_caller]
fn expect_ran(run: &Run, code: i32, expected: &str) {
    assert_eq!((run.code, &*targets(run, "test")), (Some(code), expected), "{run}");
}

#[test]
fn an_edit_runs_its_package_and_the_dependents_and_no_other() {
    let root = "[workspace]\nmembers = ['crates/*']\nexclude = ['vendor', 'tests']\n\
        [dependencies]\nmiddle.path = 'crates/middle'\n\
        [patch.crates-io]\nitoa.path = 'vendor/itoa'";
    let middle = "[dependencies]\nleaf.path = '../leaf'\n[dev-dependencies]\nkit.path = '../kit'";
    let scratch = Scratch::new(&[
        ("Cargo.toml", &plain("top", root)),
        ("crates/middle/Cargo.toml", &plain("middle", middle)),
        ("crates/leaf/Cargo.toml", &plain("leaf", "")),
        ("crates/kit/Cargo.toml", &plain("kit", "[dependencies]\nitoa = '0.1'")),
        ("vendor/itoa/Cargo.toml", &plain("itoa", "")),
        ("tests/fixture/Cargo.toml", &plain("fixture", "")),
    ]);
    for folder in [".", "crates/middle", "crates/leaf", "crates/kit", "vendor/itoa"] {
        scratch.write(&format!("{folder}/src/lib.rs"), PASSES);
    }
    let run = || changed(apart(scratch.root()), &["--xml=reports/all.xml"]);
    expect_ran(&run(), 0, "kit leaf middle top");
    expect_ran(&run(), 0, "");
    for (file, expected) in [
        ("crates/leaf/src/lib.rs", "leaf middle top"),
        ("crates/middle/new file.txt", "middle top"),
        ("crates/kit/notes.txt", "kit middle"),
        ("vendor/itoa/table.txt", "kit middle top"),
        ("tests/fixture/src/lib.rs", "top"),
        (".git/index", ""),
    ] {
        scratch.write(file, &format!("{PASSES} // edited"));
        expect_ran(&run(), 0, expected);
    }
}

#[test]
fn unchanged_tests_are_counted_and_never_shown_as_run() {
    let scratch = Scratch::new(&[
        ("Cargo.toml", &plain("calm", "")),
        ("src/lib.rs", &format!("/// ```\n/// ```\npub fn f() {{}}\n{PASSES}")),
    ]);
    let run = |options: &[&str]| Run::of(apart(scratch.root()).arg("run").args(options));
    run(&["--changed"]).expect_code(0).expect_text("2 passed");
    let again = run(&["--changed", "--", "--xml=all.xml"]);
    again.expect_code(0).expect_text("unchanged: 2 tests, not run").expect_text("ok. 0 passed");
    let report = Junit::read(&scratch.path("all.xml"));
    assert_eq!(Vec::from_iter(report.0.iter().map(|case| &*case.outcome)), ["SKIP", "SKIP"]);
    fs::remove_file(scratch.path("all.xml")).unwrap();
    run(&["--changed", "--", "--format=tap"]).expect_text("ok 2 - calm passes # SKIP unchanged");
    let json = run(&["--changed", "--", "--format=json"]);
    assert_eq!((&*targets(&json, "unchanged"), &*targets(&json, "test")), ("calm", ""), "{json}");
    assert_eq!(run(&["--changed", "--", "--list"]).listed().len(), 2);
    run(&[]).expect_text("2 passed");
}

#[test]
fn only_a_whole_and_steady_green_is_remembered() {
    let targets = [
        ("fails", "#[test] fn it() { panic!() }"),
        ("flaky", "#[test_case(flaky = \"at times\")] fn it() {}"),
        ("missing", "#[test_case(missing = true)] fn it() {}"),
        ("filtered", "#[test] fn it() {} #[test] fn left_out() {}"),
        (
            "steady",
            "#[test_case(xfail = \"known\")] fn it() { panic!() } #[test] #[ignore] fn slow() {}
            #[test_case(skip = !verdicts::has_env(\"STEADY_EXTRA\"))] fn extra() {}
            #[test] fn unseen() { assert!(std::env::var_os(\"STEADY_UNSEEN\").is_none()) }",
        ),
    ];
    let sections = targets.map(|(name, _)| format!("[[test]]\nname = '{name}'\nharness = false\n"));
    let scratch = Scratch::new(&[("Cargo.toml", &manifest("kinds", &sections.concat()))]);
    for (name, items) in targets {
        scratch.write(&format!("tests/{name}.rs"), &converted("", items));
    }
    let with = |variable: &str| {
        let mut command = command(scratch.root());
        command.env(variable, "1");
        command
    };
    let run = |variable| changed(with(variable), &["--skip=left_out"]);
    let unsteady = "kinds::fails kinds::filtered kinds::flaky kinds::missing";
    let all = format!("{unsteady} kinds::steady");
    expect_ran(&run("RUN_1"), 101, &all);
    expect_ran(&run("RUN_2"), 101, unsteady);

    Run::of(with("STEADY_UNSEEN").args(["run", "--test=steady"])).expect_code(101);
    expect_ran(&run("RUN_3"), 101, &all);
    expect_ran(&run("RUN_4"), 101, unsteady);
    expect_ran(&run("STEADY_EXTRA"), 101, &all);
    expect_ran(&run("RUN_5"), 101, &all);
    expect_ran(&run("VERDICTS_RETRIES"), 101, &all);
}

#[test]
fn a_fresh_checkout_and_a_moved_folder_are_no_change() {
    let files = [
        ("old/Cargo.toml", &*plain("roams", "[workspace]\n[dependencies]\nused.path = 'used'")),
        ("old/build.rs", "fn main() {}"),
        ("old/src/main.rs", "fn main() { used::f() }"),
        ("old/tests/it.rs", PASSES),
        ("old/used/Cargo.toml", &plain("used", "")),
        ("old/used/src/lib.rs", "/// ```\n/// used::f()\n/// ```\npub fn f() {}"),
    ];
    let scratch = Scratch::new(&files);
    let run = |folder| changed(apart(&scratch.path(folder)), &[]);
    expect_ran(&run("old"), 0, "roams::it used");
    files.iter().for_each(|(name, text)| scratch.write(name, text));
    expect_ran(run("old").expect_text("Compiling used"), 0, "");
    fs::rename(scratch.path("old"), scratch.path("new")).unwrap();
    expect_ran(&run("new"), 0, "");

    // Cargo does not build this again, so it looks in the wrong place.
    let pinned = r#"fn main() { std::fs::read_dir(env!("CARGO_MANIFEST_DIR")).unwrap(); }"#;
    scratch.write("new/tests/it.rs", &format!("#[test] {pinned}"));
    expect_ran(&run("new"), 0, "roams::it");
    fs::rename(scratch.path("new"), scratch.path("newer")).unwrap();
    assert_eq!(targets(&run("newer"), "test"), "roams::it");
}

#[test]
fn what_tests_write_and_read_can_be_declared() {
    let writes = r#"#[test] fn writes() {
        std::fs::write("log.txt", format!("{:?}", std::time::SystemTime::now())).unwrap() }"#;
    let scratch = Scratch::new(&[("src/lib.rs", writes)]);
    let run = |declared: &str| {
        let table = format!("[package.metadata.verdicts]\n{declared}");
        scratch.write("Cargo.toml", &plain("writer", &table));
        changed(apart(scratch.root()), &[])
    };
    for _ in 0..2 {
        expect_ran(run("").expect_text("log.txt changed during the run"), 0, "writer");
    }
    expect_ran(&run("outputs = ['log.txt']"), 0, "writer");
    expect_ran(&run("outputs = ['log.txt']"), 0, "");
    for _ in 0..2 {
        let run = run("outputs = ['log.txt']\ninputs = ['*.csv']");
        expect_ran(run.expect_text("*.csv is no file or folder"), 0, "writer");
    }
    run("input = []").expect_code(101).expect_text("unknown key `input`");
    run("inputs = 'data'").expect_code(101).expect_text("must be a list of strings");
}

#[cfg(unix)]
#[test]
fn pipes_and_circles_of_links_hold_nothing_up() {
    let scratch = Scratch::new(&[("Cargo.toml", &plain("odd", "")), ("src/lib.rs", PASSES)]);
    for (target, link) in [("..", "src/up"), ("nowhere", "broken"), ("self", "self")] {
        std::os::unix::fs::symlink(target, scratch.path(link)).unwrap();
    }
    Run::of(Command::new("mkfifo").arg(scratch.path("pipe"))).expect_code(0);
    expect_ran(&changed(apart(scratch.root()), &[]), 0, "odd");
    expect_ran(&changed(apart(scratch.root()), &[]), 0, "");
}

#[test]
fn the_manuals_configuration_gives_options_to_a_workspace_and_others_to_ci() {
    let page = fs::read_to_string(tests::root().join("docs/workspaces.md")).unwrap();
    let items = r#"#[test] fn quick() {} #[test_case(missing = true)] fn absent() {}
        #[test_case(tags("slow"))] fn slow() {}"#;
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest("configured", "[[test]]\nname = 'it'\nharness = false")),
        ("tests/it.rs", &converted("", items)),
    ]);
    for name in [".cargo/config.toml", ".cargo/ci.toml"] {
        let block = page.split_once(&format!("# {name}\n")).unwrap().1.split("```").next().unwrap();
        scratch.write(name, &(fs::read_to_string(scratch.path(name)).unwrap_or_default() + block));
    }
    for subcommand in ["test", "run"] {
        let run = |options: &[&str]| match subcommand {
            "test" => scratch.cargo(&[&["test"], options].concat()),
            _ => Run::of(command(scratch.root()).arg("run").args(options)),
        };
        run(&[]).expect_code(0).expect_text("1 passed; 0 failed; 1 ignored");
        run(&["--config", ".cargo/ci.toml"]).expect_code(101).expect_text("2 passed; 1 failed");
        fs::remove_file(scratch.path("target/junit.xml")).unwrap();
    }
}
