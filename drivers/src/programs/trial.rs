//! One program's test: its build, its run, its `#test`s and its sibling files.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::Programs;
use super::command::{self, FLAGS, Ran, Template};
use super::directives::{Directives, Expected};
use super::judge::{self, Complaint};
use super::siblings::{self, STREAMS};
use super::source::Source;
use super::summary::{self, Miss};
use crate::case::Context;
use crate::model::{Ending, Failure};
use crate::sorting;
use crate::subprocess::{print, setup_failed};
use crate::sys::EXE_SUFFIX;
use crate::{diff, files};

const NO_MESSAGE: &str = "a should-fail program needs an expected message: \
    give it a `#return`, or a `.stderr` file, which --regenerate writes";

type Shortfall = (Miss, Ending);

struct Trial<'a> {
    suite: &'a Programs,
    source: &'a Source<'a>,
    cx: &'a Context,
    out: Option<PathBuf>,
}

pub fn run(suite: &Programs, source: &Source, cx: &Context) -> Ending {
    let Directives { description, .. } = &source.directives;
    print(description.as_bytes());
    let has_out = suite.compile.is_some() || suite.commands().any(|command| command.has("{out}"));
    let out = has_out.then(|| cx.temp_dir().join(format!("out{EXE_SUFFIX}")));
    Trial { suite, source, cx, out }.run().unwrap_or_else(|ending| ending)
}

