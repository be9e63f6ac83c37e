//! Starts Python on one of the scripts beside this file, and reads the events that it sends.

use std::env;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use crate::driver::{Node, Recorder};
use crate::launcher::{Launcher, read_listing};
use crate::model::{Annotations, Ending, Failure};
use crate::subprocess::{Running, is_bare, setup_failed};
use crate::transcript::{Transcript, end_all, in_listed_order};

/// The scripts come in variables, which keeps them out of lists of processes.
const BOOTSTRAP: &str =
    "import os; exec(os.environ.pop('_PY_CHANNEL')); exec(os.environ.pop('_PY_SCRIPT'))";
const MARK: char = '\u{1e}';

/// Begins each event.
static TOKEN: LazyLock<String> =
    LazyLock::new(|| format!("{MARK}{:016x}", RandomState::new().hash_one(0)));

pub struct Python<'a> {
    pub launcher: &'a Launcher,
    pub program: Option<&'a Path>,
    pub switches: &'a [String],
    pub script: &'static str,
    pub options: Vec<OsString>,
}

/// An interpreter between batches. Dropping it lets it exit as Python does.
pub struct Kept(Option<Running>);

impl Drop for Kept {
    fn drop(&mut self) {
        let Some(mut program) = self.0.take() else { return };
        *program.stdin() = None;
        let mut recorder = Recorder::new(false);
        let mut transcript = Transcript::new(program, &mut recorder);
        while transcript.line().is_some() {}
        if let Err(mut failure) = transcript.program.end() {
            failure.message += &format!(", after its last test\n{}", transcript.output());
            transcript.finish(Ending::Failed(failure));
        }
    }
}

impl Python<'_> {
    fn command(&self, mode: &str, only: &str) -> Result<Command, Ending> {
        let usual = crate::sys::PYTHON;
        let mut command = self.launcher.command(self.program.unwrap_or(usual.as_ref()));
        command.env("_PY_CHANNEL", include_str!("channel.py")).env("_PY_SCRIPT", self.script);
        command.args(self.switches).args(["-u", "-X", "faulthandler", "-c", BOOTSTRAP]);
        command.args([&TOKEN, mode, only]).arg(self.launcher.existing_path()?);
        command.arg(env::current_dir().unwrap_or_default()).args(&self.options);
        Ok(command)
    }

    /// Unless `only` is empty, files that cannot hold that node are not imported.
    pub fn list(&self, only: &str) -> Result<Vec<(Node, Annotations)>, Ending> {
        let (mut leaves, mut missing) = (Vec::new(), None);
        read_listing(&mut self.command("list", only)?, &mut |line| {
            let Some((_, mut fields)) = Fields::of(line) else { return };
            match fields.raw() {
                "test" => {
                    let node = Node::new(fields.text()).with_key(leaves.len() as u32);
                    let node = node.at(fields.text(), fields.number() as u32).with_subtests();
                    leaves.push((node, fields.annotations()));
                }
                _ if self.program.is_none_or(is_bare) => {
                    missing = Some(Ending::Missing(fields.text()));
                }
                // An interpreter that is named by its path was meant to have the framework.
                _ => missing = Some(setup_failed(fields.text())),
            }
        })?;
        let empty = || (leaves.is_empty() && only.is_empty()).then(|| self.launcher.no_tests());
        missing.or_else(empty).map_or(Ok(leaves), Err)
    }

    /// Gives back the interpreter, if it lived through the batch.
    pub fn run(&self, kept: Option<Kept>, nodes: &[Node], recorder: &mut Recorder) -> Option<Kept> {
        let order = in_listed_order(nodes);
        let program = kept.and_then(|mut kept| kept.0.take()).map_or_else(|| self.start(), Ok);
        let outcome = program.and_then(|mut program| {
            // If it has died, the end of its output will say so.
            if let Some(stdin) = program.stdin() {
                let _ = stdin.write_all(request(nodes, &order).as_bytes());
            }
            follow(Transcript::new(program, recorder))
        });
        outcome.inspect_err(|ending| end_all(&order, ending, recorder)).ok()?
    }

    fn start(&self) -> Result<Running, Ending> {
        let mut command = self.command("run", "")?;
        command.stdin(Stdio::piped());
        Running::start_merged(command)
    }
}

