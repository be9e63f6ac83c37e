//! Builds are kept, and are never stale.

use super::{builds, expect, library, package, test};

#[test]
fn a_build_is_kept_until_something_that_it_read_changes() {
    let doctests = [
        ("dependency", "", "assert_eq!(kept_base::VALUE, 1);"),
        ("file", "", "assert_eq!(include_str!(\"a b.txt\"), \"1\");"),
        ("flag", "", "assert!(!cfg!(changed));"),
        ("own", "", "assert_eq!(kept_docs::VALUE, 1);"),
        ("result", "", "assert!(std::fs::read(\"present\").is_err());"),
        ("variable", "", "assert_eq!(option_env!(\"KEPT\"), None);"),
    ];
    let source = |value| {
        let readme = "#[cfg(doctest)] #[doc = include_str!(\"../README.md\")] struct Readme;";
        library(&doctests, &format!("pub const VALUE: u8 = {value};\n{readme}"))
    };
    let scratch =
        package("kept_docs", "2021", "[dependencies]\nkept_base.path = 'base'", &source(1));
    scratch.write("base/Cargo.toml", "[package]\nname = 'kept_base'\nedition = '2021'");
    scratch.write("base/src/lib.rs", "pub const VALUE: u8 = 1;");
    scratch.write("src/a b.txt", "1");
    scratch.write("README.md", "```\nassert!(true);\n```");
    let failing = |failed: &[&str]| {
        let names = ["Readme"].into_iter().chain(doctests.map(|doctest| doctest.0));
        let outcome =
            |name| format!("{name}={}", if failed.contains(&name) { "FAIL" } else { "PASS" });
        names.map(outcome).collect::<Vec<_>>().join(" ")
    };
    expect(&mut test(&scratch, ""), &failing(&[]));
    let first = builds(&scratch);
    let again = expect(&mut test(&scratch, ""), &failing(&[]));
    assert!(first.len() == 2 && builds(&scratch) == first, "{first:?}");
    assert!(!again.stderr.contains("Compiling"), "{again}");

    // Each of these alone must renew a build that has just passed.
    expect(test(&scratch, "").env("KEPT", "secret"), &failing(&["variable"]));
    expect(&mut test(&scratch, "-- variable"), "variable=PASS");
    expect(test(&scratch, "-- flag").env("RUSTDOCFLAGS", "--cfg changed"), "flag=FAIL");
    expect(&mut test(&scratch, ""), &failing(&[]));
    scratch.write("src/a b.txt", "22");
    scratch.write("present", "");
    expect(&mut test(&scratch, ""), &failing(&["file", "result"]));
    scratch.write("README.md", "```\nassert!(false);\n```");
    expect(&mut test(&scratch, "-- Readme"), "Readme=FAIL");
    scratch.write("base/src/lib.rs", "pub const VALUE: u8 = 2;");
    expect(&mut test(&scratch, "-- dependency own"), "dependency=FAIL own=PASS");
    scratch.write("src/lib.rs", &source(2));
    expect(&mut test(&scratch, "-- own"), "own=FAIL");
}

#[test]
fn a_failed_compilation_is_tried_again() {
    let doctests =
        [("a", "", "include!(\"late.rs\");"), ("b", "compile_fail", "include!(\"late.rs\");")];
    let scratch = package("late_docs", "2021", "", &library(&doctests, ""));
    expect(&mut test(&scratch, ""), "a=COMPILE-FAIL b=PASS");
    scratch.write("src/late.rs", "()");
    expect(&mut test(&scratch, ""), "a=PASS b=FAIL");
}
