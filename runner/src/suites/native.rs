//! The driver of the functions that are marked as tests.

use super::{evaluate_declared, tests};
use crate::case::{self, Case, ExpectedPanic};
use crate::driver::{Driver, Node, Recorder};
use crate::message::{Message, Phase, send};
use crate::model::{Annotations, Attempt, Ending, Failure, Source};
use crate::registry::{self, Declared, Entry, Fixtures, Kind};
use crate::{sorting, sys};

/// Its nodes are named like tests, and a test's node has its key in the registry.
pub struct Native;

/// The key of a node that is a module, or a function with parametrised cases.
const GROUP: u32 = u32::MAX;

impl Native {
    fn below(&self, parent: Option<&str>) -> Result<Vec<Node>, Ending> {
        let start = parent.map_or(0, |parent| parent.len() + "::".len());
        let mut nodes = Vec::new();
        for (leaf, _) in leaves(parent)? {
            match leaf.name.get(start..).map(|rest| rest.find("::")) {
                Some(Some(end)) => {
                    nodes.push(Node::new(leaf.name[..start + end].to_owned()).with_key(GROUP));
                }
                Some(None) => nodes.push(leaf),
                None => {}
            }
        }
        sorting::sort_by_key(&mut nodes, |node| (node.name.clone(), node.key));
        nodes.dedup();
        Ok(nodes)
    }
}

fn leaves(only: Option<&str>) -> Result<Vec<(Node, Annotations)>, Ending> {
    let tests =
        tests(only, &mut Vec::new()).map_err(|why| Ending::SetupFailed(Failure::new(why)))?;
    let native = tests.into_iter().filter(|test| test.source == Source::Native);
    Ok(native
        .map(|test| {
            let (key, location, may_branch) = (test.key, test.location, test.may_branch);
            (Node { name: test.name.into(), key, location, may_branch }, test.annotations.clone())
        })
        .collect())
}

impl Driver for Native {
    fn roots(&self) -> Result<Vec<Node>, Ending> {
        self.below(None)
    }

    fn children(&self, node: &Node) -> Result<Vec<Node>, Ending> {
        if node.key == GROUP { self.below(Some(&node.name)) } else { Ok(Vec::new()) }
    }

    fn annotations(&self, node: &Node) -> Annotations {
        let registry = registry::get();
        let declared = registry.entries.get(node.key as usize).and_then(|e| registry.declared(e));
        declared.map(|declared| declared.listed()).unwrap_or_default()
    }

    fn leaves(&self) -> Result<Vec<(Node, Annotations)>, Ending> {
        leaves(None)
    }

    fn run(&self, node: &Node, recorder: &mut Recorder) {
        let registry = registry::get();
        let entry = &registry.entries[node.key as usize];
        let mut levels = Vec::new();
        if !registry.scopes.levels.is_empty() {
            levels = registry.scopes.levels_of(entry);
        }
        recorder.conclude(match (entry.kind, registry.declared(entry)) {
            (Kind::Plain(body, _), None) if levels.is_empty() => {
                case::run_plain(registry.name(entry), body)
            }
            (_, declared) => {
                run(entry, &declared.unwrap_or_default(), &levels).unwrap_or_else(Attempt::new)
            }
        });
    }
}

/// An `Err` is the ending of a test that its annotations kept from running.
fn run(entry: &Entry, declared: &Declared, levels: &[usize]) -> Result<Attempt, Ending> {
    let mut annotations = declared.listed();
    let has_phases = annotations.unevaluated || !levels.is_empty();
    if has_phases {
        send(Message::Entered(Phase::Setup));
    }
    if annotations.unevaluated {
        annotations = evaluate_declared(entry, declared).map_err(Ending::SetupFailed)?;
        send(Message::Evaluated(Box::new(annotations.clone())));
    }
    if let Some(ending) = annotations.skip_reason() {
        return Err(ending);
    }
    // Its panic would end the run. libtest ignores `#[should_panic]` there too.
    if sys::IS_SANDBOXED
        && !sys::UNWINDS
        && (annotations.should_panic || annotations.xfail.is_some())
    {
        return Err(Ending::Skipped("a panic cannot be caught on this target".into()));
    }
    if annotations.thread_panics || annotations.should_panic {
        case::expect_thread_panics();
    }
    let body = |fixtures: &Fixtures| match entry.kind {
        Kind::Test(function) => (function.run)(fixtures),
        Kind::Plain(body, _) => {
            body();
            Ok(Ending::Passed)
        }
        _ => Err(Failure::new(format!("`{}` is not a test", entry.path()))),
    };
    let expected_panic =
        declared.expected_panic().map(|text| ExpectedPanic { text, test: entry.location() });
    let (name, main_thread) = (registry::get().name(entry), annotations.main_thread);
    let is_xfail = annotations.xfail.is_some();
    Ok(Case { name, levels, main_thread, is_xfail, has_phases, expected_panic, body: &body }.run())
}
