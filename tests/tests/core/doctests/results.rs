//! Each doctest ends as it does under `cargo test --doc`.

use std::collections::BTreeMap;

use tests::{Junit, Run, Scratch};

use super::{Doctest, count_alone, event, expect, library, outcomes, package, test};

/// A name that starts with `ok_` passes, and one with `bad_` fails.
const EVERY_KIND: &[Doctest] = &[
    ("ok_plain", "", "assert_eq!(std::thread::current().name(), Some(\"main\"));"),
    (
        "ok_surroundings",
        "",
        "assert_eq!(std::env::args().len(), 1);\nstd::fs::read(\"Cargo.toml\").unwrap();",
    ),
    ("ok_own_main", "", "fn main() -> std::process::ExitCode { 0.into() }"),
    ("ok_result", "", "\"1\".parse::<u8>()?;\nOk::<(), std::num::ParseIntError>(())"),
    ("ok_exits", "", "std::process::exit(0)"),
    ("ok_statics", "", "assert_eq!(kinds::count(), 0);"),
    ("ok_statics_again", "", "assert_eq!(kinds::count(), 0);"),
    ("ok_macro_use", "", "#[macro_use] extern crate kinds;\nregister!();"),
    (
        "ok_dollar_crate",
        "",
        "fn f() {}\nmacro_rules! m { () => { $crate::f() } }\nfn main() { m!() }",
    ),
    ("ok_hidden_crate", "", "fn root() {}\nfn main() { kinds::call_root!() }"),
    (
        "ok_type_name",
        "",
        "struct A;\nfn main() { assert_eq!(kinds::name_of::<A>(), \"rust_out::A\") }",
    ),
    (
        "ok_constructor",
        "",
        "kinds::register!();\nassert_eq!(kinds::is_registered(), cfg!(target_os = \"linux\"));",
    ),
    ("ok_include", "", "assert!(include_str!(\"../README.md\").contains(\"Title\"));"),
    ("ok_line", "", "assert_eq!((file!().ends_with(\"lib.rs\"), line!()), (true, 3));"),
    ("ok_2015", "edition2015", "let async = 1;\nuse std::mem;\nmem::drop(async);"),
    ("ok_2015_too", "edition2015", "use kinds::count;\nlet dyn = count();"),
    ("ok_standalone", "standalone_crate", "assert_eq!(module_path!(), \"rust_out\");"),
    ("ok_harness", "test_harness", "#[test] fn inner() {}"),
    ("ok_no_run", "no_run", "panic!()"),
    ("ok_unlinked", "no_run", "extern \"C\" { fn absent(); }\nunsafe { absent() }"),
    ("ok_rejected", "compile_fail", "absent();"),
    ("ok_wrong_code", "compile_fail,E0308", "absent();"),
    ("ok_rejected_late", "compile_fail", "fn f<T>() { const { panic!() } }\nf::<u8>();"),
    ("ok_panics", "should_panic", "panic!()"),
    ("ok_panics_quietly", "should_panic", "std::panic::set_hook(Box::new(|_| ()));\npanic!()"),
    ("ok_elsewhere", "ignore-avr", "let _ = 1;"),
    ("skipped", "ignore", "panic!(\"it ran\")"),
    ("skipped_here", "ignore-x86,ignore-aarch64", "absent();"),
    ("bad_panics", "", "println!(\"said once\");\nassert_eq!(1 + 1, 3, \"bad sum\");"),
    ("bad_error", "", "fn main() -> Result<(), u8> { Err(7) }"),
    ("bad_aborts", "", "std::process::abort()"),
    ("bad_type", "", "use std::fs;\n\nlet _: u8 = \"text\";"),
    ("bad_name", "", "absent();"),
    ("bad_syntax", "", "let x = (;"),
    ("bad_link", "", "kinds::call_absent!();"),
    ("bad_late", "", "fn f<T>() { const { panic!() } }\nf::<u8>();"),
    ("bad_feature", "", "#![feature(never_type)]\nlet _ = 1;"),
    ("bad_lint", "", "#![deny(unused_variables)]\nlet x = 1;"),
    ("bad_super", "", "use super::*;"),
    ("bad_needs_macro_use", "", "register!();"),
    ("bad_needs_constructor", "", "assert!(kinds::is_registered());"),
    ("bad_no_run", "no_run", "absent();"),
    ("bad_compiles", "compile_fail", "let _ = 1;"),
    ("bad_calm", "should_panic", "let _ = 1;"),
    ("bad_harness", "test_harness", "#[test] fn inner() { panic!() }"),
];

