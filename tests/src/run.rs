//! What a finished command printed, and how it ended.

use std::collections::BTreeMap;
use std::fmt;
use std::process::{Command, Output};

use serde_json::Value;

pub struct Run {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, stdout, stderr } = self;
        write!(
            formatter,
            "exit code {code:?}\n--- stdout\n{stdout:.20000}\n--- stderr\n{stderr:.20000}"
        )
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")).into()
    }

    #[track_caller]
    pub fn expect_code(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn expect_text(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no {text:?} in {self}");
        self
    }

    /// Stdout, every line of which must be JSON.
    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        let parse =
            |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{line:?} in {self}"));
        self.stdout.lines().map(parse).collect()
    }

    /// The final event of each test, or of each subtest, by name. No name may have two.
    #[track_caller]
    pub fn finals(&self, kind: &str) -> BTreeMap<String, Value> {
        let mut finals = BTreeMap::new();
        for event in self.events() {
            if event["type"] == kind && event["outcome"].is_string() {
                let name = event["name"].as_str().unwrap().to_owned();
                assert!(finals.insert(name.clone(), event).is_none(), "{name} ended twice: {self}");
            }
        }
        finals
    }

    /// A text field of a test's final event; empty if it has none.
    #[track_caller]
    pub fn field(&self, test: &str, field: &str) -> String {
        let finals = self.finals("test");
        let event = finals.get(test).unwrap_or_else(|| panic!("no result for {test}: {self}"));
        event[field].as_str().unwrap_or_default().into()
    }

    /// Asserts that a text field of a test's final event holds `text`.
    #[track_caller]
    pub fn expect_field(&self, test: &str, field: &str, text: &str) -> &Self {
        assert!(self.field(test, field).contains(text), "no {text:?} in {field} of {test}: {self}");
        self
    }

    #[track_caller]
    pub fn expect_message(&self, test: &str, text: &str) -> &Self {
        self.expect_field(test, "message", text)
    }

    #[track_caller]
    pub fn outcomes(&self) -> BTreeMap<String, String> {
        let outcome = |(name, event): (_, Value)| (name, event["outcome"].as_str().unwrap().into());
        self.finals("test").into_iter().map(outcome).collect()
    }

    /// Asserts that these tests ended so, and that there were no others.
    #[track_caller]
    pub fn expect_outcomes(&self, expected: &[(&str, &str)]) -> &Self {
        let expected = expected.iter().map(|&(name, outcome)| (name.into(), outcome.into()));
        assert_eq!(self.outcomes(), expected.collect(), "{self}");
        self
    }

    /// The names that `--list` printed.
    pub fn listed(&self) -> Vec<&str> {
        self.stdout.lines().filter_map(|line| line.strip_suffix(": test")).collect()
    }
}
