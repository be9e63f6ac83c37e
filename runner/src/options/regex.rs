//! The value of `--regex`. It is behind a feature because regex-lite, unoptimised, adds more than a
//! megabyte to every test binary.

#[cfg(feature = "regex")]
pub use regex_lite::Regex;

/// Without the feature there is no such value.
#[cfg(not(feature = "regex"))]
#[derive(Clone, Debug)]
pub enum Regex {}

#[cfg(not(feature = "regex"))]
impl Regex {
    pub fn new(_: &str) -> Result<Self, &'static str> {
        Err("add features = [\"regex\"] to verdicts in Cargo.toml, or use --include with * and ?")
    }

    pub fn is_match(&self, _: &str) -> bool {
        match *self {}
    }

    pub fn as_str(&self) -> &str {
        match *self {}
    }
}
