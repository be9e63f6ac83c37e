//! From options to the tests that they select, and all else that a run needs of this binary.

use std::env;
use std::path::PathBuf;

use super::Main;
use super::catalog::{Catalog, LISTING};
use super::environment::{Environment, Starter};
use super::escapes::{self, Escape};
use crate::case::{self, LibtestOptions, Settings};
use crate::history::{Past, RunKey, Store};
use crate::model::{Attempt, Ending, Outcome, Source, Target, Test};
use crate::options::{Action, Ignored, Isolation, Options};
use crate::select::{self, Selection};
use crate::supervisor::{self, Binary, NativeNames, PendingHistory, Program, Selected, Supervisor};
use crate::sys::{Executable, Obstacle};
use crate::worker::Runner;
use crate::worker::protocol::{BuiltInDriver, Conditions, Listing, Role, WorkerConfig};
use crate::{report, suites, sys};

const DEFAULT_MAX_OUTPUT: usize = 1 << 20;

pub struct Discovery<'a> {
    pub main: &'a Main,
    pub environment: &'a Environment,
    pub options: Options,
    pub target: Target,
    pub built_in_drivers: Vec<BuiltInDriver>,
    /// False if this process only stands in for a binary that was not built with verdicts.
    pub native: bool,
    /// Whether its tests will share a pool with those of other binaries.
    pub pooled: bool,
    /// The warnings of [`Self::select`].
    pub warnings: Vec<String>,
    obstacle: Option<Obstacle>,
    /// Made when first needed: running one test, or listing, seldom needs one.
    supervisor: Option<Supervisor>,
}

impl<'a> Discovery<'a> {
    pub fn new(main: &'a Main, environment: &'a Environment, options: Options) -> Self {
        let mut discovery = Self::of(main.target(), main, environment, options);
        // A test that starts its own binary expects to find what libtest's would hold.
        if let Some(driver) = main.doctests.filter(|_| environment.starter != Starter::OwnTest) {
            discovery.built_in_drivers.push((driver.mount)(&discovery, None));
        }
        discovery
    }

    pub fn of(
        target: Target,
        main: &'a Main,
        environment: &'a Environment,
        mut options: Options,
    ) -> Self {
        options.adapt_to(target.kind);
        if environment.starter == Starter::Nextest && options.action == Action::Run {
            // These chose the list that nextest works from, and history has moved on since.
            let selection = &mut options.selection;
            (selection.only_failed, selection.skip_failed) = (false, false);
            (selection.max_time, selection.shard) = (None, None);
        }
        if let Some(path) = &mut options.selection.shard_timings {
            *path = environment.workspace_root(main).join(&*path);
        }
        environment.hide_options_from_tests();
        environment.set_insta_run_id(main);
        let obstacle = sys::obstacle(&|| supervisor::workers(&options.running));
        if obstacle == Some(Obstacle::Processes) {
            // The user may start few threads, and tests may need them.
            options.running.threads.get_or_insert(1);
        }
        let built_in_drivers = Vec::new();
        Self {
            main,
            environment,
            options,
            target,
            built_in_drivers,
            native: true,
            pooled: false,
            warnings: Vec::new(),
            obstacle,
            supervisor: None,
        }
    }

    /// Whether tests run in this very process.
    pub fn is_unsupervised(&self) -> bool {
        let shares = self.options.running.isolation.shares();
        let is_own_test = self.environment.starter == Starter::OwnTest;
        !self.pooled
            && (self.obstacle.is_some() || is_own_test || (shares && self.environment.is_debugged))
    }

    /// Says why there is no supervisor, where the platform could have had one.
    pub fn mention_obstacle(&self) {
        let cause = match self.obstacle.filter(|_| self.environment.starter != Starter::OwnTest) {
            None | Some(Obstacle::Platform) => return,
            Some(Obstacle::Runner) => "this binary cannot start itself here",
            Some(Obstacle::OpenFiles) => "`ulimit -n` is low",
            Some(Obstacle::Processes) => "`ulimit -u` is low",
        };
        let note = format!("note: {cause}, so a hang or a crash of one test will end them all\n");
        sys::write_stderr(note.as_bytes());
    }

