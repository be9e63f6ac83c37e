//! `cargo verdicts` is installed once, and meets test binaries of other releases.

use std::collections::BTreeSet;

use tests::{Run, cargo, root};

use crate::layers::library_sources;

/// The sum of each protocol that has been released with one.
const RELEASED: &[(&str, u32)] = &[];

fn harness_code() -> String {
    let files = library_sources().into_iter().map(|(_, code)| code + "\n");
    files.collect()
}

/// Each piece of `code` from `opening` to its `;` or closing brace.
fn items<'a>(code: &'a str, opening: &'a str) -> impl Iterator<Item = &'a str> {
    code.match_indices(opening).map(move |(start, _)| {
        let mut depth = 0;
        let is_last = |letter| {
            depth += i32::from("{([".contains(letter)) - i32::from("})]".contains(letter));
            depth == 0 && (letter == ';' || letter == '}')
        };
        &code[start..=start + code[start..].find(is_last).unwrap()]
    })
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|it| !it.is_empty())
}

/// A sum of all that writes or reads the wire, and of the definitions of the types that it sends.
fn layout(code: &str) -> u32 {
    let openings = ["wire!(", " Wire for ", "\nannotations! {", "\noutcomes! {", "fn put_bytes("];
    let mut forms: BTreeSet<_> = openings.iter().flat_map(|it| items(code, it)).collect();
    let sent: BTreeSet<_> = items(code, "wire!(").filter_map(|form| words(form).nth(2)).collect();
    for opening in ["struct ", "enum "] {
        let is_sent = |item: &&str| words(item).nth(1).is_some_and(|name| sent.contains(name));
        forms.extend(items(code, opening).filter(is_sent));
    }
    let named: BTreeSet<_> = forms.iter().flat_map(|form| words(form)).collect();
    let is_named = |alias: &&str| words(alias).nth(1).is_some_and(|name| named.contains(name));
    let aliases = ["\ntype ", " type "].iter().flat_map(|it| items(code, it)).filter(is_named);
    forms.extend(aliases.filter(|alias| alias.contains(" = ")).collect::<Vec<_>>());
    let bare = |form: &str| form.replace("pub(crate) ", "").replace("pub(super) ", "");
    let bare = |form: &&str| bare(form).replace("pub ", "").replace([' ', '\n', ','], "");
    let forms: BTreeSet<String> = forms.iter().map(bare).collect();
    let bytes = forms.iter().flat_map(|form| form.bytes());
    bytes.fold(0, |sum, byte| sum.wrapping_mul(31) ^ u32::from(byte))
}

#[test]
fn the_checksum_in_the_handshake_is_that_of_what_is_sent() {
    let code = harness_code();
    let constant = |name| {
        let opening = format!("const {name}: u32 = ");
        code.split(&opening).nth(1).unwrap().split(';').next().unwrap().replace('_', "")
    };
    let sum = layout(&code);
    assert_eq!(constant("LAYOUT"), sum.to_string(), "set LAYOUT in entry/list_request.rs");
    let released = RELEASED.iter().find(|(protocol, _)| *protocol == constant("PROTOCOL"));
    assert!(released.is_none_or(|(_, old)| *old == sum), "raise PROTOCOL in entry/list_request.rs");
}

#[test]
fn the_checksum_covers_types_and_hand_written_forms() {
    let code = harness_code();
    for (old, new) in [
        ("pub retries: u32", "pub retries: i32"),
        ("Signal(i32)", "Signal(u32)"),
        ("self.as_nanos()", "self.as_micros()"),
        ("\"SETUP-FAIL\", Failed", "\"SETUP-FAIL\", Ignored"),
        ("(bytes.len() as u32).put", "(bytes.len() as u64).put"),
    ] {
        assert_ne!(layout(&code.replace(old, new)), layout(&code), "{old}");
    }
}

#[test]
fn the_program_is_built_with_the_harness_of_its_own_release() {
    let run = Run::of(cargo(root()).args(["metadata", "--no-deps", "--format-version=1"]));
    let named = |list: &serde_json::Value, name: &str| {
        list.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone()
    };
    let program = named(&run.events()[0]["packages"], "cargo-verdicts");
    let requirement = &named(&program["dependencies"], "verdicts")["req"];
    assert_eq!(*requirement, format!("={}", program["version"].as_str().unwrap()));
}
