//! Gives each parametrised case its own unnamed snapshots.
//!
//! insta names them after the function that they are written in, so each case runs a copy of the
//! function under a name of its own. A suffix in insta's settings would rename named ones too.

use proc_macro::{Ident, Spacing, Span, TokenStream, TokenTree};

use crate::function::Function;

/// Whether it calls a macro such as `assert_snapshot!`, or a user's `snap!`.
pub fn are_in(tokens: TokenStream) -> bool {
    let mut previous: Option<TokenTree> = None;
    tokens.into_iter().any(|token| match (previous.replace(token.clone()), token) {
        // `snapshot != other` has a `!` too, which is joined to what follows.
        (Some(TokenTree::Ident(name)), TokenTree::Punct(bang)) => {
            bang == '!' && bang.spacing() == Spacing::Alone && name.to_string().contains("snap")
        }
        (_, TokenTree::Group(group)) => are_in(group.stream()),
        _ => false,
    })
}

/// `function` as `function__case`. A case whose name does not fit in a file's gains its number.
pub fn copy(function: &Function, case: &str, number: usize) -> Function {
    let fits = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '_');
    let mut case = case.to_owned();
    if !case.chars().all(fits) {
        case = format!("{}_{number}", case.to_ascii_lowercase().replace(|it| !fits(it), "_"));
    }
    let name = format!("{}__{case}", function.name.to_string().trim_start_matches("r#"));
    function.renamed(Ident::new(&name, Span::call_site()))
}
