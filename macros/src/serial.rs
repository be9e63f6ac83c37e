//! The serial_test crate's attributes, read as serial groups.
//!
//! Its locks are statics, which mean nothing to another worker. `#[parallel]` tests join their
//! group too: that keeps them from the group's serial tests, at the cost of their own overlap.

use proc_macro::{Delimiter, TokenStream, TokenTree};

use crate::function::{Attribute, Function};
use crate::tokens::{Items, as_group, code, flatten, split, string, string_value};

/// The group of a `#[serial]` that has no key.
pub const UNNAMED: &str = "serial";

pub fn note(group: &str) -> TokenStream {
    code("@Note::Serial($)", &[string(group)])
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

/// The groups of its attributes, both those that have expanded and those that have yet to.
pub fn groups(function: &Function) -> Vec<String> {
    let mut groups = Vec::new();
    for attribute in &function.attributes {
        if is_attribute(attribute) {
            groups.append(&mut groups_of_attribute(attribute));
        }
    }
    if function.is_generated() {
        let body = function.body();
        let text = body.to_string();
        if LOCKING_CALLS.iter().any(|call| text.contains(call)) {
            find_locking_calls(body, &mut groups);
        }
    }
    groups
}

const LOCKING_CALLS: [&str; 2] = ["_serial_core", "_parallel_core"];

/// Looks for the likes of `local_serial_core(vec!["key"], ...)`.
fn find_locking_calls(body: TokenStream, groups: &mut Vec<String>) {
    let mut follows_call = false;
    for token in body {
        if let TokenTree::Group(group) = &token {
            if follows_call {
                let arguments = flatten(group.stream());
                let keys = arguments.iter().find_map(|token| as_group(token, Delimiter::Bracket));
                for key in keys.map_or(Vec::new(), |keys| split(keys.stream(), Items::Expressions))
                {
                    let key = string_value(&key).filter(|key| !key.is_empty());
                    groups.push(key.unwrap_or_else(|| UNNAMED.into()));
                }
            }
            find_locking_calls(group.stream(), groups);
        }
        follows_call = matches!(&token, TokenTree::Ident(name)
            if LOCKING_CALLS.iter().any(|call| name.to_string().contains(call)));
    }
}
