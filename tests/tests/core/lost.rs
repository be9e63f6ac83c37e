//! Tests that rustc deletes or passes over, and targets that a report would lack.

use std::fs;

use tests::{Run, Scratch, has_program};

use crate::set_up::{LIB, LINES};

fn library(name: &str, manifest: &str, code: &str, files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::package(name, "2024", &format!("{manifest}\n{LIB}"), files);
    scratch.write("src/lib.rs", &format!("{code}\n#[test] fn kept() {{}}{LINES}"));
    scratch
}

fn json(scratch: &Scratch, arguments: &[&str]) -> Run {
    scratch.cargo(&[&["test", "--", "--format=json"], arguments].concat())
}

#[test]
fn a_test_that_rustc_deleted_fails_by_its_name() {
    let code = r#"
        #[std::prelude::v1::test] fn by_path() { let _ = env!("CARGO_CRATE_NAME"); }
        #[no_implicit_prelude] #[path = "a b.rs"] mod bare;
        use std::prelude::rust_2021::test as check;
        #[check] fn renamed() {}
        macro_rules! make { ($name:ident) => { #[::std::prelude::v1::test] fn $name() {} } }
        make!(made);"#;
    let scratch = library("deleted", "", code, &[("src/a b.rs", "#[test] fn inside() {}")]);
    json(&scratch, &[]).expect_code(101).expect_text("built-in `#[test]`").expect_outcomes(&[
        ("bare::inside", "SETUP-FAIL"),
        ("by_path", "SETUP-FAIL"),
        ("kept", "PASS"),
        ("made", "SETUP-FAIL"),
        ("renamed", "SETUP-FAIL"),
    ]);
    json(&scratch, &["kept"]).expect_code(0);
    json(&scratch, &["--exact", "made"]).expect_code(101);
    json(&scratch, &["--only-failed"]).expect_code(101);
    scratch.cargo(&["test", "--", "--list"]).expect_code(101).expect_text("`by_path`");
    if has_program("cargo-nextest") {
        scratch.cargo(&["nextest", "run", "--no-fail-fast"]).expect_text("1 passed, 4 failed");
    }
}

#[test]
fn what_only_looks_like_a_deleted_test_passes_until_it_is_one() {
    let code = r##"
        // #[std::prelude::v1::test] fn comment() {}
        pub const TEXT: &str = r#"#[std::prelude::v1::test] fn text() {}"#;
        #[cfg(feature = "more")] #[std::prelude::v1::test] fn gated() {}
        #[cfg(any())] #[bench] fn never(_: &mut test::Bencher) {}
        #[macro_use] mod macros;
        #[no_implicit_prelude] mod bare { make!(); #[::core::prelude::v1::test] fn ours() {} }"##;
    let macros = |body| format!("macro_rules! make {{ () => {{ {body} }} }}");
    let scratch =
        library("alike", "[features]\nmore = []", code, &[("src/macros.rs", &macros(""))]);
    let run = json(&scratch, &[]);
    run.expect_code(0).expect_outcomes(&[("bare::ours", "PASS"), ("kept", "PASS")]);
    assert!(!run.stderr.contains("warning"), "{run}");

    scratch
        .cargo(&["test", "--features=more"])
        .expect_code(101)
        .expect_text("gated ... SETUP-FAIL");
    scratch.write("src/macros.rs", &macros("#[test] fn made() {}"));
    scratch.cargo(&["test"]).expect_code(101).expect_text("bare::made ... SETUP-FAIL");
}

#[test]
fn a_deleted_test_that_no_longer_compiles_fails_with_its_errors() {
    let scratch = library("rotten", "", "#[std::prelude::v1::test] fn old() { gone() }", &[]);
    let run = json(&scratch, &[]);
    run.expect_code(101).expect_outcomes(&[("(escaped tests)", "COMPILE-FAIL"), ("kept", "PASS")]);
    run.expect_text("cannot find function `gone`");
}

#[test]
fn the_sources_are_searched_once_for_each_build() {
    let scratch = library("searched", "", "", &[]);
    let built = tests::Fixture::built_by(scratch.command().arg("test"), "searched");
    built.run(&[]).expect_code(0);
    let text = fs::read_to_string(scratch.path("src/lib.rs")).unwrap();
    scratch.write("src/lib.rs", &(text + "#[std::prelude::v1::test] fn later() {}"));
    built.run(&[]).expect_code(0);
    scratch.cargo(&["test"]).expect_code(101).expect_text("later ... SETUP-FAIL");
}

#[test]
fn a_test_that_the_macro_of_a_dependency_lost_fails_too() {
    let manifest = |name, rest| format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}");
    let dependency = "[dependencies]\nwriter-macros = { path = '../macros' }";
    let definition =
        "#[macro_export] macro_rules! make { () => { #[std::prelude::v1::test] fn made() {} } }";
    let files = [
        ("writer/Cargo.toml", &*manifest("writer", dependency)),
        ("writer/src/lib.rs", "pub use writer_macros::make;"),
        ("macros/Cargo.toml", &manifest("writer-macros", "")),
        ("macros/src/lib.rs", definition),
    ];
    let code = "#[cfg(test)] writer::make!();";
    let scratch = library("written", "writer = { path = 'writer' }", code, &files);
    json(&scratch, &[]).expect_outcomes(&[("kept", "PASS"), ("made", "SETUP-FAIL")]);
}

#[test]
fn a_built_in_test_fails_in_a_crate_that_said_it_had_none() {
    let source = "#[cfg(test)] verdicts::main!(builtin_tests = false); #[test] fn added() {}";
    let scratch = Scratch::package("said_none", "2024", LIB, &[("src/lib.rs", source)]);
    json(&scratch, &[]).expect_code(101).expect_outcomes(&[("added", "SETUP-FAIL")]);
}

#[test]
fn a_test_whose_attribute_another_macro_dropped_fails_when_asked_for_by_name() {
    let macros = "use proc_macro::TokenStream;
        #[proc_macro_attribute] pub fn rewrite(_: TokenStream, _: TokenStream) -> TokenStream {
            \"#[allow(dead_code)] fn dropped() {}\".parse().unwrap()
        }";
    let files = [
        ("m/Cargo.toml", "[package]\nname = 'dropper'\nedition = '2024'\n[lib]\nproc-macro = true"),
        ("m/src/lib.rs", macros),
    ];
    let code = "#[cfg(test)] #[test_case(isolate)] #[dropper::rewrite] fn dropped() {}";
    let scratch = library("dropping", "dropper = { path = 'm' }", code, &files);
    json(&scratch, &["--exact", "dropped"]).expect_code(101).expect_text("dropped at src");
}

