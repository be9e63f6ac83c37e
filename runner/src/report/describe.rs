//! The words that every format shares: a test's name, what happened, and how to run it again.

use std::path::PathBuf;

use super::RunInfo;
use super::text::{self, put};
use crate::event::Stop;
use crate::model::{
    Annotations, Attempt, Ending, Location, Outcome, Policy, Source, Target, Test, Verdict,
};
use crate::options::{Isolation, Options};
use crate::sys::shell_word as quote;

/// What stands before a test's name: its target, in a run that could have several.
#[derive(Clone)]
pub struct Names {
    prefixes: Option<Vec<String>>,
}

impl Names {
    pub fn new(RunInfo { targets, command, .. }: &RunInfo) -> Self {
        let prefixes = || targets.iter().map(|target| target.id() + " ").collect();
        Self { prefixes: (targets.len() > 1 || !command.is_empty()).then(prefixes) }
    }

    /// Appends the name of `test` through a format's own `escape`.
    pub fn push(&self, out: &mut String, test: &Test, escape: fn(&mut String, &str)) {
        self.push_prefix(out, test, escape);
        escape(out, test.name);
    }

    pub fn push_prefix(&self, out: &mut String, test: &Test, escape: fn(&mut String, &str)) {
        if let Some(prefixes) = &self.prefixes {
            escape(out, &prefixes[test.target as usize]);
        }
    }

    /// The name, on one line.
    pub fn shown(&self, test: &Test) -> String {
        let mut name = String::new();
        self.push(&mut name, test, text::push_inline);
        name
    }
}

/// Whether it passed, with nothing else to report.
pub fn is_plain_pass(verdict: &Verdict) -> bool {
    matches!(verdict.outcome, Outcome::Pass) && !verdict.fails_run()
}

/// How the formats that know only skips show a test that `--changed` passed over.
pub fn unchanged() -> Verdict {
    let attempt = Attempt::new(Ending::Skipped("unchanged".into()));
    Verdict::new(Annotations::none(), attempt, Vec::new(), &Policy::default())
}

/// Whether only `--deny` makes it a failure.
pub fn is_denied(verdict: &Verdict) -> bool {
    verdict.fails_run() && !verdict.outcome.is_failure()
}

/// Whether it passed only when retried, unannounced. A retry has a process to itself, so the
/// cause may well be another test.
pub fn passed_on_retry(test: &Test, verdict: &Verdict) -> bool {
    matches!(verdict.outcome, Outcome::FlakyPass)
        && test.annotations.flaky.is_none()
        && !verdict.earlier.is_empty()
}

/// Why the outcome is what it is, apart from any failure's message.
pub fn reason(verdict: &Verdict) -> Option<String> {
    match (&verdict.reason, verdict.outcome) {
        (Some(reason), outcome) if is_denied(verdict) => {
            Some(format!("{outcome} is denied: {reason}"))
        }
        (None, outcome) if is_denied(verdict) => Some(format!("{outcome} is denied")),
        (Some(reason), Outcome::Upass) => Some(format!("passed, but is marked xfail: {reason}")),
        (None, Outcome::Upass) => Some("passed, but is marked xfail".into()),
        (reason, _) => reason.clone(),
    }
}

/// The failure's message, or else the reason. A verdict that fails the run always has one.
pub fn message(verdict: &Verdict) -> Option<String> {
    let stated = verdict.failure().map(|failure| &failure.message).filter(|it| !it.is_empty());
    let unexplained = || verdict.fails_run().then(|| verdict.outcome.name().to_owned());
    stated.cloned().or_else(|| reason(verdict)).or_else(unexplained)
}

/// Where it failed, or else where it is written.
pub fn location<'a>(test: &'a Test, verdict: &'a Verdict) -> Option<&'a Location> {
    verdict.failure().and_then(|failure| failure.location.as_ref()).or(test.location.as_ref())
}

