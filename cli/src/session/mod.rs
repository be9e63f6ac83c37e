//! One run of a whole workspace: its options, each target's part in it, and its end.

mod stand_in;
mod stopped;

use std::collections::HashMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Output;

use verdicts_core::cargo::Launch;
use verdicts_core::event::{FAILURE_CODE, Summary};
use verdicts_core::model::{Attempt, Ending, Failure, Policy, Source, Target, TargetKind, Test};
use verdicts_core::sys::Executable;
use verdicts_core::wire::{Wire, to_bytes};
use verdicts_runner::entry::catalog::LISTING;
use verdicts_runner::entry::discovery;
use verdicts_runner::entry::environment::{self, PARENT};
use verdicts_runner::entry::list_request::{Due, FENCE, ListRequest, ListResponse, ROLE, Stamp};
use verdicts_runner::options::{self, Action, Format, Isolation, Options, Sources};
use verdicts_runner::report::{self, Observer, Reports};
use verdicts_runner::select::Selection;
use verdicts_runner::supervisor::{self, Binary, RunMode, Selected, Supervisor};

use crate::cargo::platform::TargetRunner;
pub use stand_in::serve_if_asked;
use stand_in::{Foreign, StandIn};
pub use stopped::Stopped;

/// The name of the entry that stands for a target that did not compile.
const BUILD: &str = "(build)";
const COMMAND: [&str; 3] = ["cargo", "verdicts", "run"];

/// What runs the tests of a [`Unit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harness {
    Verdicts,
    /// libtest, or something that takes its flags.
    Libtest,
    /// A `main` of its own.
    Opaque,
    /// Nothing: the unit is a library that has only doctests.
    Absent,
}

/// A target that was built.
#[derive(Clone)]
pub struct Unit {
    pub target: Target,
    pub artifact: PathBuf,
    pub harness: Harness,
    /// Whether it is a library that leaves its doctests to cargo, so that this program runs them.
    pub has_doctests: bool,
    pub doctests: Due,
    pub package_dir: PathBuf,
    /// What cargo would add to its environment.
    pub variables: Vec<(OsString, OsString)>,
    pub features: Vec<String>,
    pub triple: Option<String>,
    pub runner: Option<TargetRunner>,
}

impl Unit {
    /// The program that starts its binary, and the arguments that come before the binary's own.
    fn command(&self) -> (PathBuf, Vec<String>) {
        let Some(runner) = &self.runner else { return (self.artifact.clone(), Vec::new()) };
        let binary = self.artifact.to_string_lossy().into();
        (runner.program.clone(), runner.arguments.iter().cloned().chain([binary]).collect())
    }

    /// Whether its binary is asked itself, and then runs as workers.
    fn is_native(&self) -> bool {
        self.harness == Harness::Verdicts && self.runner.as_ref().is_none_or(|it| it.is_compatible)
    }
}

/// A target that did not compile.
pub struct Unbuilt {
    pub target: Target,
    pub message: String,
    /// The file and line of the first error.
    pub place: Option<(String, u32)>,
}

/// The process that lists a unit's selected tests. It needs the unit's folder and variables.
pub struct ListCommand {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub input: Vec<u8>,
}

pub struct Session {
    /// Tells this run from any other.
    id: String,
    arguments: Vec<OsString>,
    pub options: Options,
    supervisor: Supervisor,
    own: Executable,
    run: report::RunInfo,
    parts: Vec<(Target, (Binary, Selected))>,
    /// By the target's id, the tests that `--changed` passed over.
    unchanged: HashMap<String, Vec<Test>>,
}

/// The harness's options, as the run as a whole sees them.
pub fn parse_options(
    arguments: Vec<OsString>,
    configured: &[(OsString, OsString)],
) -> Result<Options, String> {
    let variable = &|name: &str| match configured.iter().find(|(set, _)| set == name) {
        Some((_, value)) => Some(value.clone()),
        None => env::var_os(name),
    };
    let nested = env::var_os(PARENT).is_some();
    options::parse(Sources { defaults: "", arguments, variable, nested })
}

