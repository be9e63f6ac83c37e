//! The statics that put things in the harness's registry.

use proc_macro::{Ident, Span, TokenStream};

use crate::tokens::{code, parse};

/// The arguments that tell an entry's constructor its name and where it is written.
///
/// They hold a single string, since every pointer in an entry is relocated at each start-up.
fn place(leaf: &str, span: Span) -> String {
    let file = span.file();
    format!(
        "::verdicts::__private::concat!(::verdicts::__private::module_path!(), {:?}), {}, {}, {}, {}",
        format!("::{leaf}{file}"),
        leaf.len(),
        file.len(),
        span.line(),
        span.column(),
    )
}

/// Registers `kind` under the name `leaf`, in the current module.
pub fn register(leaf: &str, span: Span, kind: TokenStream) -> TokenStream {
    register_by("entry", leaf, span, kind)
}

pub fn register_by(constructor: &str, leaf: &str, span: Span, kind: TokenStream) -> TokenStream {
    let template = format!(
        "const _: () = {{ ::verdicts::__register! {{ __VERDICTS_ENTRY = @{constructor}($, $) }} }};"
    );
    code(&template, &[kind, parse(&place(leaf, span))])
}

/// Registers a test that has no annotations, parameters or result, in as few steps as can be.
pub fn register_plain(function: &Ident) -> TokenStream {
    let name = function.to_string();
    // Raw, because the name may be a keyword in this crate's edition and not in the user's.
    let bare = name.trim_start_matches("r#");
    parse(&format!(
        "::verdicts::__register! {{ __VERDICTS_TEST_{bare} = \
         ::verdicts::__private::plain(r#{bare}, r#{bare}, {}) }}",
        place(&name, function.span()),
    ))
}
