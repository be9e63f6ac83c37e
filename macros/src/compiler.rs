//! What can be learnt about the compiler that is running these macros.

use std::sync::LazyLock;
use std::{env, fs};

fn is_program(prefix: &str) -> bool {
    let program = env::current_exe().unwrap_or_default();
    program.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
}

pub fn is_rust_analyzer() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| is_program("rust-analyzer"));
    *ANSWER
}

/// Whether this is clippy, with `cfg(test)` on.
pub fn is_clippy_on_tests() -> bool {
    static ANSWER: LazyLock<bool> =
        LazyLock::new(|| is_program("clippy-driver") && CommandLine::read().has_cfg("test"));
    *ANSWER
}

/// The variables that cargo sets only while it compiles. Others could be secrets.
pub fn build_variables() -> impl Iterator<Item = (String, String)> {
    const PREFIXES: [&str; 4] =
        ["CARGO_BIN_", "CARGO_CRATE_NAME", "CARGO_PRIMARY_PACKAGE", "CARGO_TARGET_TMPDIR"];
    let text = env::vars_os()
        .filter_map(|(name, it)| Some((name.into_string().ok()?, it.into_string().ok()?)));
    text.filter(|(name, _)| PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}

/// rustc's command line. Nothing else tells a macro which features are on.
pub struct CommandLine(Vec<String>);

impl CommandLine {
    pub fn read() -> Self {
        let mut words = Vec::new();
        let mut given: Vec<String> = env::args_os().map(|it| it.to_string_lossy().into()).collect();
        if given.is_empty() {
            // musl does not tell a dynamic library the arguments.
            let line = fs::read("/proc/self/cmdline").unwrap_or_default();
            given.extend(String::from_utf8_lossy(&line).split_terminator('\0').map(String::from));
        }
        for word in given {
            // Cargo moves the arguments to a file, one on each line, when they get too long.
            match word.strip_prefix('@').map(fs::read_to_string) {
                Some(Ok(file)) => words.extend(file.lines().map(String::from)),
                _ => words.push(word),
            }
        }
        Self(words)
    }

    fn values(&self, flag: &str) -> impl Iterator<Item = &str> {
        self.0.iter().enumerate().filter_map(move |(at, word)| match word.strip_prefix(flag)? {
            "" => self.0.get(at + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
    }

    pub fn features(&self) -> impl Iterator<Item = &str> {
        self.values("--cfg").filter_map(|cfg| cfg.strip_prefix("feature=\"")?.strip_suffix('"'))
    }

    pub fn has_cfg(&self, name: &str) -> bool {
        self.values("--cfg").any(|cfg| cfg == name)
    }

    /// Whether cargo has built std itself, as it does for `-Zbuild-std`.
    pub fn builds_std(&self) -> bool {
        self.values("--extern").any(|it| it.contains("noprelude") && it.contains(":std="))
    }

    /// Whether it overrides any `#![crate_type]`.
    pub fn sets_crate_type(&self) -> bool {
        self.values("--crate-type").next().is_some() || self.0.iter().any(|word| word == "--test")
    }

    pub fn out_dir(&self) -> Option<&str> {
        self.values("--out-dir").next()
    }

    /// The compiler's path and then its arguments, as it would read them from an `@` file.
    pub fn lines(&self) -> String {
        let program = env::current_exe().unwrap_or_default();
        let arguments = self.0.iter().skip(1);
        arguments.fold(program.to_string_lossy().into(), |lines, word| lines + "\n" + word)
    }

    pub fn target(&self) -> Option<&str> {
        self.values("--target").next()
    }
}

#[cfg(test)]
mod tests {
    use super::CommandLine;

    #[test]
    fn flags_are_read_in_both_spellings() {
        let line = r#"rustc --cfg feature="a-b" --cfg=feature="c" --check-cfg feature="d" --cfg test --target-dir x --target=avr"#;
        let line = CommandLine(line.split(' ').map(String::from).collect());
        assert_eq!(line.features().collect::<Vec<_>>(), ["a-b", "c"]);
        assert!(line.has_cfg("test") && !line.has_cfg("feature"));
        assert_eq!(line.target(), Some("avr"));
    }
}
