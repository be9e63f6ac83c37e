//! Tests, and other drivers, that a suite's function puts together at run time.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::case::{self, Closure, Context, Returns};
use crate::driver::{Batching, Driver, Node, Recorder};
use crate::model::{Annotations, Ending, Failure, is_within};

/// Tests whose names, annotations and closures are made at run time.
///
/// Each closure runs as a native test does: on a thread of its own, inside the setups of the
/// suite's module. The suite's function is called once in every worker, so it must make the same
/// names each time, in any order.
///
/// ```
/// use verdicts::drivers::{Annotations, Generated};
///
/// // #[verdicts::suite]
/// fn squares() -> Generated {
///     let mut suite = Generated::new();
///     for (root, square) in [(2, 4), (3, 9)] {
///         suite = suite.test(format!("of_{root}"), move |_| assert_eq!(root * root, square));
///     }
///     suite.test("of_a_half", |_| false).annotated(Annotations::new().xfail("integers only"))
/// }
/// ```
#[derive(Default)]
pub struct Generated {
    entries: Vec<Item>,
    has_mounts: bool,
    /// The first entry of each name. Most nodes are found by their key, without it.
    index: OnceCell<HashMap<String, usize>>,
}

struct Item {
    name: String,
    annotations: Option<Box<Annotations>>,
    content: Content,
}

enum Content {
    Test(Box<Closure<'static>>),
    Mount(Box<dyn Driver>),
}

type Leaves = Vec<(Node, Annotations)>;

impl Generated {
    /// No tests yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a test, which may return whatever [`Returns`] lists. A `::` in its name makes a group.
    pub fn test<R: Returns>(
        self,
        name: impl Into<String>,
        body: impl Fn(&Context) -> R + Sync + 'static,
    ) -> Self {
        let test: Box<Closure> = Box::new(move |values| Ok(body(&*values.get()?).into_ending()));
        self.add(name.into(), Content::Test(test))
    }

    /// Adds a test that borrows the value of type `T` that a setup made.
    pub fn test_with<T: 'static, R: Returns>(
        self,
        name: impl Into<String>,
        body: impl Fn(&T, &Context) -> R + Sync + 'static,
    ) -> Self {
        let test: Box<Closure> =
            Box::new(move |values| Ok(body(&*values.get()?, &*values.get()?).into_ending()));
        self.add(name.into(), Content::Test(test))
    }

    /// Adds a node whose children are the roots of another driver.
    pub fn mount(mut self, name: impl Into<String>, driver: impl Driver + 'static) -> Self {
        self.has_mounts = true;
        self.add(name.into(), Content::Mount(Box::new(driver)))
    }

    /// Annotates the test, or the mounted driver, that was added last.
    #[track_caller]
    pub fn annotated(mut self, mut annotations: Annotations) -> Self {
        let entry = self.entries.last_mut().expect("`annotated` must follow `test` or `mount`");
        if let Some(earlier) = &entry.annotations {
            annotations.inherit(earlier);
        }
        entry.annotations = Some(Box::new(annotations));
        self
    }

    fn add(mut self, name: String, content: Content) -> Self {
        self.index = OnceCell::new();
        self.entries.push(Item { name, annotations: None, content });
        self
    }

    /// The number of the entry that is this node, or is mounted above it.
    fn find(&self, node: &Node) -> Option<usize> {
        let (name, key) = (node.name(), node.key as usize);
        if self.entries.get(key).is_some_and(|entry| entry.name == name) {
            return Some(key);
        }
        self.mount_above(name).or_else(|| self.index().get(name).copied())
    }

    fn mount_above(&self, name: &str) -> Option<usize> {
        let ends = (0..name.len()).filter(|&end| name.as_bytes()[end..].starts_with(b"::"));
        ends.filter_map(|end| self.index().get(&name[..end]).copied())
            .find(|&number| matches!(self.entries[number].content, Content::Mount(_)))
    }

    fn index(&self) -> &HashMap<String, usize> {
        let numbered = self.entries.iter().enumerate().rev();
        self.index.get_or_init(|| numbered.map(|(at, entry)| (entry.name.clone(), at)).collect())
    }

    /// The mounted driver that a node belongs to, with the name that it has there.
    fn delegate(&self, node: &Node) -> Option<(&Item, &dyn Driver, Option<Node>)> {
        let entry = &self.entries[self.find(node)?];
        let Content::Mount(driver) = &entry.content else { return None };
        Some((entry, &**driver, entry.to_inner(node)))
    }

    /// The leaves at, above or below `only`; all of them if it is empty.
    fn list(&self, only: &str) -> Result<Leaves, Ending> {
        let mut leaves = Vec::new();
        for (number, entry) in self.entries.iter().enumerate() {
            let name = &entry.name;
            if !(only.is_empty() || is_within(name, only) || is_within(only, name)) {
                continue;
            }
            if self.has_mounts && (self.mount_above(name).is_some() || self.index()[name] != number)
            {
                let problem = format!("`{name}` is added twice, or lies inside a mounted driver");
                return Err(Ending::SetupFailed(Failure::new(problem)));
            }
            match &entry.content {
                Content::Test(_) => leaves.push((entry.node(number), entry.annotations())),
                Content::Mount(driver) => leaves.extend(entry.leaves(&**driver, number, only)?),
            }
        }
        Ok(leaves)
    }
}

