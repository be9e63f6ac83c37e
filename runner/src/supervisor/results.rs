//! Every result passes through here, once, on its way to reports and history.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::binary::{Binary, PendingHistory};
use super::rounds::Rounds;
use super::running::Rerun;
use super::thread_panics;
use super::timeline::Timeline;
use crate::event::{Event, FAILURE_CODE, PassedPanic, Stop, Summary};
use crate::excerpt;
use crate::leak::keep_reachable;
use crate::model::{
    Annotations, Attempt, Ending, Failure, Policy, Source, Test, ThreadPanic, Verdict,
};
use crate::options::RunOptions;
use crate::report::{Reports, history};

/// A failure's message is cut down to this, or to `--max-output` if that is more.
const LONG_MESSAGE: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Waiting,
    /// Its result is known without running it.
    Decided,
    Begun,
    /// Waits for another try.
    Again,
    Done,
}

/// The death of a worker that was traced to no test.
pub struct Unexplained {
    pub target: u32,
    /// The name of the failed entry that reports it, unless a suspect dies in the same way.
    pub name: String,
    pub failure: Failure,
    pub output: Vec<u8>,
    /// The ranks of those that have yet to run alone.
    pub suspects: Vec<usize>,
}

pub struct Results {
    pub tests: &'static [Test],
    /// For each binary.
    pub policies: Vec<Policy>,
    /// Judge every test as libtest would, whatever its annotations.
    pub plain: bool,
    /// For each binary, what ended its last shared worker that died.
    pub last_deaths: Vec<Option<String>>,
    /// In a trial, the rank of the test that it is about, and then its result. Nothing is retried.
    pub subject: Option<(usize, Option<Verdict>)>,
    stages: Vec<Stage>,
    rounds: Option<Rounds>,
    timeline: Timeline,
    /// By rank, so that each can be reported in its place among the tests that run.
    decided: VecDeque<(usize, Attempt)>,
    earlier: HashMap<usize, Vec<Attempt>>,
    /// By rank, the tests that a death cut short, until they begin again.
    reruns: HashMap<usize, Rerun>,
    unexplained: Vec<Unexplained>,
    /// The binary and the name of each failure outside any test.
    strays: HashSet<(u32, String)>,
    /// For each binary, its name and when it last had a worker. Empty if there is only one.
    activity: Vec<(String, Option<Instant>)>,
    longest_message: usize,
    /// The binary and the name of each test that a thread's panic has been reported for.
    panicked: HashSet<(u32, Option<&'static str>)>,
    /// For each binary.
    histories: Vec<Option<PendingHistory>>,
    reports: Reports,
    summary: Summary,
    failure_limit: Option<usize>,
    began: Instant,
}

impl Results {
    pub fn new(
        tests: &'static [Test],
        binaries: &mut [Binary],
        reports: Reports,
        options: &RunOptions,
        workers: usize,
        filtered_out: usize,
    ) -> Self {
        let mut stages = vec![Stage::Waiting; tests.len()];
        let mut decided = VecDeque::new();
        let mut rank = 0;
        while rank < tests.len() {
            let test = &tests[rank];
            if let Some(attempt) = binaries[test.target as usize].decided_result(test, options) {
                stages[rank] = Stage::Decided;
                decided.push_back((rank, attempt));
            }
            rank += 1;
        }
        let idle = |binary: &Binary| (binary.program.config.settings.target.id(), None);
        Self {
            tests,
            policies: binaries.iter().map(|binary| binary.policy.clone()).collect(),
            plain: false,
            last_deaths: vec![None; binaries.len()],
            subject: None,
            stages,
            rounds: options.repeat.map(|repeat| Rounds::new(repeat, tests, decided.clone())),
            timeline: Timeline::new(tests.len(), workers),
            decided,
            earlier: HashMap::new(),
            reruns: HashMap::new(),
            unexplained: Vec::new(),
            strays: HashSet::new(),
            panicked: HashSet::new(),
            activity: binaries.iter().filter(|_| binaries.len() > 1).map(idle).collect(),
            longest_message: options.max_output.unwrap_or_default().max(LONG_MESSAGE),
            histories: binaries.iter_mut().map(|binary| binary.pending_history.take()).collect(),
            reports,
            summary: Summary { filtered_out, ..Summary::default() },
            failure_limit: options.failure_limit(),
            began: Instant::now(),
        }
    }

    fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn policy_of(&self, rank: usize) -> &Policy {
        &self.policies[self.tests[rank].target as usize]
    }

    /// Those of `ranks` that still have to run.
    pub fn waiting(&self, ranks: Range<usize>) -> Vec<usize> {
        let (mut waiting, stages) = (Vec::with_capacity(ranks.len()), self.stages.as_slice());
        let mut rank = ranks.start;
        while rank < ranks.end {
            if let Stage::Waiting | Stage::Again = stages[rank] {
                waiting.push(rank);
            }
            rank += 1;
        }
        waiting
    }

    pub fn begin(&mut self, rank: usize) {
        self.report_decided(rank);
        if let Stage::Waiting = self.stages[rank] {
            self.timeline.begin(rank);
        }
        if let Stage::Waiting | Stage::Decided =
            std::mem::replace(&mut self.stages[rank], Stage::Begun)
        {
            self.reports.event(&Event::Started(&self.tests[rank]));
        }
    }

    fn report_decided(&mut self, before: usize) {
        while !self.decided.is_empty() && self.decided[0].0 < before {
            let Some((rank, attempt)) = self.decided.pop_front() else { return };
            self.begin(rank);
            let verdict =
                Verdict::new(Annotations::none(), attempt, Vec::new(), self.policy_of(rank));
            self.finish(rank, &verdict);
        }
    }

    /// Takes the result of one try. Returns whether the test is to be tried again.
    pub fn conclude(&mut self, rank: usize, annotations: &Annotations, attempt: Attempt) -> bool {
        if !self.unexplained.is_empty() {
            self.judge_suspect(rank, &attempt);
        }
        let annotations = if self.plain { Annotations::none() } else { annotations };
        let earlier = if self.earlier.is_empty() { None } else { self.earlier.remove(&rank) };
        let policy = self.policy_of(rank);
        let mut verdict = Verdict::new(annotations, attempt, earlier.unwrap_or_default(), policy);
        if let Ending::Failed(failure) | Ending::SetupFailed(failure) = &mut verdict.attempt.ending
        {
            excerpt::shorten(&mut failure.message, self.longest_message);
        }
        let is_retried = verdict.deserves_retry(annotations, policy)
            && !self.is_stopped()
            && !self.plain
            && self.subject.is_none();
        self.timeline.end(rank, is_retried || verdict.went_wrong());
        if !is_retried {
            self.finish(rank, &verdict);
            return false;
        }
        self.reports.event(&Event::Retrying { test: &self.tests[rank], verdict: &verdict });
        let Verdict { mut earlier, attempt, .. } = verdict;
        earlier.push(attempt);
        self.earlier.insert(rank, earlier);
        self.stages[rank] = Stage::Again;
        true
    }

    /// The death of its process cut the test short, and it will run again as if for the first time.
    pub fn restart(&mut self, rank: usize, rerun: Rerun) {
        self.reruns.insert(rank, rerun);
        self.stages[rank] = Stage::Again;
        self.reports.event(&Event::Restarting(&self.tests[rank]));
    }

    pub fn is_restarted(&self, rank: usize) -> bool {
        self.reruns.contains_key(&rank)
    }

    pub fn take_rerun(&mut self, rank: usize) -> Option<Rerun> {
        if self.reruns.is_empty() { None } else { self.reruns.remove(&rank) }
    }

    /// Fails the run for this death, now or once all its suspects have been cleared.
    pub fn investigate(&mut self, death: Unexplained) {
        if death.suspects.is_empty() {
            self.stray(death.target, &death.name, Ending::Failed(death.failure), death.output);
        } else {
            self.unexplained.push(death);
        }
    }

    fn judge_suspect(&mut self, rank: usize, alone: &Attempt) {
        let causes = [alone.ending.failure(), alone.teardown.as_deref()];
        for mut death in std::mem::take(&mut self.unexplained) {
            let is_culprit = death.suspects.contains(&rank)
                && causes.iter().flatten().any(|failure| failure.cause == death.failure.cause);
            if is_culprit {
                let cause = format!("the crash of `{}`", self.tests[rank].name);
                self.last_deaths[death.target as usize] = Some(cause);
            } else {
                death.suspects.retain(|&suspect| suspect != rank);
                self.investigate(death);
            }
        }
    }

