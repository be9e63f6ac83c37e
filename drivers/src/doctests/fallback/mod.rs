//! Has rustdoc build and run the doctests, where they cannot be extracted.

mod failure;
mod filters;
mod matcher;

use std::collections::{HashMap, HashSet};
use std::thread;

use super::tools::{Invocation, required};
use super::{is_ignored, numbered};
use crate::cargo::tools::from_first_error;
use crate::driver::{Batching, Driver, Node, Recorder};
use crate::excerpt::Excerpt;
use crate::libtest_list;
use crate::libtest_output::{Reader, Reported};
use crate::model::{Cause, Ending, Failure};
use crate::subprocess::{self, Stream};
use crate::wire::wire;
use matcher::Matcher;

/// Besides what it says, this makes rustdoc build each doctest by itself. A listing then builds
/// nothing, and an ignored doctest really runs: merged with others, it has an empty body.
const UNMERGED: &str = "--show-output";
const LONGEST_COMPLAINT: usize = 32 << 10;

pub struct Fallback {
    pub invocation: Invocation,
    pub names: Names,
    pub threads: Option<usize>,
}

/// Every doctest's name, and those of the ignored ones.
pub struct Names {
    all: Vec<String>,
    ignored: Vec<String>,
}
wire!(struct Names { all, ignored });

impl Names {
    pub fn list(invocation: &Invocation) -> Result<Self, Ending> {
        let (all, ignored) = thread::scope(|scope| {
            let ignored = scope.spawn(|| list(invocation, true));
            (list(invocation, false), ignored.join())
        });
        let ignored = ignored.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(Self { all: all?, ignored: ignored? })
    }
}

/// What the listing knew about a doctest, carried to the process that runs it in the node's key.
#[derive(Clone, Copy)]
struct Key {
    ignored: bool,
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
        Self { ignored: is_ignored(node), shares_name: key & 2 != 0, peers: (key >> 2) as usize }
    }
}

impl Driver for Fallback {
    fn roots(&self) -> Result<Vec<Node>, Ending> {
        Ok(nodes(&self.names.all, &self.names.ignored))
    }

    fn batching(&self) -> Batching {
        Batching::Whole
    }

    fn run(&self, node: &Node, recorder: &mut Recorder) {
        self.run_nodes(std::slice::from_ref(node), &mut Matcher::for_started_test(recorder));
    }

    fn run_all(&self, nodes: &[Node], recorder: &mut Recorder) {
        self.run_nodes(nodes, &mut Matcher::new(recorder));
    }
}

impl Fallback {
    fn run_nodes(&self, nodes: &[Node], matcher: &mut Matcher) {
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
                run_named(self, &wanted, whole, ignored, matcher);
                Ending::failed("rustdoc no longer lists this doctest")
            };
            matcher.end_all(&left_over);
        }
    }
}

fn run_named(
    fallback: &Fallback,
    wanted: &[String],
    whole: bool,
    ignored: bool,
    matcher: &mut Matcher,
) {
    let rounds = if whole {
        vec![filters::Round { names: wanted.to_vec(), arguments: Vec::new() }]
    } else {
        filters::rounds(if ignored { &fallback.names.ignored } else { &fallback.names.all }, wanted)
    };
    for round in rounds {
        matcher.begin_round(&round.names, whole);
        let trouble =
            execute(fallback, ignored, &round.arguments, &mut |result| matcher.take(result));
        matcher.end_round(trouble);
    }
}

/// Why a run of rustdoc cannot be called a success.
struct RustdocError {
    ending: Ending,
    /// A failed doctest would account for it.
    follows_from_a_failure: bool,
}

fn execute(
    fallback: &Fallback,
    ignored: bool,
    filters: &[String],
    report: &mut dyn FnMut(Reported),
) -> Option<RustdocError> {
    let mut arguments = if ignored { vec!["--ignored", UNMERGED] } else { Vec::new() };
    arguments.extend(filters.iter().map(String::as_str));
    let threads = fallback.threads.map(|count| format!("--test-threads={count}"));
    arguments.extend(threads.as_deref());
    let mut reader = Reader::default();
    let exit = test(&fallback.invocation, &arguments, &mut |line| reader.read(line, report));
    let complete = reader.finish(report);
    let cut_short = || Ending::failed("rustdoc's output stopped before its closing line");
    let ending = exit.err().or_else(|| (!complete).then(cut_short))?;
    let crashed = ending.failure().is_some_and(|failure| failure.cause.is_crash());
    Some(RustdocError { ending, follows_from_a_failure: complete && !crashed })
}

/// Every doctest's name, or only those of the ignored ones.
fn list(invocation: &Invocation, only_ignored: bool) -> Result<Vec<String>, Ending> {
    let mut arguments = vec!["--list", UNMERGED];
    arguments.extend(only_ignored.then_some("--ignored"));
    let mut names = Vec::new();
    test(invocation, &arguments, &mut |line| {
        // Procedural macros print here too.
        names.extend(
            libtest_list::name(line).filter(|name| place(name).is_some()).map(String::from),
        );
    })?;
    Ok(names)
}

/// Hands over each line of rustdoc's stdout. `arguments` are libtest's.
fn test(
    invocation: &Invocation,
    arguments: &[&str],
    on_line: &mut dyn FnMut(&str),
) -> Result<(), Ending> {
    let mut rustdoc = invocation.rustdoc();
    // Rustdoc splits them again.
    rustdoc.arg(format!("--test-args=--format=pretty --color=never {}", arguments.join(" ")));
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"RUST_TEST_") {
            rustdoc.env_remove(name);
        }
    }
    let (mut complaint, mut seen_tests) = (Excerpt::new(LONGEST_COMPLAINT), false);
    let exit = subprocess::run(&mut rustdoc, &mut |stream, line| match stream {
        Stream::Stdout => {
            seen_tests |= line.starts_with("running ");
            on_line(line);
        }
        Stream::Stderr => complaint.push_line(line),
    });
    let complaint = from_first_error(&complaint.take());
    match exit {
        Ok(None) => Ok(()),
        Ok(Some(failure))
            if !seen_tests && failure.cause == Cause::Error && complaint.starts_with("error") =>
        {
            Err(Ending::CompileFailed(Failure::new(complaint)))
        }
        Ok(Some(mut failure)) => {
            failure.message = format!("{}\n{complaint}", failure.message).trim_end().into();
            Err(Ending::Failed(failure))
        }
        Err(ending) => Err(required(ending)),
    }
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
