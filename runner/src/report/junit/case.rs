//! What stands inside one `<testcase>`, in the order that Surefire's schema asks for.

use std::path::{self, Path};

use super::xml::{self, Totals};
use crate::model::{Attempt, Failure, Outcome, Verdict};
use crate::report::describe;
use crate::report::text::{self, put};

const LONGEST_ATTRIBUTE: usize = 1 << 10;

pub struct Case<'a> {
    pub verdict: &'a Verdict,
    /// For a subtest, whether its parent leaves the run green, as the subtest then must.
    pub excused: bool,
    /// The suite that an earlier process wrote for the same test, which nextest now retries.
    pub earlier_suite: Option<&'a str>,
    pub show_output: bool,
    /// The paths of attachments start here, if they are inside it.
    pub project: Option<&'a Path>,
    /// The most bytes to keep of any one text.
    pub limit: usize,
}

impl Case<'_> {
    /// Appends the children, and counts the case if it is no pass.
    pub fn push(&self, out: &mut String, totals: &mut Totals, skipped: &mut usize) {
        let Self { verdict, .. } = *self;
        let element = self.element();
        match element {
            Some("failure") => totals.failures += 1,
            Some("error") => totals.errors += 1,
            Some(_) => *skipped += 1,
            None => {}
        }
        let outcome = match verdict.outcome {
            Outcome::Pass if self.earlier_suite.is_some() => Outcome::FlakyPass,
            outcome => outcome,
        };
        if element == Some("failure") {
            self.push_mark(out, "failure");
        }
        let retry = if verdict.fails_run() { "rerunFailure" } else { "flakyFailure" };
        if let Some(suite) = self.earlier_suite {
            push_carried(out, retry, suite);
        }
        for attempt in &verdict.earlier {
            self.push_try(out, retry, attempt);
        }
        if outcome == Outcome::FlakyFail && !verdict.fails_run() {
            self.push_try(out, retry, &verdict.attempt);
        }
        if let Some(element @ ("error" | "skipped")) = element {
            self.push_mark(out, element);
        }
        self.push_output(out, outcome, element.is_none());
    }

    fn element(&self) -> Option<&'static str> {
        use Outcome::*;
        let failed = self.verdict.fails_run();
        match self.verdict.outcome {
            _ if failed && self.excused => None,
            SetupFail | CompileFail => Some("error"),
            Fail | WipFail | Upass | Timeout => Some("failure"),
            _ if failed => Some("failure"),
            Skip | Missing | Cancelled | Unavailable => Some("skipped"),
            Pass | Fast | Slow | Tolerable | Xfail | FlakyPass | FlakyFail | WipPass => None,
        }
    }

    fn push_mark(&self, out: &mut String, element: &str) {
        let message = describe::message(self.verdict).unwrap_or_default();
        let (outcome, message) = (self.verdict.outcome, self.attribute(&message));
        put!(out, r#"      <{element} type="{outcome}" message="{message}">"#);
        put!(out, "{}</{element}>\n", self.text(self.explanation().as_bytes()));
    }

    /// GitLab shows an element's text and not its attributes, so this repeats the message.
    fn explanation(&self) -> String {
        let failure = self.verdict.failure();
        let teardown = self.verdict.attempt.teardown.as_deref().filter(|it| Some(*it) != failure);
        let teardown = teardown.map(|failure| format!("teardown: {}", trace(failure)));
        let parts = [failure.map(trace), teardown, describe::reason(self.verdict)];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    fn push_try(&self, out: &mut String, element: &str, attempt: &Attempt) {
        let Some(failure) = attempt.failure() else { return };
        let (cause, message) = (failure.cause.name(), self.attribute(&failure.message));
        put!(out, r#"      <{element} type="{cause}" message="{message}">"#);
        put!(out, "<stackTrace>{}</stackTrace>", self.text(trace(failure).as_bytes()));
        if !attempt.output.is_empty() {
            // However many tries there are, together they get the room of one.
            let output =
                text::excerpt(&attempt.output, self.limit / (self.verdict.earlier.len() + 1));
            put!(out, "<system-out>{}</system-out>", xml::escape_text(&output));
        }
        put!(out, "</{element}>\n");
    }

    /// The schema leaves a passing case no other place for its outcome.
    fn push_output(&self, out: &mut String, outcome: Outcome, unmarked: bool) {
        let attempt = &self.verdict.attempt;
        put!(out, "      <system-out>outcome: {outcome}\n");
        if unmarked {
            out.push_str(&xml::escape_text(&text::excerpt(
                self.explanation().as_bytes(),
                self.limit,
            )));
            text::end_line(out);
        }
        for file in &attempt.attachments {
            let path = text::inline(&self.link(&file.path));
            put!(out, "[[ATTACHMENT|{}]]\n", xml::escape_text(&path));
        }
        if self.show_output || !describe::is_plain_pass(self.verdict) {
            out.push_str(&xml::escape_text(&text::excerpt(&attempt.output, self.limit)));
        }
        out.push_str("</system-out>\n");
    }

    fn link(&self, file: &Path) -> String {
        let inside = |project: &Path| {
            let real = || {
                Some(
                    file.canonicalize()
                        .ok()?
                        .strip_prefix(project.canonicalize().ok()?)
                        .ok()?
                        .into(),
                )
            };
            file.strip_prefix(project).ok().map(Path::to_owned).or_else(real)
        };
        match self.project.and_then(inside) {
            Some(relative) => relative.to_string_lossy().replace(path::MAIN_SEPARATOR, "/"),
            None => file.to_string_lossy().into_owned(),
        }
    }

    fn text(&self, bytes: &[u8]) -> String {
        xml::escape_text(&text::excerpt(bytes, self.limit))
    }

    fn attribute(&self, text: &str) -> String {
        xml::escape_attribute(&text::excerpt(text.as_bytes(), self.limit.min(LONGEST_ATTRIBUTE)))
    }
}

fn trace(failure: &Failure) -> String {
    match &failure.location {
        Some(location) => format!("{}\n{} at {location}", failure.message, failure.cause.name()),
        None => failure.message.clone(),
    }
}

/// Restates the failed tries in `suite`'s first case as `element`s.
fn push_carried(out: &mut String, element: &str, suite: &str) {
    let case = suite.split("</testcase>").next().unwrap_or_default();
    for retry in case.split("<rerunFailure ").skip(1) {
        if let Some((retry, _)) = retry.split_once("</rerunFailure>") {
            put!(out, "      <{element} {retry}</{element}>\n");
        }
    }
    let mark = xml::between(case, "<failure ", "</failure>");
    let mark = mark.or_else(|| xml::between(case, "<error ", "</error>"));
    if let Some((attributes, trace)) = mark.and_then(|mark| mark.split_once('>')) {
        put!(out, "      <{element} {attributes}><stackTrace>{trace}</stackTrace>");
        if let Some(output) = xml::between(case, " <system-out>", "</system-out>") {
            put!(out, "<system-out>{output}</system-out>");
        }
        put!(out, "</{element}>\n");
    }
}
