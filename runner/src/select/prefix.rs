//! Filters in a run of several targets, where a name is shown as `TARGET NAME`.
//!
//! A filter that is not about this target stays as it is, and matches names without their prefix.

use crate::glob::matches_node;
use crate::model::{Target, is_within};
use crate::options::SelectionOptions;

const EVERYTHING: &str = "*";

/// Restates the filters for one target's bare names.
pub fn strip_prefixes(options: &mut SelectionOptions, target: &Target) {
    let (id, exact) = (target.id(), options.exact);
    let names_target = |text: &str| is_within(&id, text.trim_end().trim_end_matches("::"));
    let is_whole = |filter: &String| !exact && names_target(filter);
    let strip = |filter: &mut String| {
        if let Some(name) = filter.strip_prefix(&id).and_then(|rest| rest.strip_prefix(' ')) {
            *filter = name.into();
        }
    };

    for expressions in [&mut options.include, &mut options.exclude] {
        for expression in expressions.clone() {
            match expression.split_once(' ') {
                Some((prefix, rest)) if matches_node(prefix, &id) => {
                    expressions.push(rest.trim().into())
                }
                None if names_target(&expression) => expressions.push(EVERYTHING.into()),
                _ => {}
            }
        }
    }
    if options.filters.iter().any(is_whole) {
        options.filters.clear();
    }
    if options.skip.iter().any(is_whole) {
        options.exclude.push(EVERYTHING.into());
    }
    options.under.take_if(|node| names_target(node));
    options.filters.iter_mut().chain(&mut options.skip).chain(&mut options.under).for_each(strip);
}
