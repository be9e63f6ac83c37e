//! The dep-info files that rustc writes beside what it builds, which list the sources.

use std::fs;
use std::path::{Path, PathBuf};

#[derive(Debug, Default, PartialEq)]
pub struct DepInfo {
    pub files: Vec<PathBuf>,
    /// What `env!` and `option_env!` found.
    pub variables: Vec<(String, Option<String>)>,
}

impl DepInfo {
    pub fn read(path: &Path) -> Option<Self> {
        fs::read_to_string(path).ok().map(|text| Self::parse(&text))
    }

    pub fn parse(text: &str) -> Self {
        let mut info = Self::default();
        for line in text.lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                info.variables.push(match variable.split_once('=') {
                    Some((name, value)) => (name.into(), Some(unescape(value))),
                    None => (variable.into(), None),
                });
            // Each source has a rule of its own, with nothing after the colon.
            } else if let Some(file) = line.strip_suffix(':') {
                info.files.push(file.replace("\\ ", " ").into());
            }
        }
        info
    }

    /// The sources that may be Rust. Others come from `include_bytes!`, and may be large.
    pub fn texts(&self, directory: &Path) -> impl Iterator<Item = (&Path, String)> {
        self.files.iter().filter_map(move |file| {
            const LARGEST_OTHER: u64 = 1 << 20;
            let path = directory.join(file);
            let is_rust = path.as_os_str().as_encoded_bytes().ends_with(b".rs");
            if !is_rust && path.metadata().ok()?.len() > LARGEST_OTHER {
                return None;
            }
            Some((&**file, fs::read_to_string(path).ok()?))
        })
    }
}

fn unescape(value: &str) -> String {
    let pieces = value.split("\\\\").map(|it| it.replace("\\n", "\n").replace("\\r", "\r"));
    pieces.collect::<Vec<_>>().join("\\")
}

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
