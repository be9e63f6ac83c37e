//! Rust files as tokens and items, and small edits to them.
//!
//! Nothing here builds a syntax tree: tokens are alike in every edition, and they show what is
//! inside macros, and behind every `cfg`.

mod attributes;
mod condition;
mod items;
mod modules;
mod tokens;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::text;
pub use attributes::{Attribute, Meta};
pub use condition::Condition;
pub use items::{Item, Place};
pub use modules::Module;
pub use tokens::{Token, span, starts_with};

/// One file, with plain line ends and no byte order mark.
#[derive(Clone)]
pub struct Source {
    pub text: String,
    pub tokens: Vec<Token>,
}

/// Text to put in the place of some bytes of a [`Source`].
#[derive(PartialEq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::replace(at..at, text)
    }

    /// Puts `opening` before the range and a closing parenthesis after it.
    pub fn wrap(range: Range<usize>, opening: &str) -> [Self; 2] {
        [Self::insert(range.start, opening), Self::insert(range.end, ")")]
    }
}

impl Source {
    pub fn new(text: String) -> Result<Self> {
        Ok(Self { tokens: tokens::lex(&text)?, text })
    }

    /// The file's inner attributes and docs, as an item without tokens.
    pub fn header(&self) -> Option<Item<'_>> {
        self.top_items().into_iter().next().filter(|item| item.tokens.is_empty())
    }

    /// Whether a test in it may assert on the number of a line.
    pub fn reads_line_numbers(&self) -> bool {
        ["line!", ".line()"].iter().any(|it| self.text.contains(it))
    }

    /// The items written directly in the file.
    pub fn top_items(&self) -> Vec<Item<'_>> {
        items::split(&self.tokens)
    }

    /// Every item at any depth. Statements and expressions count as items of their block.
    pub fn items(&self) -> Vec<Item<'_>> {
        items::all(&self.tokens)
    }

    /// The edits must not overlap. Those at one place are made in the order given.
    pub fn apply(&mut self, mut edits: Vec<Edit>) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let mut text = self.text.clone();
        for edit in edits.into_iter().rev() {
            text.replace_range(edit.range, &edit.text);
        }
        *self = Self::new(text)?;
        Ok(())
    }
}

/// The files read so far, by canonical path.
#[derive(Clone, Default)]
pub struct Sources(pub BTreeMap<PathBuf, Source>);

impl Sources {
    fn load(&mut self, path: &Path) -> Result<&Source> {
        if !self.0.contains_key(path) {
            let source = Source::new(text::read(path)?);
            self.0.insert(path.into(), source.context(path.display().to_string())?);
        }
        Ok(&self.0[path])
    }

    /// Every item of these modules, each beside its module.
    pub fn items<'a>(
        &'a self,
        modules: &'a [Module],
    ) -> impl Iterator<Item = (&'a Module, Item<'a>)> {
        let items = |module: &'a Module| self.0[&module.file].items().into_iter();
        modules.iter().flat_map(move |module| items(module).map(move |item| (module, item)))
    }
}