impl Session {
    /// From here on, interrupts are noticed only by [`Self::check_stop`] and by the run.
    ///
    /// `arguments` are the harness's, and `cargo_options` the build's. `configured` are variables
    /// that every test binary will have, and that this process lacks.
    pub fn new(
        arguments: Vec<OsString>,
        cargo_options: &[String],
        configured: &[(OsString, OsString)],
    ) -> Result<Self, String> {
        let mut options = parse_options(arguments.clone(), configured)?;
        if options.action == Action::History {
            return Err("for --history, use `cargo verdicts history`".into());
        }
        if options.running.isolation == Isolation::None {
            return Err("--isolation none needs a single test binary, so use `cargo test`".into());
        }
        if let Some(path) = &mut options.selection.shard_timings {
            let unplaced = |error| format!("cannot find the current directory: {error}");
            *path = std::path::absolute(&path).map_err(unplaced)?;
        }
        Selection::new(&options.selection, None)?;
        let command = COMMAND.map(String::from);
        Ok(Self {
            supervisor: Supervisor::new(None)
                .map_err(|error| format!("cannot start workers: {error}"))?,
            own: Executable::own(),
            run: report::RunInfo {
                command: [&command, cargo_options].concat(),
                ..Default::default()
            },
            parts: Vec::new(),
            unchanged: HashMap::new(),
            id: format!("{}-{:?}", std::process::id(), std::time::UNIX_EPOCH.elapsed()),
            arguments,
            options,
        })
    }

    /// What to print instead of building anything, for `--help` and `--version`.
    pub fn information(&self) -> Option<String> {
        match self.options.action {
            Action::Help => Some(options::help().replace("cargo test", "cargo verdicts run")),
            Action::Version => Some(format!("verdicts {}\n", Stamp::own().release)),
            Action::Run | Action::List | Action::History | Action::Diagnose => None,
        }
    }

    /// Sleeps until a child process may have ended, or a signal has come.
    pub fn wait_for_signal(&mut self) {
        self.supervisor.wait_for_signal();
    }

    /// Fails with an exit code if the run must stop.
    pub fn check_stop(&self) -> Result<(), i32> {
        let stop = self.supervisor.stop();
        if stop.is_none() {
            Ok(())
        } else {
            Err(Summary { stop, ..Summary::default() }.exit_code())
        }
    }

    /// Says where the workspace is, and marks the `--xml` file as unfinished, so that a run that
    /// ends before its tests begin does not leave the last one's report.
    pub fn enter(&mut self, workspace_root: &Path) -> Result<(), String> {
        self.run.workspace_root = workspace_root.into();
        if let Some(directory) = &mut self.options.history.directory {
            *directory = workspace_root.join(&directory);
        }
        let Some(path) = &self.options.reports.xml else { return Ok(()) };
        // The reader of a pipe would take its closing for the end of the report.
        let is_stream = workspace_root.join(path).metadata().is_ok_and(|file| !file.is_file());
        if is_stream || self.options.action != Action::Run {
            return Ok(());
        }
        let mut options = Options::default();
        (options.reports.xml, options.reports.format) = (Some(path.clone()), Format::Junit);
        let name = String::from("cargo-verdicts");
        let targets = vec![Target { package: name.clone(), kind: TargetKind::Lib, name }];
        Reports::open(&options, report::RunInfo { targets, ..self.run.clone() }).map(drop)
    }

    /// The build is over, so `--run-timeout` begins to count.
    pub fn start_clock(&mut self) {
        self.supervisor.start_clock(self.options.running.run_timeout);
    }

