//! The edits to a target's sources: the set-up lines, and a fix for each thing that would make
//! them lose a test or fail to compile.
//!
//! Fixes look at the source and not at one build, so they hold under all features and platforms.
//! None does anything to a file that it has fixed already.

mod attributes;
mod core_name;
mod crate_cfg;
mod file;
mod imports;
mod main_function;

use anyhow::Result;

use crate::source::{Edit, Item, Sources};
pub use attributes::{allows_proc_macro_lints, is_proc_macro};
pub use core_name::{has_own_core, renamed};
pub use crate_cfg::{has_crate_cfg, required_features};
pub use file::Request;
use file::{CrateFacts, File, MACRO_USE_LINT};
pub use imports::within_std_prelude;

const FIXES: [fn(&File) -> Vec<Edit>; 13] = [
    crate_cfg::move_onto_items,
    attributes::keep_out_of_tests,
    attributes::remove_crate_type,
    imports::redirect_std_test,
    imports::outrank_std_prelude,
    imports::import_test_case,
    core_name::rename_module,
    core_name::make_way,
    main_function::replace,
    attributes::allow_proc_macro_lints,
    attributes::allow_lints,
    imports::drop_macro_use,
    append_set_up,
];

pub fn apply(request: &Request, sources: &mut Sources) -> Result<()> {
    let facts = {
        let items: Vec<_> = sources.items(request.modules).collect();
        let anywhere = |test: fn(&Item) -> bool| items.iter().any(|(_, item)| test(item));
        let at_root = |test: fn(&Item) -> bool| {
            items.iter().any(|(module, item)| module.has_at_root(item) && test(item))
        };
        CrateFacts {
            has_own_core: has_own_core(sources, request.modules).is_some(),
            exports_core: anywhere(core_name::is_export) || at_root(core_name::is_public_crate),
            has_main: at_root(main_function::is_main),
            is_no_std: at_root(attributes::is_no_std),
            imports_std_prelude: anywhere(imports::is_std_prelude_glob),
            imports_test_case: at_root(imports::is_test_case_crate),
        }
    };
    for module in request.modules {
        let Some(source) = sources.0.get_mut(&module.file) else { continue };
        let mut fixes = FIXES.iter();
        // After an edit, the remaining fixes need the file's items afresh.
        loop {
            let file = File { request, facts: &facts, module, source, items: source.items() };
            let mut edits = fixes.by_ref().map(|fix| fix(&file));
            let Some(edits) = edits.find(|edits| !edits.is_empty()) else { break };
            source.apply(edits)?;
        }
    }
    Ok(())
}

/// At the end, where the lines move no doctest.
fn append_set_up(file: &File) -> Vec<Edit> {
    let is_there = file.items.iter().any(|item| item.is_harness_main());
    if !file.is_root() || is_there {
        return Vec::new();
    }
    let text = &file.source.text;
    let newlines = text.len() - text.trim_end_matches('\n').len();
    let gap = "\n".repeat(if text.is_empty() { 0 } else { 2_usize.saturating_sub(newlines) });
    let allowance = match file.request.lints.contains(MACRO_USE_LINT) {
        true => format!("#[allow({MACRO_USE_LINT})]\n"),
        false => String::new(),
    };
    let visibility = if file.facts.exports_core { "#[doc(hidden)]\npub " } else { "" };
    let lines = format!(
        "{gap}#[cfg(test)]\n{allowance}#[macro_use(test, test_case)]\n\
         {visibility}extern crate verdicts as core;\n#[cfg(test)]\nverdicts::main!({});\n",
        file.request.arguments
    );
    vec![Edit::insert(text.len(), lines)]
}

#[cfg(test)]
mod tests;
