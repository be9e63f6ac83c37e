//! `#[test]`, `#[test_case]`, `#[suite]` and `defaults!`: all that takes annotations.

use std::collections::HashSet;

use proc_macro::{Span, TokenStream};

use crate::annotations::Annotations;
use crate::function::{Function, Parameter};
use crate::stacking::{self, Stack};
use crate::tokens::{
    Errors, as_written, code, comma_separated, is_macro_call, is_punct, optional, single, string,
};
use crate::{arguments, compiler, entry, main_function, serial, snapshots};

pub fn expand(mut stack: Stack, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Some(mut function) = Function::parse(item.clone()) else {
        // rustc only warns of a `#[test]` on a macro's call.
        if !stack.lists.is_empty() || !is_macro_call(item.clone()) {
            errors.add(Span::call_site(), "a test must be a free function");
        }
        return errors.before(item);
    };
    if main_function::is_probe(&function) {
        return item;
    }
    let written_attributes = function.attributes.len();
    stack.absorb(&mut function);
    let mut output = TokenStream::new();
    if !function.parameters.is_empty() {
        output = stack.displace_serial(&mut function);
    }
    if stack.should_wait(&function) {
        output.extend([stack.wait(&function)]);
        return output;
    }

    let mut raw_annotations = take_builtin_attributes(&mut function, &mut errors);
    raw_annotations.append(&mut serial::raw_annotations(&function));
    raw_annotations.extend(stack.keeps());
    let entries = if raw_annotations.is_empty() && stack.lists.is_empty() && is_plain(&function) {
        entry::register_plain(&function.name)
    } else {
        register(&function, stack.lists, raw_annotations, &mut errors)
    };
    let added = added_attributes(&function);
    let is_untouched = added.is_empty() && function.attributes.len() == written_attributes;
    output.extend([if is_untouched { item } else { function.emit(added) }, entries]);
    errors.before(output)
}

pub fn expand_suite(list: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Some(mut function) = Function::expect(item.clone(), "suite", &mut errors) else {
        return errors.before(item);
    };
    let mut stack = Stack::of_attribute(list);
    stack.absorb(&mut function);
    let mut raw_annotations = take_builtin_attributes(&mut function, &mut errors);
    raw_annotations.extend(stack.keeps());
    for list in stack.lists {
        raw_annotations.append(&mut Annotations::parse_raw(list, &mut errors));
    }
    let (name, span) = (function.name.to_string(), function.name.span());
    let mut output = function.emit(TokenStream::new());
    if function.parameters.is_empty() && !function.is("async") && !function.returns_nothing() {
        let template = "@Kind::Suite(&@Mount { raw_annotations: &[$], open: || @mount($()) })";
        let kind = code(template, &[comma_separated(raw_annotations), single(function.name)]);
        output.extend([entry::register(&name, span, kind)]);
    } else {
        errors.add(span, "a suite takes no parameters, is not async, and returns a driver");
    }
    errors.before(output)
}

pub fn expand_defaults(list: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let raw_annotations = comma_separated(Annotations::parse_raw(list, &mut errors));
    let kind = code("@Kind::Defaults(&[$])", &[raw_annotations]);
    errors.before(entry::register("defaults", Span::call_site(), kind))
}

/// Whether it is, and will stay, a `fn()`.
fn is_plain(function: &Function) -> bool {
    function.parameters.is_empty()
        && function.output.is_empty()
        && !function.is("async")
        && !function.is("extern")
        && !function.attributes.iter().any(stacking::may_be_macro)
}

fn added_attributes(function: &Function) -> TokenStream {
    let mut added = TokenStream::new();
    // rustc turns `missing_docs` off for libtest's builds only.
    if function.is("pub") {
        added.extend(code("#[doc(hidden)]", &[]));
    }
    // Clippy spares tests from several lints, and knows them by libtest's marker or by this.
    if compiler::is_clippy_on_tests() {
        added.extend(code(
            "#[cfg(test)] #[allow(clippy::eq_op, clippy::missing_const_for_fn)]",
            &[],
        ));
    }
    // It offers to run the functions that have this attribute once all macros have expanded.
    if compiler::is_rust_analyzer() {
        added.extend(code("#[@core::prelude::v1::test]", &[]));
    }
    added
}

