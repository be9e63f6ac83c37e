//! The spellings that may lead to rustc's own `#[test]` or `#[bench]`.
//!
//! A false match only costs a compilation. Most files are ruled out by a text search, and never
//! tokenised.

use super::lexer;
use crate::sys::occurrences;

pub struct Suspect {
    offset: usize,
    /// Whether only its own file, and the macros called there, decide what it does.
    pub is_local: bool,
}

impl Suspect {
    pub fn line(&self, text: &str) -> usize {
        text[..self.offset].matches('\n').count() + 1
    }
}

pub struct Search {
    pub benchmarks: bool,
    /// Whether even a plain `#[test]` is the built-in one.
    pub plain_tests: bool,
}

impl Search {
    pub fn run(&self, text: &str) -> Vec<Suspect> {
        let may_have_bench = || {
            occurrences(text, "bench").any(|at| starts(&text[at + "bench".len()..], &["]", ")"]))
        };
        if !(self.plain_tests || may_name_prelude(text) || (self.benchmarks && may_have_bench())) {
            return Vec::new();
        }
        scan(text, &|before, rest, in_macro| {
            let is_local = match (before, rest) {
                // What `cargo verdicts init` writes.
                ([.., "not", "(", "test", ")", ","], ["no_implicit_prelude", ..]) => return None,
                (_, ["no_implicit_prelude", ..]) => !covers_other_files(before, rest),
                ([.., "[" | "," | ":"], ["bench", "]" | ")", ..]) if self.benchmarks => true,
                ([.., "#"], ["[", path @ ..]) if self.plain_tests && makes_tests(path) => true,
                (_, [edition, after @ ..]) if is_edition(edition) && !is_ours(before) => {
                    match after {
                        [":", ":", "test", "]" | ")", ..] => true,
                        // An import may be used anywhere.
                        [":", ":", "test", ..] | ["as", ..] => false,
                        [":", ":", "{", list @ ..] if imports_test(list) => false,
                        _ => return None,
                    }
                }
                _ => return None,
            };
            Some(is_local && !in_macro)
        })
    }
}

/// Where a macro's definition, or a `quote!`, has the attribute's path through `std`.
pub fn in_exported_macro(text: &str) -> Option<Suspect> {
    let judge = |before: &[&str], rest: &[&str], in_macro: bool| {
        let is_std = matches!(before, [.., "std", ":", ":", "prelude", ":", ":"]);
        (in_macro && is_std && matches!(rest, [_, ":", ":", "test", ..])).then_some(false)
    };
    if may_name_prelude(text) { scan(text, &judge).into_iter().next() } else { None }
}

/// Is given the tokens before a point, those from it on, and whether it is in a macro's input or
/// definition. Returns [`Suspect::is_local`].
type Judge<'a> = &'a dyn Fn(&[&str], &[&str], bool) -> Option<bool>;

fn scan(text: &str, judge: Judge) -> Vec<Suspect> {
    let (tokens, mut suspects) = (lexer::tokens(text), Vec::new());
    // For each open bracket, whether it is in a macro.
    let mut open = Vec::new();
    for (at, &token) in tokens.iter().enumerate() {
        let ((before, rest), in_macro) = (tokens.split_at(at), matches!(open[..], [.., true]));
        if let Some(is_local) = judge(before, rest, in_macro) {
            suspects
                .push(Suspect { offset: token.as_ptr().addr() - text.as_ptr().addr(), is_local });
        }
        match (token.as_bytes(), before) {
            (b"[", [.., "#", "!"]) => open.push(in_macro),
            (b"(" | b"[" | b"{", [.., "!"] | [.., "macro_rules", "!", _]) => open.push(true),
            (b"(" | b"[" | b"{", _) => open.push(in_macro),
            (b")" | b"]" | b"}", _) => drop(open.pop()),
            _ => {}
        }
    }
    suspects
}

fn starts(text: &str, beginnings: &[&str]) -> bool {
    let text = text.trim_ascii_start();
    beginnings.iter().any(|beginning| text.starts_with(beginning))
}

/// Every path to the attribute goes through a module such as `v1`, in a file that says `prelude`.
fn may_name_prelude(text: &str) -> bool {
    if occurrences(text, "prelude").next().is_none() {
        return false;
    }
    let leads_on = |at: usize| {
        let after = text[at..].trim_start_matches(|it: char| it.is_alphanumeric() || it == '_');
        let below = after.trim_ascii_start().strip_prefix("::");
        !text[..at].ends_with("[::core::prelude::")
            && below.map_or_else(|| starts(after, &["as"]), |it| starts(it, &["test", "{"]))
    };
    occurrences(text, "no_implicit_prelude").any(|at| !text[..at].ends_with("not(test), "))
        || occurrences(text, "v1").chain(occurrences(text, "rust_20")).any(leads_on)
}

fn is_edition(word: &str) -> bool {
    matches!(word.as_bytes(), b"v1" | [b'r', b'u', b's', b't', b'_', b'2', b'0', _, _])
}

/// Whether these tokens end in the start of a path to the preludes that stand in for `core`'s.
fn is_ours(before: &[&str]) -> bool {
    let [start @ .., "core" | "verdicts", ":", ":", "prelude", ":", ":"] = before else {
        return false;
    };
    // In a module, `core` may have been given another meaning.
    let renames = |it: &[&str]| matches!(it, ["crate", "core", ";"] | ["std", "as", "core"]);
    match start {
        [.., "[" | "," | "use", ":", ":"] => true,
        [.., "[" | "," | "use"] => !start.windows(3).any(renames),
        _ => false,
    }
}

fn imports_test(list: &[&str]) -> bool {
    let list = list.split(|token| *token == ";").next().unwrap_or_default();
    list.contains(&"test") || list.windows(2).any(|pair| pair == ["self", "as"])
}

/// Whether the attribute with this path is likely to be, or to write, a `#[test]`.
fn makes_tests(path: &[&str]) -> bool {
    let path = path.split(|token| matches!(*token, "]" | "(" | "=")).next().unwrap_or_default();
    !path.contains(&"verdicts")
        && path != ["test_case"]
        && path.iter().any(|word| word.contains("test") || word.contains("quickcheck"))
}

/// Whether the module that has the attribute at the start of `rest` takes in any other file.
fn covers_other_files(before: &[&str], mut rest: &[&str]) -> bool {
    let is_inner =
        before.iter().rposition(|it| *it == "#").is_some_and(|at| before[at..].contains(&"!"));
    let mut depth = i32::from(is_inner);
    while let [token, later @ ..] = rest {
        match (*token, later) {
            ("mod", [_, ";", ..]) | ("include", ["!", ..]) => return true,
            ("}", _) if depth <= 1 => return false,
            ("}", _) => depth -= 1,
            ("{", _) => depth += 1,
            _ => {}
        }
        rest = later;
    }
    false
}