    pub fn note_activity(&mut self, binary: usize, now: Instant) {
        if let Some((_, last)) = self.activity.get_mut(binary) {
            *last = Some(now);
        }
    }

    /// A note on the other binaries that were running beside a test which began then.
    pub fn overlap(&self, rank: usize, began: Instant) -> Option<String> {
        const MOST_NAMED: usize = 3;
        let own = self.tests[rank].target as usize;
        let others = self.activity.iter().enumerate();
        let others = others.filter(|(index, (_, last))| *index != own && *last >= Some(began));
        let names: Vec<&str> = others.map(|(_, (name, _))| &**name).collect();
        let more = if names.len() > MOST_NAMED { " and others" } else { "" };
        let named = names[..names.len().min(MOST_NAMED)].join(", ");
        (!names.is_empty()).then(|| {
            format!("this ran beside {named}{more}; --serial-targets runs one binary at a time")
        })
    }

    fn finish(&mut self, rank: usize, verdict: &Verdict) {
        self.stages[rank] = Stage::Done;
        let test = &self.tests[rank];
        let is_recorded = match &mut self.rounds {
            Some(rounds) => rounds.add(rank, verdict),
            None => true,
        };
        if let Some((subject, result)) = &mut self.subject
            && *subject == rank
        {
            *result = Some(verdict.clone());
        }
        if is_recorded && let Some(pending_history) = &mut self.histories[test.target as usize] {
            pending_history.recording.add(test, verdict, history::reason(test, verdict));
        }
        self.count(test, verdict);
    }

    /// For a test that may take this process with it: history calls it failed until told otherwise.
    pub fn presume_crash(&mut self, rank: usize) {
        let test = &self.tests[rank];
        if let Some(pending_history) = &mut self.histories[test.target as usize] {
            pending_history.recording.presume_crash(test);
        }
    }

    fn count(&mut self, test: &Test, verdict: &Verdict) {
        self.summary.tests.add(verdict);
        self.reports.event(&Event::Finished { test, verdict });
        if let Some(limit) = self.failure_limit
            && self.summary.tests.failed >= limit
        {
            self.stop(Some(if limit == 1 { Stop::FailFast } else { Stop::MaxFail }));
        }
    }

    /// Reports a subtest. Returns the failure that its parent inherits, if it is one.
    pub fn subtest(
        &mut self,
        parent: usize,
        name: &str,
        attempt: Attempt,
        annotations: Option<Box<Annotations>>,
    ) -> Option<Failure> {
        let annotations = annotations.as_deref().unwrap_or(Annotations::none());
        let verdict = Verdict::new(annotations, attempt, Vec::new(), self.policy_of(parent));
        self.summary.subtests.add(&verdict);
        self.reports.event(&Event::Subtest {
            parent: &self.tests[parent],
            name,
            verdict: &verdict,
        });
        verdict.fails_run().then(|| match verdict.failure() {
            Some(failure) => Failure {
                message: format!("subtest `{name}` failed: {}", failure.message),
                ..failure.clone()
            },
            None => Failure::new(format!("subtest `{name}` is {}", verdict.outcome)),
        })
    }

    /// Adds an entry for something that went wrong outside any test.
    pub fn stray(&mut self, target: u32, name: &str, ending: Ending, output: Vec<u8>) {
        let test = Test { source: Source::Harness, target, ..Test::named(name) };
        if ending.failure().is_some() {
            self.strays.insert((target, name.into()));
        }
        let attempt = Attempt { output, ..Attempt::new(ending) };
        self.reports.event(&Event::Started(&test));
        self.count(&test, &Verdict::new(test.annotations, attempt, Vec::new(), &Policy::default()));
    }

    /// Has the closing lines name a test that passed, though another of its threads panicked.
    pub fn passed_thread_panic(&mut self, rank: usize, panic: ThreadPanic) {
        let test = &self.tests[rank];
        if self.panicked.insert((test.target, Some(test.name))) {
            let passed = PassedPanic { test: Some(test), panic, is_late: false };
            self.summary.thread_panics.push(passed);
        }
    }

