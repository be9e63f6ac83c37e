//! A library's doctests: extracted by rustdoc, built together by rustc, and run a process each.
//!
//! Listing asks cargo how it would call rustdoc, and writes a plan. Each worker reads that, and
//! builds what its doctests need.

mod bundle;
mod cache;
mod cargo;
mod extract;
mod fallback;
mod flags;
mod plan;
mod run;
mod source;
mod tools;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::PathBuf;

use crate::cargo::Launch;
use crate::driver::{Batching, Driver, Node, Recorder};
use crate::model::{Annotations, Ending};
use crate::wire::wire;
use fallback::Fallback;
use plan::{Method, Plan};
use run::Executor;

/// The doctests of one build of a library.
#[derive(Clone)]
pub struct Doctests {
    pub manifest_dir: PathBuf,
    /// Every feature that is on, `default` included.
    pub features: Vec<String>,
    /// What the build is for, if known. It may be the host's own.
    pub triple: Option<String>,
    /// A test binary or library of the build, which tells it from other builds.
    pub artifact: PathBuf,
    /// Cargo's target directory and the profile's folder in it, if the artifact is still there.
    pub folders: Option<(PathBuf, String)>,
    /// Where the builds are kept.
    pub cache: PathBuf,
    pub threads: Option<usize>,
    /// How cargo was run for the build. Whoever gives it has also settled `are_wanted`.
    pub launch: Option<Launch>,
    /// They run even if cargo's command line would leave them out.
    pub are_wanted: bool,
}
wire!(struct Doctests {
    manifest_dir, features, triple, artifact, folders, cache, threads, launch, are_wanted,
});

impl Doctests {
    pub fn driver(self) -> Box<dyn Driver> {
        Box::new(Suite { doctests: self, engine: OnceCell::new() })
    }

    /// Whether they belong to this run.
    pub fn are_due(&self) -> bool {
        let line = || Launch::recover(&self.manifest_dir, None).command_line();
        self.are_wanted || (self.launch.is_none() && line().runs_doctests())
    }
}

struct Suite {
    doctests: Doctests,
    engine: OnceCell<Result<Box<dyn Driver>, Ending>>,
}

impl Suite {
    fn engine(&self, plan: fn(&Doctests) -> Result<Plan, Ending>) -> Result<&dyn Driver, Ending> {
        let open = || -> Result<Box<dyn Driver>, Ending> {
            let Plan { invocation, method, .. } = plan(&self.doctests)?;
            Ok(match method {
                Method::Own(extracted) => {
                    Box::new(Executor::new(plan::folder(&self.doctests), invocation, extracted))
                }
                Method::Rustdoc(names) => {
                    Box::new(Fallback { invocation, names, threads: self.doctests.threads })
                }
            })
        };
        self.engine.get_or_init(open).as_deref().map_err(Ending::clone)
    }
}

impl Driver for Suite {
    fn roots(&self) -> Result<Vec<Node>, Ending> {
        self.engine(Plan::make)?.roots()
    }

    fn annotations(&self, node: &Node) -> Annotations {
        if is_ignored(node) { Annotations::new().ignore("") } else { Annotations::new() }
    }

    fn batching(&self) -> Batching {
        self.engine(Plan::read).map_or(Batching::OneByOne, Driver::batching)
    }

    fn run(&self, node: &Node, recorder: &mut Recorder) {
        match self.engine(Plan::read) {
            Ok(engine) => engine.run(node, recorder),
            Err(ending) => recorder.finish(ending),
        }
    }

    fn run_all(&self, nodes: &[Node], recorder: &mut Recorder) {
        match self.engine(Plan::read) {
            Ok(engine) => engine.run_all(nodes, recorder),
            Err(ending) => (0..nodes.len()).for_each(|position| {
                recorder.start(position);
                recorder.finish(ending.clone());
            }),
        }
    }
}

/// The lowest bit of a node's key says so.
fn is_ignored(node: &Node) -> bool {
    node.key() & 1 != 0
}

/// A macro can give several doctests one name. All but the first get ` #2` and so on.
fn numbered(name: &str, counts: &mut HashMap<String, usize>) -> String {
    match *counts.entry(name.into()).and_modify(|count| *count += 1).or_insert(1) {
        1 => name.into(),
        count => format!("{name} #{count}"),
    }
}
