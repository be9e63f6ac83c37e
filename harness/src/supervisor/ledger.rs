//! The run's books. Every result passes through here, once, on its way to reports and history.

use std::collections::{HashMap, VecDeque};
use std::io::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::binary::{Binary, Memory};
use super::output;
use crate::event::{Event, FAILURE_CODE, Stop, Summary};
use crate::lasting::lasting;
use crate::model::{Annotations, Attempt, Ending, Failure, Policy, Source, Test, Verdict};
use crate::options::RunOptions;
use crate::report::Reports;

/// A failure's message is cut down to this, or to `--max-output` if that is more.
const LONG_MESSAGE: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Waiting,
    /// Its result is known without running it.
    Foregone,
    Begun,
    /// Waits for another try.
    Again,
    Done,
}

pub struct Ledger {
    pub tests: &'static [Test],
    /// For each binary.
    pub policies: Vec<Policy>,
    /// Judge every test as libtest would, whatever its annotations.
    pub plain: bool,
    stages: Vec<Stage>,
    /// By rank, so that each can be reported in its place among the tests that run.
    foregone: VecDeque<(usize, Attempt)>,
    earlier: HashMap<usize, Vec<Attempt>>,
    /// By rank, crashes that may not have been the test's own, with their output.
    in_doubt: HashMap<usize, (Failure, Vec<u8>)>,
    longest_message: usize,
    /// For each binary.
    memories: Vec<Option<Memory>>,
    reports: Reports,
    summary: Summary,
    fail_fast: bool,
    began: Instant,
}

impl Ledger {
    pub fn new(
        tests: &'static [Test],
        binaries: &mut [Binary],
        reports: Reports,
        options: &RunOptions,
        filtered_out: usize,
    ) -> Self {
        let mut stages = vec![Stage::Waiting; tests.len()];
        let mut foregone = VecDeque::new();
        let mut rank = 0;
        while rank < tests.len() {
            let test = &tests[rank];
            if let Some(attempt) = foregone_result(test, &binaries[test.target as usize], options) {
                stages[rank] = Stage::Foregone;
                foregone.push_back((rank, attempt));
            }
            rank += 1;
        }
        Self {
            tests,
            policies: binaries.iter().map(|binary| binary.policy.clone()).collect(),
            plain: false,
            stages,
            foregone,
            earlier: HashMap::new(),
            in_doubt: HashMap::new(),
            longest_message: options.max_output.unwrap_or_default().max(LONG_MESSAGE),
            memories: binaries.iter_mut().map(|binary| binary.memory.take()).collect(),
            reports,
            summary: Summary { filtered_out, ..Summary::default() },
            fail_fast: options.fail_fast,
            began: Instant::now(),
        }
    }

    pub fn elapsed(&self) -> Duration {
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
        self.report_foregone(rank);
        if let Stage::Waiting | Stage::Foregone =
            std::mem::replace(&mut self.stages[rank], Stage::Begun)
        {
            self.reports.event(&Event::Started(&self.tests[rank]));
        }
    }

    fn report_foregone(&mut self, before: usize) {
        while !self.foregone.is_empty() && self.foregone[0].0 < before {
            let Some((rank, attempt)) = self.foregone.pop_front() else { return };
            self.begin(rank);
            let verdict =
                Verdict::new(Annotations::none(), attempt, Vec::new(), self.policy_of(rank));
            self.finish(rank, &verdict);
        }
    }

