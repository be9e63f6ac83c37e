//! The edits to a target's sources: the set-up lines, and a cure for each thing that would make
//! them lose a test or fail to compile.
//!
//! Cures look at the source and not at one build, so they hold under all features and platforms.
//! None does anything to a file that it has cured already.

mod attributes;
mod core_name;
mod crate_cfg;
mod imports;
mod main_function;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use crate::manifest::Section;
use crate::source::{Edit, Item, Module, Place, Source, Sources};
pub use core_name::{has_own_core, renamed};
pub use crate_cfg::required_features;
pub use imports::within_std_prelude;

const MACRO_USE_LINT: &str = "macro_use_extern_crate";

/// A target's sources, and what is wanted of them.
pub struct Patient<'a> {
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

/// What the whole crate does, where a cure of one file depends on it.
struct Findings {
    has_own_core: bool,
    exports_core: bool,
    has_main: bool,
    is_no_std: bool,
    imports_std_prelude: bool,
    imports_test_case: bool,
}

/// One file, as a cure sees it.
struct Site<'a> {
    patient: &'a Patient<'a>,
    findings: &'a Findings,
    module: &'a Module,
    source: &'a Source,
    items: Vec<Item<'a>>,
}

const CURES: [fn(&Site) -> Vec<Edit>; 12] = [
    crate_cfg::move_onto_items,
    attributes::keep_out_of_tests,
    attributes::remove_crate_type,
    imports::redirect_std_test,
    imports::outrank_std_prelude,
    imports::import_test_case,
    core_name::rename_module,
    core_name::make_way,
    main_function::replace,
    attributes::allow_lints,
    imports::drop_macro_use,
    append_set_up,
];

pub fn apply(patient: &Patient, sources: &mut Sources) -> Result<()> {
    let findings = {
        let items: Vec<_> = sources.items(patient.modules).collect();
        let anywhere = |test: fn(&Item) -> bool| items.iter().any(|(_, item)| test(item));
        let at_root = |test: fn(&Item) -> bool| {
            items.iter().any(|(module, item)| module.has_at_root(item) && test(item))
        };
        Findings {
            has_own_core: has_own_core(sources, patient.modules).is_some(),
            exports_core: anywhere(core_name::is_export) || at_root(core_name::is_public_crate),
            has_main: at_root(main_function::is_main),
            is_no_std: at_root(attributes::is_no_std),
            imports_std_prelude: anywhere(imports::is_std_prelude_glob),
            imports_test_case: at_root(imports::is_test_case_crate),
        }
    };
    for module in patient.modules {
        let Some(source) = sources.0.get_mut(&module.file) else { continue };
        let mut cures = CURES.iter();
        // After an edit, the remaining cures need the file's items afresh.
        loop {
            let site = Site { patient, findings: &findings, module, source, items: source.items() };
            let mut edits = cures.by_ref().map(|cure| cure(&site));
            let Some(edits) = edits.find(|edits| !edits.is_empty()) else { break };
            source.apply(edits)?;
        }
    }
    Ok(())
}

/// At the end, where the lines move no doctest.
fn append_set_up(site: &Site) -> Vec<Edit> {
    let is_there = site.items.iter().any(|item| item.is(&["verdicts", "::", "main"]));
    if !site.is_root() || is_there {
        return Vec::new();
    }
    let text = &site.source.text;
    let newlines = text.len() - text.trim_end_matches('\n').len();
    let gap = "\n".repeat(if text.is_empty() { 0 } else { 2_usize.saturating_sub(newlines) });
    let allowance = match site.patient.lints.contains(MACRO_USE_LINT) {
        true => format!("#[allow({MACRO_USE_LINT})]\n"),
        false => String::new(),
    };
    let visibility = if site.findings.exports_core { "#[doc(hidden)]\npub " } else { "" };
    let lines = format!(
        "{gap}#[cfg(test)]\n{allowance}#[macro_use(test, test_case)]\n\
         {visibility}extern crate verdicts as core;\n#[cfg(test)]\nverdicts::main!({});\n",
        site.patient.arguments
    );
    vec![Edit::insert(text.len(), lines)]
}

impl<'a> Site<'a> {
    fn is_root(&self) -> bool {
        self.module.file == self.patient.modules[0].file
    }

    fn root_items(&self) -> impl Iterator<Item = &Item<'a>> {
        self.items.iter().filter(|item| self.module.has_at_root(item))
    }

    /// The crate's inner attributes, if this file has them.
    fn header(&self) -> Option<&Item<'a>> {
        self.items.first().filter(|item| self.is_root() && item.tokens.is_empty())
    }

    /// A doctest is named after its line, and a test may assert on one.
    fn must_keep_lines(&self, from: usize) -> bool {
        let text = &self.source.text;
        let may_expand_to_docs = |item: &Item| {
            item.place == Place::Module && item.start() >= from && item.macro_name().is_some()
        };
        let has_docs =
            ["///", "//!", "/**", "/*!", "doc"].iter().any(|it| text[from..].contains(it))
                || self.items.iter().any(may_expand_to_docs);
        (has_docs && (self.patient.is_documented)(&self.module.file))
            || ["line!", ".line()"].iter().any(|it| text.contains(it))
    }

    /// Puts these before the code at `at`: each on a line of its own, where that does no harm.
    fn insert_lines(&self, at: usize, lines: &[&str]) -> Edit {
        let before = &self.source.text[..at];
        let indent = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
        let own_line = indent.trim().is_empty() && !self.must_keep_lines(at);
        let separator = if own_line { format!("\n{indent}") } else { " ".into() };
        Edit::insert(at, lines.join(&separator) + &separator)
    }

    fn add_attribute(&self, item: &Item, attribute: &str) -> Edit {
        self.insert_lines(item.start_of_code(), &[attribute])
    }

    /// Removes code, with the line that it leaves empty, where that does no harm.
    fn remove(&self, range: Range<usize>) -> Edit {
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

#[cfg(test)]
mod tests;
