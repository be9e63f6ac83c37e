//! The little that the harness reads of a `Cargo.toml`, without the cost of building a TOML parser.

use std::fs;
use std::path::Path;

use crate::files::without_bom;

/// The manifest in a package's folder. It is empty if the binary runs away from its sources.
pub fn read(folder: &Path) -> String {
    if crate::sys::IS_SANDBOXED {
        return String::new();
    }
    fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default()
}

/// The lines of each `[table]` or `[[table]]` section.
fn sections<'a>(manifest: &'a str, table: &str) -> Vec<Vec<&'a str>> {
    let (mut sections, mut inside) = (Vec::<Vec<_>>::new(), false);
    for line in without_bom(manifest).lines().map(str::trim) {
        if line.starts_with('[') {
            inside = line.trim_start_matches('[').split(']').next().map(str::trim) == Some(table);
            sections.extend(inside.then(Vec::new));
        } else if inside && let Some(section) = sections.last_mut() {
            section.push(line);
        }
    }
    sections
}

fn value<'a>(section: &[&'a str], key: &str) -> Option<&'a str> {
    let mut pairs = section.iter().filter_map(|line| line.split_once('='));
    Some(pairs.find(|(found, _)| found.trim().trim_matches(['"', '\'']) == key)?.1.trim())
}

fn name<'a>(section: &[&'a str]) -> Option<&'a str> {
    value(section, "name")?.split(['"', '\'']).nth(1)
}

/// The names in the manifest's `[table]` and `[[table]]` sections.
pub fn names<'a>(manifest: &'a str, table: &str) -> impl Iterator<Item = &'a str> {
    sections(manifest, table).into_iter().filter_map(|section| name(&section))
}

/// Whether this target is surely built for libtest. An inline table or a dotted key is not read,
/// so one that sets `harness` leaves every target of its kind in doubt.
pub fn has_stock_harness(manifest: &str, table: &str, target: &str) -> bool {
    let top = without_bom(manifest).trim_start().split("\n[").next().unwrap_or_default();
    let is_ours = |section: &&Vec<&str>| table == "lib" || name(section) == Some(target);
    match sections(manifest, table).iter().find(is_ours) {
        Some(section) => value(section, "harness").is_none_or(|it| it.starts_with("true")),
        None => top.starts_with('[') || !(top.contains(table) && top.contains("harness")),
    }
}

#[cfg(test)]
mod tests {
    use super::has_stock_harness;

    #[test]
    fn only_a_targets_own_section_turns_libtest_off() {
        let manifest = "\u{feff}[lib]\r\nharness=false # x\r\n[[test]]\nharness = false\nname = 'a'\n\
            [[test]]\nname = 'b'\n# harness = false\n[[bin]]\nname = 'a'\nharness = true";
        let stock = [("lib", "x"), ("test", "a"), ("test", "b"), ("test", "c"), ("bin", "a")]
            .map(|(table, name)| has_stock_harness(manifest, table, name));
        assert_eq!(stock, [false, false, true, true, true]);
        assert!(!has_stock_harness("test = [{ name = 'a', harness = false }]\n[lib]", "test", "a"));
    }
}
