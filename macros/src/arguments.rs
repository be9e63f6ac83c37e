//! The shape that all our macros' arguments share: `key`, `key = value` and `key(list)`.

use proc_macro::{Delimiter, Span, TokenStream, TokenTree};

use crate::tokens::{Errors, Items, as_group, flatten, is_punct, split, stream, string_value};

pub struct Argument {
    pub key: String,
    pub span: Span,
    pub value: Value,
}

pub enum Value {
    None,
    /// Never empty.
    Assigned(Vec<TokenTree>),
    List(TokenStream),
}

/// The arguments in `list` whose keys are `known`. The others are reported as no such `what`.
pub fn parse(list: TokenStream, what: &str, known: &[&str], errors: &mut Errors) -> Vec<Argument> {
    let mut arguments: Vec<Argument> = Vec::new();
    for mut tokens in split(list, Items::Expressions) {
        if let [fragment] = &tokens[..] {
            tokens = flatten(fragment.clone().into());
        }
        let Some((TokenTree::Ident(key), rest)) = tokens.split_first() else {
            let span = tokens.first().map_or_else(Span::call_site, TokenTree::span);
            errors.add(span, format!("expected one of `{}`", known.join("`, `")));
            continue;
        };
        let (key, span) = (key.to_string(), key.span());
        if !known.contains(&&*key) {
            errors.unknown(span, what, &key, known);
            continue;
        }
        // Tags and groups add up; a second of anything else would silently replace the first.
        if !matches!(&*key, "tags" | "serial") && arguments.iter().any(|other| other.key == key) {
            errors.add(span, format!("`{key}` is given twice"));
            continue;
        }
        let value = match (rest, rest.first().and_then(|t| as_group(t, Delimiter::Parenthesis))) {
            ([], _) => Value::None,
            ([_], Some(list)) => Value::List(list.stream()),
            ([equals], _) if is_punct(equals, '=') => {
                errors.add(equals.span(), format!("expected a value after `{key} =`"));
                continue;
            }
            ([equals, value @ ..], _) if is_punct(equals, '=') => Value::Assigned(value.to_vec()),
            ([_, stray, ..], Some(_)) | ([stray, ..], _) => {
                errors.add(stray.span(), format!("unexpected `{stray}`; is a `,` or `=` missing?"));
                continue;
            }
        };
        arguments.push(Argument { key, span, value });
    }
    arguments
}

impl Argument {
    /// Reports that the argument does not have the form of `example`.
    pub fn expected(&self, example: &str, errors: &mut Errors) {
        let span = match &self.value {
            Value::Assigned(value) => value[0].span(),
            _ => self.span,
        };
        errors.add(span, format!("expected `{}{example}`", self.key));
    }

    /// The value of `key = value`.
    pub fn expression(&self, example: &str, errors: &mut Errors) -> Option<TokenStream> {
        if let Value::Assigned(value) = &self.value {
            return Some(stream(value));
        }
        self.expected(&format!(" = {example}"), errors);
        None
    }

    /// The text of `key = "text"`, and where it is.
    pub fn text(&self, example: &str, errors: &mut Errors) -> Option<(String, Span)> {
        if let Value::Assigned(value) = &self.value
            && let Some(text) = string_value(value)
        {
            return Some((text, value[0].span()));
        }
        self.expected(&format!(" = {example:?}"), errors);
        None
    }

    /// The inside of `key(list)`.
    pub fn list(&self, example: &str, errors: &mut Errors) -> Option<TokenStream> {
        if let Value::List(list) = &self.value {
            return Some(list.clone());
        }
        errors.add(self.span, format!("expected `{}({example})`", self.key));
        None
    }
}

/// The name of a tag or a serial group.
pub fn label(value: &[TokenTree], key: Span, errors: &mut Errors) -> Option<TokenStream> {
    let span = value.first().map_or(key, TokenTree::span);
    match string_value(value) {
        None => errors.add(span, r#"expected a string, such as "db""#),
        // The command line could not name it.
        Some(text) if text.is_empty() || text.trim() != text || text.contains(',') => {
            errors.add(span, "expected a name that has no comma, and no space around it");
        }
        Some(_) => return Some(stream(value)),
    }
    None
}
