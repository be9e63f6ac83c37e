//! Whole runs of `init` and `check`, on crates that the tests write.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tests::{Junit, Run, Scratch, clean_command, root, target_dir};

fn command(scratch: &Scratch, arguments: &[&str]) -> Command {
    let mut command = clean_command(env!("CARGO_BIN_EXE_cargo-verdicts"));
    command.current_dir(scratch.root()).env("CARGO_TARGET_DIR", target_dir()).args(arguments);
    if arguments[0] == "init" && !arguments.contains(&"--git") && !arguments.contains(&"--undo") {
        command.arg("--path").arg(root());
    }
    command
}

fn run(scratch: &Scratch, arguments: &[&str]) -> Run {
    Run::of(&mut command(scratch, arguments))
}

fn package(name: &str, edition: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"{edition}\"\n{rest}")
}

fn read(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.path(name)).unwrap()
}

/// Every file and folder, but for what runs leave in `target`.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Option<String>> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.ends_with("target") {
            continue;
        } else if path.is_dir() {
            files.append(&mut snapshot(&path));
        }
        files.insert(path.clone(), fs::read_to_string(path).ok());
    }
    files
}

/// The names in the one report of a `cargo test` that passes without a warning.
fn reported(scratch: &Scratch, options: &[&str]) -> Vec<String> {
    let run = scratch.cargo(&[&["test"], options, &["--", "--xml", "report.xml"]].concat());
    assert!(!run.expect_code(0).stderr.contains("warning"), "{run}");
    let cases = Junit::read(&scratch.path("report.xml")).0;
    let mut names: Vec<_> = cases.into_iter().map(|case| case.name).collect();
    names.sort();
    names
}

#[test]
fn an_awkward_workspace_keeps_every_test_and_a_second_init_changes_nothing() {
    let library = "\u{feff}#![deny(macro_use_extern_crate)]\r\n#![no_std]\r\n#![crate_type = \"lib\"]\r\n\
        #[cfg(test)] #[macro_use] #[allow(macro_use_extern_crate)] extern crate std;\r\n\
        /// ```\r\n/// init_old::f();\r\n/// ```\r\npub fn f() {}\r\n\
        #[cfg(test)] mod t { use std::prelude::v1::*; #[test] fn globbed() { drop(String::new()) } }\r\n";
    let derive = "/// ```\n/// init_macros::m!();\n/// ```\n#[proc_macro]\n\
        pub fn m(input: proc_macro::TokenStream) -> proc_macro::TokenStream { input }\n";
    let scratch = Scratch::new(&[
        (
            "Cargo.toml",
            "[workspace]\nresolver = \"2\"\nmembers = [\"old\", \"app\", \"macros\", \"quiet\"]\n[workspace.dependencies]\n",
        ),
        ("old/Cargo.toml", &package("init-old", "2015", "# Kept.\n").replace('\n', "\r\n")),
        ("old/src/lib.rs", library),
        ("ci/test.sh", "cargo test\n"),
        (
            "macros/Cargo.toml",
            &format!("lib = {{ proc-macro = true }}\n{}", package("init-macros", "2021", "")),
        ),
        ("macros/src/lib.rs", derive),
        ("quiet/Cargo.toml", &package("init-quiet", "2021", "[lib]\ntest = false\n")),
        ("quiet/src/lib.rs", "//! ```\n//! assert!(true);\n//! ```\n#[test] fn turned_off() {}\n"),
        ("app/Cargo.toml", &package("init-app", "2024", "[features]\nextra = []\n")),
        ("app/src/main.rs", "mod core;\nuse core::main;\n"),
        ("app/src/core.rs", "pub fn main() {}\n#[std::prelude::v1::test] fn in_core() {}\n"),
        ("app/tests/helpers.rs", "#![allow(dead_code)]\npub fn help() {}\n"),
        (
            "app/tests/shared.rs",
            "//! Shared.\n#![allow(dead_code)]\nfn unused() {}\n#[test] fn twice() {}\n",
        ),
        (
            "app/tests/user.rs",
            "#![cfg(any(unix, windows))]\nmod helpers;\nmod shared;\n#[test] fn main() {}\n",
        ),
        ("app/tests/strict.rs", "//! Strict.\n#![deny(missing_docs)]\npub use core;\n"),
        (
            "app/tests/gated.rs",
            "#![cfg(feature = \"extra\")]\n#[no_implicit_prelude] mod m { #[test] fn gated() {} }\n",
        ),
    ]);
    let original = snapshot(scratch.root());
    run(&scratch, &["init", "--dry-run"]).expect_code(0).expect_text("+verdicts.workspace = true");
    run(&scratch, &["init", "--dry-run", "-p", "init-old", "--git", "file:///v"])
        .expect_text("+verdicts = { git = \"file:///v\" }");
    assert_eq!(snapshot(scratch.root()), original);

    let first = run(&scratch, &["init"]);
    first.expect_code(0).expect_text("init-app --test gated: converted, with the same 1 test");
    assert!(!first.stdout.contains("stays"), "{first}");
    // There, `cargo install` would warn that it matches no package.
    assert!(!read(&scratch, "Cargo.toml").contains("profile"));
    let converted = snapshot(scratch.root());
    for name in ["old/Cargo.toml", "old/src/lib.rs"] {
        let text = converted[&scratch.path(name)].as_ref().unwrap();
        assert!(text.contains("verdicts") && !text.replace("\r\n", "").contains('\n'), "{text:?}");
    }
    run(&scratch, &["init"]).expect_code(0).expect_text("Nothing was changed.");
    assert_eq!(snapshot(scratch.root()), converted);

    assert_eq!(
        reported(&scratch, &["--all-features"]),
        [
            "doctests::macros/src/lib.rs - m (line 1)",
            "doctests::old/src/lib.rs - f (line 5)",
            "doctests::quiet/src/lib.rs - (line 1)",
            "m::gated",
            "main",
            "own_core::in_core",
            "shared::twice",
            "t::globbed",
            "twice"
        ]
    );

    // One package first, which leaves the workspace's settings to the others.
    run(&scratch, &["init", "--undo", "-p", "init-app"]).expect_code(0);
    assert!(read(&scratch, ".cargo/config.toml").contains("verdicts-core.debug = false"));
    let undone = run(&scratch, &["init", "--undo"]);
    assert!(!undone.expect_code(0).stdout.contains("note:"), "{undone}");
    assert!(!read(&scratch, "Cargo.lock").contains("verdicts"));
    // It began as a copy of this workspace's, which any build prunes.
    scratch.write("Cargo.lock", original[&scratch.path("Cargo.lock")].as_ref().unwrap());
    fs::remove_file(scratch.path("report.xml")).unwrap();
    assert_eq!(snapshot(scratch.root()), original);
}