#[test]
fn a_benchmark_fails_and_says_where_it_can_run() {
    let code = "#![feature(test)] extern crate test; #[bench] fn timed(_: &mut test::Bencher) {}";
    let scratch = library("benched", "", code, &[]);
    for arguments in [&["bench", "--profile=dev"][..], &["test"]] {
        let run = Run::of(scratch.command().env("RUSTC_BOOTSTRAP", "benched").args(arguments));
        run.expect_code(101).expect_text("timed ... SETUP-FAIL").expect_text("under benches/");
    }
}

#[test]
fn a_test_in_a_function_is_named_in_a_warning() {
    let code = "pub fn outer() {\n#[test] fn inner() { panic!() } }";
    let run = json(&library("nested", "", code, &[]), &[]);
    run.expect_code(0).expect_outcomes(&[("kept", "PASS")]);
    run.expect_text("warning: the test `inner` at src").expect_text("lib.rs:2:12 never runs");
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_names_the_targets_that_were_run_and_are_not_in_it() {
    let manifest = "[features]\nmore = []\n[[test]]\nname = 'own'\nharness = false\n\
        [[test]]\nname = 'gated'\nrequired-features = ['more']";
    let files = [
        ("src/main.rs", "fn main() {}"),
        ("tests/own.rs", "fn main() { assert_eq!(std::env::args().len(), 1) }"),
        ("tests/stock.rs", "#[test] fn unseen() {}"),
        ("tests/gated.rs", "#[test] fn unbuilt() {}"),
    ];
    let scratch = library("partly", manifest, "", &files);
    let report = |arguments: &[&str]| {
        let run = Run::of(scratch.command().env("VERDICTS_XML", "r.xml").args(arguments));
        let describe = |it: tests::Case| format!("{} {} {}", it.classname, it.name, it.outcome);
        let cases = tests::Junit::read(&scratch.path("r.xml")).0.into_iter();
        let mut cases: Vec<_> = cases.map(describe).collect();
        cases.sort();
        let warnings = run.expect_code(0).stderr.matches("the JUnit report is incomplete").count();
        assert!(warnings == cases.len() - 1 || arguments[0] == "nextest", "{run}");
        cases
    };
    let [kept, own, stock] = [
        "partly kept PASS",
        "partly::own (not reported) SETUP-FAIL",
        "partly::stock (not reported) SETUP-FAIL",
    ];
    assert_eq!(report(&["test"]), [kept, own, stock]);
    assert_eq!(report(&["t", "--lib", "--test=stock", "--message-format", "short"]), [kept, stock]);
    assert_eq!(report(&["test", "--lib"]), [kept]);

    let config = fs::read_to_string(scratch.path(".cargo/config.toml")).unwrap();
    scratch.write(".cargo/config.toml", &(config + "[alias]\nall = 'test --no-fail-fast --'"));
    assert_eq!(report(&["all"]), [kept, own, stock]);

    let text = fs::read_to_string(scratch.path("Cargo.toml")).unwrap();
    scratch.write("Cargo.toml", &text.replace("doctest = false", ""));
    assert_eq!(report(&["test"])[0], "partly (doctests not reported) SKIP");
    if has_program("cargo-nextest") {
        let cases = report(&["nextest", "run", "--lib", "--test=stock"]);
        assert_eq!(cases, [kept, "partly::stock (not reported) SKIP"]);
    }
}
