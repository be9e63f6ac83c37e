//! Reading and writing tokens.
//!
//! Macros run unoptimised, once for every test, so nothing here builds a syntax tree.

use proc_macro::{Delimiter, Group, Ident, Literal, Punct, Spacing, Span, TokenStream, TokenTree};

/// Parses `template`, in which `@` stands for the harness's private module and each `$` for the
/// next of `parts`.
pub fn code(template: &str, parts: &[TokenStream]) -> TokenStream {
    let parsed = parse(&template.replace('@', "::verdicts::__private::"));
    if parts.is_empty() { parsed } else { substitute(parsed, &mut parts.iter()) }
}

pub fn parse(text: &str) -> TokenStream {
    text.parse().expect("generated code has balanced delimiters")
}

fn substitute(template: TokenStream, parts: &mut std::slice::Iter<TokenStream>) -> TokenStream {
    let mut output = Vec::new();
    for token in template {
        match token {
            TokenTree::Group(group) => {
                output.push(Group::new(group.delimiter(), substitute(group.stream(), parts)).into())
            }
            _ if is_punct(&token, '$') => {
                output.extend(parts.next().expect("a part for each `$`").clone());
            }
            _ => output.push(token),
        }
    }
    output.into_iter().collect()
}

pub fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

pub fn single(token: impl Into<TokenTree>) -> TokenStream {
    token.into().into()
}

pub fn string(text: &str) -> TokenStream {
    single(Literal::string(text))
}

pub fn comma_separated(items: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    items.into_iter().flat_map(|item| [item, single(Punct::new(',', Spacing::Alone))]).collect()
}

/// An expression of type `Option`.
pub fn optional(value: Option<TokenStream>) -> TokenStream {
    value.map_or_else(|| code("@None", &[]), |value| code("@Some($)", &[value]))
}

/// The top level of `input`, without the invisible groups that `macro_rules!` puts around
/// its fragments.
pub fn flatten(input: TokenStream) -> Vec<TokenTree> {
    let mut tokens = Vec::new();
    for token in input {
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                tokens.append(&mut flatten(group.stream()));
            }
            _ => tokens.push(token),
        }
    }
    tokens
}

pub fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

pub fn is_word(token: &TokenTree, wanted: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident.to_string() == wanted)
}

pub fn as_group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

/// How the token at `at` changes the depth of angle brackets in a type.
pub fn angle_step(tokens: &[TokenTree], at: usize) -> i32 {
    let ends_arrow = at > 0 && is_punct(&tokens[at - 1], '-');
    i32::from(is_punct(&tokens[at], '<')) - i32::from(is_punct(&tokens[at], '>') && !ends_arrow)
}

/// What a list holds, which decides whether a `<` opens a bracket or compares.
#[derive(Clone, Copy, PartialEq)]
pub enum Items {
    Expressions,
    Types,
}

/// Splits at the commas that are outside generic arguments and closures' parameters.
pub fn split(list: TokenStream, items: Items) -> Vec<Vec<TokenTree>> {
    let tokens: Vec<_> = list.into_iter().collect();
    let mut parts = Vec::new();
    let (mut start, mut depth, mut in_closure_head) = (0, 0, false);
    for (at, token) in tokens.iter().enumerate() {
        let previous = tokens[start..at].last();
        let starts_operand = previous.is_none_or(|previous| match previous {
            TokenTree::Punct(punct) => {
                punct.spacing() == Spacing::Alone && !matches!(punct.as_char(), '?' | '>')
                    || matches!(punct.as_char(), ':' | '&' | '!')
            }
            _ => is_word(previous, "move"),
        });
        if items == Items::Types || depth > 0 || (starts_operand && is_punct(token, '<')) {
            depth += angle_step(&tokens, at);
        }
        if is_punct(token, '|') {
            in_closure_head = !in_closure_head && starts_operand;
        } else if is_punct(token, ',') && depth == 0 && !in_closure_head {
            parts.push(tokens[start..at].to_vec());
            start = at + 1;
        }
    }
    if start < tokens.len() {
        parts.push(tokens[start..].to_vec());
    }
    parts
}

