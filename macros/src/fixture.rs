//! `#[setup]` and `#[teardown]`.

use proc_macro::{Span, TokenStream, TokenTree};

use crate::arguments::Value;
use crate::function::{Function, Parameter};
use crate::tokens::{Errors, code, comma_separated, is_punct, is_word, optional, stream, string};
use crate::{arguments, entry};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Per {
    Test,
    Worker,
    Run,
    Workspace,
}

impl Per {
    fn is_hosted(self) -> bool {
        matches!(self, Per::Run | Per::Workspace)
    }
}

struct Options {
    per: Per,
    env: Option<(String, Span)>,
    is_lazy: bool,
}

impl Options {
    fn parse(list: TokenStream, known: &[&str], errors: &mut Errors) -> Self {
        let (mut per, mut env, mut is_lazy) = (Per::Test, None, false);
        for argument in arguments::parse(list, "argument", known, errors) {
            if argument.key == "env" {
                env = argument.text("DATABASE_URL", errors);
            } else if argument.key == "lazy" {
                is_lazy = true;
                if !matches!(argument.value, Value::None) {
                    errors.add(argument.span, "`lazy` takes no value");
                }
            } else if let Some((text, span)) = argument.text("worker", errors) {
                match &*text {
                    "test" => {}
                    "worker" => per = Per::Worker,
                    "run" => per = Per::Run,
                    "workspace" => per = Per::Workspace,
                    _ => errors.unknown(
                        span,
                        "scope",
                        &text,
                        &["test", "worker", "run", "workspace"],
                    ),
                }
            }
        }
        Self { per, env, is_lazy: is_lazy || per == Per::Workspace }
    }
}

pub fn expand_setup(list: TokenStream, item: TokenStream) -> TokenStream {
    expand("setup", &["per", "env", "lazy"], list, item, setup)
}

pub fn expand_teardown(list: TokenStream, item: TokenStream) -> TokenStream {
    expand("teardown", &["per"], list, item, teardown)
}

fn expand(
    attribute: &str,
    known: &[&str],
    list: TokenStream,
    mut item: TokenStream,
    kind: fn(&Function, Options, &mut Errors) -> TokenStream,
) -> TokenStream {
    let mut errors = Errors::default();
    let options = Options::parse(list, known, &mut errors);
    if let Some(function) = Function::expect(item.clone(), attribute, &mut errors) {
        let constructor = if options.per == Per::Workspace { "library_entry" } else { "entry" };
        let kind = kind(&function, options, &mut errors);
        let name = &function.name;
        item.extend([entry::register_by(constructor, &name.to_string(), name.span(), kind)]);
    }
    errors.before(item)
}

/// Statements that leave the function's result in `__made`, and what unwraps it in `__unwrap`.
fn call(function: &Function) -> TokenStream {
    let arguments = comma_separated(function.parameters.iter().map(Parameter::fixture));
    let template = "let __made = $; let __unwrap = @Yielded::of(&__made).unwrapper();";
    code(template, &[function.call(arguments, "block_on_shared")])
}

fn setup(function: &Function, options: Options, errors: &mut Errors) -> TokenStream {
    check(function, &options, errors);
    let Options { per, env, is_lazy } = options;
    let output = match per.is_hosted() || is_lazy || can_be_named(&function.output) {
        true if !function.output.is_empty() => stream(&function.output),
        _ => code("()", &[]),
    };
    // Only a hosted setup's pair is a value and a handle. `*` leads past that special case.
    let whole = if per.is_hosted() { "" } else { "*" };
    let split = format!("({whole}@Yielded::by(@Yielded::<$>::NEW.unwrapper())).splitter()");
    let split = code(&split, &[output]);
    let keep = match per {
        Per::Test => code("@Made::for_test(__unwrap(__made)?)", &[]),
        Per::Worker => code("@Made::for_worker(__unwrap(__made)?)", &[]),
        Per::Run | Per::Workspace => code(
            "{ let __split = $; @Textual::of(__split).codec().for_run(__split(__unwrap(__made)?)) }",
            std::slice::from_ref(&split),
        ),
    };
    let parse = per.is_hosted().then(|| {
        code("|__text| @Textual::of($).codec().parse(__text)", std::slice::from_ref(&split))
    });
    let template = format!(
        "@Kind::Setup(@Per::{per:?}, &@Setup {{ make: |__fixtures| {{ $ @Ok($) }}, parse: $, env: $, \
         wants: &[$], gives: || @given_types($), is_lazy: {is_lazy}, file: @file!() }})"
    );
    let env = optional(env.map(|(name, _)| string(&name)));
    code(&template, &[call(function), keep, optional(parse), env, function.wants(), split])
}

fn check(function: &Function, Options { per, env, is_lazy }: &Options, errors: &mut Errors) {
    match env {
        Some((_, span)) if !per.is_hosted() && errors.is_empty() => {
            errors.add(*span, r#"`env` needs `per = "run"` or `per = "workspace"`"#);
        }
        Some((name, span)) if name.is_empty() || name.contains(['=', '\0']) => {
            errors.add(*span, "no environment variable can have this name");
        }
        _ => {}
    }
    let output: String = function.output.iter().map(ToString::to_string).collect();
    let is_empty_result = output
        .split_once('<')
        .is_some_and(|(outer, inner)| outer.ends_with("Result") && inner.starts_with("()"));
    if *is_lazy && (function.returns_nothing() || is_empty_result) {
        let message = "this setup runs only when a test takes its value, so it must return one";
        errors.add(function.name.span(), message);
    }
}

/// Whether a return type can be written in an expression. No test takes one that cannot.
fn can_be_named(output: &[TokenTree]) -> bool {
    output.iter().enumerate().all(|(at, token)| match token {
        TokenTree::Group(group) => can_be_named(&group.stream().into_iter().collect::<Vec<_>>()),
        _ if is_punct(token, '\'') => output.get(at + 1).is_some_and(|it| is_word(it, "static")),
        _ => !is_word(token, "impl") && !is_punct(token, '!'),
    })
}

fn teardown(function: &Function, Options { per, .. }: Options, _: &mut Errors) -> TokenStream {
    let template = format!(
        "@Kind::Teardown(@Per::{per:?}, &@Teardown {{ run: |__fixtures| {{ $ __unwrap(__made) }}, wants: &[$] }})"
    );
    code(&template, &[call(function), function.wants()])
}
