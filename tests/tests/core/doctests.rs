use tests::{Junit, Scratch};

use crate::set_up::{LIB, LINES};

const SOURCE: &str = r#"/// ```
/// assert!(documented::has_feature());
/// ```
pub fn has_feature() -> bool { cfg!(feature = "extra") }
/// ```
/// assert_eq!(1 + 1, 3, "bad sum");
/// ```
pub fn fails() {}
/// ```
/// let _: u8 = "text";
/// ```
pub fn broken() {}
/// ```ignore
/// ```
pub fn ignored() {}
#[test] fn native() {}
"#;

#[test]
fn doctests_run_with_the_features_of_the_build_and_share_its_report() {
    let source = format!("{SOURCE}{}", LINES.replace("main!()", "main!(doctests = true)"));
    let manifest = format!("{LIB}\n[features]\nextra = []");
    let scratch = Scratch::package("documented", "2024", &manifest, &[("src/lib.rs", &source)]);
    let run =
        scratch.cargo(&["test", "--features=extra", "--", "--format=json", "--xml", "report.xml"]);
    let expected = [
        ("doctests::src/lib.rs - has_feature (line 1)", "PASS"),
        ("doctests::src/lib.rs - fails (line 5)", "FAIL"),
        ("doctests::src/lib.rs - broken (line 9)", "COMPILE-FAIL"),
        ("doctests::src/lib.rs - ignored (line 13)", "SKIP"),
        ("native", "PASS"),
    ];
    run.expect_code(101).expect_outcomes(&expected);
    let junit = Junit::read(&scratch.path("report.xml"));
    assert_eq!(
        expected.map(|(name, _)| &*junit.case(name).outcome),
        expected.map(|(_, outcome)| outcome)
    );
    assert!(junit.case(expected[1].0).text.contains("bad sum"));
    assert!(junit.case(expected[2].0).text.contains("mismatched types"));
    assert_eq!(junit.case(expected[2].0).elements, ["error"]);
    crate::outcomes::validate(&scratch.path("report.xml"));

    // As with cargo, a positional filter is about the other tests.
    let filtered = scratch.cargo(&["test", "--features=extra", "a", "--", "--format=json"]);
    filtered.expect_code(0).expect_outcomes(&[("native", "PASS")]);
}