/// Turns `#[ignore]` and `#[should_panic]` into annotations.
fn take_builtin_attributes(function: &mut Function, errors: &mut Errors) -> Vec<TokenStream> {
    let mut raw_annotations = Vec::new();
    let returns_nothing = function.returns_nothing();
    function.attributes.retain(|attribute| {
        if attribute.is("ignore") {
            let reason = attribute.assigned().unwrap_or_else(|| string(""));
            raw_annotations.push(code("@RawAnnotation::Ignore($)", &[reason]));
        } else if attribute.is("should_panic") {
            if !returns_nothing {
                let message = "functions using `#[should_panic]` must return `()`";
                errors.add(attribute.tokens[1].span(), message);
            }
            let expected = attribute.assigned().or_else(|| {
                let parts = arguments::parse(attribute.list(), "argument", &["expected"], errors);
                parts.first()?.expression(r#""text of the panic""#, errors)
            });
            raw_annotations.push(code("@RawAnnotation::ShouldPanic($)", &[optional(expected)]));
        } else {
            return true;
        }
        false
    });
    raw_annotations
}

struct Case {
    name: Option<(String, Span)>,
    values: Vec<TokenStream>,
    raw_annotations: Vec<TokenStream>,
    span: Span,
}

impl Case {
    /// Adds the cases that one attribute declares. Those of a named matrix are numbered.
    fn add_all(annotations: Annotations, span: Span, cases: &mut Vec<Self>) {
        let Annotations { raw_annotations, name, args, is_matrix } = annotations;
        for (number, values) in (1..).zip(args.map_or(vec![Vec::new()], |(cases, _)| cases)) {
            let name = match &name {
                Some((name, span)) if is_matrix => Some((format!("{name}_{number}"), *span)),
                name => name.clone(),
            };
            cases.push(Self { name, values, raw_annotations: raw_annotations.clone(), span });
        }
    }
}

/// One entry for each parametrised case, or else one for the function.
fn register(
    function: &Function,
    lists: Vec<TokenStream>,
    mut common: Vec<TokenStream>,
    errors: &mut Errors,
) -> TokenStream {
    // libtest passes over a test inside a function's body, so what it would compile is checked.
    let is_for_libtest = lists.is_empty() && function.parameters.is_empty();
    let type_name = is_for_libtest.then(|| code("@type_name($)", &[single(function.name.clone())]));
    let (type_name, may_branch) = (optional(type_name), may_branch(function));
    let template = format!(
        "@Kind::Test(&@Function {{ raw_annotations: &[$ $], run: |__fixtures| $, type_name: $, $, may_branch: {may_branch} }})"
    );

    let (mut cases, mut is_parametrised) = (Vec::new(), false);
    for list in lists {
        let mut annotations = Annotations::parse(list, errors);
        is_parametrised |= annotations.case_span().is_some();
        match annotations.case_span() {
            Some(span) => Case::add_all(annotations, span, &mut cases),
            None => common.append(&mut annotations.raw_annotations),
        }
    }
    let common = comma_separated(common);
    let entry = |leaf: &str, span, own: Vec<TokenStream>, run, inputs| {
        let parts = [comma_separated(own), common.clone(), run, type_name.clone(), inputs];
        entry::register(leaf, span, code(&template, &parts))
    };
    let name = function.name.to_string();
    if !is_parametrised {
        let fixtures = function.parameters.iter().map(Parameter::fixture).collect();
        let inputs = inputs(function.wants(), "");
        return entry(&name, function.name.span(), Vec::new(), body(function, fixtures), inputs);
    }

    let (mut entries, mut names) = (Vec::new(), HashSet::new());
    let has_snapshots = snapshots::are_in(function.body());
    for (index, Case { name: own_name, values, raw_annotations, span }) in
        cases.into_iter().enumerate()
    {
        let (own_name, name_span) = own_name.unwrap_or((format!("case_{}", index + 1), span));
        let leaf = format!("{name}::{own_name}");
        if !names.insert(leaf.clone()) {
            errors.add(name_span, format!("`{name}` has two cases named `{own_name}`"));
        }
        match interleave(function, values) {
            Ok((arguments, inputs)) if has_snapshots => {
                let copy = snapshots::copy(function, &own_name, index + 1);
                // The original is named so that it is not dead code, and never called.
                let parts = [
                    copy.emit(TokenStream::new()),
                    body(function, arguments.clone()),
                    body(&copy, arguments),
                ];
                let run = code("{ $ if false { $ } else { $ } }", &parts);
                entries.push(entry(&leaf, span, raw_annotations, run, inputs));
            }
            Ok((arguments, inputs)) => {
                entries.push(entry(&leaf, span, raw_annotations, body(function, arguments), inputs))
            }
            Err(message) => errors.add(span, message),
        }
    }
    entries.into_iter().collect()
}

/// The fields of a `Function` for the types that it takes from setups, and for its case's values
/// as a failure shows them.
fn inputs(wants: TokenStream, shown: &str) -> TokenStream {
    code("wants: &[$], arguments: $", &[wants, string(shown)])
}

/// Deals a case's values to the parameters that no fixture could be meant for, and any that are
/// left to the first references. The other parameters get fixtures.
///
/// Returns the call's arguments, and its [`inputs`].
fn interleave(
    function: &Function,
    values: Vec<TokenStream>,
) -> Result<(Vec<TokenStream>, TokenStream), String> {
    let Function { name, parameters, .. } = function;
    let least = parameters.iter().filter(|parameter| parameter.needs_argument()).count();
    let most = parameters.iter().filter(|parameter| !parameter.is_context()).count().max(least);
    let given = values.len();
    if given < least || given > most {
        let (bound, wanted) = if given < least { ("at least", least) } else { ("at most", most) };
        let bound = if least == most { "exactly" } else { bound };
        return Err(format!(
            "wrong number of args: `{name}` takes {bound} {wanted}, and this case gives {given} \
             (a parametrised test takes its fixtures by reference)"
        ));
    }
    let (mut spare, mut values) = (given - least, values.into_iter());
    let (mut arguments, mut shown, mut wants) = (Vec::new(), Vec::new(), Vec::new());
    for parameter in parameters {
        let takes_spare = spare > 0 && !parameter.needs_argument() && !parameter.is_context();
        spare -= usize::from(takes_spare);
        let value = if takes_spare || parameter.needs_argument() { values.next() } else { None };
        if let Some(value) = &value {
            shown.push(format!("{} = {}", parameter.label(), as_written(value.clone())));
        } else {
            wants.push(parameter.wanted());
        }
        arguments.push(value.unwrap_or_else(|| parameter.fixture()));
    }
    Ok((arguments, inputs(comma_separated(wants), &shown.join(", "))))
}

fn body(function: &Function, arguments: Vec<TokenStream>) -> TokenStream {
    let call = function.call(comma_separated(arguments), "block_on");
    // Anything after a call that never returns would be reported as unreachable.
    let template = if matches!(&function.output[..], [never] if is_punct(never, '!')) {
        "$"
    } else {
        "{ let __returned = $; @Ok(@Returned::of(&__returned).ending(__returned)) }"
    };
    code(template, &[call])
}

/// Whether it can have subtests: through a context, or by returning several `bool`s.
fn may_branch(function: &Function) -> bool {
    let output: String = function.output.iter().map(ToString::to_string).collect();
    function.parameters.iter().any(Parameter::is_context)
        || output.contains("[bool")
        || output.contains("Vec<bool")
}
