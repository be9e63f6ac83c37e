//! Work for a process of its own that is not a test: listing a suite, holding per-run setups.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use super::binary::{Binary, Program};
use super::crew::{Activity, Crew};
use super::ledger::Ledger;
use super::process::{Happening, Process};
use super::seat::{LONG, PATIENCE};
use crate::model::{Attempt, Cause, Ending, Failure, Limits, Policy, Source, Test};
use crate::sys::{Child, Exit};
use crate::worker::lanes::Lanes;
use crate::worker::protocol::{Command, Conditions, Listing, Notice};

/// A limit meant for one test would be too tight for starting an interpreter or a server.
const SHORTEST_LIMIT: Duration = Duration::from_secs(10);

struct Errand {
    process: Option<Process>,
    /// Until it is sent.
    command: Option<Command>,
    /// It has done what it was told, and waits.
    idle: bool,
    deadline: Option<Instant>,
    limit: Duration,
    /// What to say if it is still busy at this time. No report has begun that could say it.
    reminder: Option<(Instant, String)>,
    notices: Vec<Notice>,
    /// Why the process is gone, unless it left when dismissed.
    trouble: Option<Ending>,
    dismissed: bool,
    output: Vec<u8>,
}

impl Errand {
    fn start(
        crew: &mut Crew,
        program: &Program,
        command: Command,
        limit: Option<Duration>,
    ) -> Self {
        let mut briefing = program.briefing.clone();
        (briefing.host, briefing.isolate) = (matches!(command, Command::SetUp(_)), false);
        let process = Lanes::new(&[]).and_then(|lanes| crew.spawn(program, briefing, &lanes));
        let trouble = (process.as_ref().err()).map(|error| {
            Ending::SetupFailed(Failure::new(format!("cannot start a worker: {error}")))
        });
        let mut errand = Self {
            process: process.ok(),
            command: Some(command),
            idle: false,
            deadline: None,
            limit: Duration::ZERO,
            reminder: None,
            notices: Vec::new(),
            trouble,
            dismissed: false,
            output: Vec::new(),
        };
        if let Some(limit) = limit {
            errand.allow(limit.max(SHORTEST_LIMIT));
        }
        errand
    }

    fn allow(&mut self, limit: Duration) {
        (self.limit, self.deadline) = (limit, Instant::now().checked_add(limit));
    }

    fn named_if_slow(mut self, what: &str) -> Self {
        let text = format!("{what} has been running for over {} seconds", LONG.as_secs());
        self.reminder = Some((Instant::now() + LONG, text));
        self
    }

    fn is_busy(&self) -> bool {
        self.process.is_some() && !self.idle
    }

    fn attend(&mut self, activity: &mut Activity) {
        let Some(process) = &mut self.process else { return };
        activity.printed = activity.printed.max(process.gather());
        while let Some(happening) = process.next() {
            activity.happenings += 1;
            match happening {
                Happening::Notice(Notice::Idle { .. }) => match self.command.take() {
                    Some(command) => process.send(&command),
                    None => (self.idle, self.output) = (true, process.take_output()),
                },
                Happening::Notice(notice) => self.notices.push(notice),
                Happening::Gone(exit, output) => {
                    if !(self.dismissed && exit == Exit::Code(0) && process.took_leave()) {
                        self.trouble
                            .get_or_insert(Ending::SetupFailed(Failure::of_death(exit, &output)));
                    }
                    self.output.extend(output);
                    self.process = None;
                    return;
                }
                _ => {}
            }
        }
        if let Some((_, text)) =
            self.reminder.take_if(|(due, _)| !self.idle && Instant::now() > *due)
        {
            let _ = writeln!(io::stderr(), "{text}");
        }
        if !self.idle && self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            let message = format!("timed out after {:?}", self.limit);
            self.abandon(Ending::TimedOut(Failure::caused(Cause::Timeout, message)));
        }
    }

    fn abandon(&mut self, ending: Ending) {
        if let Some(process) = &self.process {
            process.child.kill();
            self.trouble.get_or_insert(ending);
        }
    }

    fn dismiss(&mut self, limit: Duration) {
        if let Some(process) = &mut self.process {
            process.send(&Command::Dismiss);
            (self.idle, self.dismissed, self.reminder) = (false, true, None);
            self.allow(limit);
        }
    }
}

