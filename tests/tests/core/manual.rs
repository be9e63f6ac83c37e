//! The manual's examples, built and run as a reader would.

use std::fs;
use std::path::PathBuf;

use tests::{Scratch, root};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "ARCHITECTURE.md"].map(|name| root().join(name)));
    let read = |path| (fs::read_to_string(&path).unwrap().replace("\r\n", "\n"), path);
    pages
        .filter(|path| path.extension().unwrap() == "md")
        .map(read)
        .map(|(text, path)| (path, text))
        .collect()
}

/// The comments at a package's root. Rustdoc cannot run their examples, which need a test target.
fn root_documentation(package: &str) -> (PathBuf, String) {
    let source = fs::read_to_string(root().join(package).join("src/lib.rs")).unwrap();
    let comments =
        source.lines().filter_map(|it| it.strip_prefix("//! ").or(it.strip_prefix("/// ")));
    (package.into(), comments.collect::<Vec<_>>().join("\n").replace("```ignore", "```rust"))
}

#[test]
fn every_rust_example_compiles_and_passes() {
    let dependencies = "tokio = { version = \"1\", features = [\"macros\", \"rt\"] }";
    let mut manifest = format!("{dependencies}\n[[test]]\nname = \"manual\"\nharness = false\n");
    let scratch = Scratch::new(&[]);
    let mut modules = format!("#![allow(dead_code)]\n{}", crate::set_up::LINES);
    for (path, text) in pages().into_iter().chain(["harness", "macros"].map(root_documentation)) {
        let page = path.file_stem().unwrap().to_str().unwrap().to_lowercase().replace('-', "_");
        for (index, rest) in text.split("```rust\n").skip(1).enumerate() {
            let (name, code) =
                (format!("{page}_{}", index + 1), rest.split("\n```").next().unwrap());
            if code.lines().any(|line| line.starts_with("verdicts::main!")) {
                // Its doctests would be those of a library, which this package lacks.
                scratch.write(
                    &format!("tests/{name}.rs"),
                    &code.replace("doctests = true", "doctests = false"),
                );
                manifest += &format!("[[test]]\nname = \"{name}\"\nharness = false\n");
            } else {
                modules += &format!("mod {name} {{\n{code}\n}}\n");
            }
        }
    }
    scratch.write("tests/manual.rs", &modules);
    scratch.write_manifest("manual", "2024", &manifest);
    scratch.cargo(&["test"]).expect_code(0).expect_text("test readme_");
}

#[test]
fn every_link_leads_to_a_file_and_the_readme_names_every_page() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    for (path, text) in pages() {
        let prose: String = text.split("```").step_by(2).collect();
        for link in prose.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(
                link.contains("://") || path.parent().unwrap().join(link).exists(),
                "{path:?} links to {link}"
            );
        }
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(name), "the README does not lead to {name}");
    }
}
