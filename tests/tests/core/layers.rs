//! The rules of `ARCHITECTURE.md` that the compiler does not hold.

use std::fs;
use std::path::{Path, PathBuf};

use tests::root;

/// The code of each source file below `path`, without its comments and tests.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    if path.file_stem().is_some_and(|name| name == "tests") {
        return Vec::new();
    }
    if let Ok(entries) = fs::read_dir(path) {
        return entries.flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    let text =
        fs::read_to_string(path.with_extension("rs")).unwrap_or_default().replace("\r\n", "\n");
    let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    vec![(
        path.into(),
        lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"),
    )]
}

fn layers() -> Vec<String> {
    let page = fs::read_to_string(root().join("ARCHITECTURE.md")).unwrap();
    let list = page.split("```text").nth(1).unwrap().split("```").next().unwrap();
    list.split_whitespace().map(Into::into).collect()
}

#[test]
fn no_module_imports_one_that_comes_after_it() {
    let layers = layers();
    for (index, layer) in layers.iter().enumerate() {
        let files = sources(&root().join("harness/src").join(layer));
        assert!(files.iter().any(|(_, code)| !code.is_empty()), "there is no module {layer}");
        for (path, code) in files {
            for rest in code.split("crate::").skip(1) {
                let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
                let named = match rest.strip_prefix('{') {
                    Some(group) => group.split(';').next().unwrap(),
                    None => rest.split(|letter| !is_word(letter)).next().unwrap(),
                };
                let later = named
                    .split(|letter| !is_word(letter))
                    .find(|word| layers[index + 1..].iter().any(|it| it == word));
                assert_eq!(later, None, "{path:?} imports a later module");
            }
        }
    }
}

#[test]
fn only_the_platform_layer_is_unsafe_or_knows_the_platform() {
    for layer in layers().iter().filter(|layer| *layer != "sys") {
        for (path, code) in sources(&root().join("harness/src").join(layer)) {
            for marker in [
                "unsafe ",
                "cfg(unix",
                "cfg(windows",
                "cfg!(unix",
                "cfg!(windows",
                "target_os",
                "libc::",
            ] {
                assert!(!code.contains(marker), "{path:?} has {marker}");
            }
        }
    }
}

/// `cargo verdicts` is installed once, and meets test binaries of other releases.
#[test]
fn what_is_sent_changes_only_with_the_number_of_the_protocol() {
    const APPROVED: (&str, u32) = ("2", 1_470_077_919);
    let files = sources(&root().join("harness/src"));
    let after = |opening: &'static str| {
        let pieces = files.iter().flat_map(move |(_, code)| code.split(opening).skip(1));
        pieces.map(|rest| rest.split(';').next().unwrap().replace([' ', '\n', ','], ""))
    };
    let mut forms: Vec<String> = after("wire!(").chain(after("\nannotations! {")).collect();
    forms.sort();
    let sum = forms.concat().bytes().fold(0u32, |sum, byte| sum.wrapping_mul(31) ^ u32::from(byte));
    let protocol = after("const PROTOCOL: u32 =").next().unwrap();
    assert_eq!(
        (&*protocol, sum),
        APPROVED,
        "if this protocol has been released, raise PROTOCOL in entry/inquiry.rs; then approve both"
    );
}
