//! Living with other macros' attributes on one function.
//!
//! Ours gather into one marker, which moves behind the foreign attributes until all of them have
//! expanded. Whatever function it then finds itself on is registered, once.

use proc_macro::{Delimiter, Group, Literal, TokenStream, TokenTree};

use crate::function::{Attribute, Function};
use crate::tokens::{as_group, code, flatten, single, string, string_value};
use crate::{annotations, entry, serial};

/// Another macro may also insist on going last, and an attribute may be no macro at all.
const MOST_HOPS: u32 = 6;

/// What our attributes on a function have said so far.
#[derive(Default)]
pub struct Stack {
    /// The arguments of each attribute that had any, in the order written.
    pub lists: Vec<TokenStream>,
    /// Names the entry that was left behind on first giving way. A macro that drops the marker
    /// leaves that promise unkept, which stops the run.
    promise: Option<String>,
    hops: u32,
}

impl Stack {
    pub fn of_attribute(list: TokenStream) -> Self {
        Self { lists: if list.is_empty() { Vec::new() } else { vec![list] }, ..Self::default() }
    }

    pub fn of_marker(input: TokenStream) -> Self {
        let mut stack = Self::default();
        for token in flatten(input) {
            if let Some(list) = as_group(&token, Delimiter::Parenthesis) {
                stack.lists.push(list.stream());
            } else if let Ok(hops) = token.to_string().parse() {
                stack.hops = hops;
            } else {
                stack.promise = string_value(&[token]);
            }
        }
        stack
    }

    /// Takes over those attributes of `function` that are surely ours.
    pub fn absorb(&mut self, function: &mut Function) {
        function.attributes.retain(|attribute| {
            if attribute.path == ["verdicts", "__private", "stacked"] {
                // The marker stands for attributes that were written before this one.
                let later = std::mem::replace(self, Self::of_marker(attribute.list()));
                self.lists.extend(later.lists);
            } else if is_ours(attribute) {
                self.lists.extend(Self::of_attribute(attribute.list()).lists);
            } else {
                return true;
            }
            false
        });
    }

    /// serial_test's attributes drop a function's parameters, so they move to an empty function,
    /// which this returns. That keeps their imports in use.
    pub fn displace_serial(&mut self, function: &mut Function) -> TokenStream {
        let mut stand_ins = TokenStream::new();
        for attribute in function.attributes.extract_if(.., |found| serial::is_attribute(found)) {
            for group in serial::groups_of_attribute(&attribute) {
                self.lists.push(code("serial = $", &[string(&group)]));
            }
            let attribute = attribute.tokens.into_iter().collect();
            stand_ins.extend(code("const _: () = { $ fn _unused() {} };", &[attribute]));
        }
        stand_ins
    }

    /// Whether to let the remaining attributes expand first.
    ///
    /// The built-in `#[test]` never does, and macros written for it may drop what they do not know.
    /// So a bare one waits only for an attribute that could make a second test of the function.
    pub fn should_wait(&self, function: &Function) -> bool {
        let is_bare = self.lists.is_empty() && function.parameters.is_empty();
        self.hops < MOST_HOPS
            && function.attributes.iter().any(|attribute| {
                may_be_macro(attribute)
                    && !serial::is_attribute(attribute)
                    && (!is_bare || function.is("async") || may_make_tests(attribute))
            })
    }

    /// The function with the marker as its last attribute.
    pub fn wait(self, function: &Function) -> TokenStream {
        let mut output = TokenStream::new();
        let promise = self.promise.unwrap_or_else(|| {
            let (name, span) = (function.name.to_string(), function.name.span());
            let promise = format!("{name} {}:{}:{}", span.file(), span.line(), span.column());
            output = entry::register(&name, span, code("@Kind::Promise($)", &[string(&promise)]));
            promise
        });
        let lists = self.lists.into_iter().map(|list| Group::new(Delimiter::Parenthesis, list));
        let hops = single(Literal::u32_unsuffixed(self.hops + 1));
        let parts = [hops, string(&promise), lists.map(TokenTree::from).collect()];
        output.extend(function.emit(code("#[@stacked($ $ $)]", &parts)));
        output
    }

    /// The annotation that keeps the promise, if one was made.
    pub fn keeps(&self) -> Option<TokenStream> {
        self.promise.as_ref().map(|promise| code("@RawAnnotation::Keeps($)", &[string(promise)]))
    }
}

/// An unqualified `test` may be test-log's, and a `test_case` the test-case crate's, so the name
/// alone does not tell. Waiting for each would do, but for rustc's recursion limit.
fn is_ours(attribute: &Attribute) -> bool {
    let path: Vec<_> = attribute.path.iter().map(String::as_str).collect();
    match path[..] {
        ["verdicts" | "core", "test" | "test_case"] | ["core" | "std", "prelude", _, "test"] => {
            true
        }
        ["test_case"] => flatten(attribute.list())
            .first()
            .is_none_or(|first| annotations::KEYS.contains(&&*first.to_string())),
        _ => false,
    }
}

fn may_make_tests(attribute: &Attribute) -> bool {
    ["test", "case", "quickcheck"].iter().any(|word| attribute.name().contains(word))
}

pub fn may_be_macro(attribute: &Attribute) -> bool {
    const INERT: &[&str] = &[
        "allow",
        "cfg",
        "clippy",
        "cold",
        "coverage",
        "deny",
        "deprecated",
        "doc",
        "expect",
        "forbid",
        "ignore",
        "inline",
        "must_use",
        "rustfmt",
        "should_panic",
        "track_caller",
        "unsafe",
        "warn",
    ];
    attribute.path.first().is_some_and(|first| !INERT.contains(&first.as_str()))
}
