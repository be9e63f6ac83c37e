//! The tree of tests that a driver offers, and how it reports on running them.

mod node;
mod recorder;

pub use node::Node;
pub use recorder::{Recorder, Scope};

use crate::model::{Annotations, Ending};
use crate::wire::wire;

/// How a driver's tests are dealt to workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batching {
    /// As native tests are: the driver gains nothing from running several together.
    OneByOne,
    /// In a few batches for each worker: the driver starts one program for many tests.
    Split,
    /// All at once: the driver's program runs them in parallel itself.
    Whole,
}
wire!(enum Batching { 0 => OneByOne, 1 => Split, 2 => Whole });

/// A source of tests: another framework, a folder of files, a table made at run time.
///
/// A driver is made, listed and run in worker processes, so it may print, hang or crash without
/// harm to the run. The process that runs a node is seldom the one that listed it.
///
/// Listing fails with the [`Ending`] that the suite should have as a whole, such as
/// [`Ending::Missing`] for an interpreter that is not installed.
///
/// ```
/// use verdicts::drivers::{Driver, Ending, Node, Recorder};
///
/// struct Numbers(&'static [&'static str]);
///
/// impl Driver for Numbers {
///     fn roots(&self) -> Result<Vec<Node>, Ending> {
///         Ok(self.0.iter().map(|&text| Node::new(text)).collect())
///     }
///
///     fn run(&self, node: &Node, recorder: &mut Recorder) {
///         recorder.finish(match node.name().parse::<f64>() {
///             Ok(_) => Ending::Passed,
///             Err(error) => Ending::failed(error.to_string()),
///         });
///     }
/// }
/// ```
pub trait Driver {
    /// The top of the tree.
    fn roots(&self) -> Result<Vec<Node>, Ending>;

    /// The children that are known without running `node`, made with [`Node::child`].
    /// A node that has none is a test.
    fn children(&self, node: &Node) -> Result<Vec<Node>, Ending> {
        let _ = node;
        Ok(Vec::new())
    }

    /// What `node` declares. Its children inherit that.
    fn annotations(&self, node: &Node) -> Annotations {
        let _ = node;
        Annotations::new()
    }

    /// Runs one test, with any children that it turns out to have, and ends with
    /// [`Recorder::finish`]. All that the process prints meanwhile is the test's output.
    fn run(&self, node: &Node, recorder: &mut Recorder);

    /// Every test, with its annotations. Override it if there is a quicker way than the walk.
    fn leaves(&self) -> Result<Vec<(Node, Annotations)>, Ending> {
        let mut leaves = Vec::new();
        let mut waiting: Vec<_> =
            self.roots()?.into_iter().rev().map(|root| (root, Annotations::new())).collect();
        while let Some((node, outer)) = waiting.pop() {
            let mut annotations = self.annotations(&node);
            annotations.inherit(&outer);
            let children = self.children(&node)?;
            if children.is_empty() {
                leaves.push((node, annotations));
            } else {
                waiting
                    .extend(children.into_iter().rev().map(|child| (child, annotations.clone())));
            }
        }
        Ok(leaves)
    }

    /// The tests at, above or below `name`, for a run that wants no others. Any more are filtered
    /// out later. Override it if listing is slow: nextest asks this once for each test.
    fn matching(&self, name: &str) -> Result<Vec<(Node, Annotations)>, Ending> {
        let _ = name;
        self.leaves()
    }

    /// How many nodes [`run_all`](Self::run_all) should be given at a time.
    fn batching(&self) -> Batching {
        Batching::OneByOne
    }

    /// Whether its tests all run in other programs, and so have no use for this one's statics. It
    /// then gets workers of its own, where a program's output is exactly its test's, and a timeout
    /// disturbs no other test.
    fn is_external(&self) -> bool {
        false
    }

    /// Runs several tests in any order, calling [`Recorder::start`] before each.
    ///
    /// A test that was started and not finished fails. Those that were never started are offered
    /// again, unless none was: then they fail too.
    fn run_all(&self, nodes: &[Node], recorder: &mut Recorder) {
        for (position, node) in nodes.iter().enumerate() {
            if position > 0 && recorder.should_stop() {
                return;
            }
            recorder.start(position);
            self.run(node, recorder);
        }
    }
}