/// The text of `tokens` with a space only where the source has one, unlike `to_string`.
pub fn as_written(tokens: TokenStream) -> String {
    let (mut text, mut end) = (String::new(), None);
    for token in flatten(tokens) {
        let span = token.span();
        if end.is_some_and(|end| end != (span.line(), span.column())) {
            text.push(' ');
        }
        text += &token.to_string().replace('\n', " ");
        end = Some((span.end().line(), span.end().column()));
    }
    text
}

/// The value of `tokens`, if they are one string literal.
pub fn string_value(tokens: &[TokenTree]) -> Option<String> {
    match &flatten(stream(tokens))[..] {
        [TokenTree::Literal(literal)] => unquote(&literal.to_string()),
        _ => None,
    }
}

fn unquote(literal: &str) -> Option<String> {
    if let Some(raw) = literal.strip_prefix('r') {
        return Some(raw.trim_matches('#').strip_prefix('"')?.strip_suffix('"')?.to_owned());
    }
    let mut rest = literal.strip_prefix('"')?.strip_suffix('"')?;
    let mut value = String::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        value.push_str(plain);
        let (kind, after) = escaped.split_at_checked(1)?;
        let digits;
        (digits, rest) = match kind {
            "x" => after.split_at_checked(2)?,
            "u" => after.strip_prefix('{')?.split_once('}')?,
            "\n" => ("", after.trim_ascii_start()),
            _ => ("", after),
        };
        match kind {
            "x" | "u" => {
                value.push(char::from_u32(u32::from_str_radix(&digits.replace('_', ""), 16).ok()?)?)
            }
            "n" => value.push('\n'),
            "r" => value.push('\r'),
            "t" => value.push('\t'),
            "0" => value.push('\0'),
            "\n" => {}
            _ => value.push_str(kind),
        }
    }
    Some(value + rest)
}

/// Mistakes in a macro's input. They are reported together, each on its own token.
#[derive(Default)]
pub struct Errors(Vec<TokenTree>);

impl Errors {
    pub fn add(&mut self, span: Span, message: impl AsRef<str>) {
        let message = TokenTree::from(Literal::string(message.as_ref()));
        // Unqualified, because no one path to it works with a user's span in every edition.
        for mut token in [
            TokenTree::from(Ident::new("compile_error", span)),
            Punct::new('!', Spacing::Alone).into(),
            Group::new(Delimiter::Brace, message.into()).into(),
        ] {
            token.set_span(span);
            self.0.push(token);
        }
    }

    /// Reports that `found` is no `what`, naming the nearest that is, or else all of them.
    pub fn unknown(&mut self, span: Span, what: &str, found: &str, known: &[&str]) {
        let lower = found.to_lowercase();
        let nearest = known
            .iter()
            .map(|name| (strsim::osa_distance(&lower, name), name))
            .filter(|(distance, name)| *distance <= name.len().max(found.len()).div_ceil(3))
            .min_by_key(|(distance, _)| *distance);
        let hint = match nearest {
            Some((_, name)) => format!("did you mean `{name}`?"),
            None => format!("expected one of `{}`", known.join("`, `")),
        };
        self.add(span, format!("unknown {what} `{found}`; {hint}"));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The errors, and then `output`, which lets an editor go on analysing the item.
    pub fn before(self, output: TokenStream) -> TokenStream {
        if self.is_empty() { output } else { self.0.into_iter().chain(output).collect() }
    }
}

pub fn is_macro_call(item: TokenStream) -> bool {
    flatten(item).iter().rev().take(3).any(|token| is_punct(token, '!'))
}

#[cfg(test)]
mod tests {
    use super::unquote;

    #[test]
    fn string_literals_are_read_as_rustc_reads_them() {
        macro_rules! same {
            ($($literal:literal)*) => {
                $(assert_eq!(unquote(stringify!($literal)).as_deref(), Some($literal));)*
            };
        }
        same!("" "1.5s" "é\t\"\\n\'" "\x41\u{1_F600}\0\r\n" r"a\b" r##"#"a"#"## "a\
              b");
        for other in ["1", "b\"a\"", "'a'", "c\"a\""] {
            assert_eq!(unquote(other), None);
        }
    }
}
