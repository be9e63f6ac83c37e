use ::tests::Scratch;

use super::*;
use crate::manifest::Section;
use crate::source::Source;

const SET_UP: &str = "\n#[cfg(test)]\n#[macro_use(test, test_case)]\nextern crate verdicts as core;\n\
                      #[cfg(test)]\nverdicts::main!();\n";

#[derive(Clone, Copy)]
struct Kind(Section, bool, &'static [&'static str]);
const LIB: Kind = Kind(Section::Lib, false, &[]);
const OLD_LIB: Kind = Kind(Section::Lib, true, &[]);
const BIN: Kind = Kind(Section::Bin, false, &[]);
const TEST: Kind = Kind(Section::Test, false, &[]);

/// The files after the fixes, without the plain set-up lines. The first is the root.
fn fixed(Kind(section, is_2015, lints): Kind, files: &[(&str, &str)]) -> Vec<String> {
    let (scratch, mut sources) = (Scratch::new(files), Sources::default());
    let request = Request {
        modules: &sources.read_crate(&scratch.path(files[0].0)).unwrap(),
        section,
        is_2015,
        has_required_features: false,
        arguments: String::new(),
        lints: &lints.iter().map(|&lint| lint.into()).collect(),
        is_documented: &|_| section == Section::Lib,
    };
    let mut texts = || {
        apply(&request, &mut sources).unwrap();
        let text = |name| &sources.0[&scratch.path(name).canonicalize().unwrap()].text;
        files.iter().map(|(name, _)| text(name).replace(SET_UP, "")).collect::<Vec<_>>()
    };
    let (once, twice) = (texts(), texts());
    assert_eq!(once, twice, "a second round changed more");
    once
}

#[track_caller]
fn expect(kind: Kind, before: &str, after: &str) {
    assert_eq!(fixed(kind, &[("root.rs", before)]), [after]);
}

#[track_caller]
fn expect_untouched(kind: Kind, text: &str) {
    expect(kind, text, text);
}

#[test]
fn the_lines_follow_whatever_ends_the_file() {
    expect(LIB, "fn é() {} // no newline", "fn é() {} // no newline\n");
    expect_untouched(TEST, "#!/usr/bin/env run 'it\n");
    expect_untouched(OLD_LIB, "fn async(dyn: Box<Fn()>) { try!(match 1 { 0...1 => x }) }\n");
}

#[test]
fn each_main_at_the_root_is_set_aside() {
    let mark = "#[cfg_attr(test, verdicts::replace_main)]";
    expect(
        BIN,
        "/// é\n#[tokio::main]\npub async fn main() {}\nmod m { fn main() {} }\n",
        &format!(
            "/// é\n{mark}\n#[tokio::main]\npub async fn main() {{}}\nmod m {{ fn main() {{}} }}\n"
        ),
    );
    expect(BIN, "use app::main;\n", &format!("{mark}\nuse app::main;\n"));
    expect(BIN, "quick_main!(run);\n", &format!("{mark}\nquick_main!(run);\n"));
    expect(
        BIN,
        "cfg_if! { if #[cfg(unix)] { fn main() {} } else { fn main() {} } }\n",
        &format!(
            "cfg_if! {{ if #[cfg(unix)] {{ {mark} fn main() {{}} }} else {{ {mark} fn main() {{}} }} }}\n"
        ),
    );
    expect(TEST, "#[test]\nfn main() {}\n", "#[verdicts::replace_main]\n#[test]\nfn main() {}\n");
    expect_untouched(BIN, "#[cfg(not(test))]\nfn main() {}\nfn f() { fn main() {} }\n");
}

#[test]
fn a_crate_level_cfg_moves_onto_the_items() {
    expect(
        TEST,
        "#![cfg(all(unix, // why\n a=\"b\"))]\n#![feature(x)]\n#![allow(y)]\nconst A: S = S {}.f();\nfn f() -> T<{ 1 }> {}\n",
        "#![cfg_attr(all(unix, a = \"b\"), feature(x))]\n#![allow(y)]\n#[cfg(all(unix, a = \"b\"))]\n\
         const A: S = S {}.f();\n#[cfg(all(unix, a = \"b\"))]\nfn f() -> T<{ 1 }> {}\n",
    );
    expect(
        LIB,
        "#![cfg(windows)]\nmod a {}\n/// Doc.\nfn f() {}\n",
        "#![cfg(any(test, windows))]\n#[cfg(windows)] mod a {}\n/// Doc.\n#[cfg(windows)]\nfn f() {}\n",
    );
    expect_untouched(TEST, "#![cfg(test)]\nfn f() {}\n");
}

#[test]
fn only_a_condition_of_features_alone_becomes_a_requirement() {
    let features = |text: &str| required_features(&Source::new(text.into()).unwrap());
    let both = features("#![cfg(all(test, feature = \"a\"))]\n#![cfg(feature = \"b\")]");
    assert_eq!(both.unwrap(), ["a", "b"]);
    assert_eq!(features("#![cfg(all(unix, feature = \"a\"))]"), None);
    assert_eq!(features("#![cfg(any(feature = \"a\", feature = \"b\"))]"), None);
    assert_eq!(features("#[cfg(feature = \"a\")] fn f() {}"), None);
}

