//! `cargo verdicts`: the command line, and the subcommand that each word leads to.

mod cargo;
mod check;

use std::env;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
    /// Fail, naming them, if any tests escape the harness
    Check(check::Arguments),
}

fn main() -> ExitCode {
    let mut words: Vec<_> = env::args_os().collect();
    // Cargo repeats the subcommand's name as the first argument.
    if words.get(1).is_some_and(|word| word == "verdicts") {
        words.remove(1);
    }
    let command = match CommandLine::try_parse_from(words) {
        Ok(line) => line.command,
        Err(error) => {
            let printed = error.print().is_ok();
            return if printed && !error.use_stderr() { ExitCode::SUCCESS } else { FAILURE.into() };
        }
    };
    let result = match command {
        Command::Check(arguments) => check::run(arguments),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        FAILURE.into()
    })
}
