//! Python tests, under unittest or pytest.

mod interpreter;

use std::cell::RefCell;
use std::path::{self, PathBuf};

use super::launcher::{Launcher, launcher_methods};
use crate::driver::{Batching, Driver, Node, Recorder};
use crate::model::{Annotations, Ending};
use interpreter::{Kept, Python};

/// Runs the tests that `python -m unittest discover` finds, named `module::Class::method`.
///
/// ```
/// use verdicts::drivers::Unittest;
///
/// fn py() -> Unittest {
///     Unittest::new("tests/python").python(".venv/bin/python").env("PYTHONPATH", "bindings")
/// }
/// ```
pub struct Unittest {
    launcher: Launcher,
    python: Option<PathBuf>,
    pattern: String,
    top_level: Option<PathBuf>,
    kept: RefCell<Option<Kept>>,
}

impl Unittest {
    /// The tests in this folder and the packages below it, or in this one file.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let (launcher, pattern) = (Launcher::new(path.into()), "test*.py".into());
        Self { launcher, python: None, pattern, top_level: None, kept: RefCell::default() }
    }

    /// Which files hold tests, in place of `test*.py`.
    pub fn pattern(self, pattern: impl Into<String>) -> Self {
        Self { pattern: pattern.into(), ..self }
    }

    /// The folder that imports and names start from, if the tests are a package inside it.
    pub fn top_level(self, folder: impl Into<PathBuf>) -> Self {
        Self { top_level: Some(folder.into()), ..self }
    }

    launcher_methods! {
        /// Gives the interpreter options, such as `-X dev`.
    }

    fn interpreter(&self) -> Python<'_> {
        let top_level = self.top_level.as_ref().and_then(|folder| path::absolute(folder).ok());
        Python {
            launcher: &self.launcher,
            program: self.python.as_deref(),
            switches: &self.launcher.arguments,
            script: include_str!("run_unittest.py"),
            options: vec![self.pattern.clone().into(), top_level.unwrap_or_default().into()],
        }
    }

    fn run_batch(&self, nodes: &[Node], recorder: &mut Recorder) {
        self.kept.replace(self.interpreter().run(self.kept.take(), nodes, recorder));
    }
}

/// Runs the tests that pytest collects, named `folder::file::Class::test[parameter]`.
///
/// The project's configuration, `conftest.py` files and plugins apply, and markers become tags.
///
/// ```
/// use verdicts::drivers::Pytest;
///
/// fn py() -> Pytest {
///     Pytest::new("tests/python").args(["-m", "not network"])
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Pytest {
    launcher: Launcher,
    python: Option<PathBuf>,
}

impl Pytest {
    /// The tests in this folder or file.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { launcher: Launcher::new(path.into()), python: None }
    }

    launcher_methods! {
        /// Gives pytest options.
    }

    fn interpreter(&self) -> Python<'_> {
        Python {
            launcher: &self.launcher,
            program: self.python.as_deref(),
            switches: &[],
            script: include_str!("run_pytest.py"),
            options: self.launcher.arguments.iter().map(Into::into).collect(),
        }
    }

    /// pytest supports one session in a process, so its interpreter is not kept.
    fn run_batch(&self, nodes: &[Node], recorder: &mut Recorder) {
        self.interpreter().run(None, nodes, recorder);
    }
}

macro_rules! python_driver {
    ($($driver:ty),*) => {$(
        impl $driver {
            /// The interpreter, in place of the `python3` on the `PATH` (`python` on Windows).
            pub fn python(self, program: impl Into<PathBuf>) -> Self {
                Self { python: Some(program.into()), ..self }
            }
        }

        impl Driver for $driver {
            fn is_external(&self) -> bool {
                true
            }

            fn roots(&self) -> Result<Vec<Node>, Ending> {
                Ok(self.leaves()?.into_iter().map(|(node, _)| node).collect())
            }

            fn leaves(&self) -> Result<Vec<(Node, Annotations)>, Ending> {
                self.matching("")
            }

            fn matching(&self, name: &str) -> Result<Vec<(Node, Annotations)>, Ending> {
                self.interpreter().list(name)
            }

            fn batching(&self) -> Batching {
                Batching::Split
            }

            fn run(&self, node: &Node, recorder: &mut Recorder) {
                self.run_batch(std::slice::from_ref(node), recorder);
            }

            fn run_all(&self, nodes: &[Node], recorder: &mut Recorder) {
                self.run_batch(nodes, recorder);
            }
        }
    )*};
}
python_driver!(Unittest, Pytest);
