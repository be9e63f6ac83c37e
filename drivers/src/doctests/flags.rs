//! Turns rustdoc's arguments into those that it would give rustc.

use std::path::PathBuf;

use lexopt::Arg::{Long, Short, Value};

use crate::wire::wire;

/// Options with a value that have no bearing on a doctest's result. Lints are among them: rustdoc
/// keeps those to itself.
const IDLE: [&str; 20] = [
    "allow",
    "cap-lints",
    "color",
    "crate-name",
    "crate-type",
    "crate-version",
    "default-theme",
    "deny",
    "diagnostic-width",
    "error-format",
    "extend-css",
    "extern-html-root-url",
    "forbid",
    "force-warn",
    "html-after-content",
    "html-before-content",
    "html-in-header",
    "playground-url",
    "theme",
    "warn",
];
const IDLE_SWITCHES: [&str; 5] = [
    "document-hidden-items",
    "document-private-items",
    "generate-link-to-definition",
    "test",
    "verbose",
];

#[derive(Default)]
pub struct Flags {
    pub rustc: Vec<String>,
    pub edition: String,
    /// The files of the crates that a doctest may use.
    pub libraries: Vec<PathBuf>,
    /// The target's runner, with its arguments.
    pub runner: Vec<String>,
    pub run_directory: PathBuf,
}
wire!(struct Flags { rustc, edition, libraries, runner, run_directory });

impl Flags {
    /// `None` if there is an option whose effect is not known here.
    pub fn of(arguments: &[String]) -> Option<Self> {
        let mut flags = Self { edition: "2015".into(), ..Self::default() };
        let mut parser = lexopt::Parser::from_args(arguments);
        while let Some(argument) = parser.next().ok()? {
            let name = match argument {
                Value(_) | Short('v') => continue,
                Long(name) if IDLE_SWITCHES.contains(&name) => continue,
                Long("codegen") => "C".into(),
                Long("library-path") => "L".into(),
                Long(name) => name.to_owned(),
                Short(letter) => letter.into(),
            };
            let value = parser.value().ok()?.into_string().ok()?;
            match &*name {
                "C" | "L" | "Z" => flags.rustc.push(format!("-{name}{value}")),
                "cfg" | "check-cfg" | "sysroot" | "target" => {
                    flags.rustc.push(format!("--{name}={value}"));
                }
                "extern" => {
                    flags.libraries.extend(value.split_once('=').map(|(_, file)| file.into()));
                    flags.rustc.push(format!("--extern={value}"));
                }
                "doctest-build-arg" => flags.rustc.push(value),
                "edition" => flags.edition = value,
                "test-run-directory" => flags.run_directory = value.into(),
                "test-runtool" => flags.runner.insert(0, value),
                "test-runtool-arg" => flags.runner.push(value),
                "test-args" if value == "--quiet" => {}
                "A" | "D" | "F" | "W" => {}
                name if IDLE.contains(&name) => {}
                _ => return None,
            }
        }
        Some(flags)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> Option<Flags> {
        Flags::of(&line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn rustc_gets_what_rustdoc_would_pass_on() {
        let line = "--edition=2021 --test src/lib.rs --extern a=/d/a.rlib --extern proc_macro \
                    -L dependency=/d -Cpanic=abort -D warnings --warn=unused --cfg x \
                    --test-runtool qemu --test-runtool-arg -L";
        let flags = of(line).unwrap();
        assert_eq!(
            flags.rustc.join(" "),
            "--extern=a=/d/a.rlib --extern=proc_macro -Ldependency=/d -Cpanic=abort --cfg=x"
        );
        assert_eq!((&*flags.edition, flags.runner.join(" ")), ("2021", "qemu -L".into()));
        assert_eq!(flags.libraries, [PathBuf::from("/d/a.rlib")]);
    }

    #[test]
    fn an_unknown_option_is_left_to_rustdoc() {
        for line in ["--persist-doctests x", "--no-run --test", "--test-args --ignored"] {
            assert!(of(line).is_none(), "{line}");
        }
    }
}
