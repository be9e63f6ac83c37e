//! Whatever has the name `core` at a crate's root, which the harness needs for itself.

use super::file::File;
use crate::source::{Edit, Item, Module, Sources, Token};

const NEW_NAME: &str = "own_core";

/// The crate's `mod core`, if it has one at its root.
pub fn has_own_core<'a>(sources: &'a Sources, modules: &'a [Module]) -> Option<Item<'a>> {
    let mut at_root = sources.items(modules).filter(|(module, item)| module.has_at_root(item));
    at_root
        .find(|(_, item)| item.is(&["mod", "core"]) && !item.is_absent_from_tests())
        .map(|it| it.1)
}

/// What a test's or a doctest's name becomes once that module is renamed.
pub fn renamed(name: &str) -> String {
    let start = name.find(" - ").map_or(0, |dash| dash + " - ".len());
    match name[start..].strip_prefix("core").filter(|rest| rest.starts_with([':', ' '])) {
        Some(rest) => format!("{}{NEW_NAME}{rest}", &name[..start]),
        None => name.into(),
    }
}

/// `pub use core;` needs the `extern crate` that it names to be public.
pub fn is_export(item: &Item) -> bool {
    let path =
        || item.body().iter().skip(1).skip_while(|token| token.is("::") || token.is("crate"));
    item.is_public()
        && item.is(&["use"])
        && path().next().is_some_and(|first| first.is("core"))
        && path().nth(1).is_some_and(|next| !next.is("::"))
        || item.is_public()
            && item.is(&["use", "{"])
            && super::imports::brings_in(item.tokens, "core")
}

pub fn is_public_crate(item: &Item) -> bool {
    item.is_public() && item.imported_name() == Some("core") && !item.is_absent_from_tests()
}

/// Keeps the crate's own imports out of test builds, where they are made already.
pub fn make_way(file: &File) -> Vec<Edit> {
    let regains_std = file.request.is_2015 && file.facts.is_no_std;
    let clashes = |item: &&Item| match item.imported_name() {
        Some("core") => !item.is(&["extern", "crate", "verdicts"]),
        Some("std") => regains_std,
        _ => false,
    };
    let items = file.root_items().filter(clashes).filter(|item| !item.is_absent_from_tests());
    items.map(|item| file.add_attribute(item, "#[cfg(not(test))]")).collect()
}

pub fn rename_module(file: &File) -> Vec<Edit> {
    let mut edits = Vec::new();
    if !file.facts.has_own_core {
        return edits;
    }
    for item in &file.items {
        let depth = file.module.depth + item.module.len();
        if file.module.has_at_root(item) && item.is(&["mod", "core"]) {
            if item.is(&["mod", "core", ";"]) && !item.has_attribute("path") {
                let is_folder = file.module.file.with_file_name("core").join("mod.rs").exists();
                let path = if is_folder { "core/mod.rs" } else { "core.rs" };
                edits.push(file.add_attribute(item, &format!("#[path = \"{path}\"]")));
            }
            edits.push(Edit::replace(item.body()[1].range.clone(), NEW_NAME));
        } else if item.is(&["use"]) {
            let start = if file.request.is_2015 { 0 } else { depth };
            rename_in_import(&item.body()[1..], Some(start), depth, &mut edits);
        } else {
            rename_in_code(item.tokens, depth, file.request.is_2015, &mut edits);
        }
    }
    // The braces of a `use` are items too.
    edits.sort_by_key(|edit| edit.range.start);
    edits.dedup_by(|next, first| next.range == first.range);
    edits
}

/// How deep the module is that a path has reached after one more word, if the words show it.
fn step(reached: Option<usize>, word: &Token) -> Option<usize> {
    match &*word.text {
        "crate" => Some(0),
        "super" => reached?.checked_sub(1),
        "self" | "::" => reached,
        _ => None,
    }
}

fn rename_in_import(tokens: &[Token], start: Option<usize>, depth: usize, edits: &mut Vec<Edit>) {
    for path in tokens.split(|token| token.is(",") || token.is(";")) {
        let is_relative = path.first().is_some_and(|first| first.is("self") || first.is("super"));
        let mut reached = if is_relative && start == Some(0) { Some(depth) } else { start };
        for (at, word) in path.iter().enumerate() {
            if word.is("core") && reached == Some(0) {
                let alias = if at + 1 == path.len() { " as core" } else { "" };
                edits.push(Edit::replace(word.range.clone(), format!("{NEW_NAME}{alias}")));
            }
            rename_in_import(&word.inside, reached, depth, edits);
            // A leading `::` leaves the crate, except in the edition whose imports start at the root.
            let leaves = at == 0 && word.is("::") && start == Some(depth);
            reached = step(reached, word).filter(|_| !leaves);
        }
    }
}

fn rename_in_code(tokens: &[Token], depth: usize, is_2015: bool, edits: &mut Vec<Edit>) {
    let mut reached = Some(depth);
    for (at, word) in tokens.iter().enumerate() {
        let continues = tokens.get(at + 1).is_some_and(|next| next.is("::"));
        if word.is("core") && continues && reached == Some(0) {
            edits.push(Edit::replace(word.range.clone(), NEW_NAME));
        }
        let is_word =
            |token: &Token| token.text.starts_with(|c: char| c.is_alphabetic() || c == '_');
        reached = match word.is("::") {
            true if !tokens[..at].last().is_some_and(is_word) => is_2015.then_some(0),
            true => reached,
            false if continues => step(reached, word),
            false => Some(depth),
        };
    }
}
