//! JUnit XML that Jenkins' `junit-10.xsd` accepts.
//!
//! Each target is a `<testsuite>` named by its id. A test's `classname` is that id and its `name`
//! is libtest's, followed by ` (run 2)` and so on where it repeats. A subtest's `classname` is
//! `id/parent`. A case's own `<system-out>` starts with the line `outcome: XFAIL`; a case without
//! one is a PASS.
//!
//! No XML library writes this: the small ones escape wrongly, the sound ones add over a second to
//! every user's build, and all leave forbidden characters to their caller.

mod case;
mod file;
mod xml;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use self::case::Case;
pub use self::file::XmlFile;
pub use self::xml::Suites;
use self::xml::Totals;
use super::describe;
use super::subtests::Held;
use super::text::{self, put};
use crate::event::Event;
use crate::model::{Attempt, Ending, Failure, Policy, Source, Target, Test, Verdict};
use crate::options::{Options, Shard};

/// Each round of a stress run has the same tests and the same run id, so it needs its own suites.
pub fn suite_names(targets: &[Target], stress_round: Option<u32>) -> Vec<String> {
    let round = stress_round.map(|round| format!("@stress-{round}")).unwrap_or_default();
    targets.iter().map(|target| target.id() + &round).collect()
}

/// Tests that the same command runs, and whose results the report will not have.
pub struct Gap {
    pub target: Target,
    /// The name of the case that stands for them.
    pub name: &'static str,
    pub ending: Ending,
}

impl Gap {
    pub fn warning(&self) -> String {
        format!("the JUnit report is incomplete: {} {}", self.target.id(), self.name)
    }
}

/// Gives a name that was seen before a number.
#[derive(Default)]
struct Unique(HashMap<String, usize>);

impl Unique {
    fn name(&mut self, name: &str) -> String {
        let mut name = xml::escape_attribute(&text::inline(name));
        loop {
            let seen = self.0.entry(name.clone()).or_default();
            *seen += 1;
            if *seen == 1 {
                return name;
            }
            put!(name, " (run {seen})");
        }
    }
}

#[derive(Default)]
struct Suite {
    /// Escaped.
    id: String,
    /// What stands between a test's name and its time.
    after_name: String,
    cases: String,
    totals: Totals,
    skipped: usize,
    microseconds: u64,
    names: Unique,
}

pub struct Junit {
    suites: Vec<Suite>,
    subtests: Held,
    repeats: bool,
    show_output: bool,
    started: SystemTime,
    /// Bytes of text so far, with those that other binaries put in the same file.
    used: usize,
    pub file: Option<XmlFile>,
    pub project: Option<PathBuf>,
}

