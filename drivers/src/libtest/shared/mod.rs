//! A workspace's test binary that was not built with verdicts, for `cargo verdicts run`.
//!
//! Under stock libtest its tests share one process, with libtest's own threads and capture, as they
//! do under `cargo test`. Any other harness is left to [`Libtest`].

mod process;
mod progress;
mod reporter;
mod run;
mod selection;

use std::path::Path;
use std::sync::OnceLock;

use super::{HARNESS, IGNORED, LIBTEST, Libtest, PLACE};
use crate::driver::{Batching, Driver, Node, Recorder};
use crate::model::{Annotations, Ending, Policy};
use crate::transcript::in_listed_order;
use crate::wire::{Wire, wire};
use run::Run;

/// In a key, marks the last test that is not ignored. Those tests count up from 0 in steps of
/// [`RANK`], which shows whether a batch has them all without listing the binary again.
const LAST: u32 = PLACE;
const RANK: u32 = 2 * PLACE;

#[derive(Clone)]
pub struct LibtestTarget {
    binary: Libtest,
    /// `None` if each test is to have a process of its own.
    settings: Option<Settings>,
    /// Known once the binary has been listed.
    batching: OnceLock<Batching>,
}

/// The options of the run that libtest, or this driver, must apply.
#[derive(Clone)]
pub struct Settings {
    pub threads: Option<usize>,
    pub no_capture: bool,
    pub show_output: bool,
    pub fail_fast: bool,
    pub max_output: Option<usize>,
    pub policy: Policy,
}
wire!(struct Settings { threads, no_capture, show_output, fail_fast, max_output, policy });

impl Wire for LibtestTarget {
    fn put(&self, out: &mut Vec<u8>) {
        self.binary.put(out);
        self.settings.put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let (binary, settings) = (Wire::take(input)?, Wire::take(input)?);
        Some(Self { binary, settings, batching: OnceLock::new() })
    }
}

impl LibtestTarget {
    pub fn new(binary: &Path, settings: Option<Settings>) -> Self {
        Self { binary: Libtest::new(binary), settings, batching: OnceLock::new() }
    }

    /// The settings, if the binary of this node runs in one process.
    fn shared(&self, node: Option<&Node>) -> Option<&Settings> {
        self.settings.as_ref().filter(|_| node.is_some_and(|node| node.key & HARNESS == LIBTEST))
    }
}

impl Driver for LibtestTarget {
    fn roots(&self) -> Result<Vec<Node>, Ending> {
        Ok(self.leaves()?.into_iter().map(|(node, _)| node).collect())
    }

    fn leaves(&self) -> Result<Vec<(Node, Annotations)>, Ending> {
        let mut leaves = self.binary.leaves()?;
        if self.shared(leaves.first().map(|(node, _)| node)).is_some() {
            self.batching.get_or_init(|| Batching::Whole);
            let nodes = leaves.iter_mut().map(|(node, _)| node);
            let mut runnable: Vec<_> = nodes.filter(|node| node.key & IGNORED == 0).collect();
            let count = runnable.len();
            for (rank, node) in runnable.iter_mut().enumerate() {
                node.key = rank as u32 * RANK + if rank + 1 == count { LAST } else { 0 };
            }
        }
        Ok(leaves)
    }

    fn batching(&self) -> Batching {
        self.batching.get().copied().unwrap_or(Batching::Split)
    }

    fn run(&self, node: &Node, recorder: &mut Recorder) {
        self.binary.run(node, recorder);
    }

    fn run_all(&self, nodes: &[Node], recorder: &mut Recorder) {
        let Some(settings) = self.shared(nodes.first()) else {
            return self.binary.run_all(nodes, recorder);
        };
        let order = in_listed_order(nodes);
        let last = nodes[order[order.len() - 1]].key;
        let is_whole = last == (order.len() as u32 - 1) * RANK + LAST
            && nodes.iter().all(|node| node.key & IGNORED == 0);
        Run::new(&self.binary, settings, nodes, recorder).all(order, is_whole);
    }
}
