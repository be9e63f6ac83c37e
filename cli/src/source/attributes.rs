//! Attributes, seen through `cfg_attr`.

use std::ops::Range;

use super::{Condition, Token};

#[derive(Clone)]
pub struct Attribute<'a> {
    pub range: Range<usize>,
    /// What is between the brackets.
    pub tokens: &'a [Token],
}

/// What an attribute says, or one of the things that a `cfg_attr` says.
pub struct Meta<'a> {
    /// Those of the `cfg_attr`s around it.
    pub conditions: Vec<Condition>,
    /// Never empty.
    pub tokens: &'a [Token],
}

impl<'a> Attribute<'a> {
    /// Takes attributes from the front for as long as they open with these signs.
    pub(super) fn take_all(tokens: &mut &'a [Token], opening: &[&str]) -> Vec<Self> {
        let mut attributes = Vec::new();
        while super::starts_with(tokens, opening) {
            let (own, rest) = tokens.split_at(opening.len());
            attributes.push(Self { range: super::span(own), tokens: &own[own.len() - 1].inside });
            *tokens = rest;
        }
        attributes
    }

    /// The tokens of a doc comment all have the whole comment's place.
    pub fn is_comment(&self) -> bool {
        self.tokens.first().is_some_and(|first| first.range == self.range)
    }

    pub fn metas(&self) -> Vec<Meta<'a>> {
        unfold(self.tokens, Vec::new())
    }
}

fn unfold(tokens: &[Token], mut conditions: Vec<Condition>) -> Vec<Meta<'_>> {
    match tokens {
        [] => Vec::new(),
        [word, group] if word.is("cfg_attr") => {
            conditions.push(Condition::parse(&group.inside));
            let parts = group.inside.split(|token| token.is(",")).skip(1);
            parts.flat_map(|part| unfold(part, conditions.clone())).collect()
        }
        _ => vec![Meta { conditions, tokens }],
    }
}

impl Meta<'_> {
    /// The last word of its path.
    pub fn name(&self) -> &str {
        let path = self.tokens.iter().take_while(|token| !token.is("(") && !token.is("="));
        path.last().map_or("", |word| &word.text)
    }

    pub fn may_apply_to_tests(&self) -> bool {
        self.conditions.iter().all(|condition| condition.in_tests() != Some(false))
    }

    /// If this is a `cfg`, what must hold for its item to be compiled.
    pub fn requirement(&self) -> Option<Condition> {
        let [word, group] = self.tokens else { return None };
        let own = word.is("cfg").then(|| Condition::parse(&group.inside))?;
        if self.conditions.is_empty() {
            return Some(own);
        }
        let unmet = self.conditions.iter().map(|other| Condition::Not(Box::new(other.clone())));
        Some(Condition::Any(unmet.chain([own]).collect()))
    }
}
