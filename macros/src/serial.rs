//! Serial groups: our `serial`, and the serial_test crate's attributes.
//!
//! That crate's locks are statics, which mean nothing to another worker.

use proc_macro::{Delimiter, TokenStream, TokenTree};

use crate::arguments::{self, Argument, Value, label};
use crate::function::{Attribute, Function};
use crate::tokens::{Errors, Items, as_group, code, flatten, split, stream, string, string_value};

/// The group of a `#[serial]` that has no key.
const UNNAMED: &str = "serial";

fn raw(group: &str) -> TokenStream {
    code("@RawAnnotation::Serial($, 1)", &[string(group)])
}

/// The annotation for `serial`, `serial = "db"` or `serial(group = "db", max = 4)`.
pub fn parse(argument: &Argument, errors: &mut Errors) -> Option<TokenStream> {
    let (mut group, mut max) = (string(UNNAMED), 1);
    match &argument.value {
        Value::None => {}
        Value::Assigned(name) => group = label(name, argument.span, errors)?,
        Value::List(list) if string_value(&flatten(list.clone())).is_some() => {
            argument.expected(r#" = "group""#, errors);
        }
        Value::List(list) => {
            for part in arguments::parse(list.clone(), "argument", &["group", "max"], errors) {
                let example = if part.key == "max" { "4" } else { r#""db""# };
                let value = flatten(part.expression(example, errors)?);
                if part.key == "group" {
                    group = label(&value, part.span, errors)?;
                } else if let Ok(number @ 1..) = stream(&value).to_string().parse::<u32>() {
                    max = number;
                } else {
                    errors.add(value[0].span(), "expected a number that is 1 or more");
                }
            }
        }
    }
    Some(code(&format!("@RawAnnotation::Serial($, {max})"), &[group]))
}

/// `#[file_parallel]` must hold across binaries, where only whole groups do, so it counts as serial.
fn raw_of_kind(is_parallel: bool, group: &str) -> TokenStream {
    if is_parallel { code("@RawAnnotation::Parallel($)", &[string(group)]) } else { raw(group) }
}

pub fn is_attribute(attribute: &Attribute) -> bool {
    matches!(attribute.name(), "serial" | "file_serial" | "parallel" | "file_parallel")
        && (attribute.path.len() == 1 || attribute.path[0] == "serial_test")
}

pub fn groups_of_attribute(attribute: &Attribute) -> Vec<String> {
    let parts = split(attribute.list(), Items::Expressions);
    let keys: Vec<_> =
        parts.iter().filter(|part| part.len() == 1).map(|key| key[0].to_string()).collect();
    if keys.is_empty() { vec![UNNAMED.into()] } else { keys }
}

/// The annotations for its attributes, both those that have expanded and those that have yet to.
pub fn raw_annotations(function: &Function) -> Vec<TokenStream> {
    let mut raw_annotations = Vec::new();
    for attribute in &function.attributes {
        if is_attribute(attribute) {
            for group in groups_of_attribute(attribute) {
                raw_annotations.push(raw_of_kind(attribute.name() == "parallel", &group));
            }
        }
    }
    if function.is_generated() {
        let body = function.body();
        let text = body.to_string();
        if LOCKING_CALLS.iter().any(|call| text.contains(call)) {
            find_locking_calls(body, &mut raw_annotations);
        }
    }
    raw_annotations
}

const LOCKING_CALLS: [&str; 2] = ["_serial_core", "_parallel_core"];

/// Looks for the likes of `local_serial_core(vec!["key"], ...)`.
fn find_locking_calls(body: TokenStream, raw_annotations: &mut Vec<TokenStream>) {
    let mut previous = String::new();
    for token in body {
        if let TokenTree::Group(group) = &token {
            if LOCKING_CALLS.iter().any(|call| previous.contains(call)) {
                let is_parallel = previous.starts_with("local_") && previous.contains("_parallel_");
                let arguments = flatten(group.stream());
                let keys = arguments.iter().find_map(|token| as_group(token, Delimiter::Bracket));
                for key in keys.map_or(Vec::new(), |keys| split(keys.stream(), Items::Expressions))
                {
                    let key = string_value(&key).filter(|key| !key.is_empty());
                    raw_annotations
                        .push(raw_of_kind(is_parallel, key.as_deref().unwrap_or(UNNAMED)));
                }
            }
            find_locking_calls(group.stream(), raw_annotations);
        }
        previous =
            if let TokenTree::Ident(name) = token { name.to_string() } else { String::new() };
    }
}