const SUPPORT: &str = r#"
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
pub static REGISTERED: AtomicU8 = AtomicU8::new(0);
pub fn is_registered() -> bool { REGISTERED.load(SeqCst) > 0 }
pub fn count() -> u8 { static COUNT: AtomicU8 = AtomicU8::new(0); COUNT.fetch_add(1, SeqCst) }
pub fn name_of<T>() -> &'static str { std::any::type_name::<T>() }
#[macro_export] macro_rules! call_root { () => { crate::root() } }
#[macro_export] macro_rules! call_absent { () => { extern "C" { fn absent(); } unsafe { absent() } } }
#[macro_export] macro_rules! register { () => {
    #[cfg(target_os = "linux")] #[used] #[link_section = ".init_array"]
    static START: extern "C" fn() = {
        extern "C" fn start() { $crate::REGISTERED.store(1, std::sync::atomic::Ordering::SeqCst) }
        start
    };
} }
macro_rules! twins { ($($name:ident $code:literal)*) => { $(const _: () = {
    #[doc = concat!("```\n", $code, "\n```")] struct Twin;
};)* } }
twins!(a "let _ = 1;" b "let _ = 2;");
#[cfg(doctest)] #[doc = include_str!("../README.md")] struct Readme;
"#;
const README: &str = "# Title\r\n\r\n```\r\nlet _ = 1;\r\n```\r\n\r\n```\r\npanic!()\r\n```\r\n";

/// Names with libtest's word for their results, sorted.
type Results = Vec<(String, String)>;

fn under_rustdoc(scratch: &Scratch) -> Results {
    let run = scratch.cargo(&["test", "--doc"]);
    let result = |line: &str| {
        let (name, result) = line.strip_prefix("test ")?.split_once(" ... ")?;
        Some((name[..=name.rfind(')')?].into(), result.into()))
    };
    let mut results: Results = run.stdout.lines().filter_map(result).collect();
    results.sort();
    assert!(!results.is_empty(), "{run}");
    results
}

fn in_libtests_words(run: &Run) -> Results {
    let words = BTreeMap::from([("PASS", "ok"), ("SKIP", "ignored")]);
    let result = |(name, outcome): (String, String)| {
        let name = name.strip_prefix("doctests::")?;
        let word = words.get(&*outcome).unwrap_or(&"FAILED");
        Some((name[..=name.rfind(')')?].into(), word.to_string()))
    };
    let mut results: Results = run.outcomes().into_iter().filter_map(result).collect();
    results.sort();
    results
}

#[test]
fn doctests_of_every_kind_end_as_under_rustdoc() {
    let source = library(EVERY_KIND, SUPPORT);
    let scratch = package("kinds", "2021", "", &source);
    scratch.write("README.md", README);
    let run = Run::of(&mut test(&scratch, "-- --xml report.xml"));
    assert_eq!(in_libtests_words(run.expect_code(101)), under_rustdoc(&scratch), "{run}");
    for (name, outcome) in outcomes(&run) {
        let expected = if name.starts_with("ok_") {
            true
        } else if name.starts_with("bad_") {
            false
        } else {
            continue;
        };
        assert_eq!(outcome == "PASS", expected, "{name}: {run}");
    }

    for (item, code) in
        [("bad_panics", "bad sum"), ("bad_type", "\"text\""), ("bad_feature", "never_type")]
    {
        let line = 1 + source.lines().position(|line| line.contains(code)).unwrap();
        let text = event(&run, item).to_string().replace("\\\\", "/");
        assert!(text.contains(&format!("src/lib.rs:{line}:")), "line {line}: {text}");
    }
    assert_eq!(
        event(&run, "bad_panics")["stdout"].as_str().unwrap().matches("said once").count(),
        1
    );
    assert_eq!(event(&run, "bad_type")["outcome"], "COMPILE-FAIL");
    assert_eq!(Junit::read(&scratch.path("report.xml")).0.len(), run.outcomes().len());
    crate::outcomes::validate(&scratch.path("report.xml"));

    let ignored =
        expect(&mut test(&scratch, "-- --ignored"), "skipped=FAIL skipped_here=COMPILE-FAIL");
    assert!(event(&ignored, "skipped").to_string().contains("it ran"));
}

