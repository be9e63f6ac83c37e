//! Builds what one doctest needs, runs it, and judges it as rustdoc would.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, Instant, SystemTime};

use super::bundle::{Bundle, CHOICE};
use super::cache::{self, Compilation, Compiler};
use super::extract::Doctest;
use super::plan::Extracted;
use super::tools::{Invocation, required};
use crate::cargo::tools::from_first_error;
use crate::driver::{Driver, Node, Recorder};
use crate::excerpt::Excerpt;
use crate::fingerprint::fingerprint;
use crate::libtest_output::failure_in;
use crate::model::{Cause, Ending, Failure};
use crate::subprocess::{Received, Running, print, setup_failed};
use crate::sys::{self, Exit};

const PANIC_CODE: i32 = 101;
const KEPT_OUTPUT: usize = 64 << 10;
/// How long the output of a bundled doctest is held back, in case a run of its own replaces it.
/// What is held is lost if the doctest is killed for time.
const HOLD: Duration = Duration::from_millis(40);
/// How often one that passed alone must fail again in its bundle, for the bundle to be blamed.
const CONFIRMATIONS: usize = 3;

pub struct Executor {
    folder: PathBuf,
    compiler: Compiler,
    plan: Extracted,
    /// For each bundle, once it is built: the modules that it lacks.
    left_out: Vec<OnceCell<Vec<String>>>,
}

/// What becomes of a program's output.
#[derive(Clone, Copy, PartialEq)]
enum Showing {
    AtOnce,
    IfPassed,
    Never,
}

impl Driver for Executor {
    fn roots(&self) -> Result<Vec<Node>, Ending> {
        let node = |(index, doctest): (usize, &Doctest)| {
            let key = (index as u32) << 1 | u32::from(doctest.ignore);
            Node::new(doctest.name.clone()).with_key(key).at(&doctest.file, doctest.line)
        };
        Ok(self.plan.doctests.iter().enumerate().map(node).collect())
    }

    fn run(&self, node: &Node, recorder: &mut Recorder) {
        let index = (node.key() >> 1) as usize;
        let ending = match self.plan.doctests.get(index).filter(|it| it.name == node.name()) {
            Some(doctest) if doctest.ignore && !recorder.runs_ignored() => {
                Ending::Skipped(String::new())
            }
            Some(_) => self.test(index, recorder).unwrap_or_else(|ending| ending),
            None => setup_failed("another run has listed other doctests meanwhile".into()),
        };
        recorder.finish(ending);
    }
}

impl Executor {
    pub fn new(folder: PathBuf, invocation: Invocation, plan: Extracted) -> Self {
        let compiler =
            Compiler { invocation, flags: plan.flags.rustc.clone(), inputs: plan.inputs };
        let left_out = plan.bundles.iter().map(|_| OnceCell::new()).collect();
        Self { folder, compiler, plan, left_out }
    }

    fn test(&self, index: usize, recorder: &mut Recorder) -> Result<Ending, Ending> {
        let doctest = &self.plan.doctests[index];
        let Some((program, module)) = self.bundled(index, recorder)? else {
            return self.test_alone(doctest, recorder);
        };
        if doctest.no_run {
            return Ok(Ending::Passed);
        }
        let run = |showing| self.execute(doctest, &program, Some(module), showing);
        let (ending, held) = run(Showing::IfPassed)?;
        if ending == Ending::Passed {
            return Ok(ending);
        }
        if held.is_none() {
            print(b"\nnote: it failed among the other doctests, and now runs by itself\n");
        }
        let alone = self.test_alone(doctest, recorder)?;
        if alone != Ending::Passed {
            return Ok(alone);
        }
        // Either the bundle is to blame, or it has passed by luck, which must not hide the failure.
        for _ in 0..CONFIRMATIONS {
            recorder.untimed(&mut || ());
            if run(Showing::Never)?.0 == Ending::Passed {
                print(held.unwrap_or_default().as_bytes());
                print(b"\nnote: it passed when it was run again\n");
                return Ok(ending);
            }
        }
        Ok(Ending::Passed)
    }

    /// The folder of the bundle that holds a doctest, and the name of its module there.
    fn bundled(
        &self,
        index: usize,
        recorder: &mut Recorder,
    ) -> Result<Option<(PathBuf, &str)>, Ending> {
        for (number, Bundle { name, members, .. }) in self.plan.bundles.iter().enumerate() {
            let Ok(at) = members.binary_search_by_key(&index, |member| member.0) else { continue };
            let mut built = Ok(());
            if self.left_out[number].get().is_none() {
                recorder.untimed(&mut || built = self.await_bundle(number));
            }
            let module = &members[at].1;
            let is_in = self.left_out[number].get().is_some_and(|names| !names.contains(module));
            return built.map(|()| is_in.then(|| (self.folder.join(name), &**module)));
        }
        Ok(None)
    }

