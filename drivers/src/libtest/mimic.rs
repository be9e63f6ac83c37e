//! Follows libtest-mimic's JSON, which unlike its `pretty` format gives each failure's message
//! before the next test can crash.

use nojson::RawJson;

use crate::json::text;
use crate::libtest_output::failure_in;
use crate::model::{Ending, Failure};
use crate::transcript::Transcript;

const OPENING: &str = r#"{ "type": ""#;

/// The list says `[kind] name`, and the events only `name`.
pub fn without_kind(name: &str) -> Option<&str> {
    Some(name.strip_prefix('[')?.split_once("] ")?.1)
}

/// Reports on `tests`, which are positions and names in the list's order. Says how many ended.
pub fn follow(transcript: &mut Transcript, tests: &[(usize, &str)]) -> Result<usize, Ending> {
    let (mut begun, mut any_failed, mut closed) = (0, false, false);
    // A later result replaces an earlier one, so a test cannot fake its own.
    let mut result = None;
    while let Some(line) = transcript.line() {
        let Some(at) = line.rfind(OPENING) else { continue };
        let Ok(json) = RawJson::parse(&line[at..]) else { continue };
        let field = |name| text(json.value(), name);
        let (name, event) = (field("name"), field("event").unwrap_or_default());
        let is_about = |index: usize| {
            let listed = tests.get(index).map(|test| test.1);
            listed.is_some_and(|listed| {
                name.as_deref() == Some(listed) || name.as_deref() == without_kind(listed)
            })
        };
        let length = line.len() - at;
        if name.is_none() {
            transcript.hide(length);
            closed = event != "started" && result.is_some();
        } else if event == "started" && is_about(begun) && (begun == 0 || result.is_some()) {
            transcript.hide(length);
            if let Some(ending) = result.take() {
                transcript.finish(ending);
            }
            transcript.start(tests[begun].0);
            (begun, closed) = (begun + 1, false);
        } else if event != "started" && begun > 0 && is_about(begun - 1) {
            transcript.hide(length);
            any_failed |= event == "failed";
            result = Some(match &*event {
                "ok" => Ending::Passed,
                "ignored" => Ending::Skipped(String::new()),
                _ => Ending::Failed(failure(&transcript.output(), field("stdout").as_deref())),
            });
        }
    }
    if begun == 0 {
        return Err(never_began(transcript));
    }
    let ending = match (result.filter(|_| closed), transcript.program.end()) {
        (Some(_), Err(failure)) if !any_failed || failure.cause.is_crash() => {
            Ending::Failed(failure)
        }
        (Some(ending), _) => ending,
        (None, _) => Ending::Failed(transcript.death()),
    };
    transcript.finish(ending);
    Ok(begun)
}

fn failure(output: &str, reported: Option<&str>) -> Failure {
    let message = reported.and_then(|text| text.strip_prefix("Error: \"")?.strip_suffix("\"\n"));
    let message = message.unwrap_or("the test failed without a message");
    let panic = message.starts_with("test panicked").then(|| failure_in(output));
    panic.flatten().unwrap_or_else(|| Failure::new(message))
}

/// The ending of the tests of a binary that began none of them.
fn never_began(transcript: &mut Transcript) -> Ending {
    let mut failure = transcript
        .program
        .end()
        .err()
        .unwrap_or_else(|| Failure::new("the binary lists this test, but does not run it"));
    failure.message.insert_str(0, "no test began: ");
    Ending::SetupFailed(failure)
}
