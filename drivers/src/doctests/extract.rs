//! Gets each doctest's code and attributes from rustdoc.
//!
//! That output is unstable. `RUSTC_BOOTSTRAP` is set for this one call, which compiles nothing.

use std::collections::HashMap;

use nojson::RawJson;

use super::numbered;
use super::tools::{self, Invocation, Version};
use crate::fingerprint::fingerprint;
use crate::json::{Json, member, string, text};
use crate::wire::wire;

const FORMAT: &str = "{\"format_version\":2,";

#[derive(Clone, Default)]
pub struct Doctest {
    pub name: String,
    /// Tells it from the others, and stays the same when an edit moves it.
    pub id: u64,
    pub file: String,
    /// The lines of the opening fence and of the start of `code`.
    pub line: u32,
    pub code_line: u32,
    pub edition: String,
    pub ignore: bool,
    pub should_panic: bool,
    pub no_run: bool,
    pub compile_fail: bool,
    pub test_harness: bool,
    pub standalone: bool,
    /// Those that a failed compilation must show. Stable rustdoc checks none.
    pub error_codes: Vec<String>,
    /// Crate attributes and `extern crate` items, both rustdoc's and the user's.
    pub header: String,
    pub code: String,
    /// `None` if the code has its own `main`, or else whether it ends in a `Result`.
    pub wrapped: Option<bool>,
}
wire!(struct Doctest {
    name, id, file, line, code_line, edition, ignore, should_panic, no_run, compile_fail, test_harness,
    standalone, error_codes, header, code, wrapped,
});

impl Doctest {
    /// The folder in which it is built by itself.
    pub fn folder_name(&self) -> String {
        format!("alone-{:016x}", self.id)
    }
}

/// `None` if rustdoc must run them itself. If it has an error to report, it will then do so.
pub fn doctests(invocation: &Invocation, edition: &str) -> Option<Vec<Doctest>> {
    if invocation.custom.is_some()
        || invocation.variable("RUSTC_BOOTSTRAP").as_deref() == Some("-1")
    {
        return None;
    }
    let mut version = None;
    let mut ask_rustc = || {
        let Version { host, is_unstable } =
            version.get_or_insert_with(|| invocation.version()).as_ref().ok()?;
        Some((invocation.value("--target").unwrap_or(host).to_owned(), *is_unstable))
    };
    let extract = |restriction: Option<&str>| {
        let mut rustdoc = invocation.rustdoc();
        rustdoc.args(["-Zunstable-options", "--output-format=doctest"]).args(restriction);
        if invocation.variable("RUSTC_BOOTSTRAP").as_deref() != Some("1") {
            rustdoc.env("RUSTC_BOOTSTRAP", invocation.value("--crate-name")?);
        }
        tools::output(&mut rustdoc, None).ok().filter(|output| output.status.success())
    };
    // The switch must not let the library use a feature that stable rustdoc would refuse.
    let output =
        extract(Some("-Zallow-features=")).or_else(|| ask_rustc()?.1.then(|| extract(None))?)?;
    read(&String::from_utf8_lossy(&output.stdout), edition, &mut ask_rustc)
}

/// Gives the target, and whether the toolchain allows unstable features. Few doctests need either.
type AskRustc<'a> = &'a mut dyn FnMut() -> Option<(String, bool)>;

fn read(output: &str, edition: &str, ask_rustc: AskRustc) -> Option<Vec<Doctest>> {
    // Procedural macros print here too.
    let json = RawJson::parse(&output[output.rfind(FORMAT)?..]).ok()?;
    let (mut doctests, mut counts) = (Vec::new(), HashMap::new());
    for value in member(json.value(), "doctests")?.to_array().ok()? {
        let mut doctest = read_doctest(value, edition, ask_rustc)?;
        doctest.name = numbered(&doctest.name, &mut counts);
        doctest.id =
            fingerprint(&numbered(&format!("{}{}", doctest.header, doctest.code), &mut counts));
        doctests.push(doctest);
    }
    Some(doctests)
}

fn read_doctest(value: Json, edition: &str, ask_rustc: AskRustc) -> Option<Doctest> {
    let attributes = member(value, "doctest_attributes")?;
    let is = |name| member(attributes, name)?.as_boolean_str().ok().map(|text| text == "true");
    let line: u32 = member(value, "line")?.as_integer_str().ok()?.parse().ok()?;
    let ignore = member(attributes, "ignore")?;
    let mut doctest = Doctest {
        name: text(value, "name")?,
        file: text(value, "file")?,
        line,
        code_line: line + 1,
        edition: text(attributes, "edition").unwrap_or_else(|| edition.into()),
        ignore: match ignore.as_raw_str() {
            "\"None\"" => false,
            "\"All\"" => true,
            _ => {
                let target = ask_rustc()?.0;
                texts(ignore, "Some")?.iter().any(|part| target.contains(part))
            }
        },
        should_panic: is("should_panic")?,
        no_run: is("no_run")?,
        compile_fail: is("compile_fail")?,
        test_harness: is("test_harness")?,
        standalone: is("standalone_crate")?,
        error_codes: texts(attributes, "error_codes")?,
        code: text(value, "original_code")?,
        ..Doctest::default()
    };
    if !doctest.error_codes.is_empty() && !ask_rustc()?.1 {
        let codes = std::mem::take(&mut doctest.error_codes);
        is_surely_a_doctest(&text(attributes, "original")?, &codes).then_some(())?;
    }
    let parts = member(value, "doctest_code")?;
    if parts.kind().is_null() {
        // It does not parse, and rustdoc hands it to rustc as it is.
        doctest.standalone = true;
        return Some(doctest);
    }
    let original = std::mem::replace(&mut doctest.code, text(parts, "code")?);
    let before = &original[..original.rfind(&doctest.code).unwrap_or(0)];
    doctest.code_line += before.matches('\n').count() as u32;
    doctest.header = text(parts, "crate_level")?;
    let wrapper = member(parts, "wrapper")?;
    if !wrapper.kind().is_null() {
        doctest.wrapped = Some(member(wrapper, "returns_result")?.as_boolean_str().ok()? == "true");
    }
    Some(doctest)
}

/// To stable rustdoc an error code is an unknown word. Depending on where it stands in the fence,
/// that can make the block one of another language.
fn is_surely_a_doctest(fence: &str, codes: &[String]) -> bool {
    let words: Vec<_> = fence.split([',', ' ', '\t']).filter(|word| !word.is_empty()).collect();
    let is_code = |word: &&str| codes.iter().any(|code| code == word);
    let (before, after) = words.split_at(words.iter().position(is_code).unwrap_or(0));
    before.contains(&"compile_fail")
        && after.iter().all(|word| is_code(word) || word.starts_with("edition"))
}

fn texts(value: Json, name: &str) -> Option<Vec<String>> {
    member(value, name)?.to_array().ok()?.map(string).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_that_is_not_known_is_left_to_rustdoc() {
        let count = |output| read(output, "2021", &mut || None).map(|doctests| doctests.len());
        assert_eq!(count(r#"a macro spoke{"format_version":2,"doctests":[]}"#), Some(0));
        assert_eq!(count(r#"{"format_version":3,"doctests":[]}"#), None);
        assert_eq!(count(r#"{"format_version":2,"doctests":[{"name":"a"}]}"#), None);
        assert_eq!(count(r#"{"format_version":2,"doctests":["#), None);
    }
}
