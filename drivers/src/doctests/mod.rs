//! A library's doctests, listed and run by `cargo test --doc`.

mod cargo;
mod failure;
mod filters;
mod matcher;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::thread;

use super::libtest_output::{Reader, Reported, Status, listed_name};
use crate::driver::{Batching, Driver, Node, Recorder};
pub use crate::launch::Launch;
use crate::model::{Annotations, Ending};
use crate::wire::wire;
use cargo::Cargo;
use matcher::Matcher;

/// The name of the node that stands for every doctest.
const ALL: &str = "all";
/// Besides what it says, this makes rustdoc build each doctest by itself. A listing then builds
/// nothing, and an ignored doctest really runs: merged with others, it has an empty body.
const UNMERGED: &str = "--show-output";

/// The doctests of one build of a library.
#[derive(Clone, Debug, PartialEq)]
pub struct Doctests {
    pub manifest_dir: PathBuf,
    /// Every feature that is on, `default` included.
    pub features: Vec<String>,
    /// What the build is for, if known. It may be the host's own.
    pub triple: Option<String>,
    /// A test binary of the build. Its path gives the target directory and the profile.
    pub executable: PathBuf,
    /// Offer one node, whose subtests are the doctests, and start no program to list it.
    pub as_one_test: bool,
    pub threads: Option<usize>,
    /// How cargo was run for the build, where that need not be worked out.
    pub launch: Option<Launch>,
}
wire!(struct Doctests { manifest_dir, features, triple, executable, as_one_test, threads, launch });

/// What the listing knew about a doctest, carried to the process that runs it in the node's key.
#[derive(Clone, Copy)]
struct Key {
    ignored: bool,
    /// A macro can give several doctests one name. All but the first get ` #2` and so on.
    shares_name: bool,
    /// How many names are as ignored as this one. A batch that has them all needs no filter.
    peers: usize,
}

impl Key {
    fn pack(self) -> u32 {
        (self.peers as u32) << 2 | u32::from(self.shares_name) << 1 | u32::from(self.ignored)
    }

    fn of(node: &Node) -> Self {
        let key = node.key();
        Self { ignored: key & 1 != 0, shares_name: key & 2 != 0, peers: (key >> 2) as usize }
    }
}

impl Driver for Doctests {
    // The listing is not cached, since no build product follows all that it depends on: a README
    // included under `cfg(doctest)` can change while the test binary stays the same.
    fn roots(&self) -> Result<Vec<Node>, Ending> {
        if self.as_one_test {
            return Ok(vec![Node::new(ALL).with_subtests()]);
        }
        let cargo = Cargo::new(self);
        let (all, ignored) = thread::scope(|scope| {
            let ignored = scope.spawn(|| list(&cargo, true));
            (list(&cargo, false), ignored.join())
        });
        let ignored = ignored.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(nodes(&all?, &ignored?))
    }

    fn annotations(&self, node: &Node) -> Annotations {
        if Key::of(node).ignored { Annotations::new().ignore("") } else { Annotations::new() }
    }

    fn batching(&self) -> Batching {
        Batching::Whole
    }

    fn run(&self, node: &Node, recorder: &mut Recorder) {
        if self.as_one_test {
            let ending = run_as_subtests(&Cargo::new(self), recorder);
            return recorder.finish(ending);
        }
        self.run_nodes(std::slice::from_ref(node), &mut Matcher::for_started_test(recorder));
    }

    fn run_all(&self, nodes: &[Node], recorder: &mut Recorder) {
        if !self.as_one_test {
            return self.run_nodes(nodes, &mut Matcher::new(recorder));
        }
        for (position, node) in nodes.iter().enumerate() {
            recorder.start(position);
            self.run(node, recorder);
        }
    }
}

impl Doctests {
    fn run_nodes(&self, nodes: &[Node], matcher: &mut Matcher) {
        let cargo = Cargo::new(self);
        for ignored in [false, true] {
            let mut peers = 0;
            for (position, node) in nodes.iter().enumerate() {
                let key = Key::of(node);
                if key.ignored == ignored {
                    peers = key.peers;
                    matcher.expect(rustdoc_name(node), position, key.shares_name);
                }
            }
            let wanted = matcher.awaited();
            let left_over = if wanted.is_empty() {
                continue;
            } else if ignored && !matcher.runs_ignored() {
                Ending::Skipped(String::new())
            } else {
                let whole = nodes.iter().filter(|node| Key::of(node).ignored == ignored).count()
                    == peers
                    && nodes.iter().map(Node::name).collect::<HashSet<_>>().len() == nodes.len();
                run_named(&cargo, &wanted, whole, ignored, matcher)
                    .err()
                    .unwrap_or_else(|| Ending::failed("rustdoc no longer lists this doctest"))
            };
            matcher.end_all(&left_over);
        }
    }
}

