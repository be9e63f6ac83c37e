//! Processes for work that is not a test: listing a suite, holding per-run setups.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use super::binary::{Binary, Program};
use super::process::{Process, Report};
use super::results::Results;
use super::supervision::{Supervised, Supervisor};
use super::worker::{LONG, WORKER_TIMEOUT};
use crate::model::{Attempt, Cause, Ending, Failure, Limits, Policy, Source, Test};
use crate::sys;
use crate::worker::protocol::{Command, Conditions, Listing, Notice, Role};
use crate::worker::queues::Queues;

/// A limit meant for one test would be too tight for starting an interpreter or a server.
const SHORTEST_LIMIT: Duration = Duration::from_secs(10);

struct Helper {
    process: Option<Process>,
    /// It has finished its command, and is idle.
    is_idle: bool,
    is_dismissed: bool,
    /// Its deadline, and the timeout that gave it.
    deadline: Option<(Instant, Duration)>,
    /// A notice to print if it is still busy at this time, since no report is open yet.
    reminder: Option<(Instant, String)>,
    notices: Vec<Notice>,
    /// Why the process is gone, unless it left when dismissed.
    trouble: Option<Ending>,
    output: Vec<u8>,
}

impl Helper {
    fn start(
        supervisor: &mut Supervisor,
        program: &Program,
        command: Command,
        limit: Option<Duration>,
    ) -> Self {
        let mut config = program.config.clone();
        config.role = if let Command::SetUp(_) = command { Role::Host } else { Role::Private };
        config.runs_user_code =
            !matches!(command, Command::List { mount, .. } if Source::Suite(mount).is_built_in());
        config.isolate = false;
        let spawn = |queues| supervisor.spawn(program, config, 0, &[], &queues);
        let mut process = Queues::new(&[]).and_then(spawn);
        if let Ok(process) = &mut process {
            process.open_slot(0, program.first_slot);
            process.send(0, &command);
        }
        let trouble = (process.as_ref().err()).map(|error| {
            Ending::SetupFailed(Failure::new(format!("cannot start a worker: {error}")))
        });
        let mut helper = Self {
            process: process.ok(),
            is_idle: false,
            is_dismissed: matches!(command, Command::Dismiss),
            deadline: None,
            reminder: None,
            notices: Vec::new(),
            trouble,
            output: Vec::new(),
        };
        if let Some(limit) = limit {
            helper.allow(limit.max(SHORTEST_LIMIT), supervisor.now());
        }
        helper
    }

    fn allow(&mut self, limit: Duration, now: Instant) {
        self.deadline = now.checked_add(limit).map(|deadline| (deadline, limit));
    }

    fn named_if_slow(mut self, what: &str, now: Instant) -> Self {
        let text = format!("{what} has been running for over {} seconds", LONG.as_secs());
        self.reminder = Some((now + LONG, text));
        self
    }

    fn follow(&mut self, now: Instant) {
        let Some(process) = &mut self.process else { return };
        while let Some(report) = process.next(0) {
            match report {
                Report::Notice(Notice::Idle { .. }) => self.is_idle = true,
                Report::Notice(notice) => self.notices.push(notice),
                Report::Settled(output, _) => self.output.extend(output),
                _ => {}
            }
        }
        if let Some(exit) = process.exit() {
            let output = process.take_output(0);
            if !(self.is_dismissed && process.left_in_order(exit)) {
                self.trouble.get_or_insert(Ending::SetupFailed(Failure::of_death(exit, &output)));
            }
            self.output.extend(output);
            self.process = None;
        } else if !self.is_idle {
            if let Some((_, text)) = self.reminder.take_if(|(due, _)| now > *due) {
                let _ = writeln!(io::stderr(), "{text}");
            }
            if let Some((_, limit)) = self.deadline.filter(|(deadline, _)| now > *deadline) {
                let message = format!("timed out after {limit:?}");
                self.abandon(Ending::TimedOut(Failure::caused(Cause::Timeout, message)), now);
            }
        }
    }

    /// What a host's setups with this key gave.
    fn value(&self, key: u32) -> Result<String, Ending> {
        let provided = self.notices.iter().find_map(|notice| match notice {
            Notice::Provided(provided, value) if *provided == key => Some(value.clone()),
            _ => None,
        });
        // What the setups made dies with their process, even if they had all returned.
        let value = match (&self.trouble, provided) {
            (None, Some(value)) => value,
            (Some(ending), _) => Err(ending.clone()),
            (None, None) => Err(Ending::Cancelled(String::new())),
        };
        value.map_err(|ending| with_output(ending, &self.output))
    }

    fn abandon(&mut self, ending: Ending, now: Instant) {
        if let Some(process) = &mut self.process {
            process.kill(now);
            self.trouble.get_or_insert(ending);
        }
    }

    fn dismiss(&mut self, limit: Duration, now: Instant) {
        if let Some(process) = &mut self.process {
            process.send(0, &Command::Dismiss);
            (self.is_idle, self.is_dismissed, self.reminder) = (false, true, None);
            self.allow(limit, now);
        }
    }
}

