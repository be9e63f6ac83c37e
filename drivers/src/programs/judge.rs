//! Whether an exit code and some output are what a program's comments expect. Nothing here has an
//! effect.

use std::ops::RangeInclusive;

use super::directives::Expected;
use crate::diff;
use crate::event::FAILURE_CODE as PANIC;

/// What a shell in between exits with after SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL or SIGSEGV.
const SHELL_CRASHES: RangeInclusive<i32> = 132..=139;

/// The line of the program that was not met, and how.
pub type Complaint = (u32, String);

pub fn exit(code: i32, demanded: Option<(i32, u32)>, should_fail: bool) -> Result<(), Complaint> {
    let (line, expected) = match demanded {
        Some((demanded, _)) if code == demanded => return Ok(()),
        Some((demanded, line)) => (line, format!("exit code {demanded}")),
        // Windows gives a crash a negative code.
        None if should_fail && code > 0 && code != PANIC && !SHELL_CRASHES.contains(&code) => {
            return Ok(());
        }
        None if should_fail => (1, "an orderly failure".into()),
        None if code == 0 => return Ok(()),
        None => (1, "exit code 0".into()),
    };
    let note = match code {
        PANIC => ", as after a Rust panic",
        _ if SHELL_CRASHES.contains(&code) => ", as from a shell after a crash",
        _ => "",
    };
    Err((line, beside("the exit code is wrong", &expected, &format!("exit code {code}{note}"))))
}

/// Compares `stdout`, or only its start, with these lines.
pub fn lines(expected: &[&Expected], stdout: &str, whole: bool) -> Result<(), Complaint> {
    let is_blank = |line: &&&Expected| line.text.is_empty();
    let wanted = &expected[expected.iter().take_while(is_blank).count()..];
    let wanted = &wanted[..wanted.len() - wanted.iter().rev().take_while(is_blank).count()];
    let mut actual = stdout.trim().lines().map(str::trim);
    let culprit = match wanted.iter().find(|line| actual.next() != Some(&line.text)) {
        Some(line) => Some(line),
        None => expected.last().filter(|_| whole && actual.next().is_some()),
    };
    let Some(culprit) = culprit else { return Ok(()) };
    let wanted: Vec<_> = wanted.iter().map(|line| &*line.text).collect();
    let actual: Vec<_> = stdout.trim().lines().map(str::trim).collect();
    let message = match (&wanted[..], &actual[..]) {
        ([] | [_], [] | [_]) => beside("stdout is wrong", &wanted.concat(), &actual.concat()),
        _ => format!("stdout is wrong\n{}", diff::lines(&wanted.join("\n"), &actual.join("\n"))),
    };
    Err((culprit.line, message))
}

/// Looks for each message in `output`, as often as it is expected.
pub fn messages(expected: &[&Expected], output: &str) -> Result<(), Complaint> {
    // A compiler that quotes the faulty line would otherwise give its own expectation back.
    let unquoted =
        expected.iter().fold(output.to_owned(), |text, line| text.replace(&line.source, "\n"));
    for (index, line) in expected.iter().enumerate() {
        let earlier = expected[..index].iter().filter(|other| other.text == line.text).count();
        if !line.text.is_empty() && unquoted.matches(&line.text).nth(earlier).is_none() {
            let again = if earlier > 0 { " (once more)" } else { "" };
            return Err((
                line.line,
                beside("the message is wrong", &(line.text.clone() + again), output.trim()),
            ));
        }
    }
    Ok(())
}

fn beside(headline: &str, expected: &str, actual: &str) -> String {
    const LONGEST: usize = 1000;
    let show = |text: &str| {
        let text = match text.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None if text.is_empty() => "(nothing)".into(),
            None => text.into(),
        };
        text.replace('\n', "\n          ")
    };
    format!("{headline}\nexpected: {}\n  actual: {}", show(expected), show(actual))
}