impl Item {
    fn node(&self, number: usize) -> Node {
        Node {
            name: self.name.clone().into(),
            key: number as u32,
            location: None,
            may_branch: true,
        }
    }

    fn annotations(&self) -> Annotations {
        self.annotations.as_deref().map_or(Annotations::new(), Annotations::clone)
    }

    fn below<'a>(&self, name: &'a str) -> Option<&'a str> {
        name.strip_prefix(&self.name)?.strip_prefix("::")
    }

    fn to_inner(&self, node: &Node) -> Option<Node> {
        Some(Node { name: self.below(&node.name)?.to_owned().into(), ..node.clone() })
    }

    fn to_outer(&self, node: Node) -> Node {
        Node { name: format!("{}::{}", self.name, node.name).into(), ..node }
    }

    /// A driver with nothing to run stands as one entry that says why. One that fails to list
    /// fails the whole suite, since no filter may then pass over it.
    fn leaves(&self, driver: &dyn Driver, number: usize, only: &str) -> Result<Leaves, Ending> {
        let own = self.annotations();
        let listed = match (own.skip_reason(), self.below(only)) {
            (Some(skip_reason), _) => Err(skip_reason),
            (None, Some(inner)) => driver.matching(inner),
            (None, None) => driver.leaves(),
        };
        let skip_reason = match listed {
            Ok(leaves) if leaves.is_empty() && self.below(only).is_none() => {
                own.skip("it has no tests")
            }
            Ok(leaves) => {
                let adopt = |(node, mut annotations): (Node, Annotations)| {
                    annotations.inherit(&own);
                    (self.to_outer(node), annotations)
                };
                return Ok(leaves.into_iter().map(adopt).collect());
            }
            Err(Ending::Skipped(reason)) => own.skip(reason),
            Err(Ending::Missing(reason)) => own.missing(reason),
            Err(mut ending) => {
                if let Ending::Failed(why) | Ending::SetupFailed(why) | Ending::CompileFailed(why) =
                    &mut ending
                {
                    why.message = format!("in `{}`: {}", self.name, why.message);
                }
                return Err(ending);
            }
        };
        Ok(vec![(self.node(number), skip_reason)])
    }
}

impl Driver for Generated {
    fn roots(&self) -> Result<Vec<Node>, Ending> {
        Ok(self.entries.iter().enumerate().map(|(number, entry)| entry.node(number)).collect())
    }

    fn children(&self, node: &Node) -> Result<Vec<Node>, Ending> {
        let Some((entry, driver, inner)) = self.delegate(node) else { return Ok(Vec::new()) };
        let children = inner.map_or_else(|| driver.roots(), |inner| driver.children(&inner))?;
        Ok(children.into_iter().map(|child| entry.to_outer(child)).collect())
    }

    fn annotations(&self, node: &Node) -> Annotations {
        match (self.delegate(node), self.find(node)) {
            (Some((_, driver, Some(inner))), _) => driver.annotations(&inner),
            (_, Some(number)) => self.entries[number].annotations(),
            (_, None) => Annotations::new(),
        }
    }

    fn leaves(&self) -> Result<Leaves, Ending> {
        self.list("")
    }

    fn matching(&self, name: &str) -> Result<Leaves, Ending> {
        self.list(name)
    }

    fn is_external(&self) -> bool {
        let is_external =
            |entry: &Item| matches!(&entry.content, Content::Mount(it) if it.is_external());
        self.has_mounts && self.entries.iter().all(is_external)
    }

    fn batching(&self) -> Batching {
        let is_wanted = |batching: &Batching| {
            let wants = |entry: &Item| matches!(&entry.content, Content::Mount(it) if it.batching() == *batching);
            self.has_mounts && self.entries.iter().any(wants)
        };
        [Batching::Whole, Batching::Split].into_iter().find(is_wanted).unwrap_or(Batching::OneByOne)
    }

    fn run(&self, node: &Node, recorder: &mut Recorder) {
        if let Some(number) = self.find(node) {
            let entry = &self.entries[number];
            match &entry.content {
                Content::Test(body) => return case::run_closure(node, recorder, body),
                Content::Mount(driver) => {
                    if let Some(inner) = entry.to_inner(node) {
                        return recorder.within(&entry.name, &[], &mut |it| driver.run(&inner, it));
                    }
                }
            }
        }
        recorder.finish(Ending::SetupFailed(Failure::new(
            "the suite listed this test, but has not made it this time; \
             its function must make the same names on every call",
        )));
    }

    /// Gives each mounted driver all of its nodes at once.
    fn run_all(&self, nodes: &[Node], recorder: &mut Recorder) {
        let mut taken = vec![false; nodes.len()];
        for (position, node) in nodes.iter().enumerate() {
            if taken[position] {
                continue;
            }
            if position > 0 && recorder.should_stop() {
                return;
            }
            if self.has_mounts
                && let Some((entry, driver, Some(_))) = self.delegate(node)
            {
                let (positions, inner): (Vec<_>, Vec<_>) = (position..nodes.len())
                    .filter_map(|at| Some((at, entry.to_inner(&nodes[at])?)))
                    .unzip();
                positions.iter().for_each(|&at| taken[at] = true);
                recorder.scope.inner.push(entry.annotations());
                recorder.within(&entry.name, &positions, &mut |it| driver.run_all(&inner, it));
                recorder.scope.inner.pop();
            } else {
                recorder.start(position);
                self.run(node, recorder);
            }
        }
    }
}
