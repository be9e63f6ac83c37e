use super::lexer::tokens;
use super::suspects::{Search, in_exported_macro};

/// Whether each suspect is local.
fn found(text: &str) -> Vec<bool> {
    let suspects = Search { benchmarks: true, plain_tests: false }.run(text);
    suspects.iter().map(|suspect| suspect.is_local).collect()
}

#[test]
fn every_way_to_the_built_in_attributes_is_a_suspect() {
    for (text, is_local) in [
        ("#[std::prelude::v1::test] fn f() {}", true),
        ("#[cfg_attr(a, ::std :: prelude :: rust_2024\r\n:: test)]", true),
        ("#[$crate::core::prelude::v1::test]", true),
        ("use std::prelude::*; #[v1::test]", true),
        ("extern crate core; #[core::prelude::v1::test]", true),
        ("#[bench] fn f() {}", true),
        ("#[no_implicit_prelude] mod m { fn f() {} } mod other;", true),
        ("mod m { #![no_implicit_prelude] fn f() {} } mod other;", true),
        ("#![no_implicit_prelude] fn f() {} mod other;", false),
        ("#[no_implicit_prelude] mod other;", false),
        ("use std::prelude::v1::test as check;", false),
        ("use std::{prelude::v1::{Some, test}};", false),
        ("use std::prelude::v1 as p;", false),
        ("use std::prelude::v1::{self as p};", false),
        ("macro_rules! m { () => { #[std::prelude::v1::test] fn f() {} } }", false),
    ] {
        assert_eq!(found(text), [is_local], "{text}");
    }
}

#[test]
fn usual_code_costs_no_compilation() {
    for text in [
        "use std::prelude::v1::*; use std::prelude::v1::{Box, Vec}; use rayon::prelude::*;",
        "#[::core::prelude::v1::test] #[core::prelude::rust_2021::test]",
        "use core::prelude::v1::test;",
        "#[cfg_attr(not(test), no_implicit_prelude)] #[cfg_attr(not( test ),no_implicit_prelude)]",
    ] {
        assert_eq!(found(text), [] as [bool; 0], "{text}");
    }
}

#[test]
fn only_a_macro_of_a_dependency_is_a_suspect() {
    assert!(in_exported_macro("#[std::prelude::v1::test] fn own() {}").is_none());
    let text = "fn f() {\n quote! { #[::std::prelude::v1::test] } }";
    assert_eq!(in_exported_macro(text).map(|it| it.line(text)), Some(2));
}

#[test]
fn comments_and_literals_hide_what_is_inside_them_and_nothing_else() {
    let hiding = [
        "// #[bench] \"\n",
        "/* /* \" */ #[bench] */",
        r##"" \" #[bench] \\""##,
        r###"br##" "# #[bench] \"##"###,
        r#"r"\""#,
        r#"'"'"#,
        r"'\''",
        "&'a é",
        "('é','\"')",
        "r#fn",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let pieces: Vec<_> = (0..8).map(|_| random.usize(..hiding.len() + 2)).collect();
        let text = pieces.iter().map(|&at| *hiding.get(at).unwrap_or(&"#[bench]"));
        let text = text.collect::<Vec<_>>().join(" ");
        let real = pieces.iter().filter(|&&at| at >= hiding.len()).count();
        assert_eq!(found(&text).len(), real, "{text}");
        // A file that is being written may end anywhere.
        text.get(..random.usize(..text.len())).map(tokens);
    }
}

#[test]
fn the_compilers_paths_follow_a_target_directory_that_has_moved() {
    let path = |parts: &str| parts.split('/').fold(std::env::temp_dir(), |path, it| path.join(it));
    let command = |root: &str| {
        let [native, library] = ["target/debug/build", "target/debug/deps/a.rlib"]
            .map(|below| path(&format!("{root}/{below}")).display().to_string());
        let [rustc, other] = ["w/rustc", "wider"].map(|it| path(it).display().to_string());
        [rustc, "-L".into(), native, format!("a={library}"), other, "src/lib.rs".into()]
    };
    let (old, new) = (path("w/target/debug/deps"), path("x y/target/debug/deps"));
    assert_eq!(super::rebuild::relocated(&command("w").join("\n"), &old, &new), command("x y"));
}
