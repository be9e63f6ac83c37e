//! What a test's author uses: cases, setups, the context, subtests and reference data.

mod cases;
mod context;
mod ecosystem;
mod misuse;
mod references;
mod setups;

use tests::Run;

/// Asserts how a test ended, and that its message holds `text`.
#[track_caller]
fn expect(run: &Run, test: &str, outcome: &str, text: &str) {
    assert_eq!(run.field(test, "outcome"), outcome, "{test}: {run}");
    run.expect_message(test, text);
}
