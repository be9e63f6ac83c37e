//! Finds the project's jobs under Miri or WASI, where a test binary cannot start its doctests.

use std::fs;
use std::path::{Path, PathBuf};

/// Where CI is usually described: files, and folders of files.
const PLACES: [&str; 8] = [
    ".cargo",
    ".circleci",
    ".cirrus.yml",
    ".github/workflows",
    ".gitlab-ci.yml",
    "ci",
    "justfile",
    "Makefile",
];
const SIGNS: [&str; 2] = ["miri test", "wasm32-wasi"];

/// The files that seem to describe such a job.
pub fn jobs(root: &Path) -> Vec<PathBuf> {
    let repository = root.ancestors().find(|it| it.join(".git").exists()).unwrap_or(root);
    let mut files = Vec::new();
    for place in PLACES.iter().flat_map(|it| [root.join(it), repository.join(it)]) {
        files.extend(fs::read_dir(&place).into_iter().flatten().flatten().map(|it| it.path()));
        files.push(place);
    }
    files.sort();
    files.dedup();
    let has_sign = |text: String| SIGNS.iter().any(|sign| text.contains(sign));
    files.retain(|file| file.is_file() && fs::read_to_string(file).is_ok_and(has_sign));
    files
}
