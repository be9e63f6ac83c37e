//! Lays out `--help` from the table of options.

use super::flags::{Flag, GROUPS, Takes};

const WIDTH: usize = 80;
const HELP_COLUMN: usize = 28;

const OPENING: &str = "\
Usage: cargo test [CARGO OPTIONS] -- [OPTIONS] [FILTER]...

Runs the tests whose names hold any FILTER, or all of them. A test must also
pass every option that chooses tests.
";

const CLOSING: &str = "
Variables:
  An option is also a variable: VERDICTS_SKIP_TAG=db is --skip-tag db, and
  VERDICTS_FAIL_FAST=1 is --fail-fast. The command line outweighs variables,
  which outweigh main!(options = \"...\"); --fail-fast=false turns a switch off.
  libtest's RUST_TEST_* variables, Bazel's and NO_COLOR are honoured. There is
  no variable for --list, --history, --bench, --test, --help or --version.

Examples:
  cargo test -- --include 'parser:*' --skip-tag slow
  cargo test -- --only-failed
  cargo test -- --shard 2/5 --xml report.xml

Exits with 0 if the run passed, 101 if it failed or could not start, and 128
plus the signal's number if it was interrupted.
";

/// The text of `--help`, with its last newline.
pub fn help() -> String {
    let mut text = String::from(OPENING);
    for (heading, flags) in &GROUPS {
        text.extend(["\n", heading, ":\n"]);
        for flag in flags.iter().filter(|flag| !flag.help.is_empty()) {
            describe(flag, &mut text);
        }
    }
    text + CLOSING
}

fn describe(flag: &Flag, text: &mut String) {
    let short = flag.short.map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let mut line = match flag.takes {
        Takes::Nothing => format!("  {short}--{}", flag.name),
        Takes::Number { .. } => format!("  {short}--{}[=N]", flag.name),
        Takes::One(what) | Takes::Many(what) => format!("  {short}--{} {what}", flag.name),
    };
    for word in flag.help.split(' ') {
        if line.len() + 1 + word.len() > WIDTH {
            text.extend([&line, "\n"]);
            line.clear();
        }
        line = format!("{line:0$} {word}", HELP_COLUMN - 1);
    }
    text.extend([&line, "\n"]);
}