#[test]
fn a_target_that_would_lose_a_test_stays_while_the_rest_are_converted() {
    let escaping = "use std::prelude::v1 as p;\n#[p::test] fn hidden() {}\n";
    let scratch = Scratch::new(&[
        ("Cargo.toml", &package("init-partial", "2021", "")),
        ("tests/broken.rs", "#[test] fn t() { absent() }\n"),
        ("tests/calls.rs", "fn main() {}\n#[test] fn t() { main() }\n"),
        ("tests/escaping.rs", escaping),
        ("tests/plain.rs", "#[test] fn t() {}\n"),
    ]);
    run(&scratch, &["init"])
        .expect_code(0)
        .expect_text("--test broken: stays on libtest: its tests cannot be listed")
        .expect_text("--test calls: stays on libtest: tests/calls.rs calls `main`")
        .expect_text("--test escaping: stays on libtest: it would fail")
        .expect_text("cannot list `hidden`")
        .expect_text("--test plain: converted")
        .expect_text("+verdicts::main!();");
    assert_eq!(fs::read_to_string(scratch.path("tests/escaping.rs")).unwrap(), escaping);

    run(&scratch, &["check"]).expect_code(101).expect_text("--test calls: still on libtest");
    let kept = ["broken", "calls", "escaping"];
    let kept = kept.map(|name| format!("[[test]]\nname = \"{name}\"\nharness = true\n"));
    scratch.write("Cargo.toml", &(read(&scratch, "Cargo.toml") + &kept.concat()));
    run(&scratch, &["init"]).expect_code(0).expect_text("calls: stays on libtest: it has `harness");
    run(&scratch, &["check"]).expect_code(0).expect_text("--test plain: ok");
    let converted = fs::read_to_string(scratch.path("tests/plain.rs")).unwrap();
    scratch.write("tests/plain.rs", &(converted + escaping));
    run(&scratch, &["check"]).expect_code(101).expect_text("--test plain: `hidden` escaped");
}

#[test]
fn a_failed_init_leaves_every_file_as_it_was() {
    let scratch = Scratch::new(&[
        ("Cargo.toml", &package("init-failing", "2021", "")),
        ("tests/a.rs", "use std::prelude::v1 as p;\n#[p::test] fn hidden() {}\n"),
    ]);
    let original = snapshot(scratch.root());
    run(&scratch, &["init"]).expect_code(101).expect_text("no target could be converted");
    run(&scratch, &["init", "-p", "other"]).expect_code(101).expect_text("no package `other`");
    run(&scratch, &["init", "--exclude", "other"])
        .expect_code(101)
        .expect_text("`other` to exclude");
    run(&scratch, &["init", "--undo"]).expect_code(101).expect_text("no target here uses verdicts");
    run(&scratch, &["check"]).expect_code(101).expect_text("no target here uses verdicts");
    assert_eq!(snapshot(scratch.root()), original);
}

