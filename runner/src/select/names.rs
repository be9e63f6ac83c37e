//! libtest's filters: the positional ones and `--skip`, as substrings or under `--exact`.

use super::trie::Trie;
use crate::model::{Source, Test};

/// The suite whose tests, as under cargo, match by rustdoc's names, unless a filter starts with this.
const DOCTESTS: &str = "doctests";

pub struct Names {
    filters: Vec<String>,
    exact: bool,
    whole: Trie,
    /// Each filter again, under the name of every node above it.
    parents: Trie,
}

/// The names of the nodes above `name`.
pub fn ancestors(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices("::").map(|(at, _)| &name[..at])
}

impl Names {
    pub fn new(filters: &[String], exact: bool) -> Option<Self> {
        if filters.is_empty() {
            return None;
        }
        let (mut whole, mut parents) = (Trie::new(), Trie::new());
        for (number, filter) in filters.iter().enumerate() {
            whole.insert(filter, number);
            ancestors(filter).for_each(|parent| parents.insert(parent, number));
        }
        Some(Self { filters: filters.to_vec(), exact, whole, parents })
    }

    pub fn only_exact(&self) -> Option<&str> {
        match self.filters.as_slice() {
            [name] if self.exact => Some(name),
            _ => None,
        }
    }

    /// A filter that matches the test.
    pub fn matching(&self, test: &Test) -> Option<&str> {
        if !(matches!(test.source, Source::Suite(_)) && test.suite == DOCTESTS) {
            return self.find(test, &|_| true);
        }
        let bare = Test { name: test.case, ..test.clone() };
        self.find(test, &|number| self.filters[number].starts_with(DOCTESTS))
            .or_else(|| self.find(&bare, &|_| true))
    }

    /// A positional filter that selects the test, by matching it or by naming a subtest of it.
    pub fn selecting(&self, test: &Test, is_listed: &dyn Fn(&str) -> bool) -> Option<&str> {
        let found = self.matching(test);
        if found.is_some() || !test.may_branch {
            return found;
        }
        // With both `fn a` and `mod a`, the name `a::b` means the test in the module.
        let below = self.parents.get(test.name).iter().map(|number| self.filters[*number].as_str());
        below.into_iter().find(|filter| !is_listed(filter))
    }

    fn find(&self, test: &Test, accept: &dyn Fn(usize) -> bool) -> Option<&str> {
        let number = if !self.exact {
            self.whole.find_in(test.name, accept)?
        } else if let [number, ..] = self.whole.get(test.name) {
            *number
        } else {
            *self.whole.get(function_of(test)?).first()?
        };
        Some(&self.filters[number])
    }

    pub fn might_select_below(&self, suite: &str) -> bool {
        let is_rustdocs = |filter: &String| suite == DOCTESTS && filter.contains("(line ");
        !self.exact
            || !self.whole.get(suite).is_empty()
            || !self.parents.get(suite).is_empty()
            || self.filters.iter().any(is_rustdocs)
    }

    pub fn match_all_below(&self, suite: &str) -> bool {
        let counts =
            |number: usize| suite != DOCTESTS || self.filters[number].starts_with(DOCTESTS);
        !self.exact && self.whole.find_in(&format!("{suite}::"), &counts).is_some()
    }
}

/// The name of the function that a parametrised case belongs to.
fn function_of(test: &Test) -> Option<&'static str> {
    let (Source::Native, mut rest) = (test.source, test.case.as_bytes()) else { return None };
    loop {
        match rest {
            [] => return None,
            [b':', b':', ..] => return test.name.get(..test.name.len().checked_sub(rest.len())?),
            [_, tail @ ..] => rest = tail,
        }
    }
}