#[test]
fn the_crates_own_attributes_apply_and_broken_doctests_leave_the_rest_bundled() {
    let doctests = [
        ("a", "", "let _ = 1;"),
        ("b", "", "#![allow(unused_variables)]\nlet x = 1;"),
        ("c", "", "fn main() {}"),
        ("d", "", "let x = 1;"),
        ("e", "", "fn unused() {}\nfn main() {}"),
        ("f", "", "absent();"),
        ("g", "", "fn f<T>() { const { panic!() } }\nf::<u8>();"),
    ];
    let source = format!("#![doc(test(attr(deny(warnings))))]\n{}", library(&doctests, ""));
    let scratch = package("strict_docs", "2024", "", &source);
    let failed = ["d", "e", "f", "g"].map(|name| format!("{name}=COMPILE-FAIL")).join(" ");
    let run = expect(&mut test(&scratch, ""), &format!("a=PASS b=PASS c=PASS {failed}"));
    assert_eq!(in_libtests_words(&run), under_rustdoc(&scratch));
    assert_eq!(count_alone(&scratch), 0);
}

#[test]
fn a_procedural_macro_has_doctests_too() {
    let source = "/// ```\n/// doc_macros::same!(let x = 1;);\n/// ```\n\
        /// ```compile_fail\n/// doc_macros::same!(absent());\n/// ```\n\
        #[cfg_attr(not(test), proc_macro)] pub fn same(input: proc_macro::TokenStream) -> proc_macro::TokenStream { input }\n";
    let scratch = package("doc_macros", "2021", "proc-macro = true", &library(&[], source));
    let run = Run::of(&mut test(&scratch, ""));
    assert_eq!(in_libtests_words(run.expect_code(0)), under_rustdoc(&scratch));
}

#[test]
fn a_library_that_stable_rustdoc_refuses_is_refused() {
    let source = library(&[("a", "", "let _ = 1;")], "");
    let source = format!("#![cfg_attr(doc, feature(doc_cfg))]\n{source}");
    let scratch = package("doc_feature", "2021", "", &source);
    expect(&mut test(&scratch, ""), "doctests=COMPILE-FAIL").expect_text("E0554");
}

const FEW: &[Doctest] = &[
    ("a", "", "std::fs::write(\"ran\", \"\").unwrap();"),
    ("b", "", "panic!(\"two\\nlines\")"),
    ("c", "", "absent();"),
    ("d", "ignore", "panic!()"),
    ("e", "compile_fail", "absent();"),
];
const OF_FEW: &str = "a=PASS b=FAIL c=COMPILE-FAIL d=SKIP e=PASS";

#[test]
fn rustdoc_runs_them_where_unstable_switches_are_forbidden() {
    let scratch = package("forbidden_docs", "2021", "", &library(FEW, ""));
    // Built first, so that the harness is the same as for the other tests.
    scratch.cargo(&["test", "--no-run"]).expect_code(0);
    let subset = expect(test(&scratch, "").arg(" b (").env("RUSTC_BOOTSTRAP", "-1"), "b=FAIL");
    assert!(!scratch.path("ran").exists(), "{subset}");
    expect(test(&scratch, "").env("RUSTC_BOOTSTRAP", "-1"), OF_FEW);
    assert!(super::builds(&scratch).is_empty());
}

#[cfg(unix)]
#[test]
fn rustdoc_runs_them_if_its_format_is_not_known() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = package("future_docs", "2021", "", &library(FEW, ""));
    let tools = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in\n*output-format*) touch asked; '{tools}/rustdoc' \"$@\" | \
         sed 's/\"format_version\":2/\"format_version\":3/';;\n*) exec '{tools}/rustdoc' \"$@\";;\nesac\n"
    );
    scratch.write("bin/rustdoc", &script);
    std::fs::set_permissions(scratch.path("bin/rustdoc"), PermissionsExt::from_mode(0o755))
        .unwrap();
    let path =
        format!("{}:{tools}:{}", scratch.path("bin").display(), std::env::var("PATH").unwrap());
    expect(test(&scratch, "").env_remove("RUSTUP_TOOLCHAIN").env("PATH", path), OF_FEW);
    assert!(scratch.path("asked").exists() && super::builds(&scratch).is_empty());
}
