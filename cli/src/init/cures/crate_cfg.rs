//! A crate-level `#![cfg]`, which would take `main` away wherever it is false.

use super::Site;
use crate::manifest::Section;
use crate::source::{Attribute, Condition, Edit, Meta, Source, span};

/// Inner attributes that do no harm to an empty crate.
const HARMLESS: [&str; 8] =
    ["allow", "cfg", "deny", "doc", "forbid", "recursion_limit", "type_length_limit", "warn"];

fn requirement(meta: &Meta) -> Option<Condition> {
    meta.requirement().filter(|condition| condition.in_tests() != Some(true))
}

/// The features that the crate's `#![cfg]`s ask for, if they ask for nothing else.
pub fn required_features(root: &Source) -> Option<Vec<String>> {
    let header = root.top_items().into_iter().next().filter(|item| item.tokens.is_empty())?;
    let conditions: Vec<_> = header.metas().filter_map(|meta| requirement(&meta)).collect();
    Condition::All(conditions).features().filter(|features| !features.is_empty())
}

pub fn move_onto_items(site: &Site) -> Vec<Edit> {
    let Some(header) = site.header().filter(|_| !site.patient.has_required_features) else {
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
                edits.extend(lift(site, attribute, &meta));
            }
        }
    }
    let condition = match conditions.len() {
        0 => return Vec::new(),
        1 => conditions.remove(0),
        _ => Condition::All(conditions),
    };
    let items = site.source.top_items().into_iter().filter(|item| !item.tokens.is_empty());
    edits.extend(items.map(|item| site.add_attribute(&item, &format!("#[cfg({condition})]"))));
    edits
}

/// Makes a crate-level `cfg` true in test builds, and leaves any other build as it was.
fn lift(site: &Site, attribute: &Attribute, meta: &Meta) -> Vec<Edit> {
    if matches!(site.patient.section, Section::Test | Section::Bench) && meta.conditions.is_empty()
    {
        return vec![site.remove(attribute.range.clone())];
    }
    Edit::wrap(span(&meta.tokens[1].inside), "any(test, ").into()
}
