//! The conditions of `cfg` and `cfg_attr`.

use std::fmt;

use super::Token;

#[derive(Clone)]
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Feature(String),
    /// Anything else, as written.
    Other(String),
}

impl Condition {
    /// Reads up to the first comma.
    pub fn parse(tokens: &[Token]) -> Self {
        let tokens = tokens.split(|token| token.is(",")).next().unwrap_or_default();
        let list = |group: &Token| {
            let parts = group.inside.split(|token| token.is(","));
            parts.filter(|part| !part.is_empty()).map(Self::parse).collect()
        };
        match tokens {
            [word, group] if word.is("all") => Self::All(list(group)),
            [word, group] if word.is("any") => Self::Any(list(group)),
            [word, group] if word.is("not") => Self::Not(Box::new(Self::parse(&group.inside))),
            [word, group] if group.is("(") => {
                Self::Other(format!("{}({})", word.text, Self::parse(&group.inside)))
            }
            [word, _, name] if word.is("feature") => {
                Self::Feature(name.string().unwrap_or_default())
            }
            _ => Self::Other(tokens.iter().map(|token| &*token.text).collect::<Vec<_>>().join(" ")),
        }
    }

    /// Its value in a test build, if `cfg(test)` decides it.
    pub fn in_tests(&self) -> Option<bool> {
        let decided = |parts: &[Self], decisive: bool| {
            let values: Vec<_> = parts.iter().map(|part| part.in_tests()).collect();
            let otherwise = (!values.contains(&None)).then_some(!decisive);
            if values.contains(&Some(decisive)) { Some(decisive) } else { otherwise }
        };
        match self {
            Self::All(parts) => decided(parts, false),
            Self::Any(parts) => decided(parts, true),
            Self::Not(part) => part.in_tests().map(|value| !value),
            Self::Other(word) if word == "test" => Some(true),
            Self::Other(word) if word == "false" => Some(false),
            Self::Feature(_) | Self::Other(_) => None,
        }
    }

    /// The features that a test build needs to meet it, if it asks for nothing else.
    pub fn features(&self) -> Option<Vec<String>> {
        match self {
            Self::Feature(name) => Some(vec![name.clone()]),
            Self::All(parts) => {
                Some(parts.iter().map(Self::features).collect::<Option<Vec<_>>>()?.concat())
            }
            _ => (self.in_tests() == Some(true)).then(Vec::new),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list =
            |parts: &[Self]| parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Self::All(parts) => write!(formatter, "all({})", list(parts)),
            Self::Any(parts) => write!(formatter, "any({})", list(parts)),
            Self::Not(part) => write!(formatter, "not({part})"),
            Self::Feature(name) => write!(formatter, "feature = {name:?}"),
            Self::Other(text) => formatter.write_str(text),
        }
    }
}
