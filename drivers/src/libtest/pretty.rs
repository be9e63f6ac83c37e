//! Follows libtest's `pretty` format, with capture off and one test running at a time.
//!
//! A test is `test NAME ... `, its own output, and a word for the result. Only the announcement of
//! the very next test ends that, and the closing counts and the exit code must bear it all out.

use super::never_began;
use crate::libtest_output::{DOTS, SHOULD_PANIC, counts, failure_in, header, result_word};
use crate::model::{Ending, Failure};
use crate::transcript::Transcript;

const CLOSING: &str = "test result: ";
/// How much output may come between a result and the next test, from a thread left running.
const INTERRUPTION: usize = 1 << 10;

/// Reports on `tests`, which are positions and names in libtest's order. Says how many ended.
pub fn follow(transcript: &mut Transcript, tests: &[(usize, &str)]) -> Result<usize, Ending> {
    let (mut begun, mut failures, mut should_panic) = (0, 0, false);
    let (mut previous, mut before_that) = (String::new(), String::new());
    let (mut closing, mut in_summary, mut last_word) = (None, false, "");
    while let Some(line) = transcript.line(Some(DOTS)) {
        let next = tests.get(begun);
        // A test that runs its own binary prints an announcement too, but after a header.
        let nested = begun > 0 && header(&previous).is_some();
        if let Some(&(position, name)) = next.filter(|_| !nested)
            && let Some((length, expects_panic)) = announcement(&line, name)
        {
            let word = if length == line.len() { result_word(&previous) } else { None };
            transcript.hide(length + word.map_or(0, str::len));
            if begun > 0 {
                let failed = word.map_or_else(|| failed_lately(transcript), |word| word != "ok\n");
                failures += usize::from(failed);
                let ending = ending(transcript, failed, should_panic);
                transcript.finish(ending);
            }
            transcript.start(position);
            (begun, should_panic) = (begun + 1, expects_panic);
        } else if begun == 0 && (header(&line).is_some() || line == "\n") {
            transcript.hide(line.len());
        } else if next.is_none() {
            let word = result_word(&before_that).filter(|_| previous == "\n");
            if let Some(word) = word.filter(|_| line == "failures:\n" || line.starts_with(CLOSING))
            {
                transcript.hide(word.len() + previous.len() + line.len());
                (in_summary, last_word) = (true, word);
            } else if in_summary || (line == "\n" && previous.starts_with(CLOSING)) {
                transcript.hide(line.len());
            }
            if let Some(counts) = counts(&line).filter(|_| line.contains(CLOSING)) {
                (closing, in_summary) = (Some(counts), false);
            }
        }
        before_that = std::mem::replace(&mut previous, line);
    }
    if begun == 0 {
        return Err(never_began(transcript));
    }
    let ending = match (closing, transcript.program.end()) {
        (Some((passed, failed)), exit) if passed + failed == begun => match exit {
            Err(failure) if failed == 0 || failure.cause.is_crash() => Ending::Failed(failure),
            _ if failed == failures || (failed == failures + 1 && last_word != "ok\n") => {
                ending(transcript, failed > failures, should_panic)
            }
            _ => Ending::failed(format!(
                "libtest counted {failed} failures, but {failures} were seen before this test: \
                 one of them printed what looks like a result"
            )),
        },
        _ => Ending::Failed(transcript.death()),
    };
    transcript.finish(ending);
    Ok(begun)
}

/// The length of the announcement of `name` that ends `line`, and whether the test should panic.
fn announcement(line: &str, name: &str) -> Option<(usize, bool)> {
    let named = line.strip_suffix(DOTS)?;
    let bare = named.strip_suffix(SHOULD_PANIC);
    let before = bare.unwrap_or(named).strip_suffix(name)?.strip_suffix("test ")?;
    Some((line.len() - before.len(), bare.is_some()))
}

/// For a result that other output ran into.
fn failed_lately(transcript: &mut Transcript) -> bool {
    let output = transcript.output();
    output.rfind("FAILED").is_some_and(|at| output.len() - at < INTERRUPTION)
}

fn ending(transcript: &mut Transcript, failed: bool, should_panic: bool) -> Ending {
    if !failed {
        return Ending::Passed;
    }
    Ending::Failed(match (failure_in(&transcript.output()), should_panic) {
        (Some(failure), false) => failure,
        (None, false) => Failure::new("the test failed without a message"),
        (None, true) => Failure::new("test did not panic as expected"),
        (Some(failure), true) => Failure {
            message: format!("panic did not contain expected string: {}", failure.message),
            ..failure
        },
    })
}
