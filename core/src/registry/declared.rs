//! How a test's raw annotations and its modules' defaults become [`Annotations`].

use std::mem::discriminant;
use std::time::Duration;

use super::{Entry, RawAnnotation, Time, When, parallel};
use crate::model::{Annotations, Mark};
use crate::sorting;

/// The annotations that hold for one test.
#[derive(Default)]
pub struct Declared(Vec<RawAnnotation>);

impl Declared {
    /// Adds those of `raw_annotations` that earlier ones do not override. One whose condition is false
    /// overrides too, which is how a test opts out of a default.
    pub fn add(&mut self, raw_annotations: &[RawAnnotation]) {
        for raw in raw_annotations {
            let overrides = |earlier: &RawAnnotation| match (earlier, raw) {
                (RawAnnotation::Tag(a), RawAnnotation::Tag(b))
                | (RawAnnotation::Serial(a, _), RawAnnotation::Serial(b, _))
                | (RawAnnotation::Parallel(a), RawAnnotation::Parallel(b)) => a == b,
                _ => discriminant(earlier) == discriminant(raw),
            };
            if !matches!(raw, RawAnnotation::Keeps(_)) && !self.0.iter().any(overrides) {
                self.0.push(*raw);
            }
        }
    }

    pub fn add_implied_groups(&mut self, entry: &Entry) {
        for at in 0..self.0.len() {
            for group in parallel::implied_groups(entry, &self.0[at]) {
                self.add(&[RawAnnotation::Serial(group, 1)]);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `Some` for a test that should panic, with the text that the panic must hold.
    pub fn expected_panic(&self) -> Option<Option<&'static str>> {
        self.0.iter().find_map(|raw| match raw {
            RawAnnotation::ShouldPanic(text) => Some(*text),
            _ => None,
        })
    }

    /// The annotations, as far as they are known without running any of the user's code.
    pub fn listed(&self) -> Annotations {
        self.resolve(false)
    }

    /// Runs conditions and computes durations, any of which may panic.
    pub fn evaluated(&self) -> Annotations {
        self.resolve(true)
    }

    fn resolve(&self, evaluate: bool) -> Annotations {
        let mut raw_annotations = self.0.clone();
        sorting::sort_by_key(&mut raw_annotations, |raw| match raw {
            RawAnnotation::Skip(_) => 0,
            RawAnnotation::Missing(_) => 1,
            _ => 2,
        });
        let mut resolver = Resolver { evaluate, put_off: false };
        let mut all = Annotations::new();
        for raw in raw_annotations {
            let will_not_run = !resolver.put_off && (all.skip.is_some() || all.missing.is_some());
            // The other conditions of a test that will not run may make no sense here.
            let mut idle = Resolver { evaluate: false, put_off: false };
            if will_not_run { &mut idle } else { &mut resolver }.apply(raw, &mut all);
        }
        all.unevaluated = resolver.put_off;
        all
    }
}

struct Resolver {
    evaluate: bool,
    /// Whether something was left unevaluated.
    put_off: bool,
}

impl Resolver {
    fn apply(&mut self, raw: RawAnnotation, all: &mut Annotations) {
        match raw {
            RawAnnotation::Skip(when) => all.skip = self.mark(when),
            RawAnnotation::Missing(when) => all.missing = self.mark(when),
            RawAnnotation::Xfail(when, expected) => {
                all.xfail = self.mark(when);
                all.xfail_expected = all.xfail.as_ref().and(expected).map(String::from);
            }
            RawAnnotation::Flaky(when, retries, delay) => {
                all.flaky = self.mark(when);
                all.retries = all.flaky.as_ref().and(retries);
                all.retry_delay = all.flaky.as_ref().and(delay).map(|time| self.duration(time));
            }
            RawAnnotation::Wip(when) => all.wip = self.mark(when),
            RawAnnotation::CpuMin(time) => all.cpu_min = Some(self.duration(time)),
            RawAnnotation::CpuMax(time) => all.cpu_max = Some(self.duration(time)),
            RawAnnotation::RealMax(time) => all.real_max = Some(self.duration(time)),
            RawAnnotation::Timeout(time) => all.timeout = Some(self.duration(time)),
            RawAnnotation::Tag(tag) => all.tags.push(tag.into()),
            RawAnnotation::Serial(group, max) => all.serial.push((group.into(), max)),
            RawAnnotation::Exclusive => all.exclusive = true,
            RawAnnotation::Isolate => all.isolate = true,
            RawAnnotation::MainThread => all.main_thread = true,
            RawAnnotation::ThreadPanics => all.thread_panics = true,
            RawAnnotation::Ignore(reason) => all.ignore = Some(Mark::because(reason)),
            RawAnnotation::ShouldPanic(_) => all.should_panic = true,
            RawAnnotation::Keeps(_) | RawAnnotation::Parallel(_) => {}
        }
    }

    fn mark(&mut self, when: When) -> Option<Mark> {
        self.put_off |= !self.evaluate && when.condition.is_some();
        let holds = !self.evaluate || when.condition.is_none_or(|condition| condition());
        holds.then(|| Mark::because(when.reason))
    }

    fn duration(&mut self, time: Time) -> Duration {
        match time {
            Time::Nanos(nanos) => Duration::from_nanos(nanos),
            Time::Computed(compute) if self.evaluate => compute(),
            Time::Computed(_) => {
                self.put_off = true;
                Duration::ZERO
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn when(condition: fn() -> bool) -> When {
        When { condition: Some(condition), reason: "" }
    }

    fn declared(own: &[RawAnnotation], defaults: &[RawAnnotation]) -> Declared {
        let mut declared = Declared::default();
        declared.add(own);
        declared.add(defaults);
        declared
    }

    #[test]
    fn a_false_condition_overrides_a_default_and_tags_add_up() {
        let own = [RawAnnotation::Flaky(when(|| false), Some(2), None), RawAnnotation::Tag("a")];
        let defaults = [
            RawAnnotation::Flaky(when(|| panic!()), Some(5), Some(Time::Nanos(1))),
            RawAnnotation::Tag("b"),
            RawAnnotation::Tag("a"),
        ];
        assert_eq!(declared(&own, &defaults).evaluated(), Annotations::new().tag("a").tag("b"));
    }

    #[test]
    fn listing_runs_nothing() {
        let raw_annotations = [
            RawAnnotation::Skip(when(|| panic!())),
            RawAnnotation::Timeout(Time::Computed(|| panic!())),
        ];
        let listed = declared(&raw_annotations, &[]).listed();
        assert!(listed.unevaluated && listed.skip.is_some());
    }

    #[test]
    fn a_skipped_test_has_no_other_condition_evaluated() {
        let others = [
            RawAnnotation::Xfail(when(|| panic!()), None),
            RawAnnotation::Missing(when(|| panic!())),
        ];
        let evaluated = declared(&others, &[RawAnnotation::Skip(when(|| true))]).evaluated();
        assert!(evaluated.skip.is_some() && !evaluated.unevaluated);

        let always = RawAnnotation::Skip(When { condition: None, reason: "" });
        assert!(!declared(&others, &[always]).listed().unevaluated);
    }
}
