//! One TAP document, the whole or a subtest: its plan, and the numbers and names of its points.

use std::collections::HashSet;

use super::line::{Directive, Point};

/// How far points may run ahead of one that has yet to come.
const MOST_AHEAD: usize = 10_000;
const LONGEST_NAME: usize = 200;

#[derive(Clone)]
pub struct Reported {
    /// With the names of the subtests that it is in.
    pub name: String,
    /// The diagnostics, if it is `not ok`.
    pub failure: Option<String>,
    pub directive: Option<Directive>,
}

impl Reported {
    /// Whether it fails the program: `not ok` with no excuse, or a `TODO` that is `ok`.
    pub fn is_bad(&self) -> bool {
        match self.directive {
            None => self.failure.is_some(),
            Some(Directive::Todo(_)) => self.failure.is_none(),
            Some(Directive::Skip(_)) => false,
        }
    }
}

#[derive(Default)]
pub struct Document {
    pub plan: Option<u64>,
    /// Why the plan is empty.
    pub skip_reason: String,
    pub count: u64,
    /// The first thing that was wrong with it.
    pub flaw: Option<String>,
    /// From the latest `# Subtest:` comment.
    pub announced: Option<String>,
    /// A point that ends in `{`, whose subtest may follow it, as Perl's Test2 has it.
    pub opener: Option<Point>,
    /// A subtest's points wait for the point that names it, and may excuse it.
    pub held: Vec<Reported>,
    plan_is_last: bool,
    /// Every number up to this has come, and those in `ahead`.
    complete: u64,
    ahead: HashSet<u64>,
    names: HashSet<String>,
}

impl Document {
    pub fn add_error(&mut self, flaw: String) {
        self.flaw.get_or_insert(flaw);
    }

    pub fn set_plan(&mut self, count: u64, skip_reason: &str) {
        if self.plan.is_some() {
            return self.add_error("there is more than one plan".into());
        }
        (self.plan, self.skip_reason, self.plan_is_last) =
            (Some(count), skip_reason.into(), self.count > 0);
    }

    /// Counts a point, and gives its number. Only TAP 14 lets numbers come in any order.
    pub fn count(&mut self, number: Option<u64>, in_any_order: bool) -> u64 {
        self.count += 1;
        let (count, number) = (self.count, number.unwrap_or(self.count));
        if self.flaw.is_some() {
            return number;
        }
        if self.plan_is_last {
            self.add_error("the plan is neither before nor after all the points".into());
        } else if let Some(plan) = self.plan.filter(|&plan| number > plan) {
            self.add_error(format!("point {number} is outside the plan 1..{plan}"));
        } else if number == self.complete + 1 {
            self.complete += 1;
            while !self.ahead.is_empty() && self.ahead.remove(&(self.complete + 1)) {
                self.complete += 1;
            }
        } else if !(in_any_order && self.ahead.len() < MOST_AHEAD)
            || number <= self.complete
            || !self.ahead.insert(number)
        {
            self.add_error(format!("point {count} is numbered {number}, out of sequence"));
        }
        number
    }

    /// A name that no other point here has.
    pub fn name(&mut self, mut description: String, number: u64) -> String {
        if description.len() > LONGEST_NAME {
            description = description.chars().take(LONGEST_NAME).collect();
        }
        let usable = !description.is_empty() && !self.names.contains(&description);
        self.claim(if usable { description } else { number.to_string() })
    }

    /// Descriptions may look like numbers, or like the names of a subtest's points.
    pub fn claim(&mut self, mut name: String) -> String {
        while !self.names.insert(name.clone()) {
            name += &format!(" #{}", self.count);
        }
        name
    }

    /// What is wrong with it, now that it has ended.
    pub fn final_error(&mut self) -> Option<String> {
        let Self { count, complete, .. } = *self;
        self.flaw.take().or_else(|| match self.plan {
            None if count == 0 => Some("there is no plan, and no test point".into()),
            None => Some(format!("there is no plan, and the last point is number {count}")),
            Some(plan) if plan != count => Some(format!("the plan is 1..{plan}, but {count} ran")),
            Some(plan) => (complete < plan).then(|| format!("point {} never came", complete + 1)),
        })
    }
}
