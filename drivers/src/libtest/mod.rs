//! A test binary built with Rust's own harness, or with one that takes the same arguments.
//!
//! Under stock libtest its tests share one process, with libtest's own threads and capture, as they
//! do under `cargo test`. Other harnesses run one test at a time.

mod mimic;
mod process;
mod reporter;
mod run;
mod selection;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use super::launcher::{Launcher, fitting, launcher_methods, read_listing};
use super::libtest_output::{Reader, Status};
use super::transcript::{Transcript, end_all, in_listed_order};
use crate::case;
use crate::driver::{Batching, Driver, Node, Recorder};
use crate::libtest_list;
use crate::model::{Annotations, Ending};
use run::Execution;

/// Runs a test binary built with libtest or libtest-mimic.
///
/// Any other harness that nextest can run works too, with a process for each test.
///
/// ```
/// use verdicts::drivers::Libtest;
///
/// fn old() -> Libtest {
///     Libtest::new("vendor/parser/tests.bin").current_dir("vendor/parser").env("TZ", "UTC")
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Libtest {
    launcher: Launcher,
    /// Known once the binary has been listed.
    batching: OnceLock<Batching>,
}

/// Which harness the binary has. A node's key is this, its flags, and its place in the list.
const LIBTEST: u32 = 0;
const MIMIC: u32 = 1;
const UNKNOWN: u32 = 2;
const HARNESS: u32 = 3;
const IGNORED: u32 = 4;
/// Under stock libtest the tests that are not ignored have the first places, and the last of them
/// this flag. That shows whether a batch has them all, without listing the binary again.
const LAST: u32 = 8;
const PLACE: u32 = 16;

/// One at a time, so that a crash has one suspect, and uncaptured, so that it loses no output.
const IN_TURN: [&str; 5] =
    ["--exact", "--include-ignored", "--nocapture", "--test-threads=1", "--color=never"];

impl Libtest {
    /// The tests of this binary.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        Self { launcher: Launcher::new(binary.into()), batching: OnceLock::new() }
    }

    launcher_methods! {
        /// Puts arguments before those that select the tests.
    }

    fn command(&self, arguments: &[&str]) -> Result<Command, Ending> {
        let mut command = self.launcher.own_command()?;
        command.args(arguments);
        Ok(command)
    }

    /// The names, and whether libtest's count came after them.
    fn list(&self, arguments: &[&str]) -> Result<(Vec<String>, bool), Ending> {
        let (mut names, mut counted) = (Vec::new(), false);
        read_listing(&mut self.command(arguments)?, &mut |line| match libtest_list::name(line)
            .or_else(|| line.strip_suffix(": bench"))
        {
            Some(name) => names.push(name.to_owned()),
            None => counted |= line.contains(" test") && line.contains(" benchmark"),
        })?;
        Ok((names, counted))
    }

    /// Whether this is libtest-mimic, in a version that can report in JSON.
    fn is_mimic(&self) -> bool {
        let mut help = String::new();
        let asked = (self.command(&["--help"]))
            .and_then(|mut command| read_listing(&mut command, &mut |line| help += line));
        asked.is_ok() && help.starts_with("USAGE: [OPTIONS] [FILTER]") && help.contains("json")
    }

    /// The list has no reasons, but libtest gives them when it is asked to run ignored tests.
    fn reasons(&self, mut ignored: &[&str]) -> HashMap<String, String> {
        let mut reasons = HashMap::new();
        while !ignored.is_empty()
            && let Ok(mut command) = self.command(&["--exact", "--color=never"])
        {
            let (round, later) = ignored.split_at(fitting(ignored).max(1));
            let mut reader = Reader::default();
            let _ = read_listing(command.args(round), &mut |line| {
                reader.read(line, &mut |result| {
                    if let Status::Ignored(reason) = result.status {
                        reasons.insert(result.name, reason);
                    }
                });
            });
            ignored = later;
        }
        reasons
    }

    /// For a harness other than libtest. Runs the first of `waiting`, as many as one process can
    /// be asked for, and says how many.
    fn run_round(
        &self,
        nodes: &[Node],
        waiting: &[usize],
        skipped: Option<&[String]>,
        recorder: &mut Recorder,
    ) -> Result<usize, Ending> {
        let first = &nodes[waiting[0]];
        let mut tests = Vec::new();
        for &position in waiting {
            tests.push((position, nodes[position].name()));
        }
        let mut command = self.command(&[])?;
        match first.key() & HARNESS {
            MIMIC => {
                command.args(IN_TURN).arg("--format=json");
                match skipped {
                    Some(skipped) => command.args(skipped),
                    None => command.args(["--", first.name()]),
                };
                let count = if skipped.is_some() { tests.len() } else { 1 };
                mimic::follow(&mut Transcript::of(command, recorder)?, &tests[..count])
            }
            _ => {
                command.args(["--exact", first.name(), "--nocapture"]);
                command.args((first.key() & IGNORED != 0).then_some("--ignored"));
                let mut transcript = Transcript::of(command, recorder)?;
                transcript.start(waiting[0]);
                while transcript.line().is_some() {}
                let ending =
                    transcript.program.end().map_or_else(Ending::Failed, |()| Ending::Passed);
                transcript.finish(ending);
                Ok(1)
            }
        }
    }

    /// libtest-mimic takes one filter at most, so a batch is selected by skipping all the others.
    fn skips(&self, nodes: &[Node], waiting: &[usize]) -> Option<Vec<String>> {
        let wanted: HashSet<_> = waiting.iter().map(|&position| nodes[position].name()).collect();
        let (mut others, _) = self.list(&["--list"]).ok()?;
        others.retain(|name| !wanted.contains(name.as_str()));
        // A name without its kind would also skip the tests of every kind that have it.
        if wanted.iter().any(|name| {
            mimic::without_kind(name).is_some_and(|bare| others.iter().any(|other| other == bare))
        }) {
            return None;
        }
        others.iter_mut().for_each(|name| name.insert_str(0, "--skip="));
        let words: Vec<_> = others.iter().map(String::as_str).collect();
        (fitting(&words) == others.len()).then_some(others)
    }
}

