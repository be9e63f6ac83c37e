//! Where a reference file lives.
//!
//! Users have these paths under version control, so the scheme, hash included, must never change.

use std::path::PathBuf;

use crate::model::Target;

const LONGEST_PART: usize = 48;
/// Deeper nesting is folded into one folder, to stay within what Windows allows a path.
const LONGEST_FOLDER: usize = 110;

/// The path from the package's root. No two differ only in case.
pub fn of(target: &Target, test: &str, subtest: Option<&str>, name: &str) -> PathBuf {
    let kind = target.kind.name();
    let target = if kind == "lib" { kind.into() } else { format!("{kind}-{}", target.name) };

    let mut folders: Vec<_> = test.split("::").map(|name| part(name, false)).collect();
    // The sign keeps the subtest `b` of `a` apart from the test `b` of a module `a`.
    let subtests = subtest.iter().flat_map(|names| names.split("::"));
    folders.extend(subtests.map(|name| format!("@{}", part(name, false))));
    if folders.iter().map(|folder| folder.len() + 1).sum::<usize>() > LONGEST_FOLDER {
        folders = vec![part(&folders.join("/"), false)];
    }

    let mut path: PathBuf = ["tests", "data", &part(&target, false)].iter().collect();
    path.extend(folders);
    path.join(part(name, true) + ".txt")
}

/// A name that every file system takes as it is stays so. Any other is made one, and gains a hash.
fn part(name: &str, is_file: bool) -> String {
    // With no dots in folders, none can be `..` or have a file's name.
    let is_safe = |it| matches!(it, 'a'..='z' | '0'..='9' | '_' | '-') || (is_file && it == '.');
    let stem = name.split('.').next().unwrap_or_default();
    let is_device = matches!(stem, "con" | "prn" | "aux" | "nul")
        || matches!(
            stem.as_bytes(),
            [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
        );
    if name.chars().all(is_safe) && name.len() <= LONGEST_PART && !stem.is_empty() && !is_device {
        return name.into();
    }
    let readable = name.chars().map(|it| it.to_ascii_lowercase());
    let readable = readable.map(|it| if is_safe(it) && it != '.' { it } else { '_' });
    let fnv = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = name.bytes().fold(0xcbf2_9ce4_8422_2325, fnv);
    format!("{}+{hash:016x}", readable.take(LONGEST_PART - 17).collect::<String>())
}