/// What a try printed, followed by each failure's message that it did not print itself.
pub fn transcript(attempt: &Attempt) -> String {
    /// A panic's message is followed by a backtrace and little else.
    const SEARCHED: usize = 16 << 10;
    let mut out = String::from_utf8_lossy(&attempt.output).into_owned();
    let failures = [("", attempt.ending.failure()), ("teardown: ", attempt.teardown.as_deref())];
    for (label, failure) in failures {
        let Some(failure) = failure else { continue };
        let start = attempt.output.len().saturating_sub(SEARCHED + failure.message.len());
        if !String::from_utf8_lossy(&attempt.output[start..]).contains(&failure.message) {
            text::end_line(&mut out);
            put!(out, "{label}{}", failure.message);
            text::end_line(&mut out);
        }
    }
    out
}

pub fn stop(stop: Stop) -> String {
    match stop {
        Stop::Signal(number) => format!("the run was interrupted by signal {number}"),
        Stop::FailFast => "the run stopped at its first failure (--fail-fast)".into(),
        Stop::MaxFail => "the run stopped at its limit of failures (--max-fail)".into(),
        Stop::RunTimeout => "the run took longer than --run-timeout".into(),
        Stop::Broken => "the run could not go on".into(),
        Stop::Aborted => "the run ended with a test that could not unwind (panic=abort)".into(),
    }
}

/// Writes the command that runs one test again.
pub struct Rerun {
    targets: Vec<Target>,
    /// `None` where cargo finds the binary.
    executable: Option<PathBuf>,
    command: Vec<String>,
    options: Options,
}

impl Rerun {
    pub fn new(options: &Options, run: &RunInfo) -> Self {
        let by_cargo = run.under_cargo || run.under_nextest || run.targets.len() > 1;
        let executable = (!by_cargo).then(|| run.executable.clone());
        let (targets, command) = (run.targets.clone(), run.command.clone());
        Self { targets, executable, command, options: options.clone() }
    }

    pub fn command(&self, test: &Test, verdict: &Verdict) -> String {
        if passed_on_retry(test, verdict) {
            return self.start(&[test], verdict)
                + self.isolation()
                + " --diagnose "
                + &self.name(test);
        }
        self.command_for(&[test], verdict, "")
    }

    /// The command that runs these tests, with these flags too, to get `verdict` again.
    pub fn command_for(&self, tests: &[&Test], verdict: &Verdict, flags: &str) -> String {
        let mut command = self.start(tests, verdict) + flags;
        if tests[0].source != Source::Harness {
            let has_dash =
                self.command.is_empty() && tests.iter().any(|it| it.name.starts_with('-'));
            command += if has_dash { " --exact --" } else { " --exact" };
            for test in tests {
                put!(command, " {}", self.name(test));
            }
        }
        command.trim_end_matches(" --").to_owned()
    }

    /// The flag that decides which tests can disturb each other, unless it is the default.
    pub fn isolation(&self) -> &'static str {
        match self.options.running.isolation {
            Isolation::Shared | Isolation::None => "",
            Isolation::Worker => " --isolation worker",
            Isolation::Process => " --isolation process",
        }
    }

    fn name(&self, test: &Test) -> String {
        if self.command.is_empty() {
            return quote(test.name);
        }
        // The same cargo options make the same build, so the prefix chooses the target.
        quote(&format!("{} {}", self.targets[test.target as usize].id(), test.name))
    }

    fn start(&self, tests: &[&Test], verdict: &Verdict) -> String {
        let target = &self.targets[tests[0].target as usize];
        let mut command = match &self.executable {
            _ if !self.command.is_empty() => {
                self.command.iter().map(|word| quote(word) + " ").collect::<String>() + "--"
            }
            Some(path) => quote(&path.to_string_lossy()),
            None => {
                let target: Vec<String> = target.cargo_arguments().into_iter().map(quote).collect();
                format!("cargo test {} --", target.join(" "))
            }
        };
        if tests.iter().any(|it| it.annotations.ignore.is_some())
            && verdict.outcome != Outcome::Skip
        {
            command += " --include-ignored";
        }
        if is_denied(verdict) {
            put!(command, " --deny {}", verdict.outcome.name().to_lowercase());
        }
        if let (Outcome::Timeout, Some(limit)) = (verdict.outcome, self.options.policy.timeout) {
            put!(command, " --timeout {}s", limit.as_secs_f64());
        }
        if self.options.policy.denies_thread_panics {
            command += " --thread-panics=fail";
        }
        for (key, value) in &self.options.running.user_options {
            put!(command, " --option {}", quote(&format!("{key}={value}")));
        }
        command
    }
}
