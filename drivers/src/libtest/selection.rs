//! The arguments that make libtest run a given set of tests, and no others.

use std::collections::HashSet;

use crate::launcher::fitting;
use crate::sorting;

/// Gives the names that libtest selects for some arguments.
pub type List<'a> = &'a dyn Fn(&[String]) -> Vec<String>;

/// Selects `wanted` among `all`, the tests that would run with no filter. If no short form is found
/// the arguments may not [`fit`].
pub fn arguments(all: &[&str], wanted: &HashSet<&str>, list: List) -> Vec<String> {
    let (kept, skipped): (Vec<_>, Vec<_>) = all.iter().partition(|name| wanted.contains(**name));
    if skipped.is_empty() {
        return Vec::new();
    }
    let (names, skips) = (words(&kept, ""), words(&skipped, "--skip="));
    let mut exact = if length(&skips) < length(&names) { skips } else { names };
    exact.insert(0, "--exact".into());
    if fit(&exact) { exact } else { by_prefixes(all, wanted, list).unwrap_or(exact) }
}

/// Whether any platform of this family takes so long a command line.
pub fn fit(arguments: &[String]) -> bool {
    fitting(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) == arguments.len()
}

fn words(names: &[&str], flag: &str) -> Vec<String> {
    names.iter().map(|name| format!("{flag}{name}")).collect()
}

fn length(arguments: &[String]) -> usize {
    arguments.iter().map(|argument| argument.len() + 1).sum()
}

/// A filter matches anywhere in a name, so libtest is asked what each candidate selects.
fn by_prefixes(all: &[&str], wanted: &HashSet<&str>, list: List) -> Option<Vec<String>> {
    let mut sorted = all.to_vec();
    sorting::sort(&mut sorted);
    let selected = |arguments: &[String]| {
        let mut names = list(arguments);
        names.retain(|name| sorted.binary_search(&name.as_str()).is_ok());
        names
    };
    let is_right = |arguments: &Vec<String>| {
        fit(arguments) && {
            let names = selected(arguments);
            names.len() == wanted.len() && names.iter().all(|name| wanted.contains(name.as_str()))
        }
    };
    let mut filters = words(&prefixes(&sorted, &|name| wanted.contains(name)), "");
    if fit(&filters) {
        let extra = selected(&filters).into_iter().filter(|name| !wanted.contains(name.as_str()));
        filters.extend(extra.map(|name| format!("--skip={name}")));
    }
    let skips = words(&prefixes(&sorted, &|name| !wanted.contains(name)), "--skip=");
    [filters, skips].into_iter().find(is_right)
}

/// Few prefixes, each as long as it can be, that cover the chosen names and start no other.
/// A chosen name that starts another stands whole.
fn prefixes<'a>(sorted: &[&'a str], is_chosen: &dyn Fn(&str) -> bool) -> Vec<&'a str> {
    let (mut prefixes, mut start) = (Vec::new(), 0);
    for group in sorted.chunk_by(|a, b| is_chosen(a) == is_chosen(b)) {
        let before = sorted[..start].last().unwrap_or(&"");
        start += group.len();
        let after = sorted.get(start).unwrap_or(&"");
        let mut rest = if is_chosen(group[0]) { group } else { &[] };
        while let [first, later @ ..] = rest {
            let ambiguous = common(first, before).len().max(common(first, after).len());
            let covered = later.partition_point(|name| common(first, name).len() > ambiguous);
            prefixes.push(common(first, rest[covered]));
            rest = &later[covered..];
        }
    }
    prefixes
}

fn common<'a>(one: &'a str, other: &str) -> &'a str {
    let same = one.chars().zip(other.chars()).take_while(|(a, b)| a == b);
    &one[..same.map(|(letter, _)| letter.len_utf8()).sum()]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// libtest's rule.
    fn select(all: &[&str], arguments: &[String]) -> Vec<String> {
        let exact = arguments.first().is_some_and(|first| first == "--exact");
        let (skips, filters): (Vec<_>, Vec<_>) =
            arguments[usize::from(exact)..].iter().partition(|word| word.starts_with("--skip="));
        let matches =
            |name: &str, word: &str| if exact { name == word } else { name.contains(word) };
        let runs = |name: &&&str| {
            (filters.is_empty() || filters.iter().any(|word| matches(name, word)))
                && !skips.iter().any(|word| matches(name, &word["--skip=".len()..]))
        };
        all.iter().filter(runs).map(|name| name.to_string()).collect()
    }

    fn chosen(all: &[&str], is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let wanted: Vec<_> = all.iter().copied().filter(|name| is_wanted(name)).collect();
        let found = arguments(all, &wanted.iter().copied().collect(), &|words| select(all, words));
        assert_eq!(select(all, &found), wanted);
        found
    }

    #[test]
    fn a_short_selection_is_exact() {
        let all = ["first", "first_again", "second", "third"];
        assert_eq!(chosen(&all, |_| true), [""; 0]);
        assert_eq!(chosen(&all, |name| name == "first"), ["--exact", "first"]);
        assert_eq!(chosen(&all, |name| name != "first"), ["--exact", "--skip=first"]);
    }

    #[test]
    fn a_long_selection_goes_by_prefixes() {
        let case = |module| (0..2000).map(move |n| format!("{module}::{n:04}_é{:080}", 0));
        let mut names: Vec<_> = ["lexer", "parser"].into_iter().flat_map(case).collect();
        names.push(format!("other::{}", names[0]));
        let all: Vec<_> = names.iter().map(String::as_str).collect();
        assert_eq!(chosen(&all, |name| name.starts_with("parser")), ["parser::"]);
        let skip = format!("--skip={}", all[4000]);
        assert_eq!(chosen(&all, |name| name.starts_with("lexer")), ["lexer::", &skip]);
        assert!(fit(&chosen(&all, |name| name.starts_with("parser") || name.contains("::01"))));
    }
}
