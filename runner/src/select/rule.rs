//! The conditions that a test can be held to: what each keeps, and how it explains itself.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::time::Duration;

use super::Candidate;
use super::expression::Expressions;
use super::names::Names;
use super::shard::Shards;
use crate::history::Past;
use crate::model::{Target, Test, is_within};
use crate::options::{MaxTime, Regex};
use crate::sorting;

pub enum Rule {
    Named(Names),
    NotNamed(Names),
    Under(String),
    Include(Expressions),
    Exclude(Expressions),
    Regex(Vec<Regex>),
    Ignored,
    Tagged(Vec<String>),
    Untagged(Vec<String>),
    Failed,
    NotRed,
    Within(MaxTime),
    Custom(Box<dyn Fn(&Candidate<'_>) -> bool>),
    Shard(Shards),
}

/// What a rule may know besides the test in hand.
pub struct RuleContext<'a> {
    tests: &'a [Test],
    target_id: String,
    past: &'a Past,
    listed: OnceCell<HashSet<&'static str>>,
    sorted_times: OnceCell<Vec<Duration>>,
}

impl<'a> RuleContext<'a> {
    pub fn new(tests: &'a [Test], target: &Target, past: &'a Past) -> Self {
        let (listed, sorted_times) = (OnceCell::new(), OnceCell::new());
        Self { tests, target_id: target.id(), past, listed, sorted_times }
    }

    fn is_listed(&self, name: &str) -> bool {
        self.listed.get_or_init(|| self.tests.iter().map(|test| test.name).collect()).contains(name)
    }

    /// A percentile is the nearest rank among the tests that have been timed.
    fn limit(&self, limit: MaxTime) -> Duration {
        let percent = match limit {
            MaxTime::Fixed(limit) => return limit,
            MaxTime::Percentile(percent) => percent,
        };
        let times = self.sorted_times.get_or_init(|| {
            let latest = self.tests.iter().filter_map(|test| self.past.latest(test));
            let mut times: Vec<_> = latest.filter(|it| it.is_timed()).map(|it| it.wall).collect();
            sorting::sort(&mut times);
            times
        });
        let rank = (percent * times.len() as f64 / 100.0).ceil() as usize;
        times.get(rank.saturating_sub(1)).copied().unwrap_or_default()
    }
}

impl Rule {
    pub fn needs_history(&self) -> bool {
        matches!(self, Rule::Failed | Rule::NotRed | Rule::Within(_) | Rule::Custom(_))
    }

    pub fn keeps(&self, test: &Test, context: &RuleContext<'_>) -> bool {
        let (past, annotations) = (context.past, test.annotations);
        match self {
            Rule::Named(names) => names.selecting(test, &|name| context.is_listed(name)).is_some(),
            Rule::NotNamed(names) => names.matching(test).is_none(),
            Rule::Under(node) => {
                is_within(test.name, node) || (test.may_branch && is_within(node, test.name))
            }
            Rule::Include(expressions) => expressions.selecting(test).is_some(),
            Rule::Exclude(expressions) => expressions.matching(test).is_none(),
            Rule::Regex(regexes) => first_regex(regexes, test).is_some(),
            Rule::Ignored => {
                annotations.ignore.is_some()
                    || annotations.skip.is_some()
                    || annotations.missing.is_some()
            }
            Rule::Tagged(tags) => first_tag(tags, test).is_some(),
            Rule::Untagged(tags) => first_tag(tags, test).is_none(),
            Rule::Failed => past.is_empty() || past.needs_rerun(test),
            Rule::NotRed => past.latest(test).is_none_or(|latest| !latest.is_red()),
            Rule::Within(limit) => {
                past.latest(test).is_none_or(|latest| latest.wall <= context.limit(*limit))
            }
            Rule::Custom(keep) => keep(&Candidate { test, past }),
            Rule::Shard(shards) => shards.holds(&context.target_id, test.name),
        }
    }

    pub fn might_keep_below(&self, mount: &Test) -> bool {
        match self {
            Rule::Named(names) => names.might_select_below(mount.name),
            Rule::NotNamed(names) => !names.match_all_below(mount.name),
            Rule::Under(node) => is_within(mount.name, node) || is_within(node, mount.name),
            Rule::Include(expressions) => expressions.might_match_below(mount.name),
            Rule::Exclude(expressions) => !expressions.match_all_below(mount.name),
            // A suite's tests inherit its tags, but may have any others of their own.
            Rule::Untagged(tags) => first_tag(tags, mount).is_none(),
            Rule::Tagged(_)
            | Rule::Regex(_)
            | Rule::Ignored
            | Rule::Failed
            | Rule::NotRed
            | Rule::Within(_)
            | Rule::Custom(_)
            | Rule::Shard(_) => true,
        }
    }

    /// The fact about the test that the decision rests on.
    pub fn finding(&self, test: &Test, context: &RuleContext<'_>) -> String {
        let matches = |found: Option<&str>| match found {
            Some(pattern) => format!("matches `{pattern}`"),
            None => "no match".into(),
        };
        let kept = || self.keeps(test, context);
        match (self, context.past.latest(test)) {
            (Rule::Named(names), _) => matches(names.selecting(test, &|it| context.is_listed(it))),
            (Rule::NotNamed(names), _) => matches(names.matching(test)),
            (Rule::Under(node), _) => matches(kept().then_some(node)),
            (Rule::Include(expressions), _) => matches(expressions.selecting(test)),
            (Rule::Exclude(expressions), _) => matches(expressions.matching(test)),
            (Rule::Regex(regexes), _) => matches(first_regex(regexes, test)),
            (Rule::Ignored, _) => if kept() { "is ignored" } else { "is not ignored" }.into(),
            (Rule::Tagged(tags) | Rule::Untagged(tags), _) => match first_tag(tags, test) {
                Some(tag) => format!("is tagged {tag}"),
                None => format!("is not tagged {}", tags.join(" or ")),
            },
            (Rule::Failed, _) if context.past.is_empty() => "the target has no history".into(),
            (Rule::Failed, None) if kept() => "its suite failed".into(),
            (Rule::Failed | Rule::NotRed | Rule::Within(_), None) => "has no history".into(),
            (Rule::Failed | Rule::NotRed, Some(latest)) => {
                let denied = latest.failed && !latest.outcome.is_failure();
                format!(
                    "was last {}{}",
                    latest.outcome,
                    if denied { ", and failed the run" } else { "" }
                )
            }
            (Rule::Within(limit), Some(latest)) => {
                format!("last took {:.1?}, of {:.1?} allowed", latest.wall, context.limit(*limit))
            }
            (Rule::Custom(_), _) => format!("the closure returned {}", kept()),
            (Rule::Shard(shards), _) => {
                format!("is in shard {}", shards.index_of(&context.target_id, test.name) + 1)
            }
        }
    }
}

fn first_regex<'a>(regexes: &'a [Regex], test: &Test) -> Option<&'a str> {
    regexes.iter().find(|regex| regex.is_match(test.name)).map(Regex::as_str)
}

fn first_tag<'a>(tags: &'a [String], test: &Test) -> Option<&'a String> {
    if test.annotations.is_plain() {
        return None;
    }
    tags.iter().find(|tag| test.annotations.has_tag(tag))
}
