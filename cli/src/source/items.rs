//! Splits tokens into items, and says where each one stands.

use super::{Attribute, Condition, Meta, Token, starts_with};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Place {
    /// Directly in a module, or in a macro such as `cfg_if!` that only chooses among items.
    #[default]
    Module,
    /// In a function, a type or any other macro.
    Body,
    /// In a macro that other crates expand.
    ExportedMacro,
}

#[derive(Clone, Default)]
pub struct Item<'a> {
    pub attributes: Vec<Attribute<'a>>,
    /// All after the attributes. A scope's inner attributes are an item with no tokens.
    pub tokens: &'a [Token],
    /// The inline modules around it, within its file.
    pub module: Vec<&'a str>,
    /// The folder that those modules make, for a `mod name;`.
    pub(super) folder: Vec<String>,
    pub place: Place,
}

impl<'a> Item<'a> {
    pub fn metas(&self) -> impl Iterator<Item = Meta<'a>> {
        self.attributes.iter().flat_map(Attribute::metas)
    }

    /// Whether its own `cfg`s rule it out of test builds.
    pub fn is_absent_from_tests(&self) -> bool {
        let fails = |condition: Condition| condition.in_tests() == Some(false);
        self.metas().filter_map(|meta| meta.requirement()).any(fails)
    }

    pub fn has_attribute(&self, name: &str) -> bool {
        self.metas().any(|meta| meta.name() == name)
    }

    /// Whether an attribute such as `#[test]`, `#[rstest]` or `#[quickcheck]` is on it.
    pub fn is_test(&self) -> bool {
        self.metas().any(|meta| ["test", "quickcheck"].iter().any(|it| meta.name().contains(it)))
    }

    pub fn is_public(&self) -> bool {
        starts_with(self.tokens, &["pub"]) && !starts_with(self.tokens, &["pub", "("])
    }

    /// Its tokens after any visibility.
    pub fn body(&self) -> &'a [Token] {
        let restricted = starts_with(self.tokens, &["pub", "("]);
        &self.tokens[usize::from(restricted) + usize::from(starts_with(self.tokens, &["pub"]))..]
    }

    pub fn is(&self, opening: &[&str]) -> bool {
        starts_with(self.body(), opening)
    }

    pub fn function_name(&self) -> Option<&'a str> {
        let is_qualifier = |token: &&Token| {
            matches!(&*token.text, "async" | "const" | "unsafe" | "extern")
                || token.string().is_some()
        };
        let mut rest = self.body().iter().skip_while(is_qualifier);
        rest.next().filter(|word| word.is("fn")).and(rest.next()).map(|name| &*name.text)
    }

    /// The last word of the macro's path, if it is a macro's call or definition.
    pub fn macro_name(&self) -> Option<&'a str> {
        let path = &self.tokens[..self.tokens.iter().position(|token| token.is("!"))?];
        let is_path = path.windows(2).all(|pair| pair[0].is("::") || pair[1].is("::"));
        path.last().filter(|_| is_path).map(|word| &*word.text)
    }

    /// The name that an `extern crate`, or a `use` of one thing, brings in.
    pub fn imported_name(&self) -> Option<&'a str> {
        let [.., name, _semicolon] = self.body() else { return None };
        (self.is(&["use"]) || self.is(&["extern", "crate"])).then_some(&name.text)
    }

    pub fn is_harness_main(&self) -> bool {
        self.is(&["verdicts", "::", "main", "!"])
    }

    /// Whether it is a `main!` that may run doctests.
    pub fn mounts_doctests(&self) -> bool {
        let mut arguments = self.tokens.iter().flat_map(|it| it.inside.split(|it| it.is(",")));
        self.is_harness_main()
            && arguments.any(|it| {
                starts_with(it, &["doctests"]) && !starts_with(it, &["doctests", "=", "false"])
            })
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.tokens.iter().any(|token| token.any(&|text| text == word))
    }

    /// Where it starts, with its attributes.
    pub fn start(&self) -> usize {
        self.attributes.first().map_or(super::span(self.tokens).start, |first| first.range.start)
    }

    /// Where a new attribute goes: after the doc comments, and before any other.
    pub fn start_of_code(&self) -> usize {
        let first = self.attributes.iter().find(|attribute| !attribute.is_comment());
        first.map_or(super::span(self.tokens).start, |first| first.range.start)
    }

    /// What its `path` attributes say, under any condition.
    pub(super) fn paths(&self) -> impl Iterator<Item = String> {
        let paths = self.metas().filter(|meta| meta.name() == "path");
        paths.filter_map(|meta| meta.tokens.last()?.string())
    }
}

pub fn split(mut tokens: &[Token]) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    let inner = Attribute::take_all(&mut tokens, &["#", "!", "["]);
    if !inner.is_empty() {
        items.push(Item { attributes: inner, ..Item::default() });
    }
    while !tokens.is_empty() {
        let attributes = Attribute::take_all(&mut tokens, &["#", "["]);
        let mut item = Item { attributes, tokens, ..Item::default() };
        (item.tokens, tokens) = tokens.split_at(length(&item));
        items.push(item);
    }
    items
}

/// How many tokens the first item has, of `rest` and all that follows it.
fn length(rest: &Item) -> usize {
    let needs_semicolon = ["use", "static", "const", "type"].iter().any(|word| rest.is(&[word]))
        && rest.function_name().is_none();
    let is_last = |at: &usize| {
        // Braces can also be a generic argument.
        let goes_on = |next: &Token| matches!(&*next.text, ">" | "," | ";");
        let closes = !needs_semicolon && !rest.tokens.get(at + 1).is_some_and(goes_on);
        rest.tokens[*at].is(";") || rest.tokens[*at].is("{") && closes
    };
    (0..rest.tokens.len()).find(is_last).map_or(rest.tokens.len(), |last| last + 1)
}

pub fn all(tokens: &[Token]) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    gather(tokens, Item::default(), &mut items);
    items
}

/// `scope` has the standing that the items of `tokens` inherit.
fn gather<'a>(tokens: &'a [Token], scope: Item<'a>, items: &mut Vec<Item<'a>>) {
    for Item { attributes, tokens, .. } in split(tokens) {
        let item = Item { attributes, tokens, ..scope.clone() };
        let within = scope_within(&item);
        items.push(item);
        for (at, group) in tokens.iter().enumerate().filter(|(_, it)| !it.inside.is_empty()) {
            // What is quoted is the crate's data, and not its code.
            let is_quoted = matches!(&tokens[..at], [.., name, bang]
                if bang.is("!") && (name.text.contains("quote") || name.is("stringify")));
            if !is_quoted {
                gather(&group.inside, within.clone(), items);
            }
        }
    }
}

fn scope_within<'a>(item: &Item<'a>) -> Item<'a> {
    let mut scope = Item { attributes: Vec::new(), ..item.clone() };
    let only_chooses = item.is(&["if"])
        || item.is(&["else"])
        || item
            .macro_name()
            .is_some_and(|name| name.starts_with("cfg_") || name.starts_with("if_"));
    match item.body() {
        [word, name, ..] if word.is("mod") => {
            scope.module.push(&name.text);
            scope.folder.push(item.paths().next().unwrap_or_else(|| file_stem(name).into()));
        }
        _ if item.has_attribute("macro_export") => scope.place = Place::ExportedMacro,
        _ if item.place == Place::Module && !only_chooses => scope.place = Place::Body,
        _ => {}
    }
    scope
}

pub fn file_stem(module_name: &Token) -> &str {
    module_name.text.trim_start_matches("r#")
}
