//! Filters by regular expression, and by names that hold a comma.

use tests::Scratch;

use crate::verdicts;

const LIBRARY: &str = "
pub struct Map<K, V>(K, V);
impl<K, V> Map<K, V> {
    /// ```
    /// assert!(true);
    /// ```
    pub fn get() {}
}
#[test] fn read_1() {}
#[test] fn read_22() {}
#[test] fn reread_3() {}
#[test] fn write() {}
";

#[test]
fn a_regex_or_a_generic_name_selects_tests_and_their_history() {
    let manifest = "[package]\nname = 'filtered'\nedition = '2021'";
    let scratch = Scratch::new(&[("Cargo.toml", manifest), ("src/lib.rs", LIBRARY)]);
    let run =
        |options: &[&str]| verdicts(&scratch, &[&["run", "--", "--format=json"], options].concat());
    run(&["--regex", r"^read_\d{1,2}$", "--regex=(?i)WRITE", "--skip=_1"])
        .expect_outcomes(&[("filtered read_22", "PASS"), ("filtered write", "PASS")]);
    let history = verdicts(&scratch, &["history", "--", "--regex", "^w"]);
    assert!(!history.expect_text("\nwrite ").stdout.contains("read_22"), "{history}");
    run(&["--regex", "(read"]).expect_code(101).expect_text("--regex");

    let selected = run(&["--include", "filtered doctests:*Map<K,*V>*,write"]).outcomes();
    assert!(
        selected.len() == 2 && selected.keys().any(|it| it.contains("V>::get")),
        "{selected:?}"
    );
}
