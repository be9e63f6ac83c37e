//! What a `cargo test` or `cargo nextest` command line says about the build, and about doctests.

use lexopt::Arg::{Long, Short, Value};

/// An option that shapes the build, in its long spelling.
struct BuildOption {
    name: &'static str,
    letter: Option<char>,
    takes_value: bool,
    /// It chooses packages, features or folders, which can also be told from the test binary.
    chooses: bool,
}

const fn option(
    name: &'static str,
    letter: Option<char>,
    takes_value: bool,
    chooses: bool,
) -> BuildOption {
    BuildOption { name, letter, takes_value, chooses }
}

const SHAPING: [BuildOption; 20] = [
    option("--workspace", None, false, true),
    option("--all", None, false, true),
    option("--package", Some('p'), true, true),
    option("--exclude", None, true, true),
    option("--features", Some('F'), true, true),
    option("--all-features", None, false, true),
    option("--no-default-features", None, false, true),
    option("--release", Some('r'), false, true),
    option("--profile", None, true, true),
    option("--target", None, true, true),
    option("--target-dir", None, true, true),
    option("--manifest-path", Some('m'), true, true),
    option("--lockfile-path", None, true, false),
    option("--config", None, true, false),
    option("--offline", None, false, false),
    option("--locked", None, false, false),
    option("--frozen", None, false, false),
    option("--ignore-rust-version", None, false, false),
    option("--jobs", Some('j'), true, false),
    option("-Z", Some('Z'), true, false),
];
const SWITCHES: [&str; 5] =
    ["no-fail-fast", "quiet", "verbose", "timings", "future-incompat-report"];
const TARGETS: [&str; 6] = ["lib", "bins", "tests", "examples", "benches", "all-targets"];

#[derive(Default)]
pub struct CommandLine {
    /// The subcommand, and then any other words that are no option.
    words: Vec<String>,
    /// The options that choose targets, such as `--lib` and `--test=name`.
    pub targets: Vec<String>,
    /// Nothing was built for it: nextest was given an archive or a list of binaries.
    reuses_build: bool,
    /// The options that shape the build, each with whether it [`chooses`](BuildOption::chooses).
    options: Vec<(String, bool)>,
}

impl CommandLine {
    /// `arguments` follow the program's name.
    pub fn parse(arguments: &[String]) -> Self {
        let (mut line, mut parser) = (Self::default(), lexopt::Parser::from_args(arguments));
        // Only the words after `--` are the test binary's.
        while parser.try_raw_args().is_none_or(|rest| rest.peek().is_none_or(|word| word != "--")) {
            let is_nextest = line.is_nextest();
            let known = match parser.next() {
                Ok(None) => break,
                // The value of an option that is of no concern here.
                Err(_) => continue,
                Ok(Some(Value(word))) => {
                    line.words.push(word.to_string_lossy().into_owned());
                    continue;
                }
                Ok(Some(Long("color" | "message-format") | Short('C'))) => None,
                Ok(Some(Long("profile" | "jobs") | Short('P' | 'E' | 'j'))) if is_nextest => None,
                Ok(Some(Long("cargo-profile"))) => find(&|it| it.name == "--profile"),
                Ok(Some(Long(kind @ ("bin" | "test" | "example" | "bench")))) => {
                    let kind = kind.to_owned();
                    line.targets
                        .push(format!("--{kind}={}", parser.value().unwrap_or_default().display()));
                    continue;
                }
                Ok(Some(Long(name))) => {
                    line.targets.extend(TARGETS.contains(&name).then(|| format!("--{name}")));
                    line.reuses_build |= matches!(name, "archive-file" | "binaries-metadata");
                    let Some(known) = find(&|it| it.name.strip_prefix("--") == Some(name)) else {
                        // The next word may be its value, which must not be taken for a filter.
                        if !line.words.is_empty()
                            && !TARGETS.contains(&name)
                            && !SWITCHES.contains(&name)
                        {
                            let _ = parser.values().map(Iterator::count);
                        }
                        continue;
                    };
                    Some(known)
                }
                Ok(Some(Short(letter))) => {
                    let Some(known) = find(&|it| it.letter == Some(letter)) else { continue };
                    Some(known)
                }
            };
            let takes_value = known.is_none_or(|known| known.takes_value);
            let value = takes_value.then(|| parser.value().unwrap_or_default());
            if let Some(BuildOption { name, chooses, .. }) = known {
                let option = match (value, name.starts_with("--")) {
                    (None, _) => name.to_string(),
                    (Some(value), true) => format!("{name}={}", value.display()),
                    (Some(value), false) => format!("{name}{}", value.display()),
                };
                line.options.push((option, *chooses));
            }
        }
        line
    }

