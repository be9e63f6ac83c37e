//! Takes settings out of a manifest, with the tables that they leave empty.

use toml_edit::{Item, TableLike};

use super::{Manifest, NAME, Section, discovery_key, position};

impl Manifest {
    /// Removes keys of a target, and its table if cargo would discover what is left.
    pub fn unset_target(&mut self, section: Section, name: &str, is_2015: bool, keys: &[&str]) {
        if section == Section::Lib {
            return keys.iter().for_each(|key| remove(self.0.as_item_mut(), &["lib", key]));
        }
        let index = self.0.get(section.name()).and_then(|tables| position(tables, name));
        let Some(index) = index.filter(|_| !keys.is_empty()) else { return };
        let key = discovery_key(section);
        let setting = self.0.get("package").and_then(|it| it.get(&key)?.as_bool());
        let table = &mut self.0[section.name()][index];
        keys.iter().for_each(|key| remove(table, &[key]));
        let has_only_name = table.as_table_like().is_some_and(|it| it.len() == 1);
        if has_only_name && !has_comment(table) && setting.unwrap_or(!is_2015) {
            self.remove_table(section, index);
            if is_2015 && !self.0.contains_key(section.name()) {
                remove(&mut self.0["package"], &[&key]);
            }
        }
    }

    pub fn remove_test(&mut self, name: &str) {
        if let Some(index) = self.0.get("test").and_then(|tables| position(tables, name)) {
            self.remove_table(Section::Test, index);
        }
    }

    fn remove_table(&mut self, section: Section, index: usize) {
        let tables = &mut self.0[section.name()];
        if let Some(array) = tables.as_array_mut() {
            array.remove(index);
        } else if let Some(array) = tables.as_array_of_tables_mut() {
            array.remove(index);
        }
        if Item::get(tables, 0).is_none() {
            self.0.remove(section.name());
        }
    }

    pub fn remove_dev_dependency(&mut self) {
        for key in ["dev-dependencies", "dev_dependencies"] {
            remove(self.0.as_item_mut(), &[key, NAME]);
        }
    }

    /// Whether any of its lists of dependencies takes verdicts from the workspace.
    pub fn inherits_dependency(&self) -> bool {
        fn inherits(item: &Item) -> bool {
            let mut entries = item.as_table_like().into_iter().flat_map(TableLike::iter);
            entries.any(|(key, it)| (key == NAME && it.get("workspace").is_some()) || inherits(it))
        }
        inherits(self.0.as_item())
    }

    /// In a workspace's root.
    pub fn remove_shared_dependency(&mut self) {
        // `init` never makes this table, so it stays even if it is empty.
        let shared = self.0.get_mut("workspace").and_then(Item::as_table_like_mut);
        if let Some(shared) = shared.and_then(|it| it.get_mut("dependencies")) {
            remove(shared, &[NAME]);
        }
    }
}

/// Removes what the keys lead to, and each table on the way that this leaves empty.
fn remove(table: &mut Item, keys: &[&str]) {
    let (Some(table), [key, rest @ ..]) = (table.as_table_like_mut(), keys) else { return };
    let Some(inner) = table.get_mut(key) else { return };
    let is_empty = |item: &Item| item.as_table_like().is_some_and(TableLike::is_empty);
    let was_empty = is_empty(inner);
    let had_values =
        inner.as_table().is_some_and(|it| !it.get_values().is_empty()) && !has_comment(inner);
    remove(inner, rest);
    if rest.is_empty() || (is_empty(inner) && !was_empty && !has_comment(inner)) {
        table.remove(key);
    } else if let Some(left) =
        inner.as_table_mut().filter(|it| had_values && it.get_values().is_empty())
    {
        // It holds only other tables, whose headers imply it.
        left.set_implicit(true);
    }
}

/// Whether a comment stands at the table's header, and would go with it.
fn has_comment(table: &Item) -> bool {
    let parts =
        table.as_table().into_iter().flat_map(|it| [it.decor().prefix(), it.decor().suffix()]);
    parts.flatten().any(|part| part.as_str().is_some_and(|text| text.contains('#')))
}