/// Helpers that are waited for until none is busy.
struct Awaited<'a> {
    helpers: &'a mut [Helper],
    /// They are left to finish when the run is first stopped.
    survive_stop: bool,
}

impl Supervised for Awaited<'_> {
    fn processes(&mut self) -> Vec<&mut Process> {
        self.helpers.iter_mut().filter_map(|helper| helper.process.as_mut()).collect()
    }

    fn step(&mut self, supervisor: &mut Supervisor, now: Instant) -> bool {
        for helper in self.helpers.iter_mut() {
            helper.follow(now);
            match (supervisor.stop(), &helper.process) {
                (Some(stop), _) if !self.survive_stop || supervisor.is_urgent() => {
                    helper.abandon(stop.ending(), now);
                }
                (Some(_), Some(process)) => {
                    process.halt();
                    if helper.deadline.is_none() {
                        helper.allow(SHORTEST_LIMIT, now);
                    }
                }
                _ => {}
            }
        }
        self.helpers.iter().all(|helper| helper.process.is_none() || helper.is_idle)
    }
}

/// Waits for them to finish their commands, and then to exit.
fn finish(supervisor: &mut Supervisor, helpers: &mut [Helper]) {
    supervisor.supervise(&mut Awaited { helpers, survive_stop: false });
    helpers.iter_mut().for_each(|helper| helper.dismiss(SHORTEST_LIMIT, supervisor.now()));
    supervisor.supervise(&mut Awaited { helpers, survive_stop: false });
}

/// Starts a binary that had no test to run, since libtest would have run its constructors and
/// exit handlers all the same.
pub fn start_and_exit(
    supervisor: &mut Supervisor,
    run: &[Binary],
    index: usize,
    results: &mut Results,
) {
    let limit = Some(results.policies[index].scale(WORKER_TIMEOUT));
    let mut helpers = [Helper::start(supervisor, &run[index].program, Command::Dismiss, limit)];
    finish(supervisor, &mut helpers);
    let [Helper { trouble, output, .. }] = helpers;
    if let Some(ending) = trouble.filter(|ending| ending.failure().is_some()) {
        results.stray(index as u32, "starting workers", ending, output);
    }
}

/// Lists each mounted suite in a worker: the node that is its `case`, or else all of it.
/// An `Err` is the result of the suite as a whole.
pub fn list(
    supervisor: &mut Supervisor,
    program: &Program,
    policy: &Policy,
    mounts: &[Test],
    conditions: Conditions,
) -> Vec<Result<Listing, Attempt>> {
    // One at a time, since the constructors of two processes could conflict.
    let at_once = if sys::startup::has_own_constructors() { 1 } else { 8 };
    // Whatever a driver prints must stay out of a listing that other programs read.
    let program = Program { capture: true, attached: false, ..program.clone() };
    let mut results = Vec::new();
    for mounts in mounts.chunks(at_once) {
        let start = |test: &Test| {
            let Source::Suite(mount) = test.source else { unreachable!("only suites are listed") };
            // Listing doctests builds the library, so it has no time limit.
            let limit = Limits::of(test.annotations, policy).wall;
            let limit = limit.filter(|_| test.source != Source::DOCTESTS);
            let command = Command::List { mount, only: test.case.into(), conditions };
            let what = format!("the listing of {}", test.name);
            Helper::start(supervisor, &program, command, limit)
                .named_if_slow(&what, supervisor.now())
        };
        let mut helpers: Vec<Helper> = mounts.iter().map(start).collect();
        finish(supervisor, &mut helpers);
        for helper in helpers {
            let listed = helper.notices.into_iter().find_map(|notice| match notice {
                Notice::Listed(listing) => Some(listing),
                _ => None,
            });
            let silence = || Ending::failed("the suite gave no list");
            let listed = listed.unwrap_or_else(|| Err(helper.trouble.unwrap_or_else(silence)));
            let with_output = |ending| Attempt { output: helper.output, ..Attempt::new(ending) };
            results.push(listed.map_err(with_output));
        }
    }
    results
}

/// Evaluates the conditions of these native tests in a worker, where they may print or crash.
/// One that crashes or hangs gives no reason to skip, so its test runs and fails.
pub fn skip_reasons(
    supervisor: &mut Supervisor,
    program: &Program,
    keys: &[u32],
) -> Vec<Option<Ending>> {
    let program = Program { capture: true, attached: false, ..program.clone() };
    let mut skip_reasons = Vec::new();
    while skip_reasons.len() < keys.len() && supervisor.stop().is_none() {
        let command = Command::AskSkipReasons(keys[skip_reasons.len()..].to_vec());
        let mut helpers = [Helper::start(supervisor, &program, command, Some(WORKER_TIMEOUT))];
        finish(supervisor, &mut helpers);
        let [helper] = helpers;
        skip_reasons.extend(helper.notices.into_iter().filter_map(|notice| match notice {
            Notice::SkipReason(skip_reason) => Some(skip_reason),
            _ => None,
        }));
        skip_reasons.push(None);
    }
    skip_reasons.resize(keys.len(), None);
    skip_reasons
}

