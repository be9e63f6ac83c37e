//! The expressions of `--include` and `--exclude`.

use super::names::ancestors;
use super::trie::Trie;
use crate::glob::matches_node;
use crate::model::Test;

const WILDCARDS: [char; 2] = ['*', '?'];

struct Expression {
    text: String,
    shape: Shape,
}

enum Shape {
    /// `suite:case`, with `*` for an empty side.
    Pair { suite: String, case: String },
    /// A pattern for either side, and for the whole name if it holds `::`.
    Bare { whole_name: bool },
}

/// A list of expressions, indexed so that a test is tried against few of them.
pub struct Expressions {
    list: Vec<Expression>,
    /// Each under a stretch of plain text that any name it matches must hold.
    by_fragment: Trie,
    /// Each under every node that it spells out a child of.
    by_parent: Trie,
}

impl Expression {
    fn parse(text: String) -> Self {
        let side = |side: &str| if side.is_empty() { "*" } else { side }.to_owned();
        let shape = match text.replace("::", "__").find(':') {
            Some(at) => Shape::Pair { suite: side(&text[..at]), case: side(&text[at + 1..]) },
            None => Shape::Bare { whole_name: text.contains("::") },
        };
        Self { text, shape }
    }

    /// Its pattern for suites, and its pattern for cases.
    fn sides(&self) -> [&str; 2] {
        match &self.shape {
            Shape::Pair { suite, case } => [suite, case],
            Shape::Bare { .. } => [&self.text, &self.text],
        }
    }

    fn fragments(&self) -> impl Iterator<Item = &str> {
        self.sides().into_iter().flat_map(|side| side.split(WILDCARDS)).filter(|it| !it.is_empty())
    }

    fn matches(&self, test: &Test) -> bool {
        match &self.shape {
            Shape::Pair { suite, case } => {
                matches_node(case, test.case) && matches_node(suite, test.suite)
            }
            Shape::Bare { whole_name } => {
                matches_node(&self.text, test.suite)
                    || matches_node(&self.text, test.case)
                    || (*whole_name && matches_node(&self.text, test.name))
            }
        }
    }

    /// A bare pattern could match a case of any suite.
    fn might_match_in(&self, name: &str) -> bool {
        match &self.shape {
            Shape::Pair { suite, .. } => matches_node(suite, name),
            Shape::Bare { .. } => true,
        }
    }

    fn matches_all_in(&self, name: &str) -> bool {
        match &self.shape {
            Shape::Pair { suite, case } => {
                case.bytes().all(|byte| byte == b'*') && matches_node(suite, name)
            }
            Shape::Bare { whole_name } => {
                let open_ended = *whole_name && self.text.ends_with('*');
                matches_node(&self.text, name)
                    || (open_ended && matches_node(&self.text, &format!("{name}::")))
            }
        }
    }
}

impl Expressions {
    /// `None` if the options hold no expression.
    pub fn parse(options: &[String]) -> Option<Self> {
        let texts = options.iter().filter(|text| !matches!(text.as_str(), "" | ":"));
        let list: Vec<_> = texts.cloned().map(Expression::parse).collect();
        if list.is_empty() {
            return None;
        }
        let mut uses = Trie::new();
        for (number, expression) in list.iter().enumerate() {
            expression.fragments().for_each(|fragment| uses.insert(fragment, number));
        }
        let (mut by_fragment, mut by_parent) = (Trie::new(), Trie::new());
        for (number, expression) in list.iter().enumerate() {
            let rarest = expression
                .fragments()
                .min_by_key(|fragment| (uses.get(fragment).len(), usize::MAX - fragment.len()));
            by_fragment.insert(rarest.unwrap_or_default(), number);
            let spelled_out = expression.sides()[1].split(WILDCARDS).next().unwrap_or_default();
            ancestors(spelled_out).for_each(|parent| by_parent.insert(parent, number));
        }
        Some(Self { list, by_fragment, by_parent })
    }

    /// An expression that matches the test or a node above it.
    pub fn matching(&self, test: &Test) -> Option<&str> {
        let matches = |number: usize| self.list[number].matches(test);
        let number = match self.by_fragment.find_in(test.name, &matches) {
            Some(number) => number,
            // At the crate's root, the suite is no part of the name.
            None if test.name.len() == test.case.len() => {
                self.by_fragment.find_in(test.suite, &matches)?
            }
            None => return None,
        };
        Some(&self.list[number].text)
    }

    /// An expression that matches the test, or spells out a subtest of it.
    pub fn selecting(&self, test: &Test) -> Option<&str> {
        let found = self.matching(test);
        if found.is_some() || !test.may_branch {
            return found;
        }
        let below = |node| self.by_parent.get(node).iter().map(|number| &self.list[*number]);
        let expression = below(test.case)
            .find(|it| it.might_match_in(test.suite))
            .or_else(|| below(test.name).find(|it| matches!(it.shape, Shape::Bare { .. })))?;
        Some(&expression.text)
    }

    pub fn might_match_below(&self, suite: &str) -> bool {
        self.list.iter().any(|expression| expression.might_match_in(suite))
    }

    pub fn match_all_below(&self, suite: &str) -> bool {
        self.list.iter().any(|expression| expression.matches_all_in(suite))
    }
}
