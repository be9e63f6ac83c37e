//! `#[setup]` and `#[teardown]`.

use proc_macro::{Span, TokenStream};

use crate::function::{Function, Parameter};
use crate::tokens::{Errors, code, comma_separated, optional, stream, string};
use crate::{arguments, entry};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Per {
    Test,
    Worker,
    Run,
}

struct Options {
    per: Per,
    env: Option<(String, Span)>,
}

impl Options {
    fn parse(list: TokenStream, known: &[&str], errors: &mut Errors) -> Self {
        let (mut per, mut env) = (Per::Test, None);
        for argument in arguments::parse(list, "argument", known, errors) {
            if argument.key == "env" {
                env = argument.text("DATABASE_URL", errors);
            } else if let Some((text, span)) = argument.text("worker", errors) {
                match &*text {
                    "test" => {}
                    "worker" => per = Per::Worker,
                    "run" => per = Per::Run,
                    _ => errors.unknown(span, "scope", &text, &["test", "worker", "run"]),
                }
            }
        }
        Self { per, env }
    }
}

pub fn expand_setup(list: TokenStream, item: TokenStream) -> TokenStream {
    expand("setup", &["per", "env"], list, item, setup)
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
        let kind = kind(&function, options, &mut errors);
        item.extend([entry::register(&function.name.to_string(), function.name.span(), kind)]);
    }
    errors.before(item)
}

/// Statements that leave the function's result in `__made`, and what unwraps it in `__unwrap`.
fn call(function: &Function) -> TokenStream {
    let arguments = comma_separated(function.parameters.iter().map(Parameter::fixture));
    let template = "let __made = $; let __unwrap = @Yielded::of(&__made).unwrapper();";
    code(template, &[function.call(arguments, "block_on_lasting")])
}

fn setup(function: &Function, Options { per, env }: Options, errors: &mut Errors) -> TokenStream {
    match &env {
        Some((_, span)) if per != Per::Run && errors.is_empty() => {
            errors.add(*span, r#"`env` needs `per = "run"`"#);
        }
        Some((name, span)) if name.is_empty() || name.contains(['=', '\0']) => {
            errors.add(*span, "no environment variable can have this name");
        }
        _ => {}
    }
    let keep = match per {
        Per::Test => "@Made::for_test(__unwrap(__made)?)",
        Per::Worker => "@Made::for_worker(__unwrap(__made)?)",
        Per::Run => "@Textual::of(__unwrap).codec().for_run(__unwrap(__made)?)",
    };
    let parse = (per == Per::Run).then(|| {
        let output =
            if function.output.is_empty() { code("()", &[]) } else { stream(&function.output) };
        code(
            "|__text| @Textual::of(@Yielded::<$>::NEW.unwrapper()).codec().parse(__text)",
            &[output],
        )
    });
    let template = format!(
        "@Kind::Setup(@Per::{per:?}, &@Setup {{ make: |__fixtures| {{ $ @Ok({keep}) }}, parse: $, env: $ }})"
    );
    code(
        &template,
        &[call(function), optional(parse), optional(env.map(|(name, _)| string(&name)))],
    )
}

fn teardown(function: &Function, Options { per, .. }: Options, _: &mut Errors) -> TokenStream {
    let wants =
        function.parameters.iter().map(|wanted| code("@TypeId::of::<$>", &[wanted.fixture_type()]));
    let template = format!(
        "@Kind::Teardown(@Per::{per:?}, &@Teardown {{ run: |__fixtures| {{ $ __unwrap(__made) }}, wants: &[$] }})"
    );
    code(&template, &[call(function), comma_separated(wants)])
}
