//! What the panics of a test's other threads mean for it.

use super::output::add_note;
use crate::model::{Annotations, Attempt, Cause, Ending, Failure, Policy, ThreadPanic};

const UNWRAPPED: &str = "called `Result::unwrap()` on an `Err` value: Any { .. }";
/// What std's messages say when they stand for another thread's panic. The longer comes first.
const PLACEHOLDERS: [&str; 3] = [UNWRAPPED, "Any { .. }", "a scoped thread panicked"];

#[derive(Default)]
pub struct ThreadPanics {
    of_test: Seen,
    /// Since the last subtest ended.
    recent: Seen,
}

#[derive(Default)]
struct Seen {
    first: Option<ThreadPanic>,
    count: usize,
}

impl ThreadPanics {
    pub fn add(&mut self, panic: &ThreadPanic) {
        for seen in [&mut self.of_test, &mut self.recent] {
            seen.first.get_or_insert_with(|| panic.clone());
            seen.count += 1;
        }
    }

    pub fn end_subtest(&mut self, attempt: &mut Attempt) {
        std::mem::take(&mut self.recent).explain(attempt);
    }

    /// Returns the panic to name in the closing lines, if the test passes in spite of it.
    pub fn end_test(
        self,
        attempt: &mut Attempt,
        annotations: &Annotations,
        policy: &Policy,
    ) -> Option<ThreadPanic> {
        self.of_test.explain(attempt);
        let has_passed = attempt.ending == Ending::Passed && attempt.teardown.is_none();
        let panic = self.of_test.first.filter(|_| has_passed && !are_expected(annotations))?;
        if !policy.denies_thread_panics {
            return Some(panic);
        }
        attempt.ending = Ending::Failed(failure(&panic));
        None
    }
}

impl Seen {
    /// Puts the first panic in the place of a failure that only passes one on.
    fn explain(&self, attempt: &mut Attempt) {
        let (Some(panic), Ending::Failed(failure) | Ending::SetupFailed(failure)) =
            (&self.first, &mut attempt.ending)
        else {
            return;
        };
        let Some(message) = passed_on(failure, &panic.failure.message) else { return };
        let mut note = format!("this failure is the panic of {}", panic.thread());
        if self.count > 1 {
            note =
                format!("{} threads panicked, and this failure is that of the first", self.count);
        }
        add_note(&mut attempt.output, &note);
        *failure = Failure { message, ..panic.failure.clone() };
    }
}

/// The message for `failure`, if it stands for a thread's panic that said `original`.
fn passed_on(failure: &Failure, original: &str) -> Option<String> {
    let message = &failure.message;
    // Only the count of a test's other failed subtests may follow.
    let ends_line = |(_, rest): &(&str, &str)| rest.is_empty() || rest.starts_with("\n(and ");
    let split = |placeholder: &&str| message.rsplit_once(placeholder).filter(ends_line);
    if let Some((context, rest)) = PLACEHOLDERS.iter().find_map(split) {
        return Some(format!("{context}{original}{rest}"));
    }
    let is_resumed = failure.location.is_none() && message == original;
    let is_tokios =
        message.contains("JoinError::Panic(") && message.contains(&format!("{original:?}"));
    (failure.cause == Cause::Panic && (is_resumed || is_tokios)).then(|| original.into())
}

pub fn are_expected(annotations: &Annotations) -> bool {
    annotations.thread_panics || annotations.should_panic
}

/// What `--thread-panics=fail` makes of one.
pub fn failure(panic: &ThreadPanic) -> Failure {
    let message = format!("{} panicked: {}", panic.thread(), panic.failure.message);
    Failure { message, ..panic.failure.clone() }
}
