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

    fn parse(text: &str) -> Self {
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

#[cfg(test)]
mod tests {
    use super::DepInfo;

    #[test]
    fn dep_info_gives_files_and_variables() {
        let text = "t.d: a\\ b.rs C:\\c.rs\n\na\\ b.rs:\nC:\\c.rs:\n\n\
            # env-dep:A=x\\ny\\\\n:\n# env-dep:B\n";
        let variables = vec![("A".into(), Some("x\ny\\n:".into())), ("B".into(), None)];
        let files = vec!["a b.rs".into(), r"C:\c.rs".into()];
        assert_eq!(DepInfo::parse(text), DepInfo { files, variables });
    }
}