#[cfg(unix)]
#[test]
fn an_interrupted_init_leaves_every_file_as_it_was() {
    use std::process::Stdio;
    use std::{thread, time::Duration};

    // Once the manifest is edited, the build waits for as long as that lasts.
    let script = r#"fn main() {
        while std::fs::read_to_string("Cargo.toml").is_ok_and(|text| text.contains("harness")) {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }"#;
    let scratch = Scratch::new(&[
        ("Cargo.toml", &package("init-interrupted", "2021", "")),
        ("build.rs", script),
        ("tests/a.rs", "mod b;\n"),
        ("tests/b.rs", "#[test] fn t() {}\n"),
    ]);
    let original = snapshot(scratch.root());
    let mut command = command(&scratch, &["init"]);
    let mut init = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let holds =
        |name, text| fs::read_to_string(scratch.path(name)).is_ok_and(|it| it.contains(text));
    while !(holds("Cargo.toml", "harness") && holds("Cargo.lock", "\"verdicts\"")) {
        assert!(
            init.try_wait().unwrap().is_none(),
            "{}",
            Run::from(init.wait_with_output().unwrap())
        );
        thread::sleep(Duration::from_millis(20));
    }
    Run::of(Command::new("sh").args(["-c", &format!("kill {}", init.id())])).expect_code(0);
    Run::from(init.wait_with_output().unwrap()).expect_code(143).expect_text("interrupted");
    assert_eq!(snapshot(scratch.root()), original);
}

#[test]
fn doctests_are_left_to_cargo_when_asked_or_when_a_job_needs_rustdoc() {
    let scratch = Scratch::new(&[
        ("Cargo.toml", &package("init-kept", "2021", "")),
        ("src/lib.rs", "/// ```\n/// init_kept::f();\n/// ```\npub fn f() {}\n#[test] fn t() {}\n"),
    ]);
    let takes = |options: &[&str]| {
        let plan = run(&scratch, &[&["init", "--dry-run"], options].concat());
        plan.expect_code(0).stdout.contains("doctests = true")
    };
    assert!(takes(&[]) && !takes(&["--keep-doctests"]));
    fs::write(scratch.path("Justfile"), b"# Caf\xe9\nmiri:\n  cargo miri t\n").unwrap();
    assert!(!takes(&[]), "the file is not UTF-8, and abbreviates the command");
    fs::remove_file(scratch.path("Justfile")).unwrap();
    scratch.write("ci/miri.sh", "cargo miri test\n");
    assert!(takes(&["--take-doctests"]));
    scratch.write("Cargo.toml.orig", "");
    assert!(takes(&[]), "a published copy has no CI");
    fs::remove_file(scratch.path("Cargo.toml.orig")).unwrap();

    run(&scratch, &["init"]).expect_code(0).expect_text("as in ci/miri.sh.");
    let run = scratch.cargo(&["test"]);
    run.expect_code(0).expect_text("Doc-tests").expect_text("test src/lib.rs - f (line 1) ... ok");
    assert!(run.stdout.contains("outcomes: 1 PASS") && !run.stdout.contains("doctests::"), "{run}");
}

