//! Holds subtests until their parent ends, since only then is it known what they amount to.

use super::text;
use crate::model::{Attempt, Ending, Test, Verdict};

pub struct Subtest {
    /// Relative to its parent.
    pub name: String,
    pub verdict: Verdict,
}

struct Family {
    parent: Parent,
    children: Vec<Subtest>,
    bytes: usize,
}

/// Target, name and, under `--repeat`, where twins run side by side, the test's address.
type Parent = (u32, &'static str, usize);

pub struct Held {
    families: Vec<Family>,
    repeats: bool,
}

impl Held {
    pub fn new(repeats: bool) -> Self {
        Self { families: Vec::new(), repeats }
    }

    pub fn add(&mut self, parent: &Test, name: &str, verdict: &Verdict) {
        let index = self.position(parent).unwrap_or_else(|| {
            let parent = self.identify(parent);
            self.families.push(Family { parent, children: Vec::new(), bytes: 0 });
            self.families.len() - 1
        });
        let family = &mut self.families[index];
        let mut verdict = verdict.clone();
        family.bytes += shorten(&mut verdict.attempt, text::allowance(family.bytes));
        family.children.push(Subtest { name: name.to_owned(), verdict });
    }

    pub fn is_empty(&self) -> bool {
        self.families.is_empty()
    }

    /// Removes the subtests of the try that has just ended.
    pub fn take(&mut self, parent: &Test) -> Vec<Subtest> {
        match self.position(parent) {
            Some(index) => self.families.swap_remove(index).children,
            None => Vec::new(),
        }
    }

    fn position(&self, parent: &Test) -> Option<usize> {
        let parent = self.identify(parent);
        self.families.iter().position(|family| family.parent == parent)
    }

    fn identify(&self, test: &Test) -> Parent {
        (test.target, test.name, if self.repeats { std::ptr::from_ref(test).addr() } else { 0 })
    }
}

/// Cuts the texts of `attempt` to `limit`, and returns their size.
fn shorten(attempt: &mut Attempt, limit: usize) -> usize {
    if attempt.output.len() > limit {
        attempt.output = text::excerpt(&attempt.output, limit).into_owned().into_bytes();
    }
    let Ending::Failed(failure) = &mut attempt.ending else { return attempt.output.len() };
    if failure.message.len() > limit {
        failure.message = text::excerpt(failure.message.as_bytes(), limit).into_owned();
    }
    attempt.output.len() + failure.message.len()
}
