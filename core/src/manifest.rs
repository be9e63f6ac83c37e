//! The little that the harness reads of a `Cargo.toml`, without the cost of building a TOML parser.

use std::fs;
use std::path::Path;

use crate::files::without_bom;

/// The manifest in a package's folder. It is empty if the binary runs away from its sources.
pub fn read(folder: &Path) -> String {
    fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default()
}

/// The names in the manifest's `[table]` and `[[table]]` sections.
pub fn names<'a>(manifest: &'a str, table: &str) -> impl Iterator<Item = &'a str> {
    let mut inside = false;
    manifest.lines().filter_map(move |line| {
        let line = without_bom(line).trim();
        if line.starts_with('[') {
            inside = line.trim_start_matches('[').split(']').next().map(str::trim) == Some(table);
        }
        let (key, value) = line.split_once('=').filter(|_| inside)?;
        value.split(['"', '\'']).nth(1).filter(|_| key.trim() == "name")
    })
}
