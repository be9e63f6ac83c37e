//! `main!`, with its guards against a half-done set-up, and `#[replace_main]`.

use std::{env, fs};

use proc_macro::{Delimiter, Ident, Span, TokenStream};

use crate::compiler::{self, CommandLine};
use crate::function::Function;
use crate::tokens::{
    Errors, as_group, code, comma_separated, flatten, is_macro_call, is_punct, is_word, optional,
    single, string, string_value,
};
use crate::{arguments, entry};

const NO_HARNESS_SETTING: &str = "\
this target is still built for the stock test harness, which would not run its tests. \
In Cargo.toml, add `harness = false` to its [lib], [[test]] or [[bin]] section";

const NO_IMPORT: &str = "\
`#[test]` is still the built-in attribute here, so rustc would silently delete every test. \
At the crate's root, add `#[cfg(test)] #[macro_use(test, test_case)] extern crate verdicts as core;`";

const NO_STAND_IN: &str = "\
verdicts does not stand in for `core` here, so rustc would silently delete the tests of \
`#[tokio::test]` and its kin. Add `as core`: \
`#[cfg(test)] #[macro_use(test, test_case)] extern crate verdicts as core;`";

const NO_PROGRAM: &str = "\
`#![crate_type]` keeps this target from being a program, so cargo would run an old one, or none. \
Delete the attribute: cargo passes the type itself";

/// The built-in attribute deletes each probe, which uncovers the fallback of the same name.
/// `#[test_case]` is there so that its import counts as used.
const PROBES: &str = "
    mod fallback {
        pub(super) const fn __verdicts_probe_import() -> bool { false }
        pub(super) const fn __verdicts_probe_stand_in() -> bool { false }
    }
    use self::fallback::*;
    #[test] #[test_case] const fn __verdicts_probe_import() {}
    #[::core::prelude::v1::test] const fn __verdicts_probe_stand_in() {}
    const _: () = {
        if @has_size(&__verdicts_probe_import()) { @panic!($) }
        if @has_size(&__verdicts_probe_stand_in()) { @panic!($) }
    };";

/// The real built-in attribute, which keeps its function only in a build for libtest.
const HARNESS_GUARD: &str = "#[@core::prelude::v1::test] fn guard() { @compile_error!($); }";

/// The probes are in a module of their own, out of reach of a `use test_log::test` at the root.
const MAIN: &str = r#"
    mod __verdicts_main {
        pub(crate) struct Proof;
        impl @SetUp<Proof> for () {}
        $ $
    }
    fn $() {
        @main(@Main {
            options: $,
            filter: $,
            doctests: $,
            features: &[$],
            triple: $,
            manifest_dir: @Path::new(@option_env!("CARGO_MANIFEST_DIR").unwrap_or(".")),
            build: @Build {
                directory: $,
                manifest_dir: @option_env!("CARGO_MANIFEST_DIR").unwrap_or("."),
                out_dir: $,
                command: $,
                variables: &[$],
                is_nightly: @IS_NIGHTLY,
            },
            builtin_tests: $,
            package: @option_env!("CARGO_PKG_NAME"),
            bin_name: @option_env!("CARGO_BIN_NAME"),
            has_tmpdir: @option_env!("CARGO_TARGET_TMPDIR").is_some(),
            module: @module_path!(),
            file: @file!(),
            hooks: $,
        })
    }"#;

/// Naming the program's `main` keeps it, and all that it calls, from being dead code.
const SET_ASIDE: &str = "const _: () = { $ let _ = $; };";

pub fn is_probe(function: &Function) -> bool {
    function.is("const") && function.name.to_string().starts_with("__verdicts_probe_")
}

