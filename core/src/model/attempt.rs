//! The facts of one try at a test, before its annotations give them a meaning.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::sys::{self, Exit};
use crate::wire::wire;

const STACK_OVERFLOW: &str = "has overflowed its stack";

/// A place in a source file.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub file: Cow<'static, str>,
    pub line: u32,
    pub column: u32,
}
wire!(struct Location { file, line, column });

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// The kind of thing that went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Panic,
    /// An `Err`, a `false`, or a failure that a driver reported.
    Error,
    Signal(i32),
    Exit(i32),
    Timeout,
}
wire!(enum Cause { 0 => Panic, 1 => Error, 2 => Signal(number), 3 => Exit(code), 4 => Timeout });

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Cause::Panic => "panic",
            Cause::Error => "error",
            Cause::Signal(_) => "signal",
            Cause::Exit(_) => "exit",
            Cause::Timeout => "timeout",
        }
    }

    /// Whether the test took its process with it.
    pub fn is_crash(self) -> bool {
        matches!(self, Cause::Signal(_) | Cause::Exit(_))
    }
}

/// What went wrong, and where.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    #[doc(hidden)]
    pub cause: Cause,
    #[doc(hidden)]
    pub message: String,
    #[doc(hidden)]
    pub location: Option<Location>,
}
wire!(struct Failure { cause, message, location });

impl Failure {
    /// A failure with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self::caused(Cause::Error, message)
    }

    #[doc(hidden)]
    pub fn caused(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), location: None }
    }

    /// Describes the end of a process that was not meant to end.
    #[doc(hidden)]
    pub fn of_death(exit: Exit, output: &[u8]) -> Failure {
        match exit {
            Exit::Code(code) => {
                Failure::caused(Cause::Exit(code), format!("exited early, with code {code}"))
            }
            Exit::Signal(number) => {
                let tail = String::from_utf8_lossy(&output[output.len().saturating_sub(4096)..]);
                if tail.contains(STACK_OVERFLOW) {
                    return Self::of_overflow(number);
                }
                let message = format!("killed by {}", sys::describe_signal(number));
                Failure::caused(Cause::Signal(number), message)
            }
        }
    }

    #[doc(hidden)]
    pub fn of_overflow(signal: i32) -> Failure {
        let message = format!("stack overflow: killed by {}", sys::describe_signal(signal));
        Failure::caused(Cause::Signal(signal), message)
    }

    /// Says which line failed.
    pub fn at(self, file: impl Into<String>, line: u32) -> Self {
        Self { location: Some(Location { file: file.into().into(), line, column: 1 }), ..self }
    }
}

/// A panic on a thread other than a test's own.
#[derive(Clone, Debug)]
pub struct ThreadPanic {
    pub thread: Option<String>,
    /// It was a task's, on the test's own thread.
    pub is_task: bool,
    pub failure: Failure,
}
wire!(struct ThreadPanic { thread, is_task, failure });

impl ThreadPanic {
    /// Words for its thread.
    pub fn thread(&self) -> String {
        match &self.thread {
            _ if self.is_task => "a task".into(),
            Some(name) => format!("thread '{name}'"),
            None => "another thread".into(),
        }
    }
}

/// How one try at a test ended. Its annotations then decide the [`Outcome`](super::Outcome).
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// It ran and passed.
    Passed,
    /// It ran and failed.
    Failed(Failure),
    /// What it needs could not be prepared, so it never ran.
    SetupFailed(Failure),
    /// It did not compile.
    CompileFailed(Failure),
    /// It has no meaning here, for this reason.
    Skipped(String),
    /// What it needs is not installed or configured, as this says.
    Missing(String),
    /// It was killed for time.
    #[doc(hidden)]
    TimedOut(Failure),
    /// The run was stopped, for this reason.
    #[doc(hidden)]
    Cancelled(String),
}
wire!(enum Ending {
    0 => Passed,
    1 => Failed(failure),
    2 => SetupFailed(failure),
    3 => CompileFailed(failure),
    4 => Skipped(reason),
    5 => Missing(reason),
    6 => TimedOut(failure),
    7 => Cancelled(reason),
});

impl Ending {
    /// Short for [`Ending::Failed`] with this message.
    pub fn failed(message: impl Into<String>) -> Self {
        Ending::Failed(Failure::new(message))
    }

    #[doc(hidden)]
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Ending::Failed(failure)
            | Ending::SetupFailed(failure)
            | Ending::CompileFailed(failure)
            | Ending::TimedOut(failure) => Some(failure),
            Ending::Passed | Ending::Skipped(_) | Ending::Missing(_) | Ending::Cancelled(_) => None,
        }
    }
}

/// A file that a test saved for the reports to link to.
#[derive(Clone, Debug)]
pub struct Attachment {
    pub name: String,
    pub path: PathBuf,
}
wire!(struct Attachment { name, path });

/// What a test adds to its driver's own summary.
#[derive(Clone, Debug)]
pub struct Tallies {
    pub group: String,
    pub counts: Vec<(String, u32)>,
}
wire!(struct Tallies { group, counts });

impl Tallies {
    pub fn new(group: &str, counts: &[(&str, u32)]) -> Self {
        let counts = counts.iter().map(|&(label, count)| (label.into(), count)).collect();
        Self { group: group.into(), counts }
    }
}

/// One try at a test or subtest.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub ending: Ending,
    /// The first teardown that failed.
    pub teardown: Option<Box<Failure>>,
    /// What `tolerable!` said.
    pub tolerated: Option<String>,
    /// Times of the body alone.
    pub wall: Duration,
    pub cpu: Duration,
    /// What it wrote to descriptors 1 and 2, any cut marked. The supervisor fills in this and
    /// the attachments.
    pub output: Vec<u8>,
    pub attachments: Vec<Attachment>,
}
wire!(struct Attempt { ending, teardown, tolerated, wall, cpu, output, attachments });

impl Attempt {
    pub const fn new(ending: Ending) -> Self {
        Self {
            ending,
            teardown: None,
            tolerated: None,
            wall: Duration::ZERO,
            cpu: Duration::ZERO,
            output: Vec::new(),
            attachments: Vec::new(),
        }
    }

    /// The body's failure, or else the teardown's.
    pub fn failure(&self) -> Option<&Failure> {
        self.ending.failure().or(self.teardown.as_deref())
    }

    /// Makes a failed subtest count against a parent that has no failure of its own.
    pub fn inherit_failure(&mut self, subtest: Failure) {
        if matches!(self.ending, Ending::Passed | Ending::Skipped(_) | Ending::Missing(_)) {
            self.ending = Ending::Failed(subtest);
        }
    }
}