    /// While another worker builds this bundle, this one builds the next.
    fn await_bundle(&self, wanted: usize) -> Result<(), Ending> {
        let count = self.plan.bundles.len();
        for other in (1..count).map(|step| (wanted + step) % count) {
            if self.prepare_bundle(wanted, false)? {
                return Ok(());
            }
            self.prepare_bundle(other, false)?;
        }
        self.prepare_bundle(wanted, true).map(drop)
    }

    /// False if it is being built elsewhere, and this should not wait.
    fn prepare_bundle(&self, number: usize, waits: bool) -> Result<bool, Ending> {
        let (bundle, known) = (&self.plan.bundles[number], &self.left_out[number]);
        let folder = self.folder.join(&bundle.name);
        if known.get().is_some() {
            return Ok(true);
        }
        let mut left_out = bundle.left_out(&self.compiler, &folder);
        if left_out.is_none() {
            let lock =
                if waits { Some(cache::lock(&folder)?) } else { cache::lock_if_free(&folder)? };
            let Some(_lock) = lock else { return Ok(false) };
            let builds_alone =
                |it: &Doctest| self.folder.join(it.folder_name()).join("stamp").exists();
            left_out = match bundle.left_out(&self.compiler, &folder) {
                None => Some(bundle.build(
                    &self.compiler,
                    &folder,
                    &self.plan.doctests,
                    &builds_alone,
                )?),
                fresh => fresh,
            };
        }
        known.get_or_init(|| left_out.unwrap_or_default());
        Ok(true)
    }

    fn test_alone(&self, doctest: &Doctest, recorder: &mut Recorder) -> Result<Ending, Ending> {
        let (folder, mut built) = (self.folder.join(doctest.folder_name()), Ok(None));
        recorder.untimed(&mut || built = self.build_alone(doctest, &folder));
        let fail = |message: String| Failure::new(message).at(&doctest.file, doctest.line);
        Ok(match (built?, doctest.compile_fail) {
            (None, true) => {
                Ending::Failed(fail("it compiled, but is marked `compile_fail`".into()))
            }
            (None, false) if doctest.no_run => Ending::Passed,
            (None, false) => self.execute(doctest, &folder, None, Showing::AtOnce)?.0,
            (Some(errors), true) => {
                let is_absent = |code: &&String| !errors.contains(&format!("error[{code}]"));
                match doctest.error_codes.iter().find(is_absent) {
                    Some(code) => Ending::Failed(fail(format!("no error is {code}:\n{errors}"))),
                    None => Ending::Passed,
                }
            }
            (Some(errors), false) => {
                let place = format!("--> {}:", doctest.file);
                let line =
                    errors.split_once(&place).and_then(|it| it.1.split(':').next()?.parse().ok());
                Ending::CompileFailed(
                    Failure::new(errors).at(&doctest.file, line.unwrap_or(doctest.line)),
                )
            }
        })
    }

    /// Gives rustc's errors, if it does not compile.
    fn build_alone(&self, doctest: &Doctest, folder: &Path) -> Result<Option<String>, Ending> {
        let (source, offset) = doctest.alone();
        let edition = format!("--edition={}", doctest.edition);
        let mut arguments =
            vec!["-".into(), edition, "--color=never".into(), "-Ccodegen-units=1".into()];
        arguments.extend(doctest.test_harness.then(|| "--test".into()));
        // Some errors come only with code generation.
        let links = !doctest.no_run || doctest.compile_fail;
        let key = fingerprint(&format!("{arguments:?} {links} {} {source}", doctest.file));
        let (_lock, began) = (cache::lock(folder)?, SystemTime::now());
        if self.compiler.is_fresh(folder, key) {
            return Ok(None);
        }
        // This is how rustdoc tells rustc, on stable too, which file the input stands for.
        let variables = &[
            ("UNSTABLE_RUSTDOC_TEST_PATH", &*doctest.file),
            ("UNSTABLE_RUSTDOC_TEST_LINE", &offset.to_string()),
        ];
        let output = self.compiler.compile(&Compilation {
            folder,
            arguments,
            variables,
            input: Some(&source),
            links,
        })?;
        if output.status.success() {
            return self.compiler.keep(folder, key, began).map(|()| None);
        }
        let errors = from_first_error(&String::from_utf8_lossy(&output.stderr));
        match sys::fatal_signal(output.status) {
            Some(_) => Err(setup_failed(format!("rustc ended with {}\n{errors}", output.status))),
            None => Ok(Some(errors)),
        }
    }

