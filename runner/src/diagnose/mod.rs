//! `--diagnose`: finds out why a test failed, by running it again with different sets of other
//! tests.

mod search;

use std::time::{Duration, Instant};

use crate::event::{FAILURE_CODE, Stop, Summary};
use crate::history::{FailedRun, Span, Store, test_key};
use crate::model::{Source, Tally, Test, Verdict};
use crate::options::Options;
use crate::report::diagnosis::{Culprits, Diagnosis, Finding};
use crate::report::{self, Names};
use crate::supervisor::{self, Binary, Selected, Supervisor};
use search::{Bench, Evidence, Search, Suspects};

const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Returns the exit code, which is that of a failed run if the test failed here.
pub fn run(
    options: &Options,
    run: report::RunInfo,
    parts: Vec<(Binary, Selected)>,
    mut supervisor: Supervisor,
) -> Result<i32, String> {
    let (mut binaries, mut stores, mut tests) = (Vec::new(), Vec::new(), Vec::new());
    for (binary, selected) in parts {
        for test in selected.tests {
            if test.source != Source::Harness {
                tests.push(Test { target: binaries.len() as u32, ..test });
            }
        }
        binaries.push(binary);
        stores.push(selected.store);
    }
    let Some(test) = find(&options.diagnosed, &tests, &run, &stores)? else {
        let absence = format!("no test here is named `{}`", options.diagnosed);
        if !run.under_cargo {
            return Err(absence);
        }
        // Cargo stops at the first binary that fails, and a later one may have it.
        crate::sys::write_stderr((absence + "\n").as_bytes());
        return Ok(0);
    };

    let (own, mut options) = (test.target as usize, options.clone());
    let key = test_key(&run.targets[own], test.name);
    let recorded = stores[own].as_ref().and_then(Store::failed_run);
    let recorded =
        recorded.filter(|it| it.spans.iter().any(|span| span.test == key && span.failed));
    let is_recorded = recorded.is_some();
    let failed_run = recorded.unwrap_or_else(|| assumed_run(&options, &run, &tests, test));
    let (ran, place, suspects) = suspects(&failed_run, &run, &tests, key);
    for binary in &mut binaries {
        // A test that was killed for time would otherwise hang.
        binary.policy.timeout = binary.policy.timeout.or(failed_run.timeout);
        binary.program.config.settings.libtest.policy.timeout = binary.policy.timeout;
    }
    options.policy = binaries[own].policy.clone();

    let mut report = Diagnosis::open(&options, run)?;
    let limit = options.running.run_timeout.unwrap_or(TIME_LIMIT);
    report.begin(test, limit, is_recorded);
    supervisor.start_clock(Some(limit));
    let began = supervisor.now();
    let mut trials = Trials {
        supervisor,
        began,
        binaries,
        ran,
        place,
        report,
        failure: None,
        skip_reason: None,
    };
    let mut search = Search { bench: &mut trials, evidence: Evidence::default() };
    let (stop, evidence) = (search.run(&suspects).err(), search.evidence);
    trials.conclude(evidence, stop)
}

/// The test of this name, or else the one whose name holds it. Of several, the one that has failed.
fn find<'a>(
    name: &str,
    tests: &'a [Test],
    run: &report::RunInfo,
    stores: &[Option<Store>],
) -> Result<Option<&'a Test>, String> {
    let (names, mut found, mut is_exact) = (Names::new(run), Vec::new(), false);
    for test in tests {
        let shown = names.shown(test);
        if test.name == name || shown == name {
            found.truncate(if is_exact { found.len() } else { 0 });
            found.push(test);
            is_exact = true;
        } else if !is_exact && shown.contains(name) {
            found.push(test);
        }
    }
    // Cargo asks every binary, and a part of a name may fit other tests in each.
    let is_guess = run.under_cargo && !is_exact;
    if found.is_empty() || (found.len() == 1 && !is_guess) {
        return Ok(found.pop());
    }
    let mut failed = Vec::new();
    for store in stores.iter().flatten() {
        failed.append(&mut store.recent_failures());
    }
    let (count, examples) = (found.len(), [found[0], found[found.len() - 1]]);
    found.retain(|test| failed.contains(&test_key(&run.targets[test.target as usize], test.name)));
    match found[..] {
        [test] => Ok(Some(test)),
        [] if is_guess => Ok(None),
        _ => Err(format!(
            "`{name}` fits {count} tests, such as `{}`",
            examples.map(|test| names.shown(test)).join("` and `")
        )),
    }
}