fn run_named(
    cargo: &Cargo,
    wanted: &[String],
    whole: bool,
    ignored: bool,
    matcher: &mut Matcher,
) -> Result<(), Ending> {
    let rounds = if whole {
        vec![filters::Round { names: wanted.to_vec(), arguments: Vec::new() }]
    } else {
        filters::rounds(&list(cargo, ignored)?, wanted)
    };
    for round in rounds {
        matcher.begin_round(&round.names, whole);
        let trouble = execute(cargo, ignored, &round.arguments, &mut |result| matcher.take(result));
        matcher.end_round(trouble);
    }
    Ok(())
}

fn run_as_subtests(cargo: &Cargo, recorder: &mut Recorder) -> Ending {
    let runs_ignored = recorder.runs_ignored();
    let mut results = Vec::new();
    let mut counts = HashMap::new();
    let mut report = |Reported { name, status, .. }| {
        let ending = failure::conclude(&name, status);
        recorder.subtest(numbered(&name, &mut counts), ending, Annotations::new());
    };
    for ignored in [false, true].into_iter().filter(|&ignored| runs_ignored || !ignored) {
        let mut failed = false;
        let trouble = execute(cargo, ignored, &[], &mut |result| match result.status {
            Status::Ignored(_) if runs_ignored && !ignored => {}
            Status::Failed(_) => {
                failed = true;
                report(result);
            }
            _ => report(result),
        });
        results.extend(trouble.filter(|trouble| !failed || !trouble.follows_from_a_failure));
    }
    results.into_iter().next().map_or(Ending::Passed, |trouble| trouble.ending)
}

/// Why a run of rustdoc cannot be called a success.
struct Trouble {
    ending: Ending,
    /// A failed doctest would account for it.
    follows_from_a_failure: bool,
}

fn execute(
    cargo: &Cargo,
    ignored: bool,
    filters: &[String],
    report: &mut dyn FnMut(Reported),
) -> Option<Trouble> {
    let mut arguments = if ignored { vec!["--ignored", UNMERGED] } else { Vec::new() };
    arguments.extend(filters.iter().map(String::as_str));
    let mut reader = Reader::default();
    let exit = cargo.test(&arguments, &mut |line| reader.read(line, report));
    let complete = reader.finish(report);
    let cut_short = || Ending::failed("rustdoc's output stopped before its closing line");
    let ending = exit.err().or_else(|| (!complete).then(cut_short))?;
    let crashed = ending.failure().is_some_and(|failure| failure.cause.is_crash());
    Some(Trouble { ending, follows_from_a_failure: complete && !crashed })
}

/// Every doctest's name, or only those of the ignored ones.
fn list(cargo: &Cargo, only_ignored: bool) -> Result<Vec<String>, Ending> {
    let mut arguments = vec!["--list", UNMERGED];
    arguments.extend(only_ignored.then_some("--ignored"));
    let mut names = Vec::new();
    cargo.test(&arguments, &mut |line| {
        // Procedural macros print here too.
        names.extend(listed_name(line).filter(|name| place(name).is_some()).map(String::from));
    })?;
    Ok(names)
}

fn nodes(all: &[String], ignored: &[String]) -> Vec<Node> {
    let (totals, mut ignored_left) = (occurrences(all), occurrences(ignored));
    let mut counts = HashMap::new();
    let node = |name: &String| {
        let left = ignored_left.get_mut(name.as_str()).filter(|left| **left > 0);
        let is_ignored = left.map(|left| *left -= 1).is_some();
        let key = Key {
            ignored: is_ignored,
            shares_name: totals[name.as_str()] > 1,
            peers: if is_ignored { ignored.len() } else { all.len().saturating_sub(ignored.len()) },
        };
        let node = Node::new(numbered(name, &mut counts)).with_key(key.pack());
        match place(name) {
            Some((file, line)) => node.at(file, line),
            None => node,
        }
    };
    all.iter().map(node).collect()
}

fn occurrences(names: &[String]) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    for name in names {
        *counts.entry(name.as_str()).or_default() += 1;
    }
    counts
}

fn numbered(name: &str, counts: &mut HashMap<String, usize>) -> String {
    match *counts.entry(name.into()).and_modify(|count| *count += 1).or_insert(1) {
        1 => name.into(),
        count => format!("{name} #{count}"),
    }
}

/// Undoes [`numbered`]. Rustdoc's own names end in a parenthesis.
fn rustdoc_name(node: &Node) -> &str {
    node.name().rfind(')').map_or(node.name(), |end| &node.name()[..=end])
}

/// The file and line in a name such as `src/lib.rs - foo::bar (line 12)`.
fn place(name: &str) -> Option<(&str, u32)> {
    let (rest, line) = name.strip_suffix(')')?.rsplit_once("(line ")?;
    Some((rest.rsplit_once(" - ")?.0, line.parse().ok()?))
}

#[cfg(test)]
mod tests;
