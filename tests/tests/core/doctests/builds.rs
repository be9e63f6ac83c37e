//! Doctests run when stock cargo would run them, and with the same build.

use std::collections::BTreeSet;

use tests::{Fixture, Run, Scratch, has_program};

use super::{LIB, LINES, expect, library, package, test};

#[test]
fn they_run_when_cargo_would_run_them() {
    let source = library(&[("double", "", "let _ = 1;")], "#[test] fn native() {}");
    let scratch = package("due_docs", "2021", "", &source);
    let (both, config) = ("double=PASS native=PASS", scratch.path(".cargo/config.toml"));
    let aliases = "[alias]\nunit = 'test --lib'\nall = 'test'\n";
    std::fs::write(&config, std::fs::read_to_string(&config).unwrap() + aliases).unwrap();
    for (options, expected) in [
        ("", both),
        ("-- double", "double=PASS"),
        ("-- test", ""),
        ("-- --skip test", both),
        ("double", ""),
        ("--lib", "native=PASS"),
        ("--tests", "native=PASS"),
        ("--all-targets", "native=PASS"),
        ("doctests", "double=PASS"),
        ("--lib -- doctests::", "double=PASS"),
    ] {
        expect(&mut test(&scratch, options), expected);
    }
    expect(scratch.command().args(["unit", "--", "--format=json"]), "native=PASS");
    expect(scratch.command().args(["all", "--", "--format=json"]), both);
    // Nothing tells what cargo would do.
    let mut alone = Fixture::built_by(scratch.command().arg("test"), "due_docs").command();
    expect(alone.arg("--format=json"), both);
}

#[test]
fn they_get_the_features_and_configuration_of_the_build() {
    let manifest = |name, rest| format!("[package]\nname = '{name}'\nedition = '2021'\n{rest}");
    let doctests = [
        ("configured", "", "assert_eq!(option_env!(\"FROM_CONFIG\"), Some(\"yes\"));"),
        ("own", "", "assert!(cfg!(feature = \"own\"));"),
        ("unified", "", "assert!(shared_base::EXTRA);"),
    ];
    let base = "[dependencies]\nshared_base = { path = '../base'";
    let documented = format!(
        "{base} }}\n[dev-dependencies]\nverdicts.path = '$HARNESS'\n[features]\nown = []\n{LIB}"
    );
    let idle = "[lib]\ntest = false\ndoctest = false";
    let scratch = Scratch::new(&[
        ("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['base', 'docs', 'user']"),
        ("base/Cargo.toml", &manifest("shared_base", format!("[features]\nextra = []\n{idle}"))),
        ("base/src/lib.rs", "pub const EXTRA: bool = cfg!(feature = \"extra\");"),
        ("docs/Cargo.toml", &manifest("shared_docs", documented)),
        ("docs/src/lib.rs", &library(&doctests, "")),
        (
            "user/Cargo.toml",
            &manifest("shared_user", format!("{base}, features = ['extra'] }}\n{idle}")),
        ),
        ("user/src/lib.rs", ""),
    ]);
    for (options, expected) in [
        ("-p shared_docs -F own", "configured=FAIL own=PASS unified=FAIL"),
        ("-p shared_docs -F shared_base/extra", "configured=FAIL own=FAIL unified=PASS"),
        ("--workspace --config env.FROM_CONFIG='yes'", "configured=PASS own=FAIL unified=PASS"),
    ] {
        expect(&mut test(&scratch, options), expected);
    }
}

#[test]
fn under_nextest_each_is_a_test_and_an_archive_needs_the_sources() {
    if !has_program("cargo-nextest") {
        return;
    }
    let doctests = [("a", "", "let _ = 1;"), ("b", "", "panic!()"), ("c", "ignore", "panic!()")];
    let scratch = package("nextest_docs", "2021", "", &library(&doctests, ""));
    let run = scratch.cargo(&["nextest", "run", "--no-fail-fast"]);
    run.expect_text("2 tests run: 1 passed, 1 failed, 1 skipped");

    // Old versions give a listing no run id.
    let fixture = Fixture::built_by(scratch.command().arg("test"), "nextest_docs");
    let mut list = fixture.command();
    list.env("NEXTEST", "1")
        .env("CARGO_PKG_NAME", "nextest_docs")
        .args(["--list", "--format=terse"]);
    let names: BTreeSet<_> = Run::of(&mut list).listed().into_iter().map(String::from).collect();
    assert_eq!(names.len(), 3);
    for name in names.iter().filter(|name| !name.contains(" c ")) {
        run.expect_text(name);
    }

    scratch.cargo(&["nextest", "archive", "--archive-file=a.tar.zst"]).expect_code(0);
    let mut archived = scratch.command();
    archived.args(["nextest", "run", "--archive-file=a.tar.zst"]);
    std::fs::remove_dir_all(scratch.path("src")).unwrap();
    Run::of(&mut archived).expect_code(100).expect_text("doctests need the package's sources");
}

#[test]
fn a_binary_that_does_not_ask_for_them_links_none_of_their_code() {
    let holds_driver = |name: &str, source: &str| {
        let scratch = package(name, "2021", "", source);
        let binary = Fixture::built_by(scratch.command().arg("test"), name).executable;
        String::from_utf8_lossy(&std::fs::read(binary).unwrap()).contains("--output-format=doctest")
    };
    assert!(holds_driver("with_docs", &library(&[], "")) && !holds_driver("without_docs", LINES));
}