/// Stands for a run that left no record: any of the target's tests may have overlapped it.
fn assumed_run(
    options: &Options,
    run: &report::RunInfo,
    tests: &[Test],
    failed: &Test,
) -> FailedRun {
    let mut spans = Vec::new();
    for test in tests {
        let is_run = test.annotations.ignore.is_none() && test.source != Source::DOCTESTS;
        if std::ptr::eq(test, failed) || (test.target == failed.target && is_run) {
            let test = test_key(&run.targets[test.target as usize], test.name);
            spans.push(Span { test, ..Span::default() });
        }
    }
    FailedRun { threads: supervisor::workers(&options.running), timeout: None, spans }
}

/// The tests of the failed run that still exist, in its order; the place among them of the one with
/// this key; and which of the others could have harmed it.
fn suspects<'a>(
    failed_run: &FailedRun,
    run: &report::RunInfo,
    tests: &'a [Test],
    key: u64,
) -> (Vec<&'a Test>, usize, Suspects) {
    let mut existing = std::collections::HashMap::new();
    for (index, test) in tests.iter().enumerate() {
        existing.insert(test_key(&run.targets[test.target as usize], test.name), index);
    }
    let own = failed_run.spans.iter().find(|span| span.test == key).expect("it has a span");
    let failed = &tests[existing[&key]];
    let (mut ran, mut place) = (Vec::new(), None);
    let mut suspects = Suspects { threads: failed_run.threads, ..Suspects::default() };
    for span in &failed_run.spans {
        let Some(test) = existing.get(&span.test).map(|&index| &tests[index]) else { continue };
        let number = ran.len();
        ran.push(test);
        if span.test == key {
            place = Some(number);
            continue;
        }
        let overlaps = failed_run.threads > 1 && span.overlaps(own);
        let is_earlier = test.target == failed.target
            && match failed.source {
                // libtest goes by name, whatever it is told.
                Source::FOREIGN => test.source == failed.source && test.name < failed.name,
                _ => place.is_none() || overlaps,
            };
        for (list, belongs) in [
            (&mut suspects.earlier, is_earlier),
            (&mut suspects.overlapping, overlaps),
            (&mut suspects.all, is_earlier || overlaps),
        ] {
            if belongs {
                list.push(number);
            }
        }
    }
    (ran, place.expect("it has a span"), suspects)
}

struct Trials<'a> {
    supervisor: Supervisor,
    began: Instant,
    binaries: Vec<Binary>,
    ran: Vec<&'a Test>,
    /// The index in `ran` of the test being diagnosed.
    place: usize,
    report: Diagnosis,
    failure: Option<Verdict>,
    /// Its result, if it is skipped or missing.
    skip_reason: Option<Verdict>,
}

impl<'a> Trials<'a> {
    /// These others and the test in question, as they are to start, and its position.
    fn line_up(&self, others: &[usize], threads: usize) -> (Vec<&'a Test>, usize) {
        let (mut tests, mut position) = (Vec::new(), 0);
        for &other in others {
            tests.push(self.ran[other]);
            position += usize::from(threads == 1 || other < self.place);
        }
        tests.insert(position, self.ran[self.place]);
        (tests, position)
    }

    fn conclude(mut self, evidence: Evidence, stop: Option<Stop>) -> Result<i32, String> {
        let (Evidence { alone, in_all, culprits, confirmed }, test) =
            (evidence, self.ran[self.place]);
        if let Some(Verdict { outcome, reason, .. }) = &self.skip_reason {
            self.report.abandon();
            let reason = reason.as_deref().unwrap_or("it gives no reason");
            return Err(format!("`{}` is {outcome} here: {reason}", test.name));
        }
        let culprits = culprits.map(|(others, threads)| Culprits {
            tests: self.line_up(&others, threads).0,
            threads,
            count: confirmed,
        });
        let (failure, elapsed) = (self.failure.as_ref(), self.elapsed());
        self.report.close(&Finding { test, alone, in_all, culprits, failure, stop, elapsed })?;
        let code = Summary { stop, ..Summary::default() }.exit_code();
        Ok(if code == 0 && in_all.failed > 0 { FAILURE_CODE } else { code })
    }
}

impl Bench for Trials<'_> {
    fn fails(&mut self, others: &[usize], threads: usize) -> Result<bool, Stop> {
        self.report.begin_run(others.len(), threads)?;
        let (line, position) = self.line_up(others, threads);
        let mut tests = Vec::with_capacity(line.len());
        for test in line {
            tests.push(test.clone());
        }
        let verdict =
            supervisor::trial(&mut self.supervisor, &self.binaries, tests, position, threads)?;
        if verdict.tally == Tally::Ignored && others.is_empty() {
            self.skip_reason = Some(verdict);
            return Err(Stop::Broken);
        }
        let failed = verdict.went_wrong();
        self.report.end_run(failed);
        if failed {
            self.failure = Some(verdict);
        }
        Ok(failed)
    }

    fn elapsed(&self) -> Duration {
        self.supervisor.now().saturating_duration_since(self.began)
    }
}