/// Waits until none is busy. `patient` ones are left to finish when the run is first stopped.
fn finish(crew: &mut Crew, errands: &mut [&mut Errand], patient: bool) {
    loop {
        let mut activity = Activity::default();
        for errand in errands.iter_mut() {
            errand.attend(&mut activity);
            match (crew.stop(), &errand.process) {
                (Some(stop), _) if !patient || crew.is_urgent() => errand.abandon(stop.ending()),
                (Some(_), Some(process)) => {
                    process.halt(true);
                    if errand.deadline.is_none() {
                        errand.allow(SHORTEST_LIMIT);
                    }
                }
                _ => {}
            }
        }
        if !errands.iter().any(|errand| errand.is_busy()) {
            return;
        }
        let processes = errands.iter_mut().filter_map(|errand| errand.process.as_mut());
        let mut children: Vec<_> = processes.map(|process| &mut process.child).collect();
        let paused = crew.wait(&mut children, activity);
        if !paused.is_zero() {
            children.iter().for_each(|child| child.resume());
        }
        for deadline in errands.iter_mut().filter_map(|errand| errand.deadline.as_mut()) {
            *deadline += paused;
        }
    }
}

/// Lists each mounted suite in a worker: the node that is its `case`, or else all of it.
/// An `Err` is the result of the suite as a whole.
pub fn list(
    crew: &mut Crew,
    program: &Program,
    policy: &Policy,
    mounts: &[Test],
    conditions: Conditions,
) -> Vec<Result<Listing, Attempt>> {
    const AT_ONCE: usize = 8;
    // Whatever a driver prints must stay out of a listing that other programs read.
    let program = Program { capture: true, ..program.clone() };
    let mut results = Vec::new();
    for mounts in mounts.chunks(AT_ONCE) {
        let start = |test: &Test| {
            let Source::Suite(mount) = test.source else { unreachable!("only suites are listed") };
            // Listing doctests builds the library, which takes as long as it takes.
            let limit = Limits::of(test.annotations, policy).wall;
            let limit = limit.filter(|_| test.source != Source::DOCTESTS);
            let command = Command::List { mount, only: test.case.into(), conditions };
            Errand::start(crew, &program, command, limit)
                .named_if_slow(&format!("the listing of {}", test.name))
        };
        let mut errands: Vec<Errand> = mounts.iter().map(start).collect();
        let mut all: Vec<_> = errands.iter_mut().collect();
        finish(crew, &mut all, false);
        all.iter_mut().for_each(|errand| errand.dismiss(SHORTEST_LIMIT));
        finish(crew, &mut all, false);
        for errand in errands {
            let listed = errand.notices.into_iter().find_map(|notice| match notice {
                Notice::Listed(listing) => Some(listing),
                _ => None,
            });
            let silence = || Ending::failed("the suite gave no list");
            let listed = listed.unwrap_or_else(|| Err(errand.trouble.unwrap_or_else(silence)));
            let with_output = |ending| Attempt { output: errand.output, ..Attempt::new(ending) };
            results.push(listed.map_err(with_output));
        }
    }
    results
}

/// Evaluates the conditions of these native tests in a worker, where they may print or crash.
/// One that crashes or hangs excuses nothing, so its test runs and fails.
pub fn excuses(crew: &mut Crew, program: &Program, keys: &[u32]) -> Vec<Option<Ending>> {
    let program = Program { capture: true, ..program.clone() };
    let mut excuses = Vec::new();
    while excuses.len() < keys.len() && crew.stop().is_none() {
        let command = Command::Excuse(keys[excuses.len()..].to_vec());
        let mut errand = Errand::start(crew, &program, command, Some(PATIENCE));
        finish(crew, &mut [&mut errand], false);
        errand.dismiss(SHORTEST_LIMIT);
        finish(crew, &mut [&mut errand], false);
        excuses.extend(errand.notices.into_iter().filter_map(|notice| match notice {
            Notice::Excused(excuse) => Some(excuse),
            _ => None,
        }));
        excuses.push(None);
    }
    excuses.resize(keys.len(), None);
    excuses
}