    /// Also gives the output, if none of it has been shown.
    fn execute(
        &self,
        doctest: &Doctest,
        folder: &Path,
        module: Option<&str>,
        mut showing: Showing,
    ) -> Result<(Ending, Option<String>), Ending> {
        let absent = || setup_failed(format!("there is no program in {}", folder.display()));
        let (program, flags) = (cache::executable(folder).ok_or_else(absent)?, &self.plan.flags);
        let mut words = flags.runner.iter().map(Path::new).chain([&*program]);
        let mut command = self.compiler.invocation.command(words.next().unwrap_or(&program));
        command
            .args(words)
            .current_dir(&flags.run_directory)
            .envs(module.map(|name| (CHOICE, name)));
        let mut running = Running::start_merged(command).map_err(required)?;
        let (mut kept, mut held, began) = (Excerpt::new(KEPT_OUTPUT), Vec::new(), Instant::now());
        let relocate =
            |bytes: &[u8]| relocate(&String::from_utf8_lossy(bytes), doctest, folder, module);
        loop {
            match running.receive() {
                Received::Output(_, bytes) => {
                    kept.push(&String::from_utf8_lossy(&bytes));
                    match showing {
                        Showing::AtOnce => print(&bytes),
                        Showing::IfPassed => held.extend(bytes),
                        Showing::Never => {}
                    }
                }
                Received::Silence => {}
                Received::End => break,
            }
            let is_overdue =
                !held.is_empty() && (held.len() > KEPT_OUTPUT || began.elapsed() > HOLD);
            if showing == Showing::IfPassed && is_overdue {
                print(relocate(&std::mem::take(&mut held)).as_bytes());
                showing = Showing::AtOnce;
            }
        }
        let status = running.wait().map_err(Ending::Failed)?;
        let ending = judge(doctest, status, &relocate(kept.take().as_bytes()));
        let held = relocate(&held);
        if ending == Ending::Passed {
            print(held.as_bytes());
        }
        Ok((ending, (showing == Showing::IfPassed).then_some(held)))
    }
}

fn judge(doctest: &Doctest, status: ExitStatus, output: &str) -> Ending {
    if status.success() && !doctest.should_panic {
        return Ending::Passed;
    }
    let told = failure_in(output);
    let panic = told.clone().filter(|failure| failure.cause == Cause::Panic);
    let mut failure = match Exit::of(status) {
        Exit::Code(0) => Failure::new("it did not panic, but is marked `should_panic`"),
        // Rustdoc takes any failure for the panic. A hook may have silenced a real one.
        Exit::Code(code) if doctest.should_panic => {
            let may_exit = doctest.code.contains("exit") || doctest.code.contains("ExitCode");
            if panic.is_some() || (code == PANIC_CODE && !may_exit) {
                return Ending::Passed;
            }
            Failure::new(format!("it exited with code {code}, but is marked `should_panic`"))
        }
        Exit::Signal(_) if doctest.should_panic => return Ending::Passed,
        Exit::Code(code) => {
            told.unwrap_or_else(|| Failure::new(format!("it exited with code {code}")))
        }
        exit => {
            let mut death = Failure::of_death(exit, output.as_bytes());
            if let Some(panic) = panic {
                death.message += &format!(", after panicking: {}", panic.message);
                death.location = panic.location;
            }
            death
        }
    };
    if failure.location.is_none() {
        failure = failure.at(&doctest.file, doctest.line);
    }
    Ending::Failed(failure)
}

/// Replaces each place in a bundle's module with the one in the user's file.
fn relocate(text: &str, doctest: &Doctest, folder: &Path, module: Option<&str>) -> String {
    let Some(module) = module.filter(|_| !text.is_empty()) else { return text.into() };
    let generated = format!("{}.rs:", folder.join("src").join(module).display());
    let mut pieces = text.split(&generated);
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let line: u32 = piece[..piece.len() - rest.len()].parse().unwrap_or(1);
        result +=
            &format!("{}:{}{rest}", doctest.file, (doctest.code_line + line).saturating_sub(2));
    }
    result
}
