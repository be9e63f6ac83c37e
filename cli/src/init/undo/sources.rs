//! Takes out of a target's sources what libtest has no use for.

use std::ops::Range;

use anyhow::Result;

use crate::init::fixes::{allows_proc_macro_lints, is_proc_macro};
use crate::source::{Attribute, Edit, Item, Module, Sources, span};

pub fn remove_set_up(modules: &[Module], sources: &mut Sources) -> Result<()> {
    for module in modules {
        let Some(source) = sources.0.get_mut(&module.file) else { continue };
        let (text, items) = (&source.text, source.items());
        let mut edits = Vec::new();
        for item in &items {
            if is_ours(item) {
                edits.push(remove(text, item.start()..span(item.tokens).end));
            } else {
                edits.extend(item.attributes.iter().filter_map(|it| restore(text, it)));
            }
        }
        let reaches_end = edits.iter().any(|edit| edit.range.end == text.len());
        source.apply(edits)?;
        // The blank line before the set-up lines.
        if reaches_end && source.text.ends_with("\n\n") {
            let end = source.text.len();
            source.apply(vec![Edit::replace(end - 1..end, "")])?;
        }
    }
    Ok(())
}

fn is_ours(item: &Item) -> bool {
    let imports_test = |from| item.is(&["use", from, "::", "test", ";"]);
    item.is(&["extern", "crate", "verdicts"])
        || item.is_harness_main()
        || imports_test("verdicts")
        || imports_test("core")
}

fn restore(text: &str, attribute: &Attribute) -> Option<Edit> {
    let [meta] = &attribute.metas()[..] else { return None };
    let written = &text[span(meta.tokens)];
    if meta.name() == "replace_main" || allows_proc_macro_lints(meta) {
        Some(remove(text, attribute.range.clone()))
    } else if is_proc_macro(meta) && meta.conditions.len() == 1 && !meta.may_apply_to_tests() {
        Some(Edit::replace(attribute.range.clone(), format!("#[{written}]")))
    } else {
        None
    }
}

/// With the lines that it leaves empty, or else with one space.
fn remove(text: &str, range: Range<usize>) -> Edit {
    let (before, after) = (text[..range.start].trim_end_matches([' ', '\t']), &text[range.end..]);
    let starts_line = before.is_empty() || before.ends_with('\n');
    let range = match after.chars().next() {
        Some('\n') if starts_line => before.len()..range.end + 1,
        Some(' ') => range.start..range.end + 1,
        _ => before.len()..range.end,
    };
    Edit::replace(range, "")
}
