//! The list of the binary's tests, and the checks that none was lost on the way into it.

use std::collections::HashSet;

use crate::model::{Annotations, Source, Test};
use crate::registry::{self, Entry, Kind, RawAnnotation, Registry};

const DROPPED_BY_LINKER: &str = "\
the linker dropped the list of tests from this binary, so none of them could run. \
Turn on the feature `inventory` of verdicts, which registers them another way";

/// The native tests, and one entry for each mounted suite, in no order.
///
/// With `only`, the native tests are just those with that name, below it, or with it as a subtest.
/// Each of those that is in a function's body, and so does not run, adds to `warnings` instead.
pub fn tests(only: Option<&str>, warnings: &mut Vec<String>) -> Result<Vec<Test>, String> {
    let registry = registry::get();
    if registry.crate_length.is_none() {
        return Err(DROPPED_BY_LINKER.into());
    }
    let (entries, start) = (registry.entries, registry.name_start());
    let mut tests = Vec::with_capacity(if only.is_some() { 1 } else { entries.len() });
    let mut promises = Vec::new();
    let wanted = only.map(str::as_bytes);
    // A process that runs one test of thousands spends its time here, unoptimised.
    let (mut rest, mut key) = (entries, 0);
    while let [entry, later @ ..] = rest {
        match (&entry.kind, wanted) {
            (Kind::Suite(_), _) => tests.push(mounted(registry, entry, key)),
            (_, Some(wanted)) if !is_related(entry, start, wanted) => {}
            (Kind::Promise(promise), _) => promises.push((entry, *promise)),
            _ if entry.is_test() => tests.push(native(registry, entry, key)),
            (Kind::Plain(..) | Kind::Test(_), _) => warnings.push(format!(
                "the test `{}` at {} never runs, because it is inside a function or a constant",
                registry.name(entry),
                entry.location()
            )),
            _ => {}
        }
        (rest, key) = (later, key + 1);
    }
    if !promises.is_empty() {
        check_promises(registry, promises)?;
    }
    Ok(tests)
}

/// How many native tests there are.
pub fn count() -> usize {
    let (mut rest, mut count) = (registry::get().entries, 0);
    while let [entry, later @ ..] = rest {
        (rest, count) = (later, count + entry.is_test() as usize);
    }
    count
}

/// The names of the native tests.
pub fn names() -> Vec<&'static str> {
    let registry = registry::get();
    let (mut rest, mut names) = (registry.entries, Vec::with_capacity(registry.entries.len()));
    while let [entry, later @ ..] = rest {
        if entry.is_test() {
            names.push(registry.name(entry));
        }
        rest = later;
    }
    names
}

fn is_related(entry: &Entry, start: usize, wanted: &[u8]) -> bool {
    let text = entry.text.as_bytes();
    let (end, path_end) = (start + wanted.len(), text.len() - entry.file_length as usize);
    if end > path_end {
        return matches!(entry.kind, Kind::Test(function) if function.may_branch)
            && matches!(&wanted[path_end - start..], [b':', b':', ..])
            && wanted.starts_with(&text[start..path_end]);
    }
    // Names in one module differ most at their ends, so the last byte settles nearly all of them.
    (end == path_end || (end + 1 < path_end && text[end] == b':' && text[end + 1] == b':'))
        && matches!(wanted, [.., last] if *last == text[end - 1])
        && text[start..end] == *wanted
}

fn native(registry: &Registry, entry: &Entry, key: u32) -> Test {
    let (path, module, start) = (entry.path(), entry.module(), registry.name_start());
    let (end, module_end) = (path.len(), module.len());
    Test {
        name: &path[start..end],
        suite: if module_end > start { &path[start..module_end] } else { module },
        case: &path[module_end + "::".len()..end],
        location: Some(entry.location()),
        annotations: match registry.declared(entry) {
            Some(declared) => declared.listed().leak(),
            None => Annotations::none(),
        },
        arguments: if let Kind::Test(function) = entry.kind { function.arguments } else { "" },
        source: Source::Native,
        key,
        may_branch: matches!(entry.kind, Kind::Test(function) if function.may_branch),
        target: 0,
    }
}

fn mounted(registry: &Registry, entry: &Entry, key: u32) -> Test {
    let test = native(registry, entry, key);
    Test { suite: test.name, case: "", source: Source::Suite(key), may_branch: true, ..test }
}

fn check_promises(registry: &Registry, promises: Vec<(&Entry, &str)>) -> Result<(), String> {
    let kept: HashSet<_> = (registry.entries.iter().flat_map(Entry::raw_annotations))
        .filter_map(
            |raw| if let RawAnnotation::Keeps(promise) = raw { Some(*promise) } else { None },
        )
        .collect();
    let lost: String = (promises.iter().filter(|(_, promise)| !kept.contains(promise)))
        .map(|(entry, _)| format!("\n    {} at {}", registry.name(entry), entry.location()))
        .collect();
    if lost.is_empty() {
        return Ok(());
    }
    Err(format!(
        "another macro dropped the test attribute of these functions, so they would never run. \
         Put `#[test]` or `#[test_case]` below the other attributes:{lost}"
    ))
}
