//! A function item, read only as far as its signature.

use proc_macro::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

use crate::tokens::{
    Errors, Items, angle_step, as_group, as_written, code, comma_separated, flatten, is_punct,
    is_word, single, split, stream,
};

pub struct Attribute {
    /// The `#` and the brackets.
    pub tokens: [TokenTree; 2],
    /// The segments of its path.
    pub path: Vec<String>,
    /// What follows the path.
    pub input: Vec<TokenTree>,
}

impl Attribute {
    fn new(pound: TokenTree, brackets: &Group) -> Self {
        let mut input = flatten(brackets.stream());
        let in_path =
            |token: &&TokenTree| matches!(token, TokenTree::Ident(_)) || is_punct(token, ':');
        let length = input.iter().take_while(in_path).count();
        let path = input.drain(..length).filter(|token| !is_punct(token, ':'));
        let path = path.map(|segment| segment.to_string()).collect();
        Self { tokens: [pound, brackets.clone().into()], path, input }
    }

    /// The last segment of its path.
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn is(&self, name: &str) -> bool {
        self.path.len() == 1 && self.path[0] == name
    }

    /// What its parentheses hold; nothing if it has none.
    pub fn list(&self) -> TokenStream {
        let list = self.input.first().and_then(|token| as_group(token, Delimiter::Parenthesis));
        list.map(Group::stream).unwrap_or_default()
    }

    /// What follows its `=`.
    pub fn assigned(&self) -> Option<TokenStream> {
        let (equals, value) = self.input.split_first()?;
        is_punct(equals, '=').then(|| stream(value))
    }
}

fn take_attributes(tokens: &mut Vec<TokenTree>) -> Vec<Attribute> {
    let mut attributes = Vec::new();
    while let [pound, TokenTree::Group(brackets), ..] = &tokens[attributes.len() * 2..]
        && is_punct(pound, '#')
    {
        attributes.push(Attribute::new(pound.clone(), brackets));
    }
    if !attributes.is_empty() {
        tokens.drain(..attributes.len() * 2);
    }
    attributes
}

pub struct Function {
    pub attributes: Vec<Attribute>,
    /// All that follows the attributes.
    tokens: Vec<TokenTree>,
    /// Where in `tokens` the `fn` is.
    keyword: usize,
    pub name: Ident,
    pub parameters: Vec<Parameter>,
    /// The type after `->`.
    pub output: Vec<TokenTree>,
}

impl Function {
    pub fn parse(item: TokenStream) -> Option<Self> {
        let mut tokens = flatten(item);
        let attributes = take_attributes(&mut tokens);
        let keyword = tokens.iter().position(|token| is_word(token, "fn"))?;
        let TokenTree::Ident(name) = tokens.get(keyword + 1)?.clone() else { return None };
        as_group(tokens.last()?, Delimiter::Brace)?;

        let (mut at, mut depth) = (keyword + 2, 0);
        let list = loop {
            match as_group(tokens.get(at)?, Delimiter::Parenthesis) {
                Some(list) if depth == 0 => break list.stream(),
                _ => depth += angle_step(&tokens, at),
            }
            at += 1;
        };
        let mut parameters = Vec::new();
        if !list.is_empty() {
            for parameter in split(list, Items::Types) {
                parameters.push(Parameter::parse(parameter)?);
            }
        }
        let output = match &tokens[at + 1..] {
            [minus, _, rest @ .., _] if is_punct(minus, '-') => {
                rest.iter().take_while(|token| !is_word(token, "where")).cloned().collect()
            }
            _ => Vec::new(),
        };
        Some(Self { attributes, tokens, keyword, name, parameters, output })
    }

    /// Like `parse`, but reports that `attribute` is on something else.
    pub fn expect(item: TokenStream, attribute: &str, errors: &mut Errors) -> Option<Self> {
        let function = Self::parse(item);
        if function.is_none() {
            errors.add(Span::call_site(), format!("`#[{attribute}]` goes on a free function"));
        }
        function
    }

    /// Whether `word`, such as `pub` or `async`, comes before the `fn`.
    pub fn is(&self, word: &str) -> bool {
        self.keyword > 0 && self.tokens[..self.keyword].iter().any(|token| is_word(token, word))
    }

    /// Whether a macro put the `fn` before the name, and so may have rewritten the body.
    pub fn is_generated(&self) -> bool {
        let (keyword, name) = (self.tokens[self.keyword].span(), self.name.span());
        keyword.line() != name.line() || keyword.column() + "fn ".len() != name.column()
    }

    pub fn body(&self) -> TokenStream {
        stream(&self.tokens[self.tokens.len() - 1..])
    }

    /// Whether the signature says that it returns `()`, or never.
    pub fn returns_nothing(&self) -> bool {
        match &self.output[..] {
            [] => true,
            [only] => {
                is_punct(only, '!')
                    || as_group(only, Delimiter::Parenthesis).is_some_and(|g| g.stream().is_empty())
            }
            _ => false,
        }
    }