impl Trial<'_> {
    fn run(&self) -> Result<Ending, Ending> {
        let Self { suite, source, .. } = self;
        let (built, entry) = (Template::new(["{out}"]), suite.syntax.entry.as_deref());
        let own_command = match (&suite.run, entry, &suite.compile) {
            (Some(run), ..) => Some(run),
            (None, Some(_), _) => suite.eval.as_ref(),
            (None, None, compile) => compile.as_ref().map(|_| &built),
        };
        // A file of `#test`s need have no entry, nor fail by itself.
        let runs_itself = source.directives.subtests.is_empty()
            || source.expects_output()
            || (suite.run.is_some() && !source.should_fail);
        self.check_expectations(runs_itself)?;
        let mut calls = Vec::new();
        if runs_itself {
            let command = own_command.ok_or_else(|| {
                source.mistake(1, "with no `.run` or `.entry`, a program can have only `#test`s")
            })?;
            calls.push((command, entry, &source.directives.returns, true));
        }
        for subtest in &source.directives.subtests {
            let no_eval = || {
                source.mistake(subtest.returns[0].line, "`#test` needs the suite to have `.eval`")
            };
            calls.push((
                suite.eval.as_ref().ok_or_else(no_eval)?,
                Some(&subtest.expression),
                &subtest.returns,
                false,
            ));
        }
        self.compile()?;

        let (mut misses, mut own_ending) = (Vec::new(), Ending::Passed);
        for (command, expression, returns, is_own) in calls {
            let mut is_blocked = false;
            let mut call = || match self.call(command, expression, returns, is_own) {
                Ok(()) => Ending::Passed,
                Err((miss, ending)) => {
                    misses.push(miss);
                    // Whatever kept a subtest from running ends the whole program's test.
                    is_blocked = !matches!(ending, Ending::Failed(_));
                    if (expression.is_none() || is_blocked) && own_ending.failure().is_none() {
                        own_ending = ending.clone();
                    }
                    ending
                }
            };
            match expression {
                Some(name) => _ = self.cx.subtest(name, call),
                None => _ = call(),
            }
            if is_blocked {
                break;
            }
        }
        summary::count(source, misses.into_iter().min());
        Ok(own_ending)
    }

    fn check_expectations(&self, runs_itself: bool) -> Result<(), Ending> {
        let source @ Source { should_fail: true, directives, siblings, .. } = self.source else {
            return Ok(());
        };
        let Directives { returns, errors, subtests, exit, .. } = directives;
        let is_blank = |lines: &[Expected]| lines.iter().all(|line| line.text.is_empty());
        if let Some((0, line)) = exit {
            return Err(source.mistake(*line, "a should-fail program cannot have `#exit 0`"));
        }
        if let Some(subtest) = subtests.iter().find(|subtest| is_blank(&subtest.returns)) {
            return Err(source.mistake(subtest.returns[0].line, NO_MESSAGE));
        }
        let may_get_one = self.cx.regenerates() && !source.has_own_lines();
        if runs_itself
            && is_blank(returns)
            && is_blank(errors)
            && !siblings.has_message()
            && !may_get_one
        {
            return Err(source
                .mistake(returns.iter().chain(errors).next().map_or(1, |it| it.line), NO_MESSAGE));
        }
        Ok(())
    }

    fn compile(&self) -> Result<(), Ending> {
        let Some(command) = &self.suite.compile else { return Ok(()) };
        let Ran { code, output } = self.execute(command, "", false)?;
        let how = match code {
            Ok(0) => return Ok(()),
            Ok(code) => format!("exited with code {code}"),
            Err(crash) => crash.message,
        };
        let said = output.iter().rev().flat_map(|text| text.lines()).take(20);
        let message =
            said.fold(format!("the compiler {how}"), |message, line| message + "\n" + line);
        Err(Ending::CompileFailed(self.source.failure(1, message)))
    }

    /// `is_run` is false for the build step, which gets no input and no flags that it did not ask for.
    fn execute(&self, template: &Template, expression: &str, is_run: bool) -> Result<Ran, Ending> {
        let Self { suite, source, .. } = self;
        let out = self.out.as_deref().unwrap_or(Path::new(""));
        let values = [
            ("{file}", source.file.as_os_str()),
            ("{expr}", expression.as_ref()),
            ("{out}", out.as_os_str()),
        ];
        let flags = [&suite.launcher.arguments[..], &source.directives.flags].concat();
        let words = template.fill(&values, &flags);
        if template.starts_output() && !Path::new(&words[0]).exists() {
            let failure = source.failure(1, "the compiler made no program at `{out}`");
            return Err(Ending::CompileFailed(failure));
        }
        let mut command = suite.launcher.command(Path::new(&words[0]));
        command.args(&words[1..]);
        if is_run && !suite.commands().any(|command| command.has(FLAGS)) {
            command.args(flags);
        }
        if let Some(path) = source.siblings.stdin.as_ref().filter(|_| is_run) {
            let unreadable =
                |error| setup_failed(format!("cannot read {}: {error}", path.display()));
            command.stdin(File::open(path).map_err(unreadable)?);
        }
        command::execute(&mut command)
    }

    /// Markers and sibling files are about the program's own run, and not its `#test`s.
    fn call(
        &self,
        command: &Template,
        expression: Option<&str>,
        returns: &[Expected],
        is_own: bool,
    ) -> Result<(), Shortfall> {
        let source @ Source { should_fail, directives, .. } = self.source;
        let failed = |miss, (line, message): Complaint| {
            (miss, Ending::Failed(source.failure(line, message)))
        };
        let ran = self.execute(command, expression.unwrap_or_default(), true);
        let Ran { code, output } = ran.map_err(|ending| (Miss::Other, ending))?;
        let code = code.map_err(|crash| (Miss::Other, Ending::Failed(crash)))?;
        let miss = if *should_fail && code == 0 { Miss::Succeeded } else { Miss::Other };
        judge::exit(code, directives.exit, *should_fail).map_err(|it| failed(miss, it))?;

        let (mut lines, mut messages) = (Vec::new(), Vec::new());
        if is_own {
            lines.extend(&directives.outputs);
            messages.extend(&directives.errors);
        }
        if *should_fail { &mut messages } else { &mut lines }.extend(returns);
        sorting::sort_by_key(&mut lines, |expected| expected.line);
        let meets = |[stdout, stderr]: &[String; 2]| {
            // An error that is not all on stderr comes after the lines of stdout.
            let whole = judge::messages(&messages, stderr).is_ok();
            if !whole {
                judge::messages(&messages, &format!("{}\n{stderr}", stdout.trim_end()))?;
            }
            judge::lines(&lines, stdout, whole)
        };
        if let Err(complaint) = meets(&output)
            && meets(&[0, 1].map(|stream| self.clean(&output[stream], &self.suite.folder.root)))
                .is_err()
        {
            return Err(failed(Miss::Output, complaint));
        }
        if is_own { self.compare_siblings(&output) } else { Ok(()) }
    }

    fn clean(&self, output: &str, folder: &Path) -> String {
        let mut text = siblings::normalized(output);
        if let Some(out) = &self.out {
            text = siblings::abbreviate(&text, out, "$OUT");
        }
        text = siblings::abbreviate(&text, folder, "$DIR");
        siblings::normalized(&self.suite.normalizers.iter().fold(text, |text, step| step(&text)))
    }

    fn compare_siblings(&self, output: &[String; 2]) -> Result<(), Shortfall> {
        let Self { source, suite, .. } = self;
        let creates = self.cx.regenerates()
            && !source.has_own_lines()
            && source.directives.subtests.is_empty();
        if creates && source.should_fail && output.iter().all(|text| text.trim().is_empty()) {
            return Err((
                Miss::Output,
                source.mistake(1, "a should-fail program must give a message, and this gave none"),
            ));
        }
        let mut differences: Option<Failure> = None;
        for ((stream, sibling), output) in STREAMS.iter().zip(&source.siblings.outputs).zip(output)
        {
            if sibling.is_none() && (!creates || output.is_empty()) {
                continue;
            }
            let path = sibling.clone().unwrap_or_else(|| source.file.with_extension(stream));
            let (expected, actual) =
                (siblings::read(&path), self.clean(output, &suite.folder.root));
            // Suites written for other tools mean the program's own folder by `$DIR`.
            let near = || self.clean(output, source.file.parent().unwrap_or(source.file));
            match expected {
                Ok(expected) if expected == actual || expected == near() => {}
                _ if self.cx.regenerates() => self.cx.at_end(move || rewrite(&path, &actual)),
                Err(problem) => return Err((Miss::Other, setup_failed(problem))),
                Ok(expected) => {
                    let (name, diff) = (
                        path.file_name().unwrap_or_default().display(),
                        diff::lines(&expected, &actual),
                    );
                    let message = format!(
                        "{stream} differs from {name}, which --regenerate rewrites\n{diff}"
                    );
                    match &mut differences {
                        Some(first) => first.message.extend(["\n", &message]),
                        None => {
                            differences = Some(Failure::new(message).at(path.to_string_lossy(), 1))
                        }
                    }
                }
            }
        }
        differences.map_or(Ok(()), |failure| Err((Miss::Output, Ending::Failed(failure))))
    }
}

fn rewrite(path: &Path, text: &str) -> Result<(), Failure> {
    files::write_atomically(path, text.as_bytes())
        .map_err(|error| Failure::new(format!("cannot write {}: {error}", path.display())))
}
