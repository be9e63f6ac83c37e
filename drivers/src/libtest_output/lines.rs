//! The lines that libtest writes, each by itself.

pub const DOTS: &str = " ... ";
pub const SHOULD_PANIC: &str = " - should panic";
/// What libtest adds to a name in a result, and nowhere else.
pub const MODES: [&str; 3] = [SHOULD_PANIC, " - compile fail", " - compile"];
pub const CLOSING: &str = "test result: ";

/// The count in `running 2 tests`.
pub fn header(line: &str) -> Option<usize> {
    let (count, noun) = line.strip_prefix("running ")?.split_once(' ')?;
    count.parse().ok().filter(|_| matches!(noun.trim_end(), "test" | "tests"))
}

/// The word for a result that ends `line`, with the line's ending.
pub fn result_word(line: &str) -> Option<&'static str> {
    ["ok\n", "FAILED\n"].into_iter().find(|word| line.ends_with(word))
}

/// The tests that passed and failed, by a closing line. Other output can split that line, but not
/// the part that is read here.
pub fn counts(line: &str) -> Option<(usize, usize)> {
    let (before, rest) = line.rsplit_once(" passed; ")?;
    let (passed, failed) = (before.rsplit_once(". ")?.1, rest.split_once(" failed;")?.0);
    Some((passed.parse().ok()?, failed.parse().ok()?))
}

/// The name in `---- NAME stdout ----`, which comes before a test's captured output.
pub fn output_heading(line: &str) -> Option<&str> {
    line.strip_prefix("---- ")?.strip_suffix(" stdout ----")
}
