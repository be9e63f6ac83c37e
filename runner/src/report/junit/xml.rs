//! The pieces of XML that we write, and read back from our own files.
//!
//! Text never holds a raw `<`, nor an attribute a raw `"` or `>`, so a search for markup finds
//! only markup.

use crate::report::text::{self, put};

pub const FOOTER: &str = "</testsuites>\n";
/// The root's start tag is padded to this, so that its totals can change in place.
const ROOT_WIDTH: usize = 127;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub tests: usize,
    pub failures: usize,
    pub errors: usize,
}

impl Totals {
    /// From the first start tag in `xml` that has them.
    pub fn read(xml: &str) -> Option<Self> {
        let number = |key| between(xml, key, "\"")?.parse().ok();
        Some(Self {
            tests: number(" tests=\"")?,
            failures: number(" failures=\"")?,
            errors: number(" errors=\"")?,
        })
    }

    pub fn add(&mut self, other: Self) {
        self.tests += other.tests;
        self.failures += other.failures;
        self.errors += other.errors;
    }

    pub fn remove(&mut self, other: Self) {
        self.tests = self.tests.saturating_sub(other.tests);
        self.failures = self.failures.saturating_sub(other.failures);
        self.errors = self.errors.saturating_sub(other.errors);
    }

    pub fn attributes(self) -> String {
        let Self { tests, failures, errors } = self;
        format!(r#"tests="{tests}" failures="{failures}" errors="{errors}""#)
    }
}

/// `<testsuite>` elements, and what they add up to.
#[derive(Default)]
pub struct Suites {
    pub xml: String,
    pub totals: Totals,
}

impl Suites {
    pub fn document(&self) -> String {
        format!("{}{}{FOOTER}", header(None, self.totals), self.xml)
    }
}

/// All before the first suite. Its length depends on the run's id alone.
pub fn header(run_id: Option<&str>, totals: Totals) -> String {
    let mut out = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    if let Some(id) = run_id {
        // An id may hold anything, and a comment may not hold `--`.
        out.push_str("<!-- run ");
        for byte in id.bytes() {
            match byte {
                _ if byte.is_ascii_alphanumeric() => out.push(byte.into()),
                _ => put!(out, "%{byte:02X}"),
            }
        }
        out.push_str(" -->\n");
    }
    let root = format!("<testsuites name=\"verdicts\" {}>", totals.attributes());
    put!(out, "{root:ROOT_WIDTH$}\n");
    out
}

/// The text after the first `start`, up to the next `end`.
pub fn between<'a>(xml: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(xml.split_once(start)?.1.split_once(end)?.0)
}

pub fn escape_text(text: &str) -> String {
    let text = text::printable(text, false);
    // Jenkins and GitLab would publish any file that a printed marker names.
    let text = text.replace("[[ATTACHMENT|", "[[ATTACHMENT |");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub fn escape_attribute(text: &str) -> String {
    if text::is_plain(text) {
        return text.to_owned();
    }
    escape_text(text).replace('"', "&quot;").replace('\n', "&#10;").replace('\t', "&#9;")
}