    /// Readies this process to run the user's code.
    fn prepare_process(&self, program: &Program) {
        sys::startup::replace_arguments(&program.arguments);
        supervisor::prepare_process(supervisor::workers(&self.options.running));
        case::init(program.config.settings.clone());
    }

    pub fn take_supervisor(&mut self) -> Result<Supervisor, String> {
        let start = || {
            if self.options.running.isolation == Isolation::None {
                sys::adopt_descendants();
            }
            Supervisor::new(self.options.running.run_timeout)
        };
        self.supervisor
            .take()
            .map_or_else(start, Ok)
            .map_err(|error| format!("cannot start workers: {error}"))
    }

    pub fn supervisor(&mut self) -> Result<&mut Supervisor, String> {
        let supervisor = self.take_supervisor()?;
        Ok(self.supervisor.insert(supervisor))
    }

    pub fn select(&mut self) -> Result<(Binary, Selected), String> {
        let selection =
            Selection::new(&self.options.selection, self.main.filter.map(|make| make()))?;
        let mut program = self.program();
        let explain = self.options.reports.verbosity >= 3 && self.options.action == Action::Run;
        let Catalog { mut tests, mut decided, handling, passed_over, mounted, unlisted, warnings } =
            self.catalog(&selection, &program, explain)?;
        self.warnings = warnings;
        self.add_escaped(&mut tests, &mut decided);

        let store = self.store();
        let orders = self.options.action == Action::Run
            && (self.pooled || (tests.len() > 1 && self.options.running.threads != Some(1)));
        let past = match &store {
            Some(store) if orders || selection.needs_history() => store.past(),
            _ => Past::none(),
        };
        let records = self.options.action == Action::Run
            && !self.options.history.no_record
            && !self.options.running.bench_only
            && !unlisted.contains(&LISTING);
        let pending_history = store.as_ref().filter(|_| records).map(|store| PendingHistory {
            recording: store.recording(RunKey {
                id: (self.environment.starter == Starter::Nextest)
                    .then(|| self.environment.run_id())
                    .flatten(),
                build: self.environment.executable.build(),
            }),
            native: NativeNames(Box::new(suites::names)),
            mounted,
            unlisted,
        });
        let (known, mut considered) = (tests.len() + passed_over, Vec::new());
        let mut note = |test: &Test, kept, reason: &str| {
            considered.push((test.clone(), (kept, reason.into())))
        };
        let mut tests = selection.apply(tests, &self.target, &past, explain.then_some(&mut note));
        if self.options.selection.ignored == Ignored::Only {
            self.keep_ignored(&mut tests, &decided, &program)?;
        }
        if self.options.running.regenerate {
            let is_xfail =
                |it: &&Test| it.source != Source::Native && it.annotations.xfail.is_some();
            program.config.settings.expected_failures =
                tests.iter().filter(is_xfail).map(|test| test.name.into()).collect();
        }
        let expected = if past.is_empty() { Vec::new() } else { past.expected(&tests) };
        let runnable = if self.options.running.bench_only { &[] } else { &tests[..] };
        let binary = Binary {
            run_setups: suites::run_setups(runnable, program.config.run_ignored),
            policy: self.options.policy.clone(),
            shares: self.options.running.isolation.shares(),
            single: self.options.running.threads == Some(1),
            lock_dir: (!self.environment.is_nested() && !sys::IS_SANDBOXED)
                .then(|| program.config.settings.state_dir.join("locks")),
            program,
            handling,
            decided,
            pending_history,
            has_constructors: self.native && sys::startup::has_own_constructors(),
        };
        Ok((
            binary,
            Selected { filtered_out: known - tests.len(), tests, expected, considered, store },
        ))
    }

