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

/// Target and name.
type Parent = (u32, &'static str);

#[derive(Default)]
pub struct Held {
    families: Vec<Family>,
}

impl Held {
    pub fn add(&mut self, parent: &Test, name: &str, verdict: &Verdict) {
        let index = self.position(parent).unwrap_or_else(|| {
            let parent = (parent.target, parent.name);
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
        let parent = (parent.target, parent.name);
        self.families.iter().position(|family| family.parent == parent)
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
