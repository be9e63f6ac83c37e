//! Assertions on strings of any kind.

use std::borrow::Cow;
use std::ffi::{CStr, CString};
use std::rc::Rc;
use std::sync::Arc;

use crate::diff;

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a string",
    note = "give a `str`, a `CStr` or bytes, owned or borrowed"
)]
pub trait Text {
    fn content(&self) -> Content<'_>;
}

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Characters(&'a str),
    Bytes(&'a [u8]),
}

macro_rules! texts {
    ($([$($generics:tt)*] $text:ty => |$it:ident| $content:expr;)*) => {$(
        impl<$($generics)*> Text for $text {
            fn content(&self) -> Content<'_> {
                let $it = self;
                $content
            }
        }
    )*};
}
texts! {
    [] str => |it| Content::Characters(it);
    [] String => |it| Content::Characters(it);
    [] CStr => |it| Content::Bytes(it.to_bytes());
    [] CString => |it| Content::Bytes(it.to_bytes());
    [] [u8] => |it| Content::Bytes(it);
    [] Vec<u8> => |it| Content::Bytes(it);
    [const N: usize] [u8; N] => |it| Content::Bytes(it);
    [T: Text + ?Sized] &T => |it| T::content(it);
    [T: Text + ?Sized] &mut T => |it| T::content(it);
    [T: Text + ?Sized] Box<T> => |it| T::content(it);
    [T: Text + ?Sized] Rc<T> => |it| T::content(it);
    [T: Text + ?Sized] Arc<T> => |it| T::content(it);
    [T: Text + ToOwned + ?Sized] Cow<'_, T> => |it| T::content(it);
}

impl<'a> Content<'a> {
    /// All of it, or its first `prefix` characters or bytes.
    fn start(self, prefix: Option<usize>, by_character: bool) -> &'a [u8] {
        let (bytes, end) = match self {
            Content::Characters(text) if by_character => {
                (text.as_bytes(), prefix.and_then(|count| Some(text.char_indices().nth(count)?.0)))
            }
            Content::Characters(text) => (text.as_bytes(), prefix),
            Content::Bytes(bytes) => (bytes, prefix),
        };
        end.and_then(|end| bytes.get(..end)).unwrap_or(bytes)
    }
}

/// What there is to say if the strings are not as `equal` claims.
pub fn check_strings(
    equal: bool,
    actual: &(impl Text + ?Sized),
    expected: &(impl Text + ?Sized),
    prefix: Option<usize>,
) -> Option<String> {
    check(equal, [actual.content(), expected.content()], prefix)
}

fn check(equal: bool, both: [Content; 2], prefix: Option<usize>) -> Option<String> {
    let by_character = matches!(both, [Content::Characters(_), Content::Characters(_)]);
    let [actual, expected] = both.map(|text| text.start(prefix, by_character));
    match (actual == expected, equal) {
        (false, true) => {
            let lines = match (str::from_utf8(expected), str::from_utf8(actual)) {
                (Ok(expected), Ok(actual)) => diff::lines(expected, actual),
                _ => diff::lines(&escaped(expected), &escaped(actual)),
            };
            let at = diff::shared_bytes(actual, expected);
            Some(format!("they first differ at byte {at}\n{lines}"))
        }
        (true, false) => {
            const SHOWN: usize = 200;
            let verb = if prefix.is_some() { "start with" } else { "are" };
            let text = String::from_utf8_lossy(&actual[..actual.len().min(SHOWN)]);
            let cut = if actual.len() > SHOWN { "…" } else { "" };
            Some(format!("both {verb} {text:?}{cut}"))
        }
        _ => None,
    }
}

/// Text that differs wherever the bytes do.
fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += &chunk.valid().replace('\\', r"\\");
        text += &chunk.invalid().escape_ascii().to_string();
    }
    text
}