    /// Adds a failed entry for each test that rustc deleted, unless its name is filtered out.
    fn add_escaped(&mut self, tests: &mut Vec<Test>, decided: &mut Vec<Attempt>) {
        let escaped = match escapes::find(self.main, self.environment) {
            Ok(escaped) if escaped.is_empty() => return,
            Ok(escaped) => escaped,
            Err(warning) => return self.warnings.push(warning),
        };
        let filters = Selection::by_name(&self.options.selection);
        for lost in escaped {
            let test = Test::named(&lost.name);
            let is_named =
                !filters.apply(vec![test.clone()], &self.target, &Past::none(), None).is_empty();
            let is_wanted = match lost.kind {
                Escape::Test => is_named && !self.options.running.bench_only,
                Escape::Benchmark => is_named,
                // It may be any test. nextest has listed it, and runs it by its name.
                Escape::Broken(_) => is_named || self.environment.starter != Starter::Nextest,
            };
            if is_wanted {
                tests.push(Test { source: Source::Harness, key: decided.len() as u32, ..test });
                decided.push(lost.attempt());
            }
        }
        select::sort_by_name(tests);
    }

    fn catalog(
        &mut self,
        selection: &Selection,
        program: &Program,
        explain: bool,
    ) -> Result<Catalog, String> {
        let (built_in_drivers, main) = (&program.config.built_in_drivers, self.main);
        Catalog::gather(selection, self.native, built_in_drivers, explain, main, &mut |mounts| {
            self.list(program, mounts)
        })
    }

    /// A run that a test started has no history, unless that test gave it a place for one.
    fn store(&self) -> Option<Store> {
        let directory = match &self.options.history.directory {
            Some(directory) => self.environment.workspace_root(self.main).join(directory),
            None => self
                .environment
                .state_dir
                .as_ref()
                .filter(|_| !self.environment.is_nested())?
                .join("history"),
        };
        Some(Store::new(&directory, &self.target, &self.environment.profile))
    }

    pub fn print_history(&mut self) -> Result<(), String> {
        let store = self.store().ok_or(
            "this binary is not under cargo's target directory, so its history needs --history-dir",
        )?;
        let selection = Selection::new(&self.options.selection, None)?;
        let catalog = self.catalog(&selection, &self.program(), true)?;
        report::history::print(&self.options, &store, catalog.tests)
    }

    fn list(
        &mut self,
        program: &Program,
        mounts: &[Test],
    ) -> Result<Vec<Result<Listing, Attempt>>, String> {
        let conditions = match (&self.options.action, &self.options.selection.ignored) {
            (Action::Run | Action::Diagnose, _) => Conditions::Obeyed,
            (_, Ignored::Only) => Conditions::Shown,
            _ => Conditions::Left,
        };
        if !self.is_unsupervised() {
            let policy = self.options.policy.clone();
            return Ok(supervisor::list(self.supervisor()?, program, &policy, mounts, conditions));
        }
        self.prepare_process(program);
        let mut runner =
            Runner::new(program.config.built_in_drivers.clone(), program.config.run_ignored);
        let mut listings = Vec::new();
        for mount in mounts {
            let Source::Suite(key) = mount.source else { unreachable!("only suites are listed") };
            if sys::IS_SANDBOXED && mount.source == Source::DOCTESTS {
                let reason = "cargo cannot be started from here; use `cargo test --doc`";
                listings.push(Err(Attempt::new(Ending::Skipped(reason.into()))));
                continue;
            }
            listings.push(runner.list(key, mount.case, conditions).map_err(Attempt::new));
        }
        Ok(listings)
    }

