//! Follows GoogleTest's default printer.
//!
//! A test stays open until the next begins, so that a failure between them belongs to some test: a
//! suite's set-up to its first, and its tear-down to its last.

use crate::model::{Ending, Failure};
use crate::transcript::Transcript;

const RUN: &str = "[ RUN      ] ";
const OK: &str = "[       OK ] ";
const FAILED: &str = "[  FAILED  ] ";
const SKIPPED: &str = "[  SKIPPED ] ";
const PASSED: &str = "[  PASSED  ] ";
const SUITE: &str = "[----------] ";
const WHOLE: &str = "[==========] ";
const NOT_RUN: &str = "the program lists this test, but does not run it";

enum Phase {
    Setup,
    Body,
    /// A later result replaces this one, so a test gains nothing by printing its own.
    After(Ending),
}

/// Reports on `tests`, which are positions and names in the list's order. Says how many ended.
pub fn follow(transcript: &mut Transcript, tests: &[(usize, &str)]) -> Result<usize, Ending> {
    let (mut current, mut phase) = (0, Phase::Setup);
    let (mut opened, mut ran_any, mut closed, mut explained) = (false, false, false, false);
    // What failed in the set-up of the program and of the suite, and whether the test's output
    // has a failure that nothing has yet accounted for.
    let (mut environment, mut suite, mut complained) = (None, None, false);
    transcript.start(tests[0].0);
    while let Some(line) = transcript.line() {
        let Some((length, tag, text)) = announcement(&line) else {
            complained |= heading(line.trim_end()).is_some_and(|heading| heading.failed);
            if (line == "\n" && !matches!(phase, Phase::Body))
                || (!opened && line.starts_with("Note: Google Test filter"))
                || (!opened && line.starts_with("Running main() from"))
                || (closed
                    && (line.ends_with(" FAILED TEST\n") || line.ends_with(" FAILED TESTS\n")))
            {
                transcript.hide(line.len());
            }
            continue;
        };
        let name = tests[current].1;
        let next = tests.get(current + 1).map_or("", |test| test.1);
        let opens_suite = |name: &str| {
            let suite = text.split_once(" from ").map_or("", |(_, suite)| suite);
            let suite = suite.split(", where ").next().unwrap_or(suite);
            name.strip_prefix(suite).is_some_and(|test| test.starts_with('.'))
        };
        let is_result = matches!(tag, OK | FAILED | SKIPPED)
            && text.strip_prefix(name).is_some_and(|rest| rest.starts_with([' ', ',']))
            && text.ends_with(" ms)");
        ran_any |= tag == RUN;
        let is_foreign = tag == RUN && text != name && text != next;
        if is_foreign || (matches!(phase, Phase::Body) && !is_result) {
            continue;
        }
        transcript.hide(length);
        match (&phase, tag) {
            (Phase::Setup, RUN) if text == name => {
                if std::mem::take(&mut complained) {
                    suite = complaint(&transcript.output(), true);
                }
                transcript.start(tests[current].0);
                phase = Phase::Body;
            }
            (Phase::Setup, SUITE) if complained && opens_suite(name) => {
                (environment, complained) = (complaint(&transcript.output(), true), false);
            }
            (Phase::Body | Phase::After(_), _) if is_result => {
                let setup = suite.as_ref().or(environment.as_ref());
                let ending = result(tag, setup, transcript);
                explained |= ending.failure().is_some();
                (phase, complained) = (Phase::After(ending), false);
            }
            (Phase::After(ending), RUN | SUITE)
                if if tag == RUN { text == next } else { opens_suite(next) } =>
            {
                let ending = after_teardown(ending.clone(), complained, transcript);
                explained |= ending.failure().is_some();
                transcript.finish(ending);
                (current, complained) = (current + 1, false);
                transcript.start(tests[current].0);
                phase = if tag == RUN { Phase::Body } else { Phase::Setup };
                suite = suite.filter(|_| tag == RUN);
            }
            (_, WHOLE) => (opened, closed) = (true, text.contains(" ran.")),
            _ => {}
        }
    }

    let ending = match (phase, transcript.program.end()) {
        (Phase::Setup, Ok(())) if !opened => {
            let message = "the program ran no test, or has replaced GoogleTest's default printer";
            return Err(Ending::SetupFailed(Failure::new(message)));
        }
        (Phase::Setup, _) if closed && ran_any => Ending::failed(NOT_RUN),
        (Phase::Setup, exit) if closed => return Err(never_ran(&transcript.output(), exit.err())),
        (Phase::Setup, _) => Ending::SetupFailed(transcript.death()),
        (Phase::After(ending), exit) if closed => {
            match (after_teardown(ending, complained, transcript), exit) {
                (Ending::Passed | Ending::Skipped(_), Err(mut failure))
                    if !explained || failure.cause.is_crash() =>
                {
                    failure.message += ", after this test, the last of its batch";
                    Ending::Failed(failure)
                }
                (ending, _) => ending,
            }
        }
        _ => Ending::Failed(transcript.death()),
    };
    transcript.finish(ending);
    Ok(current + 1)
}

