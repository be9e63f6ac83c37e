//! The `main` of a test binary: from its arguments to its exit code.

pub mod catalog;
pub mod discovery;
pub mod environment;
mod escapes;
pub mod list_request;
mod main;
mod unreported;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};

use crate::event::FAILURE_CODE;
use crate::model::Source;
use crate::options::{self, Action, Options, Sources};
use crate::report::{self, Reports};
use crate::supervisor::{self, Binary, RunMode, Selected};
use crate::worker::protocol::{BuiltInDriver, Open};
use crate::{hooks, sys, worker};
use discovery::Discovery;
use environment::{Environment, Starter};
pub use main::{DoctestDriver, Main, Told};

/// What `main!` calls.
pub fn main(mut main: Main) {
    hooks::provide(main.hooks);
    let arguments = serve_if_worker(main.doctests.map(|driver| driver.open));
    main.relocate();
    let code = if list_request::is_asked(&arguments) {
        list_request::answer(&mut |request, rest| {
            list_request::require_parent(rest)?;
            request.discover(&main, &Environment::pooled(&main))?.reply()
        })
    } else {
        act(&main, arguments).unwrap_or_else(|problem| {
            let _ = writeln!(io::stderr(), "error: {problem}");
            FAILURE_CODE
        })
    };
    sys::finish(code);
}

/// Returns the arguments of a process that is no worker.
pub fn serve_if_worker(open: Option<Open>) -> Vec<OsString> {
    if let Some(open) = open {
        BuiltInDriver::open_with(open);
    }
    if let Some(token) = sys::take_token() {
        worker::serve(&token);
    }
    sys::note_original_descriptors();
    env::args_os().skip(1).collect()
}

fn act(main: &Main, arguments: Vec<OsString>) -> Result<i32, String> {
    let environment = Environment::detect(main);
    if environment.starter == Starter::OwnTest {
        // One of them may be what the test started this process for.
        sys::startup::run_constructors();
    }
    let (variable, nested) = (&|name: &str| env::var_os(name), environment.is_nested());
    let defaults =
        &[if environment.is_cargo_quiet() { "--quiet " } else { "" }, main.options].concat();
    let options = options::parse(Sources { defaults, arguments, variable, nested })?;
    let print =
        |text: &str| io::stdout().write_all(text.as_bytes()).map(|()| 0).map_err(unwritable);
    match options.action {
        Action::Help => print(&options::help()),
        Action::Version => print(concat!("verdicts ", env!("CARGO_PKG_VERSION"), "\n")),
        Action::List => list(Discovery::new(main, &environment, options)),
        Action::History => Discovery::new(main, &environment, options).print_history().map(|()| 0),
        Action::Diagnose => diagnose(Discovery::new(main, &environment, options)),
        Action::Run => run(Discovery::new(main, &environment, options)),
    }
}

fn unwritable(error: io::Error) -> String {
    format!("cannot write to stdout: {error}")
}

pub fn warn(warnings: &[String]) {
    for warning in warnings {
        let _ = writeln!(io::stderr(), "warning: {warning}");
    }
}

fn list(mut discovery: Discovery) -> Result<i32, String> {
    let part = discovery.select()?;
    warn(&discovery.warnings);
    let run = report::RunInfo { targets: vec![discovery.target], ..report::RunInfo::default() };
    let whole = print_list(&discovery.options, &run, vec![part])?;
    // nextest would run nothing at all. It will run the entry instead, and that fails.
    Ok(if whole || discovery.environment.starter == Starter::Nextest { 0 } else { FAILURE_CODE })
}

