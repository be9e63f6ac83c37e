//! Which shard a test is in.
//!
//! That depends on its name and the timings file alone, never on which other tests there are, so
//! machines agree whatever their history, filters or platform.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::Timings;
use crate::fingerprint::{Index, fingerprint};
use crate::options::Shard;
use crate::sorting;

/// What running any test costs, so that those timed at zero are spread out too.
const OVERHEAD_MICROS: u64 = 20;

pub struct Shards {
    own: Shard,
    /// For each target, the shards of the tests that have timings.
    planned: HashMap<String, Index>,
}

impl Shards {
    /// Splits each target evenly by itself, since it may be run alone, then deals out its parts so
    /// that the sums over all targets are even too.
    pub fn new(own: Shard, timings: &Timings) -> Self {
        let tests = timings.targets.values().map(HashMap::len).sum();
        let count = (own.count as usize).min(tests);
        let mut splits: Vec<_> = sorting::entries(&timings.targets)
            .into_iter()
            .map(|(id, tests)| (id, split(tests, count)))
            .collect();
        sorting::sort_by_key(&mut splits, |(_, parts)| {
            Reverse(parts.first().map(|part| part.micros))
        });

        let mut loads: Vec<(u64, usize)> = (0..count).map(|shard| (0, shard)).collect();
        let mut planned = HashMap::new();
        for (id, parts) in splits {
            sorting::sort(&mut loads);
            let mut index = Index::with_capacity(timings.targets[id].len());
            for (part, (load, shard)) in parts.into_iter().zip(&mut loads) {
                *load = load.saturating_add(part.micros);
                for key in part.tests {
                    index.get_or_insert(key, *shard);
                }
            }
            planned.insert(id.clone(), index);
        }
        Self { own, planned }
    }

    /// Counted from 0.
    pub fn index_of(&self, target_id: &str, name: &str) -> u32 {
        let key = fingerprint(name);
        match self.planned.get(target_id).and_then(|index| index.get(key)) {
            Some(shard) => shard as u32,
            None => (key % self.own.count as u64) as u32,
        }
    }

    pub fn holds(&self, target_id: &str, name: &str) -> bool {
        self.index_of(target_id, name) == self.own.index
    }
}

#[derive(Clone, Default)]
struct Part {
    micros: u64,
    tests: Vec<u64>,
}

/// Gives each test, longest first, to the lightest part so far. Returns the heaviest part first.
fn split(tests: &HashMap<String, u64>, count: usize) -> Vec<Part> {
    let mut tests: Vec<(u64, u64)> =
        tests.iter().map(|(name, micros)| (*micros, fingerprint(name))).collect();
    sorting::sort(&mut tests);
    let mut parts = vec![Part::default(); count.min(tests.len())];
    let mut lightest: BinaryHeap<_> = (0..parts.len()).map(|at| Reverse((0, at))).collect();
    for (micros, key) in tests.into_iter().rev() {
        let Some(mut top) = lightest.peek_mut() else { break };
        let Reverse((load, at)) = &mut *top;
        let part = &mut parts[*at];
        part.micros = part.micros.saturating_add(micros).saturating_add(OVERHEAD_MICROS);
        part.tests.push(key);
        *load = part.micros;
    }
    sorting::sort_by_key(&mut parts, |part| Reverse(part.micros));
    parts
}
