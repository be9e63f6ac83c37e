//! Reads and edits a Cargo.toml, however its tables are spelled, keeping comments and layout.

mod removal;

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, Value};
/// Each kind of target has a section of its own.
pub use verdicts_core::model::TargetKind as Section;

use crate::text;

const NAME: &str = "verdicts";
const MARK: &str = " # only helpers, found by `cargo verdicts init`";

/// The key under `[package]` that has cargo discover such targets.
fn discovery_key(section: Section) -> String {
    format!("auto{}{}", section.name(), if section == Section::Bench { "es" } else { "s" })
}

#[derive(Clone)]
pub struct Manifest(DocumentMut);

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&text::read(path)?).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self(text.parse()?))
    }

    /// Nothing that cargo prints tells this.
    pub fn uses_libtest(&self, section: Section, name: &str) -> bool {
        self.harness(section, name).unwrap_or(true)
    }

    pub fn harness(&self, section: Section, name: &str) -> Option<bool> {
        self.target(section, name)?.get("harness")?.as_bool()
    }

    /// The names of the `[[test]]`s with `harness = false`, or that `init` has turned off.
    pub fn tests_off_libtest(&self) -> Vec<String> {
        let tables = (0..).map_while(|index| self.0.get("test")?.get(index));
        let names = tables.filter_map(|table| table.get("name")?.as_str());
        let is_off = |name: &&str| {
            !self.uses_libtest(Section::Test, name) || self.is_marked(Section::Test, name)
        };
        names.filter(is_off).map(Into::into).collect()
    }

    /// Gives a `[[test]]` that only holds helpers `test = false`, with a comment that says so.
    pub fn turn_off_test(&mut self, name: &str, is_2015: bool) {
        // An inline table cannot hold a comment.
        let is_inline = self.0.get("test").is_some_and(Item::is_value);
        let value = Value::from(false);
        let value = if is_inline { value } else { value.decorated(" ", MARK) };
        self.set_target(Section::Test, name, is_2015, vec![("test", value)]);
    }

    /// Whether [`Self::turn_off_test`] wrote its `test = false`.
    pub fn is_marked(&self, section: Section, name: &str) -> bool {
        let value = self.target(section, name).and_then(|table| table.get("test")?.as_value());
        value.and_then(|it| it.decor().suffix()?.as_str()) == Some(MARK)
    }

    fn target(&self, section: Section, name: &str) -> Option<&Item> {
        let tables = self.0.get(section.name())?;
        if section == Section::Lib { Some(tables) } else { tables.get(position(tables, name)?) }
    }

    /// Sets keys of a target, which cargo may so far have discovered by itself.
    pub fn set_target(
        &mut self,
        section: Section,
        name: &str,
        is_2015: bool,
        keys: Vec<(&str, Value)>,
    ) {
        if !self.0.contains_key(section.name()) {
            self.declare(section, is_2015);
        }
        let mut table = &mut self.0[section.name()];
        if section != Section::Lib {
            let index = position(table, name).unwrap_or_else(|| push_named(table, name));
            table = &mut table[index];
        }
        keys.into_iter().for_each(|(key, value)| set(table, key, value));
    }

    fn declare(&mut self, section: Section, is_2015: bool) {
        if section == Section::Lib {
            self.0["lib"] = toml_edit::table();
            return;
        }
        self.0[section.name()] = ArrayOfTables::new().into();
        // In that edition, one declared target would hide all the others of its kind.
        let key = discovery_key(section);
        if let Some(package) = self.0.get_mut("package")
            && is_2015
            && package.get(&key).is_none()
        {
            set(package, &key, true.into());
        }
    }

    /// Whether this is a workspace's root whose members can inherit dependencies.
    pub fn shares_dependencies(&self) -> bool {
        self.0.get("workspace").is_some_and(|it| it.get("dependencies").is_some())
    }

    pub fn add_shared_dependency(&mut self, source: Value) {
        add(&mut self.0["workspace"]["dependencies"], source);
    }

    /// With no source, it is the workspace's.
    pub fn add_dev_dependency(&mut self, source: Option<Value>) {
        let old_spelling = self.0.contains_key("dev_dependencies");
        let key = if old_spelling { "dev_dependencies" } else { "dev-dependencies" };
        let inherited = || {
            let mut table = InlineTable::from_iter([("workspace", true)]);
            table.set_dotted(!self.0.to_string().contains("{ workspace = true }"));
            table.into()
        };
        let source = source.unwrap_or_else(inherited);
        add(self.0.entry(key).or_insert_with(toml_edit::table), source);
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

fn position(tables: &Item, name: &str) -> Option<usize> {
    let mut all = (0..).map_while(|index| tables.get(index));
    all.position(|table| table.get("name").and_then(Item::as_str) == Some(name))
}

/// Gives the new table's index.
fn push_named(tables: &mut Item, name: &str) -> usize {
    if let Some(array) = tables.as_array_mut() {
        let mut table = Value::from(InlineTable::from_iter([("name", name)]));
        // On a line of its own if the last one is, but without that one's comments.
        let last_prefix = array.iter().last().and_then(|last| last.decor().prefix()?.as_str());
        if let Some(indent) = last_prefix.and_then(|prefix| Some(&prefix[prefix.rfind('\n')?..])) {
            table.decor_mut().set_prefix(indent);
        }
        array.push_formatted(table);
    } else if let Some(array) = tables.as_array_of_tables_mut() {
        array.push(Table::from_iter([("name", name)]));
    }
    (0..).map_while(|index| tables.get(index)).count() - 1
}

fn add(dependencies: &mut Item, source: Value) {
    if dependencies.get(NAME).is_none() {
        set(dependencies, NAME, source);
    }
}

fn set(table: &mut Item, key: &str, mut value: Value) {
    if let Some(old) = table.as_table_like_mut().and_then(|it| it.get_mut(key)?.as_value_mut()) {
        *value.decor_mut() = old.decor().clone();
        *old = value;
        return;
    }
    // The space before a closing brace belongs to the value that was last.
    if let Some((_, last)) = table.as_inline_table_mut().and_then(|it| it.iter_mut().last())
        && let Some(suffix) = last.decor().suffix().cloned()
    {
        last.decor_mut().set_suffix("");
        value.decor_mut().set_suffix(suffix);
    }
    table.as_table_like_mut().map(|table| TableLike::insert(table, key, value.into()));
}

#[cfg(test)]
mod tests;
