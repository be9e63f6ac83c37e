//! The inputs that a source file names outright, and that the compiler does not report.

use memchr::memmem;
use verdicts_core::wire::wire;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mentions {
    /// The arguments of `has_env`.
    pub variables: Vec<String>,
    /// Strings that lead out of a folder, as `#[cfg(doctest)] #[doc = include_str!(..)]` has them.
    pub paths: Vec<String>,
    /// Whether it compiles in a path of the place where it is built.
    pub is_pinned: bool,
}
wire!(struct Mentions { variables, paths, is_pinned });

/// How the names of cargo's variables that hold absolute paths begin.
pub const PLACES: [&str; 4] =
    ["CARGO_MANIFEST_", "CARGO_BIN_EXE_", "CARGO_TARGET_TMPDIR", "OUT_DIR"];

/// No path is longer, which bounds the work on a line of any length.
const LONGEST: usize = 1024;

impl Mentions {
    /// Comments are searched too, since doctests are in them.
    pub fn find(source: &[u8]) -> Self {
        let string_at = |start: usize| {
            let rest = &source[start..source.len().min(start + LONGEST)];
            let end = memchr::memchr2(b'"', b'\n', rest).filter(|&end| rest[end] == b'"')?;
            String::from_utf8(rest[..end].into()).ok()
        };
        let variables = memmem::find_iter(source, "has_env(").filter_map(|at| {
            let rest = source[at + "has_env(".len()..].trim_ascii_start().strip_prefix(b"\"")?;
            string_at(source.len() - rest.len())
        });
        // The others follow `env!("CARGO_MANIFEST_DIR")` in a `concat!` or a `format!`.
        let paths = ["\"", "\"/", "\"{}/"].into_iter().flat_map(|opening| {
            let starts: Vec<_> = memmem::find_iter(source, &format!("{opening}../")).collect();
            starts.into_iter().filter_map(move |at| string_at(at + opening.len()))
        });
        let is_used = |name| memmem::find(source, format!("env!(\"{name}").as_bytes()).is_some();
        let is_pinned = PLACES.iter().any(is_used);
        Self { variables: variables.collect(), paths: paths.collect(), is_pinned }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_and_paths_are_found_in_code_and_comments() {
        let source = r#"#[test_case(skip = !verdicts::has_env( "SLOW"), missing = has_env(NAME))]
            /// include_str!("../a b.md"), concat!(dir, "/../../c"), "d/e", "../unclosed
            format!("{}/../f", dir); has_env(""#;
        let Mentions { variables, paths, .. } = Mentions::find(source.as_bytes());
        assert_eq!(variables, ["SLOW"]);
        assert_eq!(paths, ["../a b.md", "../../c", "../f"]);
    }
}