/// The length, the tag and the text of the announcement that ends `line`.
fn announcement(line: &str) -> Option<(usize, &str, &str)> {
    let mut rest = line;
    loop {
        if !rest.starts_with('[') {
            rest = &rest[rest.find('[')?..];
        }
        if let Some((tag @ (RUN | OK | FAILED | SKIPPED | PASSED | SUITE | WHOLE), text)) =
            rest.split_at_checked(RUN.len())
        {
            return Some((rest.len(), tag, text.trim_ascii_end()));
        }
        rest = &rest[1..];
    }
}

fn result(tag: &str, setup: Option<&Failure>, transcript: &mut Transcript) -> Ending {
    match (tag, setup) {
        (FAILED, _) => {
            let failure = complaint(&transcript.output(), true);
            Ending::Failed(failure.unwrap_or_else(|| Failure::new("the test failed")))
        }
        (_, Some(failure)) => Ending::SetupFailed(failure.clone()),
        (OK, None) => Ending::Passed,
        _ => Ending::Skipped(
            complaint(&transcript.output(), false).map_or_else(String::new, |skip| skip.message),
        ),
    }
}

fn after_teardown(ending: Ending, complained: bool, transcript: &mut Transcript) -> Ending {
    if !complained {
        return ending;
    }
    if ending.failure().is_some() {
        // The test's own failure comes first in its output, and may be an expected one.
        transcript.recorder.fail_teardown(Failure::new("a tear-down failed too; see the output"));
        return ending;
    }
    let mut failure = complaint(&transcript.output(), true).unwrap_or_else(|| Failure::new(""));
    failure.message.insert_str(0, "in a tear-down: ");
    Ending::SetupFailed(failure)
}

/// The ending of tests that GoogleTest passed over, as it does if an environment fails or skips.
fn never_ran(output: &str, exit: Option<Failure>) -> Ending {
    match (complaint(output, true).or(exit), complaint(output, false)) {
        (Some(failure), _) => Ending::SetupFailed(failure),
        (None, Some(skip)) => Ending::Skipped(skip.message),
        (None, None) => Ending::failed(NOT_RUN),
    }
}

/// A line such as `a.cc:7: Failure`, which opens the message of a failure or of a skip.
struct Heading<'a> {
    at: Option<(&'a str, u32)>,
    text: &'a str,
    failed: bool,
}

fn heading(line: &str) -> Option<Heading<'_>> {
    let (place, text, failed) = if let Some(place) = line.strip_suffix(": Failure") {
        (place, "", true)
    } else if let Some(place) = line.strip_suffix(": Skipped") {
        (place, "", false)
    } else {
        // Built with Microsoft's compiler.
        let (place, text) = line.contains(')').then(|| line.split_once("): error: "))??;
        (place, text, true)
    };
    let at =
        place.rsplit_once([':', '(']).and_then(|(file, line)| Some((file, line.parse().ok()?)));
    (at.is_some() || place.ends_with("unknown file")).then_some(Heading { at, text, failed })
}

/// The first failure in `output`, or the first skip.
fn complaint(output: &str, of_failure: bool) -> Option<Failure> {
    let mut lines = output.lines();
    let Heading { at, text, .. } =
        lines.find_map(|line| heading(line).filter(|it| it.failed == of_failure))?;
    let more = lines.take_while(|line| heading(line).is_none());
    let lines: Vec<_> = std::iter::once(text).chain(more).collect();
    let failure = Failure::new(lines.join("\n").trim());
    Some(at.into_iter().fold(failure, |failure, (file, line)| failure.at(file, line)))
}