    pub fn subcommand(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub fn is_nextest(&self) -> bool {
        self.subcommand() == "nextest"
    }

    pub fn is_test_run(&self) -> bool {
        matches!(self.subcommand(), "test" | "t" | "bench" | "nextest")
    }

    /// Whether it is the command that built the test binary, so that its options say how.
    pub fn has_built(&self) -> bool {
        self.is_test_run() && !self.reuses_build
    }

    /// False only if stock cargo is known to leave doctests out.
    pub fn runs_doctests(&self) -> bool {
        match self.subcommand() {
            // `init` gives a library that has no test binary a target of this name.
            "test" | "t" | "nextest" if self.targets.iter().any(|it| it == "--test=doctests") => {
                true
            }
            // Cargo takes a filter before `--` to mean `--tests`.
            "test" | "t" => self.targets.is_empty() && self.words.len() == 1,
            "nextest" => self.targets.is_empty(),
            "bench" => false,
            _ => true,
        }
    }

    /// The options that shape the build: all, or only those that choose nothing.
    pub fn options(&self, all: bool) -> Vec<String> {
        self.options.iter().filter(|it| all || !it.1).map(|it| it.0.clone()).collect()
    }

    /// What was given to an option that shapes the build, each time.
    pub fn values(&self, name: &str) -> Vec<&str> {
        self.options.iter().filter_map(|it| it.0.strip_prefix(name)?.strip_prefix('=')).collect()
    }
}

fn find(is_wanted: &dyn Fn(&BuildOption) -> bool) -> Option<&'static BuildOption> {
    SHAPING.iter().find(|known| is_wanted(known))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> CommandLine {
        CommandLine::parse(&line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn options_that_shape_the_build_are_kept_in_any_spelling() {
        let line = parse(
            "--config a=1 test -qrpone --color always -F=x/y --config=b=2 -Z build-std --locked \
             --no-fail-fast --unheard-of=1 -- --release",
        );
        assert_eq!(
            line.options(true).join(" "),
            "--config=a=1 --release --package=one --features=x/y --config=b=2 -Zbuild-std --locked"
        );
        assert_eq!(line.options(false).join(" "), "--config=a=1 --config=b=2 -Zbuild-std --locked");
        assert_eq!(line.values("--config"), ["a=1", "b=2"]);
        assert!(line.runs_doctests());
    }

    #[test]
    fn nextest_has_a_profile_and_jobs_of_its_own() {
        let line = parse("nextest run --profile ci -Pci -j num-cpus -Eall() --cargo-profile=fast");
        assert_eq!(line.options(true), ["--profile=fast"]);
        assert!(line.has_built() && !parse("nextest run --archive-file a.tar.zst").has_built());
    }

    #[test]
    fn doctests_are_left_out_where_cargo_leaves_them_out() {
        for line in [
            "test",
            "t -- word",
            "test -j 2 -- --lib",
            "nextest run word",
            "test --new value",
            "xtask --lib",
        ] {
            assert!(parse(line).runs_doctests(), "{line}");
        }
        for line in
            ["test --quiet word", "test --lib", "t --test=a", "bench", "nextest run --tests"]
        {
            assert!(!parse(line).runs_doctests(), "{line}");
        }
    }
}
