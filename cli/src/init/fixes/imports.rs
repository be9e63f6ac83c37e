//! Other things named `test` and `test_case`, which would hide ours or clash with them.

use std::collections::HashSet;

use super::file::File;
use crate::source::{Edit, Item, Place, Token, starts_with};

/// If the tokens start with the path of one of `std`'s preludes and a `::`, what follows.
pub fn within_std_prelude(tokens: &[Token]) -> Option<&Token> {
    starts_with(tokens, &["std", "::", "prelude", "::"]).then(|| tokens.get(6))?
}

/// `std`'s path always leads to the built-in attribute, and `core`'s leads to ours.
pub fn redirect_std_test(file: &File) -> Vec<Edit> {
    let mut edits = Vec::new();
    for item in &file.items {
        let imports = item.is(&["use"]).then_some(item.tokens);
        for tokens in item.metas().map(|meta| meta.tokens).chain(imports) {
            let leads_to_test = |at: &usize| {
                let stands_alone = *at < 2 || !tokens[at - 1].is("::") || tokens[at - 2].is("use");
                stands_alone && within_std_prelude(&tokens[*at..]).is_some_and(|it| it.is("test"))
            };
            let paths = (0..tokens.len()).filter(leads_to_test);
            edits.extend(paths.map(|at| Edit::replace(tokens[at].range.clone(), "core")));
        }
    }
    edits
}

fn is_glob(item: &Item) -> bool {
    item.is(&["use"]) && item.mentions("*")
}

/// It may be a prelude of `std` under another name, as in crates that can do without it.
pub fn is_std_prelude_glob(item: &Item) -> bool {
    let is_edition = |word: &str| word == "v1" || word.starts_with("rust_20");
    is_glob(item)
        && item.mentions("prelude")
        && item.tokens.iter().any(|token| token.any(&is_edition))
}

/// A glob of `std`'s prelude makes `#[test]` ambiguous, there and wherever more globs carry it.
pub fn outrank_std_prelude(file: &File) -> Vec<Edit> {
    if !file.facts.imports_std_prelude {
        return Vec::new();
    }
    let path = if file.request.is_2015 { "core::test" } else { "verdicts::test" };
    let may_make_tests = |item: &Item| {
        let is_bare = item.metas().any(|meta| meta.tokens[0].is("test") && meta.tokens.len() == 1);
        let is_macro = item.macro_name().is_some_and(|name| name != "macro_rules");
        is_bare || (is_macro && item.place == Place::Module && !item.is(&["verdicts"]))
    };
    let has_tests = |glob: &Item| {
        file.items.iter().any(|item| item.module == glob.module && may_make_tests(item))
    };
    let globs = file.items.iter().filter(|item| is_glob(item) && item.place == Place::Module);
    import(file, globs.filter(|glob| has_tests(glob)), path)
}

pub fn is_test_case_crate(item: &Item) -> bool {
    item.is(&["extern", "crate", "test_case"]) && item.has_attribute("macro_use")
}

/// The test-case crate's attributes are imported by name wherever they are used, which outranks ours.
pub fn import_test_case(file: &File) -> Vec<Edit> {
    if !file.facts.imports_test_case {
        return Vec::new();
    }
    let edits = |name: &str| {
        let uses = |item: &&Item| {
            item.place == Place::Module && (item.has_attribute(name) || item.mentions(name))
        };
        let users = file.items.iter().filter(uses).filter(|item| item.imported_name().is_none());
        import(file, users.filter(|item| !item.is(&["mod"])), &format!("test_case::{name}"))
    };
    ["test_case", "test_matrix"].into_iter().flat_map(edits).collect()
}

pub fn drop_macro_use(file: &File) -> Vec<Edit> {
    let attributes =
        file.root_items().filter(|it| is_test_case_crate(it)).flat_map(|it| &it.attributes);
    let imports = attributes.filter(|it| it.metas().iter().any(|meta| meta.name() == "macro_use"));
    imports.map(|attribute| file.remove(attribute.range.clone())).collect()
}

/// Imports `path` before the first of these items in each module that lacks an import of its name.
fn import<'a>(file: &File, users: impl Iterator<Item = &'a Item<'a>>, path: &str) -> Vec<Edit> {
    let name = path.rsplit("::").next().unwrap_or(path);
    let imports =
        file.items.iter().filter(|item| item.is(&["use"]) && brings_in(item.tokens, name));
    let mut served: HashSet<_> = imports.map(|item| item.module.join("::")).collect();
    // Whether it is used can depend on features and on what macros expand to.
    let lines = ["#[cfg(test)]", "#[allow(unused_imports)]", &format!("use {path};")];
    let firsts = users.filter(|item| served.insert(item.module.join("::")));
    firsts.map(|item| file.insert_lines(item.start(), &lines)).collect()
}

/// Whether the tokens of a `use` give something this name.
pub fn brings_in(tokens: &[Token], name: &str) -> bool {
    let mut lasts = tokens.split(|it| it.is(",") || it.is(";")).filter_map(<[Token]>::last);
    lasts.any(|last| last.is(name) || brings_in(&last.inside, name))
}