/// The processes that hold per-run setups: one for each binary that needs any.
pub struct Hosts(Vec<(usize, Errand)>);

impl Hosts {
    /// Runs the setups, and puts their values in each binary's briefing.
    pub fn start(crew: &mut Crew, binaries: &mut [Binary], ledger: &mut Ledger) -> Self {
        let mut hosts = Self(Vec::new());
        for (index, binary) in binaries.iter().enumerate() {
            if !binary.run_setups.is_empty() && crew.stop().is_none() {
                let command = Command::SetUp(binary.run_setups.clone());
                let limit = Limits::of(crate::Annotations::none(), &binary.policy).wall;
                let host = Errand::start(crew, &binary.program, command, limit);
                hosts.0.push((index, host.named_if_slow("a per-run setup")));
            }
        }
        if hosts.0.is_empty() {
            return hosts;
        }
        ledger.flush();
        hosts.finish(crew);
        for (index, errand) in &mut hosts.0 {
            let binary = &mut binaries[*index];
            let trouble = errand.trouble.take();
            for &key in &binary.run_setups {
                let provided = errand.notices.iter().find_map(|notice| match notice {
                    Notice::Provided(provided, value) if *provided == key => Some(value.clone()),
                    _ => None,
                });
                // What the setups made dies with their process, even if they had all returned.
                let value = match (&trouble, provided) {
                    (None, Some(value)) => value,
                    (Some(ending), _) => Err(ending.clone()),
                    (None, None) => Err(Ending::Cancelled(String::new())),
                };
                let value = value.map_err(|ending| with_output(ending, &errand.output));
                binary.program.briefing.settings.run_values.push((key, value));
            }
        }
        hosts
    }

    fn finish(&mut self, crew: &mut Crew) {
        finish(crew, &mut self.0.iter_mut().map(|(_, errand)| errand).collect::<Vec<_>>(), true);
    }

    /// Keeps their output flowing.
    pub fn attend(&mut self) -> Activity {
        let mut activity = Activity::default();
        self.0.iter_mut().for_each(|(_, errand)| errand.attend(&mut activity));
        activity
    }

    pub fn children(&mut self) -> impl Iterator<Item = &mut Child> {
        self.0.iter_mut().filter_map(|(_, errand)| Some(&mut errand.process.as_mut()?.child))
    }

    /// Runs the teardowns, and reports those that fail.
    pub fn dismiss(mut self, crew: &mut Crew, ledger: &mut Ledger) {
        ledger.flush();
        for (index, errand) in &mut self.0 {
            errand.dismiss(ledger.policies[*index].scale(PATIENCE));
        }
        self.finish(crew);
        for (index, errand) in self.0 {
            let mut report = |name: &str, ending| {
                ledger.stray(index as u32, name, ending, errand.output.clone());
            };
            let mut undoing = None;
            for notice in errand.notices {
                match notice {
                    Notice::TeardownFailed(name, failure) => {
                        report(&name, Ending::SetupFailed(failure))
                    }
                    Notice::Undoing(name) => undoing = name,
                    _ => {}
                }
            }
            if let Some(ending) = errand.trouble.filter(|ending| ending.failure().is_some()) {
                report(undoing.as_deref().unwrap_or("the process of per-run setups"), ending);
            }
        }
    }
}

/// A test that a setup failed for ran in another process, so it has none of the setup's output.
fn with_output(mut ending: Ending, output: &[u8]) -> Ending {
    const SHOWN: usize = 2000;
    if let Ending::SetupFailed(failure) | Ending::TimedOut(failure) = &mut ending {
        let tail = String::from_utf8_lossy(&output[output.len().saturating_sub(SHOWN)..]);
        if !tail.trim().is_empty() {
            failure.message += &format!("\nthe per-run setups printed:\n{}", tail.trim_end());
        }
    }
    ending
}
