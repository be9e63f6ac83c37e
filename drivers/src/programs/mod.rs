//! A folder of programs, each a test of the compiler or interpreter that runs it.

mod command;
pub mod directives;
mod judge;
mod siblings;
mod source;
mod summary;
mod trial;
mod unused;

use std::ffi::OsStr;
use std::path::Path;

use super::folder::{EXTRA, Folder, annotated, file_of, folder_methods};
use super::launcher::{Launcher, launcher_methods};
use crate::case;
use crate::driver::{Driver, Node, Recorder};
use crate::model::{Annotations, Ending, Failure};
use crate::subprocess::setup_failed;
use command::Template;
use directives::{Marked, Syntax};
use source::Source;

type Normalize = dyn Fn(&str) -> String + Sync;

/// A test for each program under a folder, named by its path, with `::` for `/` and no extension.
///
/// A program must exit with 0, or under `should-fail/` with another code and the expected message.
/// Its comments say what it should print (`-- #return 42`), as do files beside it that end in
/// `.stdout` and `.stderr`. The manual's page on programs has all the directives.
///
/// A command is a program and its arguments, and never passes through a shell. In each of its
/// words, `{file}` stands for the program's absolute path, `{out}` for a path in the test's
/// temporary folder, and `{expr}` for an expression. The word `{flags}` stands for those of
/// `#flags`, which otherwise come last in `run` and `eval`.
///
/// ```
/// use verdicts::drivers::Programs;
///
/// // #[verdicts::suite]
/// fn lang() -> Programs {
///     Programs::new("tests/programs").comment("--").run(["frank", "{file}"])
/// }
/// ```
pub struct Programs {
    folder: Folder,
    syntax: Syntax,
    launcher: Launcher,
    compile: Option<Template>,
    run: Option<Template>,
    eval: Option<Template>,
    normalizers: Vec<Box<Normalize>>,
}

impl Programs {
    /// The programs under `folder`. Under cargo, a relative path starts at the package's root.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self {
            folder: Folder::new(folder.as_ref()),
            syntax: Syntax::default(),
            launcher: Launcher::default(),
            compile: None,
            run: None,
            eval: None,
            normalizers: Vec::new(),
        }
    }

    folder_methods!();

    /// What a comment line starts with; give each, if there are several. After it, any unknown
    /// `#word` is a mistake. With none given, `//`, `--`, `#`, `;` and `%` all serve, and only a
    /// word that is near a directive is one.
    pub fn comment(mut self, start: impl AsRef<str>) -> Self {
        self.syntax.comments.push(start.as_ref().trim().into());
        self
    }

    /// Adds a marker, found anywhere on a line, that is followed by the next line of stdout.
    pub fn expect(mut self, marker: impl AsRef<str>) -> Self {
        self.syntax.markers.push((marker.as_ref().trim().into(), Marked::Output));
        self
    }

    /// Adds a marker that makes its program a should-fail, and is followed by text that stdout or
    /// stderr must hold.
    pub fn expect_error(mut self, marker: impl AsRef<str>) -> Self {
        self.syntax.markers.push((marker.as_ref().trim().into(), Marked::Error));
        self
    }

    /// The command that runs a program. After [`compile`](Self::compile), it is `{out}` by default.
    pub fn run(self, command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { run: Some(Template::new(command)), ..self }
    }

    /// The command that evaluates the `{expr}` of a `#test`.
    pub fn eval(self, command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { eval: Some(Template::new(command)), ..self }
    }

    /// In place of [`run`](Self::run): to run a program is to [`eval`](Self::eval) this expression.
    pub fn entry(mut self, expression: impl Into<String>) -> Self {
        self.syntax.entry = Some(expression.into());
        self
    }

    /// A command that only prepares the test, by building `{out}`. If it fails, that is COMPILE-FAIL.
    pub fn compile(self, command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { compile: Some(Template::new(command)), ..self }
    }

    /// Adds a step that takes out of a program's output whatever differs from run to run.
    pub fn normalize(mut self, step: impl Fn(&str) -> String + Sync + 'static) -> Self {
        self.normalizers.push(Box::new(step));
        self
    }

    launcher_methods!(
        /// Adds arguments that every program has before those of its own `#flags`.
    );

    fn commands(&self) -> impl Iterator<Item = &Template> {
        [&self.compile, &self.run, &self.eval].into_iter().flatten()
    }

    fn nodes(&self, only: &str) -> Result<Vec<Node>, Ending> {
        self.check_commands()?;
        let mut unused = unused::Finder::default();
        self.folder.nodes_and(only, &mut |file| unused.problem(file).is_some())
    }

    /// An interpreter that is never given the file may well read its empty stdin, and succeed.
    fn check_commands(&self) -> Result<(), Ending> {
        let Self { compile, run, eval, syntax: Syntax { entry, markers, comments }, .. } = self;
        let lacks =
            |command: &Option<Template>, place| command.as_ref().is_some_and(|it| !it.has(place));
        let is_blind =
            |command| lacks(command, "{file}") && (compile.is_none() || lacks(command, "{out}"));
        let problem = if self.commands().next().is_none() {
            "give it a command, such as `.run([\"interpreter\", \"{file}\"])`"
        } else if entry.is_some() && (run.is_some() || eval.is_none()) {
            "`.entry` needs `.eval`, and takes the place of `.run`"
        } else if lacks(compile, "{file}") || is_blind(run) || is_blind(eval) {
            "each command needs `{file}`, or after `.compile` either that or `{out}`"
        } else if lacks(eval, "{expr}") {
            "`.eval` needs `{expr}`"
        } else if comments
            .iter()
            .chain(markers.iter().map(|(marker, _)| marker))
            .any(String::is_empty)
        {
            "a marker, or the start of a comment, cannot be empty"
        } else {
            return Ok(());
        };
        Err(setup_failed(format!("this `Programs` cannot run: {problem}")))
    }
}

impl Driver for Programs {
    fn is_external(&self) -> bool {
        true
    }

    fn roots(&self) -> Result<Vec<Node>, Ending> {
        self.nodes("")
    }

    /// A file with a mistake has no annotations of its own, so that it runs and the mistake is
    /// reported.
    fn annotations(&self, node: &Node) -> Annotations {
        let file = file_of(node);
        let is_program = node.key() != EXTRA;
        let found = is_program.then(|| source::read_directives(file, &self.syntax).ok()).flatten();
        found.unwrap_or_default().annotations.tag(source::kind(file))
    }

    fn leaves(&self) -> Result<Vec<(Node, Annotations)>, Ending> {
        self.matching("")
    }

    fn matching(&self, name: &str) -> Result<Vec<(Node, Annotations)>, Ending> {
        Ok(annotated(self.nodes(name)?, self))
    }

    fn run(&self, node: &Node, recorder: &mut Recorder) {
        if node.key() == EXTRA {
            let problem = unused::Finder::default().problem(file_of(node));
            let failure =
                Failure::new(problem.unwrap_or("the file has changed since it was listed".into()));
            return recorder
                .finish(Ending::SetupFailed(failure.at(file_of(node).to_string_lossy(), 1)));
        }
        let (source, readable) = Source::read(file_of(node), self);
        // This stands if the test crashes or times out.
        summary::count(&source, Some(summary::Miss::Other));
        match readable {
            Ok(()) => case::run_closure(node, recorder, &|values| {
                Ok(trial::run(self, &source, &*values.get()?))
            }),
            Err(ending) => recorder.finish(ending),
        }
    }
}
