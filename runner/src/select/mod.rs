//! Which tests a run is about.
//!
//! Every flag, and every [`Filter`] that a user makes, becomes a `Rule`. A test is selected if all
//! the rules keep it.

mod candidate;
mod expression;
mod filter;
mod names;
mod order;
mod prefix;
mod rule;
mod shard;
#[cfg(test)]
mod tests;
mod timings;
mod trie;

pub use candidate::Candidate;
use expression::Expressions;
pub use filter::Filter;
use names::Names;
pub use order::sort_by_name;
pub use prefix::strip_prefixes;
use rule::{Rule, RuleContext};
use shard::Shards;
pub use timings::Timings;

use crate::history::Past;
use crate::model::{Source, Target, Test};
use crate::options::{Ignored, MaxTime, SelectionOptions};

/// Hears whether each test was kept, and why.
pub type Explain<'a> = &'a mut dyn FnMut(&Test, bool, &str);

/// All the filters of a run.
pub struct Selection {
    /// Each with the flag that asked for it.
    rules: Vec<(&'static str, Rule)>,
}

impl Selection {
    /// Fails if the file of `--shard-timings` cannot be read.
    pub fn new(options: &SelectionOptions, filter: Option<Filter>) -> Result<Self, String> {
        let mut selection = Self::by_name(options);
        let mut add = |wanted: bool, flag, rule| {
            if wanted {
                selection.rules.push((flag, rule));
            }
        };
        add(!options.regexes.is_empty(), "--regex", Rule::Regex(options.regexes.clone()));
        add(options.ignored == Ignored::Only, "--ignored", Rule::Ignored);
        if options.exclude_should_panic {
            add(true, "--exclude-should-panic", Rule::Untagged(vec!["should_panic".into()]));
        }
        add(!options.tags.is_empty(), "--tag", Rule::Tagged(options.tags.clone()));
        add(!options.skip_tags.is_empty(), "--skip-tag", Rule::Untagged(options.skip_tags.clone()));
        add(options.only_failed, "--only-failed", Rule::Failed);
        add(options.skip_failed, "--skip-failed", Rule::NotRed);
        if let Some(limit) = options.max_time {
            add(true, "--max-time", Rule::Within(limit));
        }
        for rule in filter.map(|filter| filter.rules).unwrap_or_default() {
            add(true, "main!(filter)", rule);
        }
        if let Some(shard) = options.shard {
            let timings = options.shard_timings.as_deref().map(Timings::read).transpose()?;
            add(true, "--shard", Rule::Shard(Shards::new(shard, &timings.unwrap_or_default())));
        }
        Ok(selection)
    }

    /// Only the filters that need nothing but a name.
    pub fn by_name(options: &SelectionOptions) -> Self {
        let under = options.under.as_deref().map(|name| name.trim().trim_end_matches("::"));
        let rules = [
            ("name filter", Names::new(&options.filters, options.exact).map(Rule::Named)),
            ("--skip", Names::new(&options.skip, options.exact).map(Rule::NotNamed)),
            ("--under", under.filter(|name| !name.is_empty()).map(|name| Rule::Under(name.into()))),
            ("--include", Expressions::parse(&options.include).map(Rule::Include)),
            ("--exclude", Expressions::parse(&options.exclude).map(Rule::Exclude)),
        ];
        Self { rules: rules.into_iter().filter_map(|(flag, rule)| Some((flag, rule?))).collect() }
    }

    pub fn needs_history(&self) -> bool {
        self.rules.iter().any(|(_, rule)| rule.needs_history())
    }

    /// The name of a lone `--exact NAME`. Then [`Self::apply`] need only be given the test of that
    /// name and those above and below it.
    pub fn only_name(&self) -> Option<&str> {
        // A percentile is taken over all the tests.
        let ranks = |rule: &Rule| matches!(rule, Rule::Within(MaxTime::Percentile(_)));
        match self.rules.first() {
            Some((_, Rule::Named(names))) if !self.rules.iter().any(|(_, rule)| ranks(rule)) => {
                names.only_exact()
            }
            _ => None,
        }
    }

    /// False only if no test of this mounted suite could be selected.
    pub fn might_enter(&self, mount: &Test) -> bool {
        self.rules.iter().all(|(_, rule)| rule.might_keep_below(mount))
    }

    /// The selected tests, in the order given.
    pub fn apply(
        &self,
        mut tests: Vec<Test>,
        target: &Target,
        past: &Past,
        mut explain: Option<Explain<'_>>,
    ) -> Vec<Test> {
        if self.rules.is_empty() && explain.is_none() {
            return tests;
        }
        let context = RuleContext::new(&tests, target, past);
        let mut kept = Vec::with_capacity(tests.len());
        for test in &tests {
            let rejected_by = self.rejected_by(test, &context);
            if let Some(explain) = &mut explain {
                explain(test, rejected_by.is_none(), &self.reason(test, rejected_by, &context));
            }
            kept.push(rejected_by.is_none());
        }
        let mut kept = kept.into_iter();
        tests.retain(|_| matches!(kept.next(), Some(true)));
        tests
    }

    /// The first rule that drops the test.
    fn rejected_by(&self, test: &Test, context: &RuleContext<'_>) -> Option<&(&'static str, Rule)> {
        // A suite that failed to list may hold any test, so no filter can rule it out. Nor can a
        // shard: it may have failed on this machine alone, whose share would then be lost.
        let mut rest = if let Source::Harness = test.source { &[] } else { self.rules.as_slice() };
        while let [labelled @ (_, rule), tail @ ..] = rest {
            if !rule.keeps(test, context) {
                return Some(labelled);
            }
            rest = tail;
        }
        None
    }

    fn reason(
        &self,
        test: &Test,
        rejected_by: Option<&(&str, Rule)>,
        context: &RuleContext<'_>,
    ) -> String {
        let tell = |(flag, rule): &(&str, Rule)| format!("{flag}: {}", rule.finding(test, context));
        match rejected_by {
            Some(rule) => tell(rule),
            None if self.rules.is_empty() => "no filter".into(),
            None if test.source == Source::Harness => {
                "stands for tests that were not listed".into()
            }
            None => self.rules.iter().map(tell).collect::<Vec<_>>().join("; "),
        }
    }
}