    /// nextest reports as skipped whatever `--list --ignored` names, so this is where `skip` and
    /// `missing` keep their meaning. One that is denied, or whose condition panics, must run.
    fn keep_ignored(
        &mut self,
        tests: &mut Vec<Test>,
        decided: &[Attempt],
        program: &Program,
    ) -> Result<(), String> {
        let is_open = |Test { source, annotations, .. }: &Test| {
            *source == Source::Native && annotations.unevaluated && annotations.ignore.is_none()
        };
        let keys: Vec<u32> = tests.iter().filter(|it| is_open(it)).map(|it| it.key).collect();
        let skip_reasons = if keys.is_empty() {
            Vec::new()
        } else if self.is_unsupervised() {
            self.prepare_process(program);
            keys.into_iter().map(suites::skip_reason).collect()
        } else {
            supervisor::skip_reasons(self.supervisor()?, program, &keys)
        };
        let (mut skip_reasons, is_run) =
            (skip_reasons.into_iter(), self.options.action == Action::Run);
        tests.retain(|test| {
            if test.annotations.ignore.is_some() || (is_run && test.source == Source::Harness) {
                return true;
            }
            let skip_reason = match test.source {
                Source::Harness => Some(decided[test.key as usize].ending.clone()),
                _ if is_open(test) => skip_reasons.next().flatten(),
                _ => test.annotations.skip_reason(),
            };
            let outcome = match skip_reason {
                Some(Ending::Missing(_)) => Outcome::Missing,
                Some(Ending::Skipped(_)) => Outcome::Skip,
                _ => return false,
            };
            is_run || !self.options.policy.deny.contains(&outcome)
        });
        Ok(())
    }

    fn first_slot(&self) -> usize {
        let under_nextest = self.environment.starter == Starter::Nextest;
        let slot = env::var("NEXTEST_TEST_GLOBAL_SLOT").ok().filter(|_| under_nextest);
        slot.and_then(|slot| slot.parse().ok()).unwrap_or(0)
    }

    fn program(&self) -> Program {
        let mut program = program(&self.options, &self.target, &self.environment.executable);
        program.first_slot = self.first_slot();
        let WorkerConfig { settings, built_in_drivers, .. } = &mut program.config;
        settings.state_dir = self.environment.scratch_dir();
        settings.manifest_dir = self.main.manifest_dir.into();
        built_in_drivers.clone_from(&self.built_in_drivers);
        program
    }
}

/// How to start workers, as far as the options decide it.
pub fn program(options: &Options, target: &Target, executable: &Executable) -> Program {
    let Options { running, selection, .. } = options;
    let settings = Settings {
        run: Settings::new_run(),
        main_thread: running.main_thread,
        display: running.display,
        regenerate: running.regenerate,
        expected_failures: Vec::new(),
        user_options: running.user_options.clone(),
        state_dir: PathBuf::new(),
        target: target.clone(),
        manifest_dir: PathBuf::new(),
        run_values: Vec::new(),
        libtest: LibtestOptions {
            shares: running.isolation.shares(),
            threads: if running.isolation == Isolation::None { Some(1) } else { running.threads },
            no_capture: running.no_capture,
            show_output: options.reports.show_output,
            fail_fast: running.failure_limit() == Some(1),
            max_output: running.max_output,
            policy: options.policy.clone(),
        },
    };
    Program {
        executable: executable.clone(),
        arguments: options.libtest_arguments.clone(),
        directory: None,
        variables: Vec::new(),
        capture: !running.no_capture,
        attached: running.isolation == Isolation::None,
        instrumented: sys::is_instrumented(),
        first_slot: 0,
        config: WorkerConfig {
            settings,
            built_in_drivers: Vec::new(),
            run_ignored: selection.ignored != Ignored::Skip,
            isolate: running.isolation == Isolation::Process,
            cautious: running.failure_limit().is_some(),
            max_output: running.max_output.unwrap_or(DEFAULT_MAX_OUTPUT),
            role: Role::Private,
            runs_user_code: true,
            template: false,
            id: 0,
            queue: 0,
        },
    }
}
