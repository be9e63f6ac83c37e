//! All that a program's path, comments and siblings ask of it.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use super::Programs;
use super::command::decode;
use super::directives::{self, Directives, Mistake, Syntax};
use super::siblings::Siblings;
use crate::model::{Ending, Failure};

pub struct Source<'a> {
    pub file: &'a Path,
    pub should_fail: bool,
    pub expects_only_a_code: bool,
    pub directives: Directives,
    pub siblings: Siblings,
}

impl<'a> Source<'a> {
    /// As much as is known, even of a file that cannot be read or has a mistake.
    pub fn read(file: &'a Path, suite: &Programs) -> (Self, Result<(), Ending>) {
        let (directives, readable) = match read_directives(file, &suite.syntax) {
            Ok(directives) => (directives, Ok(())),
            Err(failure) => (Directives::default(), Err(Ending::SetupFailed(failure))),
        };
        let should_fail =
            !directives.errors.is_empty() || is_under_should_fail(file, &suite.folder.root);
        let siblings = Siblings::of(file);
        let mut source =
            Self { file, should_fail, expects_only_a_code: false, directives, siblings };
        source.expects_only_a_code =
            readable.is_ok() && !source.expects_output() && source.directives.subtests.is_empty();
        if let Some(Mistake { line, message }) = &source.directives.near_miss
            && source.expects_only_a_code
            && source.directives.exit.is_none()
        {
            let message = format!("{message} If it is no expectation, add `#exit 0`");
            let ending = source.mistake(*line, &message);
            return (source, Err(ending));
        }
        (source, readable)
    }

    /// Whether its comments say what the program itself, not a `#test`, should print.
    pub fn has_own_lines(&self) -> bool {
        let Directives { returns, outputs, errors, .. } = &self.directives;
        !(returns.is_empty() && outputs.is_empty() && errors.is_empty())
    }

    /// Whether anything says what the program itself should print.
    pub fn expects_output(&self) -> bool {
        self.has_own_lines() || self.siblings.has_outputs()
    }

    pub fn failure(&self, line: u32, message: impl Into<String>) -> Failure {
        Failure::new(message).at(self.file.to_string_lossy(), line)
    }

    pub fn mistake(&self, line: u32, message: &str) -> Ending {
        Ending::SetupFailed(mistake(self.file, line, message))
    }
}

fn mistake(file: &Path, line: u32, message: &str) -> Failure {
    let name = file.file_name().unwrap_or_default().display();
    Failure::new(format!("{name}:{line}: {message}")).at(file.to_string_lossy(), line)
}

/// A test of a lexer need not be UTF-8, but in UTF-16 no directive would be seen.
pub fn read_directives(file: &Path, syntax: &Syntax) -> Result<Directives, Failure> {
    let bytes = fs::read(file)
        .map_err(|error| Failure::new(format!("cannot read {}: {error}", file.display())))?;
    if let [0xff, 0xfe, ..]
    | [0xfe, 0xff, ..]
    | [1..=0xff, 0, 1..=0xff, 0, ..]
    | [0, 1..=0xff, 0, 1..=0xff, ..] = bytes[..]
    {
        return Err(mistake(file, 1, "it was saved as UTF-16; save it as UTF-8"));
    }
    directives::read(&decode(&bytes), syntax)
        .map_err(|wrong| mistake(file, wrong.line, &wrong.message))
}

/// The nearest of the two folders decides, and may be the suite's own.
fn is_under_should_fail(file: &Path, root: &Path) -> bool {
    let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
    let names =
        folders.filter_map(|folder| Some(folder.file_name()?.to_str()?.replace(['_', ' '], "-")));
    let mut known = names.map(|name| name.to_ascii_lowercase());
    known
        .find(|name| name == "should-fail" || name == "should-pass")
        .is_some_and(|name| name == "should-fail")
}

/// The program's tag.
pub fn kind(file: &Path) -> &'static str {
    let stem = file.file_stem().and_then(OsStr::to_str).unwrap_or_default();
    let is_regression = stem.strip_prefix(['r', 'R']).is_some_and(|rest| {
        let after_number = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
        rest.starts_with('.')
            || (after_number != rest && !after_number.starts_with(char::is_alphabetic))
    });
    if is_regression { "regression" } else { "program" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_regression_is_an_r_and_a_number_or_a_dot() {
        let kinds = |names: [&str; 4]| names.map(|name| kind(Path::new(name)));
        assert_eq!(kinds(["r12.x", "r.name.x", "d/R7-lexer.x", "r3"]), ["regression"; 4]);
        assert_eq!(kinds(["rem.x", "r.x", "r2d2.x", "r1/a.x"]), ["program"; 4]);
    }

    #[test]
    fn the_nearest_folder_within_the_suite_decides() {
        let fails = |file: &str, root: &str| is_under_should_fail(Path::new(file), Path::new(root));
        assert!(
            fails("/t/Should_Fail/deep/a.x", "/t") && fails("/should-fail/a.x", "/should-fail")
        );
        assert!(
            !fails("/t/should-fail/should-pass/a.x", "/t")
                && !fails("/should-fail/t/a.x", "/should-fail/t")
        );
    }
}
