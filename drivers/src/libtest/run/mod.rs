//! Runs a binary's selected tests in one process, and the rest in another if that one dies.

mod recovery;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::process::{End, Limits, watch};
use super::reporter::{Reporter, TestResult};
use super::{IGNORED, Libtest, selection};
use crate::case::{self, LibtestOptions};
use crate::driver::{Node, Recorder};
use crate::libtest_output::failure_of;
use crate::libtest_output::progress::{Progress, Status, Test};
use crate::model::{self, Cause, Ending, Failure};
use crate::subprocess::Running;

const THREADS: &str = "RUST_TEST_THREADS";
const OVERLAPPED: &str = "[written while other tests were running too]\n";
const AFTER_THE_TESTS: &str = "after its last test";
const DEFAULT_MAX_OUTPUT: usize = 1 << 20;
/// A pass is reported only after this long, in case it was a test's output that looked like one.
const CONFIRMATION: Duration = Duration::from_millis(250);
/// The least that start-up and exit get under `--timeout`, and a test that runs alone without it.
const SHORTEST_LIMIT: Duration = Duration::from_secs(60);
/// With no limit, a test is shown as running once nothing has ended for this long. That holds back
/// other results, so it waits longer while tests are still to start.
const STALLED_AT_THE_END: Duration = Duration::from_secs(1);
const STALLED: Duration = Duration::from_secs(30);

pub struct Execution<'a> {
    binary: &'a Libtest,
    settings: LibtestOptions,
    nodes: &'a [Node],
    reporter: Reporter<'a>,
    threads: usize,
    limits: Limits,
    /// Every name in libtest's order, and whether it is ignored.
    listing: Vec<(String, bool)>,
    /// What ended the last process, for the failures of the next.
    last_death: Option<String>,
    /// Failures that are no test's.
    unattributed: Vec<Failure>,
}

impl<'a> Execution<'a> {
    pub fn new(binary: &'a Libtest, nodes: &'a [Node], recorder: &'a mut Recorder) -> Self {
        let mut settings = case::libtest_options().cloned().unwrap_or_default();
        let mount = recorder.scope.annotations();
        let mut variables = binary.launcher.variables.iter();
        let own = variables.rfind(|(name, _)| name == THREADS).and_then(|it| it.1.parse().ok());
        let in_turn = !settings.shares || mount.exclusive || !mount.serial.is_empty();
        settings.threads =
            [settings.threads, own, in_turn.then_some(1)].into_iter().flatten().min();
        // A build script can set the variable for its package alone.
        let threads = (settings.threads.or_else(|| std::env::var(THREADS).ok()?.parse().ok()))
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let policy = &settings.policy;
        let limit = model::Limits::of(&mount, policy).wall;
        // A failure that is expected, or will be retried, may not stop the run.
        let may_go_on = mount.retries.unwrap_or(policy.retries) > 0
            || mount.xfail.is_some()
            || mount.flaky.is_some();
        let limits = Limits {
            test: limit,
            outside: limit.map(|limit| limit.max(policy.scale(SHORTEST_LIMIT))),
            fail_fast: settings.fail_fast && !may_go_on,
        };
        let reporter = Reporter::new(recorder, limit);
        let (listing, unattributed) = (Vec::new(), Vec::new());
        Self {
            binary,
            settings,
            nodes,
            reporter,
            threads,
            limits,
            listing,
            last_death: None,
            unattributed,
        }
    }

    /// `is_whole` says that `positions` are all the tests that are not ignored, in libtest's order.
    pub fn all(mut self, mut positions: Vec<usize>, mut is_whole: bool) {
        while !positions.is_empty() {
            let started = match std::mem::take(&mut is_whole) {
                true => self.start(&[], false).map(|program| (program, positions.len())),
                false => self.start_some(&mut positions),
            };
            let done = match started {
                Ok((program, count)) => self.follow(program, &positions[..count]),
                Err(ending) => Some(self.end_all(&positions, &ending, String::new())),
            };
            // The supervisor cancels the rest.
            let Some(done) = done else { break };
            positions.drain(..done);
        }
        for failure in self.unattributed {
            self.reporter.report_outside(failure);
        }
    }

