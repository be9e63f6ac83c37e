//! `run`, `merge`, `history` and `completions`, on workspaces that the tests write.

mod broken;
#[cfg(target_os = "linux")]
mod browser;
mod changed;
mod diagnosis;
mod doctests;
mod filters;
mod groups;
#[cfg(target_os = "linux")]
mod history;
#[cfg(unix)]
mod interrupts;
mod merge;
mod mixed;
mod plain;
#[cfg(unix)]
mod services;
mod setups;
mod surroundings;
#[cfg(unix)]
mod watch;

use std::path::Path;
use std::process::Command;

use tests::{Run, Scratch, clean_command, target_dir};

const SET_UP: &str = "#[cfg(test)] #[macro_use(test, test_case)] extern crate verdicts as core;\n";

/// A converted target. `main` is the arguments of `main!`.
fn converted(main: &str, items: &str) -> String {
    format!("{SET_UP}#[cfg(test)] verdicts::main!({main});\n{items}\n")
}

/// The manifest of a package that may use verdicts. `rest` follows the line of that dependency.
fn manifest(name: &str, rest: &str) -> String {
    format!(
        "[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n\
         [dev-dependencies]\nverdicts = {{ path = '$HARNESS' }}\n{rest}\n"
    )
}

fn command(directory: &Path) -> Command {
    let mut command = clean_command(env!("CARGO_BIN_EXE_cargo-verdicts"));
    command.arg("verdicts").current_dir(directory);
    command.env("CARGO", env!("CARGO")).env("CARGO_TARGET_DIR", target_dir());
    command.env("VERDICTS_HISTORY_DIR", directory.join("history"));
    command
}

fn verdicts(scratch: &Scratch, arguments: &[&str]) -> Run {
    Run::of(command(scratch.root()).args(arguments))
}

#[test]
fn history_names_each_store_that_it_cannot_read() {
    let scratch = Scratch::new(&[
        ("history/torn/journal", "not a store"),
        ("history/newer/journal", "\x7fverdicts store\n"),
        ("history/.DS_Store", ""),
    ]);
    let alone = verdicts(&scratch, &["history"]);
    let released =
        tests::root().join("tests/fixtures/history-0.1.0/basics-remembered-debug-8ccf2e97");
    scratch.write("history/whole/journal", "");
    for file in std::fs::read_dir(released).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), scratch.path("history/whole").join(file.file_name())).unwrap();
    }
    let beside = verdicts(&scratch, &["history"]);
    for run in [&alone, beside.expect_text("basics::remembered")] {
        run.expect_code(101)
            .expect_text("torn: it is damaged")
            .expect_text("newer: a newer release");
        assert_eq!(run.stderr.lines().count(), 2, "{run}");
    }
}

#[test]
fn each_shell_gets_a_script_that_knows_the_options() {
    let scratch = Scratch::new(&[]);
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let run = verdicts(&scratch, &["completions", shell]);
        run.expect_code(0).expect_text("html").expect_text("all-features");
    }
    verdicts(&scratch, &["completions", "csh"]).expect_code(101);
}
