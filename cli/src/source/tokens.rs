//! A file's tokens, each with its place in the text.

use std::ops::Range;

use anyhow::{Result, anyhow};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

#[derive(Clone)]
pub struct Token {
    /// A word, a literal, a sign or `::`; for a group, its opening bracket.
    pub text: String,
    pub range: Range<usize>,
    /// What a group holds.
    pub inside: Vec<Token>,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    /// The value of a string literal, as far as a path or a feature's name needs it.
    pub fn string(&self) -> Option<String> {
        match self.text.strip_prefix('r') {
            Some(raw) => Some(unquoted(raw.trim_matches('#'))?.into()),
            None => Some(unquoted(&self.text)?.replace(r"\\", r"\")),
        }
    }

    /// Whether this token, or any inside it, passes the test.
    pub fn any(&self, test: &impl Fn(&str) -> bool) -> bool {
        test(&self.text) || self.inside.iter().any(|token| token.any(test))
    }
}

fn unquoted(text: &str) -> Option<&str> {
    text.strip_prefix('"')?.strip_suffix('"')
}

/// From the start of the first token to the end of the last.
pub fn span(tokens: &[Token]) -> Range<usize> {
    let ends = tokens.first().zip(tokens.last());
    ends.map_or(0..0, |(first, last)| first.range.start..last.range.end)
}

pub fn starts_with(tokens: &[Token], texts: &[&str]) -> bool {
    tokens.len() >= texts.len() && tokens.iter().zip(texts).all(|(token, text)| token.is(text))
}

pub fn lex(text: &str) -> Result<Vec<Token>> {
    let is_shebang = text.strip_prefix("#!").is_some_and(|rest| {
        !rest.trim_start().starts_with('[') && !rest.trim_start().starts_with("//")
    });
    let start = if is_shebang { text.find('\n').unwrap_or(text.len()) } else { 0 };
    let tokens = match text[start..].parse() {
        Ok(stream) => Ok(convert(stream, start)),
        Err(error) => Err(anyhow!("not Rust at line {}", error.span().start().line)),
    };
    // proc-macro2 would keep every text that it has ever read.
    proc_macro2::extra::invalidate_current_thread_spans();
    tokens
}

fn convert(stream: TokenStream, offset: usize) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for tree in stream {
        let bytes = tree.span().byte_range();
        let range = bytes.start + offset..bytes.end + offset;
        let (text, inside) = match tree {
            TokenTree::Group(group) => {
                let opening = match group.delimiter() {
                    Delimiter::Brace => "{",
                    Delimiter::Bracket => "[",
                    Delimiter::Parenthesis | Delimiter::None => "(",
                };
                (opening.into(), convert(group.stream(), offset))
            }
            other => (other.to_string(), Vec::new()),
        };
        match tokens.last_mut() {
            Some(last) if text == ":" && last.is(":") && last.range.end == range.start => {
                (last.text, last.range.end) = ("::".into(), range.end);
            }
            _ => tokens.push(Token { text, range, inside }),
        }
    }
    tokens
}