impl Junit {
    pub fn new(options: &Options, ids: &[String], file: Option<XmlFile>) -> Self {
        // `merge` can then tell whether it has every shard.
        let properties = options.selection.shard.map_or(String::new(), |Shard { index, count }| {
            let shard =
                format!(r#"<property name="verdicts.shard" value="{}/{count}"/>"#, index + 1);
            format!("    <properties>{shard}</properties>\n")
        });
        let suite = |id: &String| {
            let id = xml::escape_attribute(id);
            let after_name = format!(r#"" classname="{id}" time=""#);
            Suite { after_name, id, cases: properties.clone(), ..Suite::default() }
        };
        let repeats = options.running.repeat.is_some();
        Self {
            suites: ids.iter().map(suite).collect(),
            subtests: Held::default(),
            repeats,
            show_output: options.reports.show_output,
            started: SystemTime::now(),
            used: 0,
            file,
            project: None,
        }
    }

    /// Claims the file. Until `take_suites` is saved there it shows an error for each target, so
    /// that a run that is killed outright leaves a red report.
    pub fn begin(&mut self, options: &Options, ids: &[String]) -> Result<(), String> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let failure =
            Failure::new("the tests are still running, or were killed with their harness");
        let case = ("(unfinished run)", Ending::SetupFailed(failure));
        self.used = file.begin(Self::placeholders(options, ids, vec![case; ids.len()]))?;
        Ok(())
    }

    pub fn add_gaps(&mut self, options: &Options, gaps: &[Gap]) -> Result<(), String> {
        let Some(file) = self.file.as_mut().filter(|_| !gaps.is_empty()) else { return Ok(()) };
        let ids: Vec<_> = gaps.iter().map(|gap| gap.target.id()).collect();
        let cases = gaps.iter().map(|gap| (gap.name, gap.ending.clone())).collect();
        file.append(&Self::placeholders(options, &ids, cases))
    }

    /// A suite for each id, with one case.
    fn placeholders(options: &Options, ids: &[String], cases: Vec<(&str, Ending)>) -> Suites {
        let mut report = Self::new(options, ids, None);
        for (target, (name, ending)) in (0..).zip(cases) {
            let (test, attempt) = (Test { target, ..Test::named(name) }, Attempt::new(ending));
            let verdict = Verdict::new(test.annotations, attempt, Vec::new(), &Policy::default());
            report.finished(&test, &verdict);
        }
        report.take_suites(Duration::ZERO)
    }

    pub fn event(&mut self, event: &Event) {
        match *event {
            Event::Finished { test, verdict } => self.finished(test, verdict),
            Event::Unchanged(tests) => {
                let verdict = describe::unchanged();
                for test in tests {
                    self.finished(test, &verdict);
                }
            }
            Event::Subtest { parent, name, verdict } => self.subtests.add(parent, name, verdict),
            Event::Retrying { test, .. } | Event::Restarting(test) => {
                drop(self.subtests.take(test))
            }
            Event::Considered { .. }
            | Event::RunStarted { .. }
            | Event::RoundStarted(_)
            | Event::Started(_)
            | Event::StillRunning { .. }
            | Event::Tallied { .. }
            | Event::Note(_)
            | Event::RunFinished(_) => {}
        }
    }

    fn finished(&mut self, test: &Test, verdict: &Verdict) {
        let suite = &mut self.suites[test.target as usize];
        suite.microseconds += verdict.attempt.wall.as_micros() as u64;
        // Listed names differ already, and hashing each would cost more than all the rest.
        let numbered;
        let name =
            if self.repeats || matches!(test.source, Source::Harness) || !text::is_plain(test.name)
            {
                numbered = suite.names.name(test.name);
                &numbered
            } else {
                test.name
            };
        let start = suite.cases.len();
        suite.cases.push_str("    <testcase name=\"");
        suite.cases.push_str(name);
        suite.cases.push_str(&suite.after_name);
        let earlier_suite = match &mut self.file {
            Some(file) if file.is_retry => file.supersede(&suite.cases[start..]),
            _ => None,
        };
        let earlier_suite = earlier_suite.as_deref();
        let mut case = Case {
            verdict,
            excused: false,
            earlier_suite,
            show_output: self.show_output,
            project: self.project.as_deref(),
            limit: 0,
        };
        suite.finish_case(&mut case, &mut self.used);

        if self.subtests.is_empty() {
            return;
        }
        let mut names = Unique::default();
        for subtest in self.subtests.take(test) {
            let own = names.name(&subtest.name);
            put!(
                suite.cases,
                r#"    <testcase name="{name}::{own}" classname="{}/{name}" time=""#,
                suite.id
            );
            let excused = !verdict.fails_run();
            let mut case = Case { verdict: &subtest.verdict, excused, earlier_suite: None, ..case };
            suite.finish_case(&mut case, &mut self.used);
        }
    }

    /// The finished suites. One alone takes the run's time; of several, each adds up its tests'.
    pub fn take_suites(&mut self, elapsed: Duration) -> Suites {
        let mut all = Suites::default();
        let alone = self.suites.len() == 1;
        let started = humantime::format_rfc3339_seconds(self.started);
        for suite in std::mem::take(&mut self.suites) {
            let Suite { id, cases, totals, skipped, microseconds, .. } = suite;
            let time =
                if alone { elapsed } else { Duration::from_micros(microseconds) }.as_secs_f64();
            put!(
                all.xml,
                r#"  <testsuite name="{id}" {} skipped="{skipped}" "#,
                totals.attributes()
            );
            put!(all.xml, "time=\"{time:.3}\" timestamp=\"{started}\">\n{cases}  </testsuite>\n");
            all.totals.add(totals);
        }
        all
    }
}

impl Suite {
    /// Appends all from the case's time on.
    fn finish_case(&mut self, case: &mut Case, used: &mut usize) {
        let attempt = &case.verdict.attempt;
        self.totals.tests += 1;
        text::push_seconds(&mut self.cases, attempt.wall);
        if describe::is_plain_pass(case.verdict)
            && attempt.attachments.is_empty()
            && case.earlier_suite.is_none()
            && (!case.show_output || attempt.output.is_empty())
        {
            return self.cases.push_str("\"/>\n");
        }
        let start = self.cases.len();
        case.limit = text::allowance(*used);
        self.cases.push_str("\">\n");
        case.push(&mut self.cases, &mut self.totals, &mut self.skipped);
        self.cases.push_str("    </testcase>\n");
        *used += self.cases.len() - start;
    }
}
