//! Reads the cause and the message of a failure from what rustdoc prints about a doctest.

use super::{from_first_error, place};
use crate::libtest_output::{Status, failure_in};
use crate::model::{Cause, Ending, Failure};
use crate::subprocess::print;

/// Prints a failed doctest's output, as the current test's, and gives the ending.
pub fn conclude(name: &str, status: Status) -> Ending {
    match status {
        Status::Passed => Ending::Passed,
        Status::Ignored(reason) => Ending::Skipped(reason),
        Status::Failed(output) => {
            print(format!("{output}\n").as_bytes());
            diagnose(name, &output)
        }
    }
}

fn diagnose(name: &str, output: &str) -> Ending {
    // The place in a panic's message is in a file that rustdoc generated.
    let failure = |cause, message: &str| {
        let failure = Failure::caused(cause, message.trim());
        match place(name) {
            Some((file, line)) => failure.at(file, line),
            None => failure,
        }
    };
    let ran = output.lines().find(|line| line.starts_with("Test executable failed"));
    if let Some(diagnostics) = output.strip_suffix("Couldn't compile the test.")
        && ran.is_none()
    {
        return Ending::CompileFailed(failure(Cause::Error, &from_first_error(diagnostics)));
    }
    let panic = failure_in(output).filter(|failure| failure.cause == Cause::Panic);
    let returned = output.lines().rfind(|line| line.starts_with("Error: "));
    Ending::Failed(match (ran, panic) {
        (Some(line), _) if line.contains("signal") => {
            // Rustdoc gives no number for a merged doctest.
            let number = line.split_once("signal: ").and_then(|(_, rest)| {
                rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
            });
            failure(number.map_or(Cause::Error, Cause::Signal), line)
        }
        (_, Some(panic)) => failure(Cause::Panic, &panic.message),
        (Some(line), None) => failure(Cause::Error, returned.unwrap_or(line)),
        (None, None) => failure(Cause::Error, output.lines().last().unwrap_or("it failed")),
    })
}