    /// Reports the panic of a thread whose test is over, or is not known.
    pub fn late_thread_panic(&mut self, target: u32, rank: Option<usize>, panic: &ThreadPanic) {
        let test = rank.map(|rank| &self.tests[rank]);
        if test.is_some_and(|test| thread_panics::are_expected(test.annotations))
            || !self.panicked.insert((target, test.map(|test| test.name)))
        {
            return;
        }
        if self.policies[target as usize].denies_thread_panics {
            let name = format!("thread left by {}", test.map_or("no test", |test| test.name));
            let ending = Ending::Failed(thread_panics::failure(panic));
            self.stray(target, &name.replace("::", "."), ending, Vec::new());
        } else {
            let late = PassedPanic { test, panic: panic.clone(), is_late: test.is_some() };
            self.summary.thread_panics.push(late);
        }
    }

    pub fn emit(&mut self, event: &Event) {
        self.reports.event(event);
    }

    pub fn count_replacement(&mut self, cause: &str) {
        match self.summary.replacements.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, count)) => *count += 1,
            None => self.summary.replacements.push((keep_reachable(cause.to_owned().leak()), 1)),
        }
    }

    /// The first reason stands, except that an interrupt outranks the rest.
    pub fn stop(&mut self, stop: Option<Stop>) {
        if self.summary.stop.is_none() || matches!(stop, Some(Stop::Signal(_))) {
            self.summary.stop = stop;
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.summary.stop.is_some()
    }

    pub fn is_interrupted(&self) -> bool {
        matches!(self.summary.stop, Some(Stop::Signal(_)))
    }

    /// The ending of a test that the stop cut short.
    pub fn cancellation(&self) -> Option<Ending> {
        self.summary.stop.map(Stop::ending)
    }

    /// Writes out the reports so far, and stops the run if they cannot be written.
    pub fn flush(&mut self) {
        self.timeline.tick();
        if self.reports.flush().is_err() {
            self.stop(Some(Stop::Broken));
        }
    }

    /// Has every test wait again, if `--repeat` wants another round. Returns whether it does.
    pub fn next_round(&mut self) -> bool {
        self.report_decided(usize::MAX);
        if !self.rounds.as_ref().is_some_and(|rounds| rounds.is_another_due(self.elapsed())) {
            return false;
        }
        self.end_round();
        self.flush();
        let Some(rounds) = self.rounds.as_mut().filter(|_| self.summary.stop.is_none()) else {
            return false;
        };
        rounds.number += 1;
        self.decided = rounds.decided.clone();
        self.stages.fill(Stage::Waiting);
        for (rank, _) in &self.decided {
            self.stages[*rank] = Stage::Decided;
        }
        self.last_deaths.fill(None);
        self.reports.event(&Event::RoundStarted(rounds.number));
        true
    }

    /// Gives every test that has no result one.
    fn end_round(&mut self) {
        self.timeline.end_round();
        self.report_decided(usize::MAX);
        for death in std::mem::take(&mut self.unexplained) {
            self.investigate(Unexplained { suspects: Vec::new(), ..death });
        }
        for rank in 0..self.tests.len() {
            if self.stages[rank] != Stage::Done {
                let lost = || Ending::failed("this test was lost, which is a bug in verdicts");
                let attempt = Attempt::new(self.cancellation().unwrap_or_else(lost));
                let earlier = self.earlier.remove(&rank).unwrap_or_default();
                self.begin(rank);
                let verdict =
                    Verdict::new(Annotations::none(), attempt, earlier, self.policy_of(rank));
                self.finish(rank, &verdict);
            }
        }
    }

    fn save_history(&mut self) {
        for (target, name) in &self.strays {
            if let Some(pending_history) = &mut self.histories[*target as usize] {
                pending_history.recording.involve_in(name);
            }
        }
        let histories = std::mem::take(&mut self.histories);
        for note in self.timeline.save(histories, self.tests, &self.policies) {
            self.reports.event(&Event::Note(&note));
        }
    }

    /// Gives every test that has no result one, closes the reports, and returns the exit code.
    pub fn close(mut self) -> i32 {
        self.end_round();
        self.save_history();
        if let Some(rounds) = self.rounds.take() {
            (self.summary.rounds, self.summary.rates) = (rounds.number, rounds.into_rates());
        }
        self.summary.elapsed = self.elapsed();
        self.reports.event(&Event::RunFinished(&self.summary));
        let code = self.summary.exit_code();
        match self.reports.close() {
            Ok(()) => code,
            Err(problem) => {
                let _ = writeln!(std::io::stderr(), "error: {problem}");
                if code == 0 { FAILURE_CODE } else { code }
            }
        }
    }
}
