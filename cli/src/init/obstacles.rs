//! What a target's sources show that no edit can fix, or that its owner must hear of.

use super::fixes::{has_own_core, within_std_prelude};
use crate::manifest::Section;
use crate::project::{Project, Target};
use crate::source::{Item, Module, Place, Sources, Token};

/// Why the target must stay on libtest, if its sources say so.
pub fn obstacle(project: &Project, target: &Target) -> Option<String> {
    if let Some(problem) = &target.unreadable {
        return Some(problem.clone());
    }
    let (sources, modules) = (&project.sources, &target.modules[..]);
    if has_own_core(sources, modules).is_some_and(|it| it.is_public())
        && target.section == Section::Lib
    {
        return Some("its public module `core` has the name that the harness needs".into());
    }
    let items: Vec<_> = sources.items(modules).collect();
    let has_main = items
        .iter()
        .any(|(module, it)| module.has_at_root(it) && it.function_name() == Some("main"));
    items.iter().find_map(|(module, item)| {
        let reason = if item.has_attribute("test_runner") {
            "names a test runner of its own"
        } else if has_main && calls_main(module, item, &items) {
            "calls `main`, which would be the harness's; move its body to another function"
        } else if imports_std_test_in_a_list(item) {
            "imports `test` from std's prelude in a list; take it out of the list"
        } else {
            return None;
        };
        Some(format!("{} {reason}", project.shown(&module.file)))
    })
}

fn calls_main(module: &Module, item: &Item, all: &[(&Module, Item)]) -> bool {
    let depth = module.depth + item.module.len();
    let has_its_own = || {
        let mut neighbours = all.iter().filter(|(it, _)| it.file == module.file);
        neighbours.any(|(_, it)| it.module == item.module && it.function_name() == Some("main"))
    };
    let is_call = |at: usize| match &item.tokens[..at] {
        [.., owner, path] if path.is("::") => {
            owner.is("crate")
                || (owner.is("super") && depth > 0)
                || (owner.is("self") && depth == 0)
        }
        [.., before] if before.is("fn") || before.is(".") => false,
        _ => depth == 0 || !has_its_own(),
    };
    let mut pairs = item.tokens.windows(2).enumerate();
    item.place != Place::ExportedMacro
        && pairs.any(|(at, pair)| pair[0].is("main") && pair[1].is("(") && is_call(at))
}

fn imports_std_test_in_a_list(item: &Item) -> bool {
    let leaf = |at| within_std_prelude(&item.tokens[at..]);
    let is_last_list = |leaf: &Token| leaf.inside.iter().any(|token| token.is("test"));
    let is_nested = |list: &Token| list.any(&|it| it == "prelude") && list.any(&|it| it == "test");
    item.is(&["use"])
        && ((0..item.tokens.len()).filter_map(leaf).any(is_last_list)
            || (item.mentions("std") && item.tokens.iter().any(is_nested)))
}

/// Whether the sources hold anything that could be a test, or expand to one.
pub fn may_have_tests(sources: &Sources, modules: &[Module]) -> bool {
    let is_inert = |name: &str| matches!(name, "macro_rules" | "lazy_static" | "thread_local");
    sources.items(modules).any(|(_, item)| {
        item.is_test()
            || (item.place == Place::Module && item.macro_name().is_some_and(|it| !is_inert(it)))
    })
}

pub fn has_benchmarks(sources: &Sources, modules: &[Module]) -> bool {
    sources.items(modules).any(|(_, item)| item.has_attribute("bench"))
}