    pub fn list_command(&self, unit: &Unit) -> ListCommand {
        let mut input = Vec::new();
        Stamp::put_own(&mut input);
        let launch = to_bytes(&Launch {
            directory: env::current_dir().unwrap_or_default(),
            variables: env::vars_os().collect(),
            arguments: [&["test".into()], &self.run.command[COMMAND.len()..]].concat(),
            run: Some(self.id.clone()),
        });
        let request = ListRequest {
            target: unit.target.clone(),
            arguments: self.arguments.clone(),
            shard_timings: self.options.selection.shard_timings.clone(),
            history_dir: self.options.history.directory.clone(),
            doctests: unit.doctests,
            launch,
        };
        request.put(&mut input);
        let artifact = unit.artifact.clone();
        let (program, mut arguments) = unit.command();
        let built_in = match unit.harness {
            Harness::Verdicts if unit.is_native() => {
                unit.runner.iter().for_each(|_| std::process::id().to_string().put(&mut input));
                arguments.push(ROLE.into());
                return ListCommand { program, arguments, input };
            }
            // With no count after its list, it gets a process for each test, as under nextest.
            Harness::Verdicts => {
                // This program runs its doctests.
                arguments.extend(["--format=terse", "--exclude=doctests:"].map(String::from));
                Some(Foreign::Libtest(program, arguments))
            }
            Harness::Libtest => Some(Foreign::Libtest(program, arguments)),
            Harness::Opaque => Some(Foreign::Opaque(program, arguments)),
            Harness::Absent => None,
        };
        let keep = |text: &str| &*text.to_owned().leak();
        let stand_in = StandIn {
            artifact,
            built_in,
            has_doctests: unit.has_doctests,
            manifest_dir: unit.package_dir.clone(),
            features: unit.features.iter().map(|feature| keep(feature)).collect(),
            triple: unit.triple.as_deref().map(keep),
        };
        stand_in.put(&mut input);
        ListCommand { program: self.own.path().into(), arguments: vec![ROLE.into()], input }
    }

    /// Takes in how a unit's [`ListCommand`] went. A unit that gave no answer fails as a whole.
    /// If its runner may be the cause, it is given back, to be asked about in another way.
    pub fn add(&mut self, mut unit: Unit, output: std::io::Result<Output>) -> Option<Unit> {
        let answer = match &output {
            Ok(output) => read_answer(output),
            Err(error) => Err(format!("cannot start {}: {error}", unit.artifact.display())),
        };
        let ListResponse { mut binary, selected, threads, warnings } = match answer {
            Ok(answer) => answer,
            Err(_) if unit.is_native() && unit.runner.is_some() => {
                unit.runner.iter_mut().for_each(|runner| runner.is_compatible = false);
                return Some(unit);
            }
            Err(message) => {
                let output = output.map(|output| output.stderr).unwrap_or_default();
                let ending = Ending::SetupFailed(Failure::new(message));
                self.fail(unit.target, LISTING, Attempt { output, ..Attempt::new(ending) });
                return None;
            }
        };
        verdicts_runner::entry::warn(&warnings);
        // A limit other than one cannot be kept exactly, and must not be exceeded.
        binary.single =
            threads.is_some_and(|most| most < supervisor::workers(&self.options.running));
        let program = &mut binary.program;
        let options: Vec<String> = options::variables().collect();
        let binary_path = program.executable.path().to_owned();
        if unit.is_native() && unit.runner.is_some() {
            let (runner, arguments) = unit.command();
            program.executable = Executable::at(runner);
            program.arguments.splice(..0, arguments.into_iter().map(Into::into));
        }
        program.variables = unit.variables;
        program.variables.retain(|(name, _)| !options.iter().any(|option| name == &**option));
        program.variables.push((PARENT.into(), binary_path.into()));
        program.directory = Some(unit.package_dir);
        self.parts.push((unit.target, (binary, selected)));
        None
    }

    pub fn add_unchanged(&mut self, target: Target, tests: Vec<Test>) {
        self.unchanged.insert(target.id(), tests);
        let part = (self.idle_binary(&target), Selected::default());
        self.parts.push((target, part));
    }

    /// In the order that `Test::target` counts them, each with whether no test was filtered out.
    pub fn targets(&mut self) -> impl Iterator<Item = (&Target, bool)> {
        self.sort();
        self.parts.iter().map(|(target, (_, selected))| (target, selected.filtered_out == 0))
    }

