//! One closure, run as a test of each file under a folder.

use std::path::Path;

use super::folder::{Folder, annotated, file_of, folder_methods};
use crate::case::{self, Context, Returns};
use crate::driver::{Driver, Node, Recorder};
use crate::model::{Annotations, Ending, Failure};
use crate::registry::Fixtures;

type Body = dyn Fn(&Path, &Fixtures) -> Result<Ending, Failure> + Sync;
type Annotate = dyn Fn(&Path) -> Annotations;

/// A test for each file under a folder, named by its path, with `::` for `/` and no extension.
///
/// It passes over hidden files and those that end in `.stdin`, `.stdout` or `.stderr`. To find no
/// file at all is a failure.
///
/// ```
/// use verdicts::drivers::Files;
///
/// // #[verdicts::suite]
/// fn corpus() -> Files {
///     Files::new("tests/corpus")
///         .glob("*.json")
///         .run(|path, _| std::fs::read_to_string(path).map(|text| text.starts_with('{')))
/// }
/// ```
pub struct Files {
    folder: Folder,
    annotate: Option<Box<Annotate>>,
    body: Option<Box<Body>>,
}

impl Files {
    /// The files under `folder`. Under cargo, a relative path starts at the package's root.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self { folder: Folder::new(folder.as_ref()), annotate: None, body: None }
    }

    folder_methods!();

    /// Keeps extensions in names, which tells `a.json` from `a.yaml`.
    pub fn keep_extensions(mut self) -> Self {
        self.folder.keeps_extensions = true;
        self
    }

    /// Gives each file's test the annotations that this returns for its path.
    pub fn annotate(self, annotate: impl Fn(&Path) -> Annotations + 'static) -> Self {
        Self { annotate: Some(Box::new(annotate)), ..self }
    }

    /// The test, which gets a file's absolute path and may return whatever [`Returns`] lists.
    pub fn run<R: Returns>(self, body: impl Fn(&Path, &Context) -> R + Sync + 'static) -> Self {
        let body: Box<Body> =
            Box::new(move |path, values| Ok(body(path, &*values.get()?).into_ending()));
        Self { body: Some(body), ..self }
    }

    /// Like [`run`](Self::run), for a test that borrows the value of type `T` that a setup made.
    pub fn run_with<T: 'static, R: Returns>(
        self,
        body: impl Fn(&Path, &T, &Context) -> R + Sync + 'static,
    ) -> Self {
        let body: Box<Body> = Box::new(move |path, values| {
            Ok(body(path, &*values.get()?, &*values.get()?).into_ending())
        });
        Self { body: Some(body), ..self }
    }
}

impl Driver for Files {
    fn roots(&self) -> Result<Vec<Node>, Ending> {
        self.folder.nodes("")
    }

    fn annotations(&self, node: &Node) -> Annotations {
        self.annotate.as_ref().map_or(Annotations::new(), |annotate| annotate(file_of(node)))
    }

    fn leaves(&self) -> Result<Vec<(Node, Annotations)>, Ending> {
        self.matching("")
    }

    fn matching(&self, name: &str) -> Result<Vec<(Node, Annotations)>, Ending> {
        Ok(annotated(self.folder.nodes(name)?, self))
    }

    fn run(&self, node: &Node, recorder: &mut Recorder) {
        match &self.body {
            Some(body) => case::run_closure(node, recorder, &|values| body(file_of(node), values)),
            None => {
                let problem =
                    "this suite has no test for its files; give it `.run(|path, cx| ...)`";
                recorder.finish(Ending::SetupFailed(Failure::new(problem)));
            }
        }
    }
}