    /// Takes the result of one try. Returns whether the test is to be tried again.
    pub fn conclude(&mut self, rank: usize, annotations: &Annotations, attempt: Attempt) -> bool {
        if !self.in_doubt.is_empty() {
            self.resolve_doubt(rank, &attempt);
        }
        let annotations = if self.plain { Annotations::none() } else { annotations };
        let earlier = if self.earlier.is_empty() { None } else { self.earlier.remove(&rank) };
        let policy = self.policy_of(rank);
        let mut verdict = Verdict::new(annotations, attempt, earlier.unwrap_or_default(), policy);
        if let Ending::Failed(failure) | Ending::SetupFailed(failure) = &mut verdict.attempt.ending
        {
            output::shorten(&mut failure.message, self.longest_message);
        }
        if !verdict.deserves_retry(annotations, policy) || self.is_stopped() {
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

    /// Sets aside a crash on a thread that was not the test's. Its next try decides who is blamed.
    pub fn reserve_judgement(&mut self, rank: usize, death: Failure, output: Vec<u8>) {
        self.in_doubt.insert(rank, (death, output));
        self.stages[rank] = Stage::Again;
    }

    /// A crash that the test does not repeat by itself still fails the run, as under libtest.
    fn resolve_doubt(&mut self, rank: usize, afresh: &Attempt) {
        let Some((mut death, output)) = self.in_doubt.remove(&rank) else { return };
        if afresh.failure().is_none_or(|failure| failure.cause != death.cause) {
            let Test { name, target, .. } = self.tests[rank];
            death.message = format!(
                "{}, on another thread than that of `{name}`, which did not crash when run again \
                 in a fresh process. A thread that an earlier test left running is the likely cause",
                death.message
            );
            let name = format!("worker during {}", name.replace("::", "."));
            self.stray(target, &name, Ending::Failed(death), output);
        }
    }

    fn finish(&mut self, rank: usize, verdict: &Verdict) {
        self.stages[rank] = Stage::Done;
        let test = &self.tests[rank];
        if let Some(memory) = &mut self.memories[test.target as usize] {
            memory.recording.add(test, verdict);
        }
        self.count(test, verdict);
    }

    /// For a test that may take this process with it: history calls it failed until told otherwise.
    pub fn presume_crash(&mut self, rank: usize) {
        let test = &self.tests[rank];
        if let Some(memory) = &mut self.memories[test.target as usize] {
            memory.recording.presume_crash(test);
        }
    }

    fn count(&mut self, test: &Test, verdict: &Verdict) {
        self.summary.tests.add(verdict);
        self.reports.event(&Event::Finished { test, verdict });
        if self.fail_fast && verdict.fails_run() {
            self.stop(Some(Stop::FailFast));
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
        let attempt = Attempt { output, ..Attempt::new(ending) };
        self.reports.event(&Event::Started(&test));
        self.count(&test, &Verdict::new(test.annotations, attempt, Vec::new(), &Policy::default()));
    }

    pub fn tell(&mut self, event: &Event) {
        self.reports.event(event);
    }

    pub fn count_replacement(&mut self, cause: &str) {
        match self.summary.replacements.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, count)) => *count += 1,
            None => self.summary.replacements.push((lasting(cause.to_owned().leak()), 1)),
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

    /// The ending of a test that the stop cut short.
    pub fn cancellation(&self) -> Option<Ending> {
        self.summary.stop.map(Stop::ending)
    }

    /// Shows what has happened so far. With nobody to read it, there is no point in going on.
    pub fn flush(&mut self) {
        if self.reports.flush().is_err() {
            self.stop(Some(Stop::Broken));
        }
    }

    /// Gives every test that has no result one, closes the reports, and returns the exit code.
    pub fn close(mut self) -> i32 {
        self.report_foregone(usize::MAX);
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
        for note in self.memories.drain(..).flatten().filter_map(Memory::save) {
            self.reports.event(&Event::Note(&note));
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

/// The result of a test that needs no worker.
fn foregone_result(test: &Test, binary: &Binary, options: &RunOptions) -> Option<Attempt> {
    let annotations = test.annotations;
    let ending = match &annotations.ignore {
        _ if matches!(test.source, Source::Harness) => {
            return binary.foregone.get(test.key as usize).cloned();
        }
        Some(mark) if options.bench_only || !binary.program.briefing.run_ignored => {
            Ending::Skipped(mark.reason.clone().unwrap_or_default())
        }
        _ if options.bench_only => Ending::Skipped(String::new()),
        _ if annotations.is_plain() => return None,
        _ => annotations.excuse()?,
    };
    Some(Attempt::new(ending))
}