    fn start(&self, selection: &[String], uncaptured: bool) -> Result<Running, Ending> {
        let LibtestOptions { threads, no_capture, show_output, .. } = self.settings;
        let mut command = self.binary.command(&[])?;
        command.args(selection).args((no_capture || uncaptured).then_some("--nocapture"));
        command.args(show_output.then_some("--show-output"));
        command.envs(threads.map(|threads| (THREADS, threads.to_string())));
        Running::start_merged(command)
    }

    /// Puts `positions` in libtest's order, and starts as many as the system lets a command name.
    fn start_some(&mut self, positions: &mut [usize]) -> Result<(Running, usize), Ending> {
        if let [only] = *positions {
            return self.start(&self.exactly(only), false).map(|program| (program, 1));
        }
        if self.listing.is_empty() {
            let ignored: HashSet<_> =
                self.binary.list(&["--list", "--ignored"])?.0.into_iter().collect();
            let names = self.binary.list(&["--list"])?.0.into_iter();
            self.listing = names.map(|name| (name.clone(), ignored.contains(&name))).collect();
        }
        let places: HashMap<_, usize> = self.listing.iter().map(|it| &*it.0).zip(0..).collect();
        crate::sorting::sort_by_key(positions, |&position| places.get(self.nodes[position].name()));
        let mut count = positions.len();
        loop {
            let selection = self.selection(&positions[..count]);
            match self.start(&selection, false) {
                Err(_) if count > 1 && !selection::fit(&selection) => count /= 2,
                started => return started.map(|program| (program, count)),
            }
        }
    }

    fn exactly(&self, position: usize) -> Vec<String> {
        let node = &self.nodes[position];
        let words =
            ["--exact", node.name()].into_iter().chain(is_ignored(node).then_some("--ignored"));
        words.map(String::from).collect()
    }

    fn selection(&self, positions: &[usize]) -> Vec<String> {
        let nodes = || positions.iter().map(|&position| &self.nodes[position]);
        let has = [false, true].map(|ignored| nodes().any(|node| is_ignored(node) == ignored));
        let flag = has[1].then_some(if has[0] { "--include-ignored" } else { "--ignored" });
        let listed = self.listing.iter().filter(|(_, ignored)| has[usize::from(*ignored)]);
        let all: Vec<_> = listed.map(|(name, _)| name.as_str()).collect();
        let list = |arguments: &[String]| {
            let words: Vec<_> = arguments.iter().map(String::as_str).chain(["--list"]).collect();
            self.binary.list(&words).map(|(names, _)| names).unwrap_or_default()
        };
        let mut arguments = if self.binary.launcher.arguments.is_empty() {
            selection::arguments(&all, &nodes().map(Node::name).collect(), &list)
        } else {
            // The user's own filters would widen any other form.
            ["--exact"].into_iter().chain(nodes().map(Node::name)).map(String::from).collect()
        };
        arguments.extend(flag.map(String::from));
        arguments
    }