    fn sort(&mut self) {
        self.parts.sort_by_cached_key(|(target, _)| target.id());
    }

    /// No filter and no shard leaves it out, since it might hold any test.
    pub fn add_unbuilt(&mut self, Unbuilt { target, message, place }: Unbuilt) {
        let failure = match place {
            Some((file, line)) => Failure::new(message).at(file, line),
            None => Failure::new(message),
        };
        self.fail(target, BUILD, Attempt::new(Ending::CompileFailed(failure)));
    }

    /// Adds a failed entry to the target's part, or makes a part of that entry alone.
    fn fail(&mut self, target: Target, name: &str, attempt: Attempt) {
        let known = self.parts.iter().position(|(known, _)| *known == target);
        let index = known.unwrap_or_else(|| {
            let part = (self.idle_binary(&target), Selected::default());
            self.parts.push((target, part));
            self.parts.len() - 1
        });
        let (_, (binary, selected)) = &mut self.parts[index];
        // History would take its other tests for removed.
        binary.pending_history = None;
        let key = binary.decided.len() as u32;
        binary.decided.push(attempt);
        selected.tests.push(Test { source: Source::Harness, key, ..Test::named(name) });
    }

    /// A binary that no worker is ever started for.
    fn idle_binary(&self, target: &Target) -> Binary {
        Binary {
            program: discovery::program(&self.options, target, &self.own),
            policy: Policy::default(),
            shares: false,
            single: false,
            lock_dir: None,
            handling: Vec::new(),
            decided: Vec::new(),
            run_setups: Vec::new(),
            pending_history: None,
            has_constructors: false,
        }
    }

    /// Runs or lists the tests of all the parts, and returns the exit code.
    pub fn finish(mut self, observer: Option<Observer>) -> Result<i32, String> {
        self.sort();
        let parts: Vec<_>;
        (self.run.targets, parts) = self.parts.into_iter().unzip();
        if self.options.action == Action::List {
            let whole = verdicts_runner::entry::print_list(&self.options, &self.run, parts)?;
            return Ok(if whole { 0 } else { FAILURE_CODE });
        }
        if self.options.action == Action::Diagnose {
            environment::forget_options();
            return verdicts_runner::diagnose::run(&self.options, self.run, parts, self.supervisor);
        }
        let mut unchanged = Vec::new();
        for (target, id) in (0..).zip(self.run.targets.iter().map(Target::id)) {
            let tests = self.unchanged.remove(&id).into_iter().flatten();
            unchanged.extend(tests.map(|test| Test { target, ..test }));
        }
        if unchanged.is_empty() && parts.iter().all(|(_, selected)| selected.tests.is_empty()) {
            return Err(match parts.iter().map(|(_, selected)| selected.filtered_out).sum() {
                0usize => "there are no tests to run".into(),
                left_out => format!("no test was selected; {left_out} filtered out"),
            });
        }
        verdicts_runner::entry::acknowledge_shards(&self.options)?;
        let mut reports = Reports::open(&self.options, self.run)?;
        (reports.unchanged, reports.observer) = (unchanged, observer);
        environment::forget_options();
        Ok(supervisor::run(&self.options, parts, reports, RunMode::Workers(self.supervisor)))
    }
}

fn read_answer(Output { status, stdout, .. }: &Output) -> Result<ListResponse, String> {
    let silent = || format!("the test binary ended with {status} before it listed its tests");
    let start = stdout.windows(FENCE.len()).position(|bytes| bytes == FENCE);
    let mut input = &stdout[start.ok_or_else(silent)? + FENCE.len()..];
    let stamp = Stamp::take(&mut input).ok_or_else(silent)?;
    let advice = format!(
        "this target is built with verdicts {}, which this cargo-verdicts (made with {}) \
         cannot run. Install the two from the same release or commit, or use `cargo test`",
        stamp.release,
        Stamp::own().release
    );
    if !stamp.is_compatible(&mut input) {
        return Err(advice);
    }
    Wire::take(&mut input).filter(|_| input.starts_with(FENCE)).unwrap_or(Err(advice))
}
