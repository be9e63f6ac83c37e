//! Finds the project's jobs under Miri or WASI, where a test binary cannot start its doctests.

use std::fs;
use std::path::{Path, PathBuf};

use memchr::memmem::find;

use crate::project::Project;

/// Where CI is usually described: files, and folders of files.
const PLACES: [&str; 11] = [
    ".cargo",
    ".circleci",
    ".cirrus.yml",
    ".github/workflows",
    ".gitlab-ci.yml",
    "ci",
    "Justfile",
    "justfile",
    "Makefile",
    "makefile",
    "scripts",
];
/// Broad, since a false alarm only costs speed, and a miss takes doctests out of a job.
const SIGNS: [&str; 2] = ["miri", "wasm32-wasi"];

/// A note for the user, if converting doctests would take them out of such a job.
pub fn reason_to_keep_doctests(project: &Project) -> Option<String> {
    project.targets.iter().find(|it| it.described.doctest && it.uses_libtest())?;
    let files = jobs(&project.root).into_iter().map(|file| project.shown(&file).to_string());
    let files = files.collect::<Vec<_>>().join(", ");
    (!files.is_empty()).then(|| {
        format!(
            "doctests stay on rustdoc, since only it can run them under Miri or on WASI, as in {files}. \
             So `cargo test -- --xml FILE` needs `--tests`. For faster doctests under `cargo test`, \
             repeat those jobs' commands with `--doc`, and use `init --undo` and `init --take-doctests`"
        )
    })
}

/// The files that seem to describe such a job.
fn jobs(root: &Path) -> Vec<PathBuf> {
    // Cargo adds this to a published copy, whose CI files nothing runs.
    if root.join("Cargo.toml.orig").exists() {
        return Vec::new();
    }
    let repository = root.ancestors().find(|it| it.join(".git").exists()).unwrap_or(root);
    let mut files = Vec::new();
    for place in PLACES.iter().flat_map(|it| [root.join(it), repository.join(it)]) {
        files.extend(fs::read_dir(&place).into_iter().flatten().flatten().map(|it| it.path()));
        files.push(place);
    }
    files.sort();
    files.dedup();
    let has_sign = |bytes: Vec<u8>| SIGNS.iter().any(|it| find(&bytes, it.as_bytes()).is_some());
    files.retain(|file| file.is_file() && fs::read(file).is_ok_and(has_sign));
    files
}
