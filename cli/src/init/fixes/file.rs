//! What a fix is given, and the edits that several fixes make.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use crate::manifest::Section;
use crate::source::{Edit, Item, Module, Place, Source};

pub const MACRO_USE_LINT: &str = "macro_use_extern_crate";

/// A target's sources, and what is wanted of them.
pub struct Request<'a> {
    /// The root first.
    pub modules: &'a [Module],
    pub section: Section,
    pub is_2015: bool,
    /// Whether the manifest now enforces the crate's `#![cfg]`.
    pub has_required_features: bool,
    /// What goes between the parentheses of `main!`.
    pub arguments: String,
    /// Lints that the set-up would trip.
    pub lints: &'a BTreeSet<String>,
    /// Whether a file may hold doctests.
    pub is_documented: &'a dyn Fn(&Path) -> bool,
}

/// What the whole crate does, where a fix of one file depends on it.
pub struct CrateFacts {
    pub has_own_core: bool,
    pub exports_core: bool,
    pub has_main: bool,
    pub is_no_std: bool,
    pub imports_std_prelude: bool,
    pub imports_test_case: bool,
}

/// One file, as a fix sees it.
pub struct File<'a> {
    pub request: &'a Request<'a>,
    pub facts: &'a CrateFacts,
    pub module: &'a Module,
    pub source: &'a Source,
    pub items: Vec<Item<'a>>,
}

impl<'a> File<'a> {
    pub fn is_root(&self) -> bool {
        self.module.file == self.request.modules[0].file
    }

    pub fn root_items(&self) -> impl Iterator<Item = &Item<'a>> {
        self.items.iter().filter(|item| self.module.has_at_root(item))
    }

    /// The crate's inner attributes, if this file has them.
    pub fn header(&self) -> Option<&Item<'a>> {
        self.items.first().filter(|item| self.is_root() && item.tokens.is_empty())
    }

    /// A doctest is named after its line, and a test may assert on one.
    pub fn must_keep_lines(&self, from: usize) -> bool {
        let text = &self.source.text;
        let may_expand_to_docs = |item: &Item| {
            item.place == Place::Module && item.start() >= from && item.macro_name().is_some()
        };
        let has_docs =
            ["///", "//!", "/**", "/*!", "doc"].iter().any(|it| text[from..].contains(it))
                || self.items.iter().any(may_expand_to_docs);
        (has_docs && (self.request.is_documented)(&self.module.file))
            || self.source.reads_line_numbers()
    }

    /// Puts these before the code at `at`: each on a line of its own, where that does no harm.
    pub fn insert_lines(&self, at: usize, lines: &[&str]) -> Edit {
        let before = &self.source.text[..at];
        let indent = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
        let own_line = indent.trim().is_empty() && !self.must_keep_lines(at);
        let separator = if own_line { format!("\n{indent}") } else { " ".into() };
        Edit::insert(at, lines.join(&separator) + &separator)
    }

    pub fn add_attribute(&self, item: &Item, attribute: &str) -> Edit {
        self.insert_lines(item.start_of_code(), &[attribute])
    }

    /// Removes code, with the line that it leaves empty, where that does no harm.
    pub fn remove(&self, range: Range<usize>) -> Edit {
        let (before, after) = (&self.source.text[..range.start], &self.source.text[range.end..]);
        if self.must_keep_lines(range.end) {
            let newlines = self.source.text[range.clone()].matches('\n').count();
            return Edit::replace(range, "\n".repeat(newlines));
        }
        let starts_line = before.is_empty() || before.ends_with('\n');
        let starts_paragraph = before.is_empty() || before.ends_with("\n\n");
        let more = match after.as_bytes() {
            [b'\n', b'\n', ..] if starts_paragraph => 2,
            [b'\n', ..] if starts_line => 1,
            [b' ', ..] => 1,
            _ => 0,
        };
        Edit::replace(range.start..range.end + more, "")
    }
}