impl Driver for Libtest {
    fn is_external(&self) -> bool {
        true
    }

    fn roots(&self) -> Result<Vec<Node>, Ending> {
        Ok(self.leaves()?.into_iter().map(|(node, _)| node).collect())
    }

    fn annotations(&self, node: &Node) -> Annotations {
        if node.key() & IGNORED == 0 { Annotations::new() } else { Annotations::new().ignore("") }
    }

    fn leaves(&self) -> Result<Vec<(Node, Annotations)>, Ending> {
        let (names, counted) = self.list(&["--list"])?;
        if names.is_empty() {
            // Any program that ignores its arguments lists nothing.
            let is_harness = counted || self.is_mimic();
            return if is_harness { Ok(Vec::new()) } else { Err(self.launcher.no_tests()) };
        }
        let (ignored, _) = self.list(&["--list", "--ignored"])?;
        let ignored: Vec<_> = ignored.iter().map(String::as_str).collect();
        let (harness, mut reasons) = match counted {
            true => (LIBTEST, self.reasons(&ignored)),
            false => (if self.is_mimic() { MIMIC } else { UNKNOWN }, HashMap::new()),
        };
        let ignored: HashSet<_> = ignored.into_iter().collect();
        let mut leaves = Vec::with_capacity(names.len());
        let runnable = names.iter().filter(|name| !ignored.contains(name.as_str())).count() as u32;
        let mut next = [0, runnable];
        for name in names {
            let is_ignored = !ignored.is_empty() && ignored.contains(name.as_str());
            let place = &mut next[usize::from(is_ignored && harness == LIBTEST)];
            let (mut key, mut annotations) = (*place * PLACE + harness, Annotations::new());
            *place += 1;
            if is_ignored {
                key |= IGNORED;
                annotations = annotations.ignore(reasons.remove(&name).unwrap_or_default());
            } else if *place == runnable {
                key |= LAST;
            }
            leaves.push((Node::new(name).with_key(key), annotations));
        }
        if harness == LIBTEST && case::libtest_options().is_none_or(|options| options.shares) {
            self.batching.get_or_init(|| Batching::Whole);
        }
        Ok(leaves)
    }

    fn batching(&self) -> Batching {
        self.batching.get().copied().unwrap_or(Batching::Split)
    }

    fn run(&self, node: &Node, recorder: &mut Recorder) {
        self.run_all(std::slice::from_ref(node), recorder);
    }

    fn run_all(&self, nodes: &[Node], recorder: &mut Recorder) {
        let order = in_listed_order(nodes);
        if let Some(last) = order.last().map(|&last| nodes[last].key())
            && last & HARNESS == LIBTEST
        {
            // The user's arguments may change which tests run when none is named.
            let is_whole = last == (order.len() as u32 - 1) * PLACE + LAST
                && self.launcher.arguments.is_empty();
            return Execution::new(self, nodes, recorder).all(order, is_whole);
        }
        let mut waiting = &order[..];
        let mut can_skip = true;
        while let [first, later @ ..] = waiting {
            can_skip &= nodes[*first].key() & HARNESS == MIMIC && !later.is_empty();
            let skipped = can_skip.then(|| self.skips(nodes, waiting)).flatten();
            can_skip = skipped.is_some();
            match self.run_round(nodes, waiting, skipped.as_deref(), recorder) {
                Ok(done) => waiting = &waiting[done..],
                Err(ending) => return end_all(waiting, &ending, recorder),
            }
        }
    }
}