/// Returns false if some tests could not be listed.
pub fn print_list(
    options: &Options,
    run: &report::RunInfo,
    parts: Vec<(Binary, Selected)>,
) -> Result<bool, String> {
    let (mut tests, mut complaints) = (Vec::new(), String::new());
    for (index, (binary, mut selected)) in parts.into_iter().enumerate() {
        for test in &mut selected.tests {
            test.target = index as u32;
            if let Source::Harness = test.source
                && let attempt = &binary.decided[test.key as usize]
                && let Some(failure) = attempt.failure()
            {
                let name = report::Names::new(run).shown(test);
                let output = String::from_utf8_lossy(&attempt.output);
                complaints +=
                    &format!("error: cannot list `{name}`: {}\n{output}\n", failure.message);
            }
        }
        tests.append(&mut selected.tests);
    }
    report::list(options, run, &tests).map_err(unwritable)?;
    let _ = io::stderr().write_all(complaints.as_bytes());
    Ok(complaints.is_empty())
}

/// Tells Bazel that its shards are honoured.
pub fn acknowledge_shards(options: &Options) -> Result<(), String> {
    let Some(path) = &options.shard_status_file else { return Ok(()) };
    std::fs::write(path, "").map_err(|error| format!("cannot write {}: {error}", path.display()))
}

fn run(mut discovery: Discovery) -> Result<i32, String> {
    let Discovery { main, environment, options, .. } = &discovery;
    let under_nextest = environment.starter == Starter::Nextest;
    acknowledge_shards(options)?;
    let mut reports = Reports::open(
        options,
        report::RunInfo {
            targets: vec![discovery.target.clone()],
            workspace_root: if report::needs_workspace_root(options) {
                environment.workspace_root(main)
            } else {
                Default::default()
            },
            run_id: options.reports.xml.as_ref().and_then(|_| environment.run_id()),
            under_nextest,
            under_cargo: environment.starter == Starter::Cargo,
            executable: environment.executable.path().into(),
            command: Vec::new(),
        },
    )?;
    if reports.started_shared_xml() {
        match unreported::find(main, environment) {
            Ok(gaps) => {
                reports.add_gaps(options, &gaps)?;
                warn(&gaps.iter().map(report::Gap::warning).collect::<Vec<_>>());
            }
            Err(problem) => warn(&[format!("the JUnit report may be incomplete: {problem}")]),
        }
    }
    if !discovery.is_unsupervised() && !discovery.environment.is_debugged {
        // From here on an interrupt ends the run in good order.
        discovery.supervisor()?;
    }
    discovery.mention_obstacle();

    let (mut binary, selected) = discovery.select()?;
    warn(&discovery.warnings);
    if under_nextest && discovery.options.selection.exact && selected.tests.is_empty() {
        return Err("the test that nextest listed is no longer there".into());
    }
    let mode = if discovery.environment.starter == Starter::OwnTest {
        RunMode::Nested
    } else if discovery.is_unsupervised()
        || (discovery.environment.is_debugged && is_lone_native(&selected))
    {
        if discovery.environment.is_debugged || sys::IS_INTERPRETED {
            // Time spent at a breakpoint, or in Miri, is nobody's fault.
            binary.policy.time_scale = f64::INFINITY;
        }
        sys::startup::replace_arguments(&binary.program.arguments);
        RunMode::Here
    } else {
        RunMode::Workers(discovery.take_supervisor()?)
    };
    Ok(supervisor::run(&discovery.options, vec![(binary, selected)], reports, mode))
}

fn diagnose(mut discovery: Discovery) -> Result<i32, String> {
    if discovery.is_unsupervised() {
        return Err("--diagnose needs a new process for each run, and can start none here".into());
    }
    let part = discovery.select()?;
    warn(&discovery.warnings);
    let run = report::RunInfo {
        targets: vec![discovery.target.clone()],
        under_cargo: discovery.environment.starter == Starter::Cargo,
        executable: discovery.environment.executable.path().into(),
        ..report::RunInfo::default()
    };
    let supervisor = discovery.take_supervisor()?;
    crate::diagnose::run(&discovery.options, run, vec![part], supervisor)
}

fn is_lone_native(selected: &Selected) -> bool {
    matches!(&selected.tests[..], [test] if test.source == Source::Native)
}
