//! Targets that do not compile, or do not answer.

use tests::{Junit, Scratch};

use crate::{converted, manifest, verdicts};

const MISTYPED: &str = "pub fn number() -> u8 { \"text\" }";

#[test]
fn what_does_not_compile_fails_and_the_rest_runs() {
    let plain = |name, rest| format!("[package]\nname = '{name}'\nedition = '2021'\n{rest}");
    let gated = "[lib]\ndoctest = false\n[features]\noff = []\n\
        [[test]]\nname = 'gated'\nrequired-features = ['off']";
    let scratch = Scratch::new(&[
        ("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['base', 'user', 'fine', 'script']"),
        ("base/Cargo.toml", &plain("cut-base", "")),
        ("base/src/lib.rs", MISTYPED),
        ("user/Cargo.toml", &plain("cut-user", "[dependencies]\ncut-base.path = '../base'")),
        ("user/src/lib.rs", "#[test] fn never() {}"),
        ("fine/Cargo.toml", &plain("cut-fine", gated)),
        ("fine/src/lib.rs", "#[test] fn works() {}"),
        ("fine/tests/bad.rs", "\n#[test] fn never() { no_such_function() }"),
        ("fine/tests/good.rs", "#[test] fn works() {}"),
        ("fine/tests/gated.rs", "#[test] fn never() {}"),
        ("fine/examples/stale.rs", "fn main() { gone() }"),
        ("script/Cargo.toml", &plain("cut-script", "")),
        ("script/build.rs", "fn main() { panic!(\"libfoo is absent\") }"),
        ("script/src/lib.rs", ""),
    ]);
    let run = verdicts(&scratch, &["run", "--", "--format=json", "--xml=all.xml"]);
    run.expect_code(101).expect_outcomes(&[
        ("cut-base (build)", "COMPILE-FAIL"),
        ("cut-user (build)", "COMPILE-FAIL"),
        ("cut-fine works", "PASS"),
        ("cut-fine::bad (build)", "COMPILE-FAIL"),
        ("cut-fine::good works", "PASS"),
        ("cut-fine::example/stale (build)", "COMPILE-FAIL"),
        ("cut-script (build)", "COMPILE-FAIL"),
    ]);
    for (target, said, unsaid) in [
        ("cut-base", "error[E0308]: mismatched types", "E0425"),
        ("cut-user", "it needs `cut_base`, which did not compile:\nerror[E0308]", "E0425"),
        ("cut-fine::bad", "cannot find function `no_such_function`", "E0308"),
        ("cut-script", "libfoo is absent", "E0308"),
    ] {
        let message = run.field(&format!("{target} (build)"), "message");
        assert!(message.matches(said).count() == 1 && !message.contains(unsaid), "{message}");
    }
    // The error is quoted in full only once.
    let quotes = |target| run.field(&format!("{target} (build)"), "message").contains(MISTYPED);
    assert_eq!(["cut-base", "cut-user"].map(quotes), [true, false], "{run}");
    let report = Junit::read(&scratch.path("all.xml"));
    assert_eq!(report.0.iter().filter(|case| case.elements == ["error"]).count(), 5);

    // No filter hides a target that might hold any test, but cargo's options do choose.
    let run =
        verdicts(&scratch, &["run", "-p", "cut-fine", "--test=*d", "--features=off", "works"]);
    run.expect_code(101).expect_text("1 passed; 1 failed");
    verdicts(&scratch, &["run", "-p", "cut-fine", "--lib"]).expect_code(0);
    let run = verdicts(&scratch, &["run", "-p", "cut-user", "--", "--format=json"]);
    run.expect_message("cut-user (build)", MISTYPED);
    verdicts(&scratch, &["run", "-p", "cut-base", "--", "--list"]).expect_code(101);
    verdicts(&scratch, &["run", "-p", "no-such-package"]).expect_code(101);
}

#[test]
fn a_binary_that_gives_no_usable_answer_fails_alone() {
    let sections = ["good", "misspelt", "later", "between", "mute"];
    let sections = sections.map(|name| format!("[[test]]\nname = '{name}'\nharness = false\n"));
    // Our protocol's number, and then what could be read as an error without the checksum.
    const SAME_NUMBER: &str =
        r"\0verdicts answer\0\x02\0\0\0\x05\0\0\08.0.0\0\x07\0\0\0misread\0verdicts answer\0";
    // What a release with another protocol does, and what one that dies at the start does.
    let pretender = |answer: &str| {
        format!(
            "fn main() {{
                assert_eq!(std::env::args().nth(1).unwrap(), \"{}\");
                print!(\"{answer}\");
            }}",
            verdicts_runner::entry::list_request::ROLE
        )
    };
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest("deaf", &sections.concat())),
        ("tests/good.rs", &converted("", "#[test] fn works() {}")),
        ("tests/misspelt.rs", &converted("options = \"--timout=1s\"", "#[test] fn never() {}")),
        ("tests/later.rs", &pretender(r"\0verdicts answer\0\x7f\0\0\0\x05\0\0\09.0.0")),
        ("tests/between.rs", &pretender(SAME_NUMBER)),
        ("tests/mute.rs", &pretender("")),
    ]);
    let run = verdicts(&scratch, &["run", "--", "--format=json"]);
    run.expect_code(101).expect_outcomes(&[
        ("deaf::good works", "PASS"),
        ("deaf::between (listing)", "SETUP-FAIL"),
        ("deaf::later (listing)", "SETUP-FAIL"),
        ("deaf::misspelt (listing)", "SETUP-FAIL"),
        ("deaf::mute (listing)", "SETUP-FAIL"),
    ]);
    run.expect_text("built with verdicts 9.0.0").expect_text("did you mean --timeout");
    run.expect_text("built with verdicts 8.0.0").expect_text("before it listed its tests");
}

#[test]
fn tests_that_rustc_deletes_or_passes_over_are_named() {
    let tests = "#[std::prelude::v1::test] fn deleted() {} #[test] fn a() { #[test] fn b() {} }";
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest("leaky", "[[test]]\nname = 't'\nharness = false\n")),
        ("tests/t.rs", &converted("", tests)),
    ]);
    let run = verdicts(&scratch, &["run"]);
    run.expect_code(101).expect_text("deleted ... SETUP-FAIL").expect_text("the test `b` at");
}