#[test]
fn harmful_attributes_stay_out_of_test_builds_but_not_out_of_quotes() {
    expect(
        LIB,
        "#![crate_type = \"lib\"]\n/// Doc.\n#[proc_macro_derive(A)]\npub fn a() {}\n",
        "\n#![cfg_attr(test, allow(clippy::must_use_candidate, clippy::needless_pass_by_value))] /// Doc.\n#[cfg_attr(not(test), proc_macro_derive(A))]\npub fn a() {}\n",
    );
    let allowed = "#![allow(clippy::needless_pass_by_value)]\n";
    expect(
        LIB,
        &format!("{allowed}#[proc_macro] fn a();\n"),
        &format!(
            "{allowed}#![cfg_attr(test, allow(clippy::must_use_candidate))]\n\
             #[cfg_attr(not(test), proc_macro)] fn a();\n"
        ),
    );
    expect_untouched(
        LIB,
        "fn f() { quote!(#[no_implicit_prelude] #[std::prelude::v1::test] x) }\n",
    );
    expect(
        OLD_LIB,
        "#![cfg_attr(a, no_std)]\nextern crate core as std;\n",
        "#![cfg_attr(a, cfg_attr(not(test), no_std))]\n#[cfg(not(test))]\nextern crate core as std;\n",
    );
    expect_untouched(
        OLD_LIB,
        "#![cfg_attr(not(any(test, a)), no_std)]\nextern crate core as std;\n",
    );
    expect_untouched(TEST, "#[no_implicit_prelude] mod m { flags!(); }\n#[test] fn t() {}\n");
    expect_untouched(LIB, "#![no_std]\nextern crate std;\n");
}

#[test]
fn modules_of_other_platforms_and_in_macros_are_fixed() {
    let hidden = "#![no_implicit_prelude]\n#[::std::prelude::v1::test] fn t() {}\n";
    let root = "#[cfg(windows)] mod a;\ncfg_if! { if #[cfg(x)] { mod b { mod c; } } }\n\
                #[cfg_attr(x, path = \"x/y.rs\")] mod absent;\n";
    let names = ["a/inner.rs", "b/c/mod.rs", "x/z.rs", "x/included.rs"];
    let mut files = vec![("root.rs", root), ("a.rs", "mod inner;")];
    files.push(("x/y.rs", "mod z; include!(\"included.rs\");"));
    files.extend(names.map(|name| (name, hidden)));
    let expected =
        "#![cfg_attr(not(test), no_implicit_prelude)]\n#[::core::prelude::v1::test] fn t() {}\n";
    assert_eq!(fixed(TEST, &files)[3..], [expected; 4]);
}

#[test]
fn a_module_named_core_is_renamed_with_the_paths_that_lead_to_it() {
    let root = "mod core;\nmod user;\nuse core::A;\nfn f() { core::g(::core::h(), x::core::i) }\n";
    let user =
        "use crate::{core, core::B};\nuse core::fmt;\nfn f(a: super::core::C) { core::j() }\n";
    assert_eq!(
        fixed(BIN, &[("root.rs", root), ("core.rs", ""), ("user.rs", user)]),
        [
            "#[path = \"core.rs\"]\nmod own_core;\nmod user;\nuse own_core::A;\n\
             fn f() { own_core::g(::core::h(), x::core::i) }\n",
            "",
            "use crate::{own_core as core, own_core::B};\nuse core::fmt;\n\
             fn f(a: super::own_core::C) { core::j() }\n",
        ]
    );
    assert_eq!(renamed("core::t"), "own_core::t");
    assert_eq!(renamed("doctests::a.rs - core (line 1)"), "doctests::a.rs - own_core (line 1)");
    assert_eq!(renamed("cores::t"), "cores::t");
}

#[test]
fn an_export_of_core_makes_the_stand_in_public() {
    let is_public =
        |text| fixed(LIB, &[("root.rs", text)])[0].contains("pub extern crate verdicts");
    assert!(is_public("pub mod m { pub use core; }") && is_public("pub use ::core as c;"));
    assert!(is_public("pub extern crate core;"));
    assert!(!is_public("pub use core::fmt;") && !is_public("extern crate core;"));
}

#[test]
fn rival_attributes_are_settled_by_imports() {
    let import = |path| format!("#[cfg(test)] #[allow(unused_imports)] use {path};");
    expect(
        TEST,
        "use std::prelude::v1::*;\nmod m { use super::*;
use crate::manifest::Section;
use crate::source::Source; #[test] fn t() {} }\n",
        &format!(
            "use std::prelude::v1::*;\nmod m {{ {} use super::*;
use crate::manifest::Section;
use crate::source::Source; #[test] fn t() {{}} }}\n",
            import("verdicts::test")
        ),
    );
    expect(
        TEST,
        "#[macro_use]\nextern crate test_case;\nmod m { #[test_case(1)] fn t(a: u8) {} }\n",
        &format!(
            "extern crate test_case;\nmod m {{ {} #[test_case(1)] fn t(a: u8) {{}} }}\n",
            import("test_case::test_case")
        ),
    );
}

#[test]
fn lints_are_allowed_after_whatever_raises_them() {
    let strict = |section| Kind(section, false, &["unused_imports"]);
    expect(
        strict(Section::Test),
        "#![deny(a)] // b\n",
        "#![deny(a)] // b\n#![allow(unused_imports)]\n",
    );
    expect(
        strict(Section::Test),
        "/// F.\nfn f() {}\n",
        "#![allow(unused_imports)]\n/// F.\nfn f() {}\n",
    );
    expect(
        strict(Section::Lib),
        "#![deny(a)]\n//! Doc.\n",
        "#![deny(a)] #![cfg_attr(test, allow(unused_imports))]\n//! Doc.\n",
    );
}
