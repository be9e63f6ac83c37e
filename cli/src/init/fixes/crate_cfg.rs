//! A crate-level `#![cfg]`, which would take `main` away wherever it is false.

use super::file::File;
use crate::manifest::Section;
use crate::source::{Attribute, Condition, Edit, Meta, Source, span};

/// Inner attributes that do no harm to an empty crate.
const HARMLESS: [&str; 8] =
    ["allow", "cfg", "deny", "doc", "forbid", "recursion_limit", "type_length_limit", "warn"];

fn requirement(meta: &Meta) -> Option<Condition> {
    meta.requirement().filter(|condition| condition.in_tests() != Some(true))
}

pub fn has_crate_cfg(root: &Source) -> bool {
    root.header().is_some_and(|header| header.metas().any(|meta| requirement(&meta).is_some()))
}

/// The features that the crate's `#![cfg]`s ask for, if they ask for nothing else.
pub fn required_features(root: &Source) -> Option<Vec<String>> {
    let header = root.header()?;
    let conditions: Vec<_> = header.metas().filter_map(|meta| requirement(&meta)).collect();
    Condition::All(conditions).features().filter(|features| !features.is_empty())
}

pub fn move_onto_items(file: &File) -> Vec<Edit> {
    let Some(header) = file.header().filter(|_| !file.request.has_required_features) else {
        return Vec::new();
    };
    let (mut edits, mut conditions) = (Vec::new(), Vec::new());
    for attribute in &header.attributes {
        // rustc never saw what follows a false condition, such as a `#![feature]`.
        if !attribute.metas().iter().all(|meta| HARMLESS.contains(&meta.name())) {
            for condition in &conditions {
                edits
                    .extend(Edit::wrap(span(attribute.tokens), &format!("cfg_attr({condition}, ")));
            }
        }
        for meta in attribute.metas() {
            if let Some(condition) = requirement(&meta) {
                conditions.push(condition);
                edits.extend(lift(file, attribute, &meta));
            }
        }
    }
    let condition = match conditions.len() {
        0 => return Vec::new(),
        1 => conditions.remove(0),
        _ => Condition::All(conditions),
    };
    let items = file.source.top_items().into_iter();
    let items = items.filter(|item| !item.tokens.is_empty() && !item.is_absent_from_tests());
    edits.extend(items.map(|item| file.add_attribute(&item, &format!("#[cfg({condition})]"))));
    edits
}

/// Makes a crate-level `cfg` true in test builds, and leaves any other build as it was.
fn lift(file: &File, attribute: &Attribute, meta: &Meta) -> Vec<Edit> {
    if matches!(file.request.section, Section::Test | Section::Bench) && meta.conditions.is_empty()
    {
        return vec![file.remove(attribute.range.clone())];
    }
    Edit::wrap(span(&meta.tokens[1].inside), "any(test, ").into()
}
