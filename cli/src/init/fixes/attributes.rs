//! Attributes that a test build must do without, and lints that it must allow.

use super::file::{File, MACRO_USE_LINT};
use crate::manifest::Section;
use crate::source::{Edit, Item, Meta, Place, span};

/// Clippy spares a procedural macro these, and in the test build it is a plain function.
const PROC_MACRO_LINTS: [&str; 2] = ["must_use_candidate", "needless_pass_by_value"];

/// Whether it is what [`allow_proc_macro_lints`] writes.
pub fn allows_proc_macro_lints(meta: &Meta) -> bool {
    let [_, list] = meta.tokens else { return false };
    let mut lints = list.inside.split(|it| it.is(",")).filter_map(<[_]>::last);
    meta.name() == "allow"
        && matches!(&meta.conditions[..], [only] if only.in_tests() == Some(true))
        && lints.all(|it| PROC_MACRO_LINTS.contains(&&*it.text))
}

pub fn is_proc_macro(meta: &Meta) -> bool {
    matches!(meta.name(), "proc_macro" | "proc_macro_attribute" | "proc_macro_derive")
}

pub fn is_no_std(item: &Item) -> bool {
    item.metas().any(|meta| meta.name() == "no_std" && meta.may_apply_to_tests())
}

pub fn keep_out_of_tests(file: &File) -> Vec<Edit> {
    let is_harmful = |item: &Item, meta: &Meta| match meta.name() {
        // It hides our `#[test]` along with the prelude.
        "no_implicit_prelude" => item.place != Place::ExportedMacro && may_cover_tests(file, item),
        // These need a proc-macro crate, and the test build is a program.
        _ if is_proc_macro(meta) => {
            file.request.section == Section::Lib && item.place != Place::ExportedMacro
        }
        "no_main" => file.module.has_at_root(item),
        // In that edition it puts an `extern crate core` at the root.
        "no_std" => file.request.is_2015 && file.module.has_at_root(item),
        _ => false,
    };
    let mut edits = Vec::new();
    for item in &file.items {
        for meta in item.metas().filter(|meta| meta.may_apply_to_tests() && is_harmful(item, meta))
        {
            edits.extend(Edit::wrap(span(meta.tokens), "cfg_attr(not(test), "));
        }
    }
    edits
}

/// An inline module with no tests may be there to show that a macro needs no prelude.
fn may_cover_tests(file: &File, item: &Item) -> bool {
    let mut scope = item.module.clone();
    match item.body() {
        [word, name, body] if word.is("mod") && body.is("{") => scope.push(&name.text),
        [] if !scope.is_empty() => {}
        _ => return true,
    }
    let calls_test_macro = |name: &str| name.contains("test") || name.contains("quickcheck");
    let mut inside = file.items.iter().filter(|inner| inner.module.starts_with(&scope));
    inside.any(|inner| {
        inner.is_test()
            || inner.macro_name().is_some_and(calls_test_macro)
            || matches!(inner.body(), [word, _, end] if word.is("mod") && end.is(";"))
    })
}

/// With it the test build would be no program, and rustc forbids it inside `cfg_attr`. Every other
/// build has its type from cargo's command line, which overrides the attribute.
pub fn remove_crate_type(file: &File) -> Vec<Edit> {
    let attributes = file.header().into_iter().flat_map(|header| &header.attributes);
    let types = attributes.filter(|it| it.tokens.first().is_some_and(|it| it.is("crate_type")));
    types.map(|attribute| file.remove(attribute.range.clone())).collect()
}

pub fn allow_proc_macro_lints(file: &File) -> Vec<Edit> {
    let mut macros = file.root_items().filter(|it| it.metas().any(|meta| is_proc_macro(&meta)));
    // Clippy also objects to a lint that is allowed twice.
    let is_allowed = |lint: &str| {
        let mut metas = file.header().into_iter().flat_map(Item::metas);
        metas.any(|meta| {
            meta.name() == "allow" && meta.tokens.iter().any(|it| it.any(&|it| it == lint))
        })
    };
    let lints = PROC_MACRO_LINTS.iter().filter(|lint| !is_allowed(lint));
    let lints = lints.map(|lint| format!("clippy::{lint}")).collect::<Vec<_>>().join(", ");
    if file.request.section != Section::Lib || macros.next().is_none() || lints.is_empty() {
        return Vec::new();
    }
    add_to_header(file, &format!("#![cfg_attr(test, allow({lints}))]"))
}

/// The set-up and the other fixes can trip a lint, as by leaving an import unused in test builds.
pub fn allow_lints(file: &File) -> Vec<Edit> {
    let lints = file.request.lints.iter().filter(|lint| *lint != MACRO_USE_LINT);
    let lints = lints.map(String::as_str).collect::<Vec<_>>().join(", ");
    let attribute = match file.request.section {
        Section::Test | Section::Bench => format!("#![allow({lints})]"),
        _ => format!("#![cfg_attr(test, allow({lints}))]"),
    };
    if lints.is_empty() { Vec::new() } else { add_to_header(file, &attribute) }
}

fn add_to_header(file: &File, attribute: &str) -> Vec<Edit> {
    let text = &file.source.text;
    if !file.is_root() || text.contains(attribute) {
        return Vec::new();
    }
    // It must follow any attribute that raises the lint.
    let attributes = file.header().into_iter().flat_map(|header| &header.attributes);
    let edit = match attributes.rev().find(|attribute| !attribute.is_comment()) {
        Some(last) => {
            let line_end = text[last.range.end..].find('\n').map(|it| last.range.end + it);
            let rest = line_end.map(|end| (end, text[last.range.end..end].trim()));
            match rest.filter(|(_, rest)| rest.is_empty() || rest.starts_with("//")) {
                Some((end, _)) if !file.must_keep_lines(end) => {
                    Edit::insert(end, format!("\n{attribute}"))
                }
                _ => Edit::insert(last.range.end, format!(" {attribute}")),
            }
        }
        None => {
            let first = file.items.iter().find(|item| !item.tokens.is_empty());
            file.insert_lines(first.map_or(text.len(), Item::start), &[attribute])
        }
    };
    vec![edit]
}
