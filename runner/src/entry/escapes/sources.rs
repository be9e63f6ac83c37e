//! Finds the dep-info files that list a dependency's sources.

use std::fs;
use std::path::{Path, PathBuf};

/// The dep-info files of a library and of those named after it, where it may keep its macros:
/// `name`, `name_macros`, `name_core`.
pub fn family(library: &Path, folders: &[PathBuf]) -> Vec<PathBuf> {
    let file = library.file_name().unwrap_or_default().to_string_lossy();
    let Some(own) = unit(&file).filter(|it| !it.starts_with("verdicts-")) else {
        return Vec::new();
    };
    let prefix = format!("{}_", own.split('-').next().unwrap_or(own));
    let mut family = vec![library.with_file_name(format!("{own}.d"))];
    for folder in folders {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let relative = name.to_str().and_then(unit).filter(|it| it.starts_with(&prefix));
            family.extend(relative.map(|unit| folder.join(format!("{unit}.d"))));
        }
    }
    family
}

/// `name-hash`, from the name of a library's file.
fn unit(file: &str) -> Option<&str> {
    match file.rsplit_once('.')? {
        (stem, "rlib" | "so" | "dylib") => stem.strip_prefix("lib"),
        (stem, "dll") => Some(stem),
        _ => None,
    }
}
