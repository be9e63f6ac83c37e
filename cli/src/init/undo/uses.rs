//! Finds what still needs verdicts once the set-up is gone.

use std::collections::BTreeSet;

use crate::init::files::Texts;
use crate::project::Project;
use crate::source::{Item, Meta, Place, Source};

/// Each place, with the name of its test if it has one. `texts` are the files' new texts.
pub fn find(project: &Project, texts: &Texts) -> Vec<String> {
    let (mut seen, mut places) = (BTreeSet::new(), Vec::new());
    for target in project.targets.iter().filter(|it| it.chosen && it.is_set_up) {
        let has_rival = target.package.dependencies.iter().any(|it| it.name == "test-case");
        for module in target.modules.iter().filter(|it| seen.insert(&it.file)) {
            let source = match texts.get(&module.file) {
                Some(text) => text.clone().and_then(|text| Source::new(text).ok()),
                None => project.sources.0.get(&module.file).cloned(),
            };
            let Some(source) = source else { continue };
            // The test-case crate's attribute has the same name, and must be imported.
            let is_rival = has_rival && source.text.contains("test_case::");
            for item in source.items().iter().filter(|item| uses_verdicts(item, is_rival)) {
                let line = source.text[..item.start_of_code()].matches('\n').count() + 1;
                let name = item.function_name().map(|name| format!(": {name}")).unwrap_or_default();
                places.push(format!("{}:{line}{name}", project.shown(&module.file)));
            }
        }
    }
    places
}

fn uses_verdicts(item: &Item, has_other_test_case: bool) -> bool {
    let is_annotation = |meta: Meta| match &*meta.tokens[0].text {
        "verdicts" => true,
        "test" => meta.tokens.len() > 1,
        "test_case" => !has_other_test_case && meta.name() == "test_case",
        _ => false,
    };
    // A module's items are looked at one by one.
    let is_whole = item.place == Place::Module && !item.is(&["mod"]);
    item.metas().any(is_annotation) || (is_whole && item.mentions("verdicts"))
}
