//! Finds why a test failed in what it printed.

use crate::model::{Cause, Failure, Location};

/// The last panic in a failed test's output, since the test caught or outlived any before it, or
/// else the error that it returned.
pub fn failure_in(output: &str) -> Option<Failure> {
    let lines: Vec<_> = output.lines().collect();
    let opens = |line: &&str| line.starts_with("thread '") && line.contains(" panicked at ");
    let follows = |line: &&str| {
        line.starts_with("stack backtrace:") || line.starts_with("note: run with `RUST_BACKTRACE")
    };
    let Some(opening) = lines.iter().rposition(opens) else {
        return output.rfind("Error: ").map(|at| Failure::new(output[at..].trim_end()));
    };
    let message = &lines[opening + 1..];
    let message = message[..message.iter().position(follows).unwrap_or(message.len())].join("\n");
    let location = panic_location(lines[opening]);
    Some(Failure { location, ..Failure::caused(Cause::Panic, message.trim_end()) })
}

/// Why the test `name` failed, by what libtest printed for it, or else by output that other tests
/// may share.
pub fn failure_of(name: &str, captured: &str, uncaptured: &str) -> Failure {
    let own_panic = || {
        let from = &uncaptured[uncaptured.rfind(&format!("thread '{name}' "))?..];
        failure_in(from.split("\nthread '").next()?)
    };
    let error = || failure_in(uncaptured[uncaptured.rfind("Error: ")?..].lines().next()?);
    let failure = (failure_in(captured).or_else(own_panic).or_else(error))
        .unwrap_or_else(|| Failure::new("the test failed without a message"));
    let notes = ["test did not panic", "panic did not contain", "expected panic with string"];
    match notes.iter().filter_map(|note| captured.rfind(&format!("note: {note}"))).max() {
        Some(at) => {
            Failure { message: captured[at + "note: ".len()..].trim_end().into(), ..failure }
        }
        None => failure,
    }
}

fn panic_location(line: &str) -> Option<Location> {
    let mut parts = line.split_once(" panicked at ")?.1.strip_suffix(':')?.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some(Location { file: parts.next()?.to_owned().into(), line, column })
}
