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

/// The folder of each module of `core` and `runner`, in the order that the page gives.
fn layers() -> Vec<PathBuf> {
    let page = fs::read_to_string(root().join("ARCHITECTURE.md")).unwrap();
    let list = page.split("```text").nth(1).unwrap().split("```").next().unwrap();
    let (mut package, mut layers) = ("", Vec::new());
    for word in list.split_whitespace() {
        match word {
            "core" | "runner" => package = word,
            _ => layers.push(root().join(package).join("src").join(word)),
        }
    }
    layers
}

/// All that users compile, but for the macros.
pub fn library_sources() -> Vec<(PathBuf, String)> {
    let packages = ["core", "runner", "drivers", "harness"];
    packages.iter().flat_map(|package| sources(&root().join(package).join("src"))).collect()
}

#[test]
fn no_module_imports_one_that_comes_after_it() {
    let layers = layers();
    for (index, layer) in layers.iter().enumerate() {
        let files = sources(layer);
        assert!(files.iter().any(|(_, code)| !code.is_empty()), "there is no module {layer:?}");
        for (path, code) in files {
            for rest in code.split("crate::").skip(1) {
                let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
                let named = match rest.strip_prefix('{') {
                    Some(group) => group.split(';').next().unwrap(),
                    None => rest.split(|letter| !is_word(letter)).next().unwrap(),
                };
                let later = named.split(|letter| !is_word(letter)).find(|word| {
                    layers[index + 1..].iter().any(|it| it.file_name().unwrap() == *word)
                });
                assert_eq!(later, None, "{path:?} imports a later module");
            }
        }
    }
}

#[test]
fn only_the_platform_layer_is_unsafe_or_knows_the_platform() {
    for (path, code) in library_sources().into_iter().chain(sources(&root().join("cli/src"))) {
        if !["core/src/sys", "cli/src/sys"].iter().any(|it| path.starts_with(root().join(it))) {
            for marker in [
                "unsafe ",
                "cfg(unix",
                "cfg(windows",
                "cfg!(unix",
                "cfg!(windows",
                "target_os",
                "target_family",
                "target_env",
                "cfg(miri",
                "cfg!(miri",
                "env::consts",
                "\"/proc",
                "\"/dev/",
                "libc::",
            ] {
                assert!(!code.contains(marker), "{path:?} has {marker}");
            }
        }
    }
}