/// The processes that hold setups: one for each of the workspace's, and then one for each binary
/// that has per-run setups.
#[derive(Default)]
pub struct Hosts {
    helpers: Vec<Helper>,
    /// The binary of each.
    binaries: Vec<usize>,
    /// The name and the value of each of the workspace's.
    shared: Vec<(String, Result<String, Ending>)>,
}

impl Hosts {
    /// Runs the setups, and puts their values in each binary's configuration.
    pub fn start(
        supervisor: &mut Supervisor,
        binaries: &mut [Binary],
        results: &mut Results,
    ) -> Self {
        let mut hosts = Self::default();
        // One at a time, since each may take the values of those before it.
        for (index, binary) in binaries.iter_mut().enumerate() {
            for setup in &binary.run_setups {
                let Some(name) = &setup.shared_as else { continue };
                let known = hosts.shared.iter().position(|(known, _)| known == name);
                let at = known.unwrap_or(hosts.shared.len());
                if known.is_none() {
                    if !hosts.add(supervisor, index, binary, vec![setup.key], results) {
                        return hosts;
                    }
                    hosts.wait(supervisor);
                    hosts.shared.push((name.clone(), hosts.helpers[at].value(setup.key)));
                    hosts.helpers[at].trouble = None;
                }
                let value = hosts.shared[at].1.clone();
                binary.program.config.settings.run_values.push((setup.key, value));
            }
        }

        for (index, binary) in binaries.iter().enumerate() {
            if !binary.run_setups.is_empty() && !own_keys(binary).is_empty() {
                hosts.add(supervisor, index, binary, own_keys(binary), results);
            }
        }
        hosts.wait(supervisor);
        for at in hosts.shared.len()..hosts.helpers.len() {
            let (helper, binary) = (&mut hosts.helpers[at], &mut binaries[hosts.binaries[at]]);
            for key in own_keys(binary) {
                binary.program.config.settings.run_values.push((key, helper.value(key)));
            }
            helper.trouble = None;
        }
        hosts
    }

    /// Starts a host for these setups, unless the run has been stopped.
    fn add(
        &mut self,
        supervisor: &mut Supervisor,
        index: usize,
        binary: &Binary,
        keys: Vec<u32>,
        results: &mut Results,
    ) -> bool {
        if supervisor.stop().is_some() {
            return false;
        }
        results.flush();
        let limit = Limits::of(crate::model::Annotations::none(), &binary.policy).wall;
        let host = Helper::start(supervisor, &binary.program, Command::SetUp(keys), limit);
        self.helpers.push(host.named_if_slow("a per-run setup", supervisor.now()));
        self.binaries.push(index);
        true
    }

    /// Idle hosts are read too, or a server that logs would fill its pipe and stall.
    fn wait(&mut self, supervisor: &mut Supervisor) {
        if !self.helpers.is_empty() {
            supervisor.supervise(&mut Awaited { helpers: &mut self.helpers, survive_stop: true });
        }
    }

    pub fn follow(&mut self, now: Instant) {
        self.helpers.iter_mut().for_each(|helper| helper.follow(now));
    }

    pub fn processes(&mut self) -> impl Iterator<Item = &mut Process> {
        self.helpers.iter_mut().filter_map(|helper| helper.process.as_mut())
    }

    /// Runs the teardowns, and reports those that fail.
    pub fn dismiss(mut self, supervisor: &mut Supervisor, results: &mut Results) {
        results.flush();
        // The binaries' own go together, and then the workspace's, last first.
        let mut end = self.helpers.len();
        while end > 0 {
            let first = self.shared.len().min(end - 1);
            for at in first..end {
                let limit = results.policies[self.binaries[at]].scale(WORKER_TIMEOUT);
                self.helpers[at].dismiss(limit, supervisor.now());
            }
            self.wait(supervisor);
            end = first;
        }
        for (index, helper) in self.binaries.into_iter().zip(self.helpers) {
            let mut report = |name: &str, ending| {
                results.stray(index as u32, name, ending, helper.output.clone());
            };
            let mut undoing = None;
            for notice in helper.notices {
                match notice {
                    Notice::TeardownFailed(name, failure) => {
                        report(&name, Ending::SetupFailed(failure))
                    }
                    Notice::Undoing(name) => undoing = name,
                    _ => {}
                }
            }
            if let Some(ending) = helper.trouble.filter(|ending| ending.failure().is_some()) {
                report(undoing.as_deref().unwrap_or("the process of per-run setups"), ending);
            }
        }
    }
}

fn own_keys(binary: &Binary) -> Vec<u32> {
    binary.run_setups.iter().filter(|it| it.shared_as.is_none()).map(|it| it.key).collect()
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
