use tests::{Scratch, has_program};

pub const LIB: &str = "[lib]\nharness = false\ndoctest = false";
pub const LINES: &str = "
#[cfg(test)]
#[macro_use(test, test_case)]
extern crate verdicts as core;
#[cfg(test)]
verdicts::main!();
";
const FAILING: &str = "\n#[test]\nfn fails() { panic!() }\n";

#[test]
fn a_half_done_set_up_does_not_compile_and_says_what_to_add() {
    let cases = [
        (
            "no_import",
            LIB,
            "#[cfg(test)] verdicts::main!();".to_owned(),
            "#[macro_use(test, test_case)]",
        ),
        ("no_stand_in", LIB, LINES.replace(" as core", ""), "`as core`"),
        ("no_harness", "", LINES.to_owned(), "harness = false"),
        (
            "no_program",
            LIB,
            format!("//! A.\n#![crate_type = \"lib\"]{LINES}"),
            "Delete the attribute",
        ),
        ("no_main", LIB, LINES.replace("verdicts::main!();", "fn main() {}"), "verdicts::main!()"),
    ];
    for (name, manifest, lines, fix) in cases {
        let scratch =
            Scratch::package(name, "2021", manifest, &[("src/lib.rs", &(lines + FAILING))]);
        scratch.cargo(&["test"]).expect_code(101).expect_text("could not compile").expect_text(fix);
    }
}

#[test]
fn the_check_can_be_lifted_for_a_crate_with_no_built_in_tests() {
    let source = "#[cfg(test)] verdicts::main!(builtin_tests = false, options = \"--deny xfail\");
        #[cfg(test)] #[verdicts::test_case(xfail)] fn known() { panic!() }";
    let scratch = Scratch::package("lifted", "2024", LIB, &[("src/lib.rs", source)]);
    scratch.cargo(&["test"]).expect_code(101).expect_text("XFAIL");
    scratch.cargo(&["test", "--", "--deny", "slow"]).expect_code(0).expect_text("1 passed");
}

#[test]
fn the_strictest_crate_of_any_edition_gets_no_warning() {
    let tests = "
        /// Documented.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Item;
        #[cfg(test)]
        mod tests {
            #[test]
            fn inference_still_works() {
                let bytes: [u8; 0] = [];
                assert_eq!(&bytes[..], &[]);
            }
            #[test_case(xfail, time(cpu_max = \"1s\"), tags(\"a\"))]
            fn annotated() {
                assert_ne!(super::Item, super::Item);
            }
        }";
    for (edition, no_std) in [("2015", ""), ("2018", "#![no_std]"), ("2024", "#![no_std]")] {
        let source = format!(
            "//! Strict.\n{no_std}#![forbid(unsafe_code)]\n\
             #![deny(warnings, missing_docs, unused_qualifications, clippy::pedantic)]{LINES}{tests}"
        );
        let scratch = Scratch::package(
            &format!("strict_{edition}"),
            edition,
            LIB,
            &[("src/lib.rs", &source)],
        );
        scratch.cargo(&["test"]).expect_code(0).expect_text("2 passed");
        if edition == "2024" && has_program("cargo-clippy") {
            scratch.cargo(&["clippy", "--all-targets"]).expect_code(0);
        }
    }
}

#[test]
fn a_program_keeps_its_main_and_does_not_run_it_as_its_tests() {
    let source = format!(
        "#![deny(warnings)]{LINES}
        fn greeting() -> &'static str {{ \"the program ran\" }}
        #[cfg_attr(test, verdicts::replace_main)]
        fn main() {{ println!(\"{{}}\", greeting()) }}{FAILING}"
    );
    let manifest = "[[bin]]\nname = \"program\"\npath = \"src/main.rs\"\nharness = false";
    let scratch = Scratch::package("program", "2024", manifest, &[("src/main.rs", &source)]);
    scratch.cargo(&["run"]).expect_code(0).expect_text("the program ran");
    let run = scratch.cargo(&["test"]);
    run.expect_code(101).expect_text("cargo test -p program --bin program -- --exact fails");
    assert!(!run.stdout.contains("the program ran"));
}

#[test]
fn users_do_not_link_serde_json() {
    let tree = tests::Run::of(
        tests::cargo(tests::root()).args(["tree", "-p", "verdicts", "-e", "normal"]),
    );
    assert!(!tree.expect_code(0).expect_text("lexopt").stdout.contains("serde"), "{tree}");
}