#[test]
fn a_library_keeps_its_other_jobs_and_can_leave_again() {
    let macros = "//! Macros.\n\n#![deny(unsafe_code)]\n\nuse proc_macro::TokenStream;\n\n\
        /// ```\n/// assert!(true);\n/// ```\n\
        #[proc_macro_derive(Long, attributes(backtrace, error, from, source))]\n\
        pub fn long(input: TokenStream) -> TokenStream {\n    \
        let _ = input.is_empty();\n    TokenStream::new()\n}\n";
    let gated = "//! Slow.\n\n#![cfg(not(never))] // Why.\n\nfn help() {}\n\n#[test]\n\
        fn one() {\n    help();\n    assert!(file!().ends_with(\"gated.rs\") && !file!().contains(\"..\"));\n}\n";
    let rest = "rust-version = \"1.78\"\n\n[lib]\nproc-macro = true\n\n[lints.rust]\n\
        unexpected_cfgs = \"allow\"\n\n[workspace]\nmembers = [\"left\"]\n";
    let scratch = Scratch::new(&[
        ("Cargo.toml", &package("init-jobs", "2021", rest)),
        ("src/lib.rs", macros),
        ("tests/gated.rs", gated),
        ("tests/off.rs", "#![cfg(never)]\n\n#[test]\nfn off() {\n    absent();\n}\n"),
        ("left/Cargo.toml", &package("init-left", "2021", "")),
        ("left/src/lib.rs", "\n"),
    ]);
    scratch.cargo(&["generate-lockfile"]).expect_code(0);
    scratch
        .write("Cargo.lock", &read(&scratch, "Cargo.lock").replace("version = 4", "version = 3"));
    let original = snapshot(scratch.root());

    run(&scratch, &["init", "--workspace", "--exclude", "*-left"])
        .expect_code(0)
        .expect_text("init-jobs supports Rust 1.78, and verdicts needs")
        .expect_text("not even `cargo check`")
        .expect_text("the tests of init-jobs will not compile from the published crate");
    assert_eq!(read(&scratch, "left/src/lib.rs"), "\n");
    assert!(!read(&scratch, "tests/gated.rs").contains("cfg"));
    assert!(read(&scratch, "tests/gated.root.rs").contains("#[cfg(not(never))] // Why.\ninclude!"));
    assert!(!scratch.path(".verdicts-undo").exists());
    scratch.cargo(&["fmt", "--check"]).expect_code(0);
    scratch.cargo(&["clippy", "--tests", "--", "-Dwarnings", "-Dclippy::pedantic"]).expect_code(0);
    assert!(!scratch.cargo(&["build"]).expect_code(0).stderr.contains("warning"));
    assert_eq!(reported(&scratch, &[]), ["doctests::src/lib.rs - long (line 11)", "one"]);
    fs::remove_file(scratch.path("report.xml")).unwrap();
    assert!(read(&scratch, "Cargo.lock").contains("\nversion = 3\n"));

    // rustfmt still reaches the included file.
    let included = read(&scratch, "tests/gated.rs");
    scratch.write("tests/gated.rs", &format!("{included}\n#[test_case(xfail)] fn two() {{}}\n"));
    scratch.cargo(&["fmt", "--check"]).expect_code(1);
    run(&scratch, &["init", "--undo", "--dry-run"])
        .expect_code(0)
        .expect_text("tests/gated.rs:13: two");
    scratch.write("tests/gated.rs", &included);

    let undone = run(&scratch, &["init", "--undo"]);
    assert!(!undone.expect_code(0).stdout.contains("warning"), "{undone}");
    assert_eq!(snapshot(scratch.root()), original);
}

#[test]
fn new_and_renamed_test_files_fail_the_check_until_init_has_run() {
    let scratch = Scratch::new(&[
        ("Cargo.toml", &package("init-habits", "2021", "")),
        ("tests/plain.rs", "#[test] fn plain() {}\n"),
        ("tests/gated.rs", "#![cfg(not(miri))]\n#[test] fn gated() {}\n"),
    ]);
    run(&scratch, &["init"]).expect_code(0);
    scratch.write("tests/new.rs", "#[test] fn new() {}\n");
    for name in ["plain", "gated"] {
        let path = |suffix| scratch.path(&format!("tests/{name}{suffix}.rs"));
        fs::rename(path(""), path("_renamed")).unwrap();
    }
    run(&scratch, &["check"])
        .expect_code(101)
        .expect_text("--test new: still on libtest")
        .expect_text("--test plain: its file is gone")
        .expect_text("--test gated: its file is gone")
        .expect_text("\n    cargo verdicts init -p init-habits\n");
    run(&scratch, &["init", "-p", "init-habits"]).expect_code(0);
    assert_eq!(reported(&scratch, &[]), ["gated", "new", "plain"]);
    assert!(!scratch.path("tests/gated.root.rs").exists());
    run(&scratch, &["check"]).expect_code(0);
}

/// Cargo before 1.60 cannot see such a package, and resolves dev-dependencies even for `cargo check`.
#[test]
fn no_feature_of_ours_has_a_spelling_that_hides_its_package_from_an_old_cargo() {
    for folder in ["core", "drivers", "harness", "macros", "runner"] {
        let text = fs::read_to_string(root().join(folder).join("Cargo.toml")).unwrap();
        assert!(!text.contains("\"dep:") && !text.contains("?/"), "{folder}");
        let manifest: toml_edit::DocumentMut = text.parse().unwrap();
        for (name, _) in manifest.get("features").and_then(|it| it.as_table()).into_iter().flatten()
        {
            assert!(manifest["dependencies"].get(name).is_none(), "{folder}: {name}");
        }
    }
}