pub fn expand(list: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let (mut options, mut filter, mut doctests, mut builtin_tests) = (None, None, None, true);
    let known = ["options", "filter", "doctests", "builtin_tests"];
    for argument in arguments::parse(list, "argument", &known, &mut errors) {
        match &*argument.key {
            "options" => options = argument.expression(r#""--timeout=60s""#, &mut errors),
            "filter" => filter = argument.expression("Filter::not_red()", &mut errors),
            "doctests" => doctests = argument.expression("true", &mut errors),
            _ => match argument.expression("false", &mut errors).map(|v| v.to_string().parse()) {
                Some(Ok(value)) => builtin_tests = value,
                Some(Err(_)) => argument.expected(" = false", &mut errors),
                None => {}
            },
        }
    }

    let command_line = CommandLine::read();
    let mut guards = TokenStream::new();
    // rust-analyzer keeps every test, as libtest's build does, and would show false errors.
    if !compiler::is_rust_analyzer() {
        if builtin_tests {
            guards.extend(code(PROBES, &[string(NO_IMPORT), string(NO_STAND_IN)]));
        }
        // `cargo verdicts check` builds for libtest on purpose, to list the tests that escaped.
        if !command_line.has_cfg("verdicts_check") {
            guards.extend(code(HARNESS_GUARD, &[string(NO_HARNESS_SETTING)]));
        }
        if !command_line.sets_crate_type() && is_in_library() {
            errors.add(Span::call_site(), NO_PROGRAM);
        }
    }
    // The hooks are built against the toolchain's own std.
    let mut hooks = optional(None);
    if !compiler::is_rust_analyzer() {
        guards.extend(code("::verdicts::__defer_constructors!();", &[]));
        if !command_line.builds_std() {
            hooks = code("::verdicts::__std_hooks!()", &[]);
        }
    }
    let parts = [
        guards,
        entry::register("main", Span::call_site(), code("@Kind::Marker", &[])),
        // rust-analyzer would offer to `cargo run` a `main`, which no test target allows.
        code(if compiler::is_rust_analyzer() { "__verdicts_start" } else { "main" }, &[]),
        options.unwrap_or_else(|| string("")),
        optional(filter.map(|filter| code("|| $", &[filter]))),
        // Without the argument, nothing names the code that runs doctests, and none is linked.
        doctests.map_or(optional(None), |wanted| code("@doctests_if($)", &[wanted])),
        comma_separated(command_line.features().map(string)),
        optional(command_line.target().map(string)),
        string(&env::current_dir().unwrap_or_default().to_string_lossy()),
        string(command_line.out_dir().unwrap_or_default()),
        string(&command_line.lines()),
        comma_separated(
            compiler::build_variables()
                .map(|(name, it)| code("($, $)", &[string(&name), string(&it)])),
        ),
        code(&builtin_tests.to_string(), &[]),
        hooks,
    ];
    errors.before(code(MAIN, &parts))
}

/// Whether the attributes at the top of this file give the crate a type, and not `bin`.
fn is_in_library() -> bool {
    let text = Span::call_site().local_file().and_then(|file| fs::read_to_string(file).ok());
    // Unoptimised, a search for one character is far quicker than one for a word.
    let Some(text) =
        text.filter(|it| it.match_indices('!').any(|(at, _)| it[at..].starts_with("![crate_type")))
    else {
        return false;
    };
    let tokens = flatten(text.parse().unwrap_or_default());
    let types: Vec<_> = (tokens.chunks_exact(3))
        .take_while(|attribute| is_punct(&attribute[0], '#') && is_punct(&attribute[1], '!'))
        .filter_map(|attribute| {
            match &flatten(as_group(&attribute[2], Delimiter::Bracket)?.stream())[..] {
                [name, _, value @ ..] if is_word(name, "crate_type") => string_value(value),
                _ => None,
            }
        })
        .collect();
    !types.is_empty() && !types.iter().any(|it| it == "bin")
}

pub fn expand_replace(list: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    if let Some(first) = list.into_iter().next() {
        errors.add(first.span(), "`#[replace_main]` takes no arguments");
    }
    // A program may also import its `main`, or have a macro write it.
    let is_import = flatten(item.clone()).iter().any(|token| is_word(token, "use"));
    if Function::parse(item.clone()).is_none() && (is_import || is_macro_call(item.clone())) {
        let name = single(Ident::new("main", Span::call_site()));
        return errors.before(code(SET_ASIDE, &[item, name]));
    }
    let Some(mut function) = Function::expect(item.clone(), "replace_main", &mut errors) else {
        return errors.before(item);
    };
    // There `main!` defines no `main`, so the program's own keeps its run button.
    if compiler::is_rust_analyzer() {
        return errors.before(item);
    }
    function.make_private();
    let parts = [function.emit(TokenStream::new()), single(function.name)];
    errors.before(code(SET_ASIDE, &parts))
}