fn request(nodes: &[Node], order: &[usize]) -> String {
    let mut text = format!("{}\n", order.len());
    for &position in order {
        let (name, file) = (nodes[position].name(), nodes[position].file().unwrap_or_default());
        for piece in [itoa::Buffer::new().format(position), "\t", name, "\t", file, "\n"] {
            text += piece;
        }
    }
    text
}

/// The error is for all the tests, if the interpreter died before any began.
fn follow(mut transcript: Transcript) -> Result<Option<Kept>, Ending> {
    let (mut begun, mut ending) = (false, Ending::Passed);
    // Known only of a test that is expected to fail, where it matters.
    let mut has_body_ended = false;
    while let Some(line) = transcript.line() {
        let Some((length, mut fields)) = Fields::of(&line) else { continue };
        transcript.hide(length);
        match fields.raw() {
            "start" => {
                begun = true;
                transcript.start(fields.number() as usize);
            }
            "end" => {
                has_body_ended = false;
                let [wall, cpu] = [fields.number(), fields.number()].map(Duration::from_nanos);
                transcript.finish_timed(std::mem::replace(&mut ending, Ending::Passed), wall, cpu);
            }
            "ending" => ending = fields.ending(),
            "teardown" => {
                if let Some(failure) = fields.ending().failure() {
                    transcript.recorder.fail_teardown(failure.clone());
                }
            }
            "subtest" => {
                transcript.recorder.subtest(fields.text(), fields.ending(), Annotations::new());
            }
            "xfail" => {
                has_body_ended = true;
                transcript.recorder.annotate(Annotations::new().xfail(fields.text()));
            }
            "done" => return Ok(Some(Kept(Some(transcript.program)))),
            _ => ending = Ending::failed(format!("Python's report is garbled: {line}")),
        }
    }
    let mut failure = transcript.death();
    if !begun {
        failure.message = format!("Python {} before any test began", failure.message);
        return Err(Ending::SetupFailed(failure));
    }
    transcript.finish(if has_body_ended { Ending::SetupFailed } else { Ending::Failed }(failure));
    Ok(None)
}

/// What is left of an event.
struct Fields<'a>(&'a str);

impl<'a> Fields<'a> {
    /// The event that ends `line`, and its length.
    fn of(line: &'a str) -> Option<(usize, Self)> {
        let event = if line.starts_with(&*TOKEN) { line } else { &line[line.rfind(MARK)?..] };
        let fields = event.strip_prefix(&*TOKEN)?;
        Some((event.len(), Self(fields.strip_suffix('\n').unwrap_or(fields))))
    }

    fn raw(&mut self) -> &'a str {
        let field;
        (field, self.0) = self.0.split_once('\t').unwrap_or((self.0, ""));
        field
    }

    fn number(&mut self) -> u64 {
        self.raw().parse().unwrap_or_default()
    }

    fn text(&mut self) -> String {
        let raw = self.raw();
        if !raw.contains('\\') {
            return raw.into();
        }
        let plain =
            |piece: &str| piece.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r");
        raw.split("\\\\").map(plain).collect::<Vec<_>>().join("\\")
    }

    fn annotations(&mut self) -> Annotations {
        let mut annotations = Annotations::new();
        loop {
            annotations = match self.raw() {
                "skip" => annotations.skip(self.text()),
                "xfail" => annotations.xfail(self.text()),
                "tag" => annotations.tag(self.text()),
                _ => return annotations,
            }
        }
    }

    fn ending(&mut self) -> Ending {
        let (kind, message, file) = (self.raw(), self.text(), self.text());
        let failure = match Failure::new(message) {
            failure if file.is_empty() => failure,
            failure => failure.at(file, self.number() as u32),
        };
        match kind {
            "passed" => Ending::Passed,
            "skipped" => Ending::Skipped(failure.message),
            "setup" => Ending::SetupFailed(failure),
            "compile" => Ending::CompileFailed(failure),
            _ => Ending::Failed(failure),
        }
    }
}