    /// The types of its parameters, for the inside of a `Wants`.
    pub fn wants(&self) -> TokenStream {
        comma_separated(self.parameters.iter().map(Parameter::wanted))
    }

    /// A call that runs it to its end, with `executor` the method of `Fixtures` that awaits.
    pub fn call(&self, arguments: TokenStream, executor: &str) -> TokenStream {
        let call = code("$($)", &[single(self.name.clone()), arguments]);
        if self.is("async") { code(&format!("__fixtures.{executor}($)"), &[call]) } else { call }
    }

    /// The item, with the attributes that are left and then `last`.
    pub fn emit(&self, last: TokenStream) -> TokenStream {
        let attributes = self.attributes.iter().flat_map(|attribute| attribute.tokens.clone());
        attributes.chain(last).chain(self.tokens.iter().cloned()).collect()
    }

    /// A private copy under another name.
    pub fn renamed(&self, name: Ident) -> Self {
        let mut copy = Self::parse(self.emit(TokenStream::new())).expect("it was parsed before");
        copy.make_private();
        copy.tokens[copy.keyword + 1] = name.clone().into();
        Self { name, ..copy }
    }

    pub fn make_private(&mut self) {
        if self.is("pub") {
            let length = 1 + usize::from(matches!(self.tokens[1], TokenTree::Group(_)));
            self.tokens.drain(..length);
            self.keyword -= length;
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Value,
    Shared,
    Mutable,
}

pub struct Parameter {
    /// All that comes before the colon.
    pattern: Vec<TokenTree>,
    pub passing: Passing,
    /// The type, without the reference.
    target: Vec<TokenTree>,
    is_static: bool,
}

impl Parameter {
    fn parse(tokens: Vec<TokenTree>) -> Option<Self> {
        let tokens = flatten(stream(&tokens));
        let mut at = 0;
        // The first colon that is not half of a `::` in the pattern.
        loop {
            match tokens.get(at..)? {
                [TokenTree::Punct(first), second, ..]
                    if *first == ':'
                        && first.spacing() == proc_macro::Spacing::Joint
                        && is_punct(second, ':') =>
                {
                    at += 2
                }
                [colon, ..] if is_punct(colon, ':') => break,
                _ => at += 1,
            }
        }
        let (mut passing, mut target, mut is_static) = (Passing::Value, &tokens[at + 1..], false);
        if is_punct(target.first()?, '&') {
            (passing, target) = (Passing::Shared, &target[1..]);
            if let [quote, lifetime, rest @ ..] = target
                && is_punct(quote, '\'')
            {
                (is_static, target) = (is_word(lifetime, "static"), rest);
            }
            if is_word(target.first()?, "mut") {
                (passing, target) = (Passing::Mutable, &target[1..]);
            }
        }
        Some(Self { pattern: tokens[..at].to_vec(), passing, target: target.to_vec(), is_static })
    }

    /// Its name, or else its pattern.
    pub fn label(&self) -> String {
        match &self.pattern[..] {
            [mutable, name] if is_word(mutable, "mut") => name.to_string(),
            pattern => as_written(stream(pattern)),
        }
    }

    fn is_named(&self, name: &str) -> bool {
        self.target.last().is_some_and(|last| is_word(last, name))
    }

    pub fn is_context(&self) -> bool {
        self.passing == Passing::Shared && self.is_named("Context")
    }

    /// Whether, in a parametrised test, it can only be meant for one of the `args`.
    pub fn needs_argument(&self) -> bool {
        self.passing == Passing::Value
            || self.is_static
            || self.is_named("str")
            || matches!(&self.target[..], [only] if as_group(only, Delimiter::Bracket).is_some())
    }

    /// The type that a setup must return to provide it.
    pub fn fixture_type(&self) -> TokenStream {
        match self.passing {
            Passing::Shared if self.is_named("str") => code("@String", &[]),
            Passing::Shared if self.is_named("Path") && !self.is_qualified_outside_std() => {
                code("@PathBuf", &[])
            }
            _ => stream(&self.target),
        }
    }

    fn is_qualified_outside_std(&self) -> bool {
        self.target.len() > 1 && !self.target.iter().any(|token| is_word(token, "path"))
    }

    /// An element of a list of the types that a function takes.
    pub fn wanted(&self) -> TokenStream {
        code("@TypeId::of::<$>", &[self.fixture_type()])
    }

    /// An expression that finds its value among those that setups made.
    pub fn fixture(&self) -> TokenStream {
        let template = match self.passing {
            Passing::Value => "__fixtures.take::<$>()?",
            Passing::Shared => "&*__fixtures.get::<$>()?",
            Passing::Mutable => "&mut *__fixtures.get_mut::<$>()?",
        };
        code(template, &[self.fixture_type()])
    }
}
