//! `cargo verdicts`: the command line, and the subcommand that each word leads to.

mod cargo;
mod changed;
mod check;
mod history;
mod init;
mod interrupt;
mod job;
mod listing;
mod manifest;
mod merge;
mod output;
mod project;
mod run;
mod session;
mod source;
mod sys;
mod text;
mod watch;

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

/// The exit code of every failure, as with `cargo test`.
const FAILURE: u8 = 101;

/// Sets a workspace up for the verdicts test harness, and runs its tests.
#[derive(Parser)]
#[command(name = "cargo-verdicts", bin_name = "cargo verdicts", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Set every test target up for verdicts, and check that no test was lost
    Init(init::Arguments),
    /// Fail, naming them, if any targets are not set up or any tests escape the harness
    Check(check::Arguments),
    /// Build all test targets, and run them on one pool with one report
    Run(Box<run::Arguments>),
    /// Run the tests that each save could affect
    Watch(Box<run::Arguments>),
    /// Join JUnit reports, such as those of shards, into one
    Merge(merge::Arguments),
    /// Show the workspace's tests against recent runs
    History(history::Arguments),
    /// Print a script that completes this program's arguments
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    session::serve_if_asked();
    let mut words: Vec<_> = env::args_os().collect();
    // Cargo repeats the subcommand's name as the first argument.
    if words.get(1).is_some_and(|word| word == "verdicts") {
        words.remove(1);
    }
    let command = match CommandLine::try_parse_from(&words) {
        Ok(line) => line.command,
        Err(error) => {
            let printed = error.print().is_ok();
            return if printed && !error.use_stderr() { ExitCode::SUCCESS } else { FAILURE.into() };
        }
    };
    let result = match command {
        Command::Init(arguments) => init::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Run(arguments) => run::run(*arguments),
        Command::Watch(arguments) => watch::run(*arguments, words.split_off(2)),
        Command::Merge(arguments) => merge::run(arguments),
        Command::History(arguments) => history::run(arguments),
        Command::Completions { shell } => print_completions(shell),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        FAILURE.into()
    })
}

fn print_completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    // Given stdout itself, the generator would panic at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "cargo-verdicts", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