    fn progress(&self, positions: &[usize]) -> Progress<'a> {
        let names: Vec<_> = positions.iter().map(|&position| self.nodes[position].name()).collect();
        let max_output = self.settings.max_output.unwrap_or(DEFAULT_MAX_OUTPUT);
        Progress::new(&names, self.threads, max_output, self.settings.no_capture)
    }

    /// Reports on the tests that the process starts, and says how many those are. `None` if the
    /// run is to stop.
    fn follow(&mut self, program: Running, positions: &[usize]) -> Option<usize> {
        let mut progress = self.progress(positions);
        let mut reported = vec![false; positions.len()];
        let end = watch(program, &mut progress, self.limits, &mut |progress| {
            self.report_progress(progress, positions, &mut reported);
        });
        let is_closed = matches!(end, End::Finished | End::FailedAtExit(_));
        if let (End::Died(death), 0) = (&end, progress.started) {
            let failure = Failure::new(format!("no test began: {}", death.message));
            let output = progress.outside.take();
            return Some(self.end_all(positions, &Ending::SetupFailed(failure), output));
        }

        let outside = progress.outside.take();
        let (mut without_output, mut suspects) = (Vec::new(), Vec::new());
        for ((test, &position), reported) in progress.tests.iter_mut().zip(positions).zip(reported)
        {
            match test.status {
                Status::Failed if reported && is_closed => self.contradict(test),
                _ if reported => {}
                Status::Waiting => {}
                Status::Running | Status::Unclear => suspects.push((position, test)),
                Status::Failed if !is_closed && !self.settings.no_capture => {
                    without_output.push((position, test));
                }
                Status::Passed | Status::Failed => self.report(position, test),
            }
        }
        for (position, test) in without_output {
            self.recover_output(position, test);
        }
        match end {
            End::Finished => {}
            End::FailedAtExit(failure) => self.blame_process(failure, AFTER_THE_TESTS, &outside),
            End::Died(death) => {
                self.find_culprit(death, suspects, positions.len() == 1, &outside);
                return Some(progress.started);
            }
            End::Stopped => return None,
        }
        Some(positions.len())
    }

    fn report_progress(
        &mut self,
        progress: &mut Progress,
        positions: &[usize],
        reported: &mut [bool],
    ) {
        // Under --show-output, a pass waits for its output.
        while let Some(&index) = progress.passes.front().filter(|_| !self.settings.show_output)
            && progress.now() > progress.tests[index].ended + CONFIRMATION
        {
            progress.passes.pop_front();
            let test = &mut progress.tests[index];
            if test.status == Status::Passed && !std::mem::replace(&mut reported[index], true) {
                self.report(positions[index], test);
            }
        }
        let stalled = if progress.started < positions.len() { STALLED } else { STALLED_AT_THE_END };
        if self.limits.test.is_some() {
            self.reporter.keep_alive();
        } else if !self.limits.fail_fast && progress.now() > progress.changed + stalled {
            progress
                .running
                .first()
                .inspect(|&&index| self.reporter.show_running(positions[index]));
        }
    }

    fn report(&mut self, position: usize, test: &mut Test) {
        let result = self.result(test, None);
        self.report_result(position, result);
    }

    fn report_result(&mut self, position: usize, mut result: TestResult) {
        if let Some(death) = &self.last_death {
            result = result.with_note(&format!("it ran in a new process, after {death}"));
        }
        self.reporter.report(position, result);
    }

    /// Takes the test's output. `death` is what it is blamed for, if anything.
    fn result(&self, test: &mut Test, death: Option<Failure>) -> TestResult {
        let (mut output, uncaptured) = (test.captured.take(), test.uncaptured.take());
        // libtest ends each test's output with a line break of its own.
        if output.ends_with('\n') {
            output.pop();
        }
        let ending = match death {
            Some(death) if death.cause == Cause::Timeout => Ending::TimedOut(death),
            Some(death) => Ending::Failed(death),
            None if test.status == Status::Passed => Ending::Passed,
            None => Ending::Failed(failure_of(test.name, &output, &uncaptured)),
        };
        if !uncaptured.is_empty() && !self.settings.no_capture {
            if !output.is_empty() && !output.ends_with('\n') {
                output.push('\n');
            }
            output += if test.overlapped { OVERLAPPED } else { "" };
            output += &uncaptured;
        }
        TestResult { ending, time: test.ended.saturating_sub(test.started), output }
    }

    /// Ends these tests alike, and returns their number. The first gets the output.
    fn end_all(&mut self, positions: &[usize], ending: &Ending, mut output: String) -> usize {
        for &position in positions {
            let (ending, output) = (ending.clone(), std::mem::take(&mut output));
            self.reporter.report(position, TestResult { ending, time: Duration::ZERO, output });
        }
        positions.len()
    }

    /// For a test that failed after it was reported as passed.
    fn contradict(&mut self, test: &mut Test) {
        let output = self.result(test, None).output;
        self.unattributed.push(Failure::new(format!(
            "`{}` failed, but other output imitated a pass for it first\n{}",
            test.name,
            output.trim_end()
        )));
    }

    fn blame_process(&mut self, mut failure: Failure, when: &str, output: &str) {
        failure.message = format!("{}, {when}\n{output}", failure.message);
        failure.message.truncate(failure.message.trim_end().len());
        self.unattributed.push(failure);
    }
}

fn is_ignored(node: &Node) -> bool {
    node.key & IGNORED != 0
}
