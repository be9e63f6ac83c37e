//! A target's own `main`, which must make way for the harness's.

use super::file::File;
use super::imports::brings_in;
use crate::manifest::Section;
use crate::source::{Edit, Item};

pub fn is_main(item: &Item) -> bool {
    item.function_name() == Some("main") || (item.is(&["use"]) && brings_in(item.tokens, "main"))
}

pub fn replace(file: &File) -> Vec<Edit> {
    // A program that shows no `main` gets it from a macro, such as `quick_main!(run)`.
    let must_have_one = matches!(file.request.section, Section::Bin | Section::Example);
    let makes_main = |item: &Item| {
        let name = item.macro_name().filter(|name| *name != "macro_rules");
        must_have_one
            && !file.facts.has_main
            && !item.is(&["verdicts"])
            && name.is_some_and(|name| name.contains("main") || item.mentions("main"))
    };
    let mains = file.root_items().filter(|item| is_main(item) || makes_main(item));
    let in_the_way =
        mains.filter(|item| !item.is_absent_from_tests() && !item.has_attribute("replace_main"));
    let attribute = match file.request.section {
        Section::Test => "#[verdicts::replace_main]",
        _ => "#[cfg_attr(test, verdicts::replace_main)]",
    };
    in_the_way.map(|item| file.add_attribute(item, attribute)).collect()
}
