//! The variables that per-run setups export, and which tests can share a process because of them.
//!
//! A process starts with its variables, since changing one under a running thread is unsound. So
//! scopes that give one variable different values need different queues.

use std::ffi::OsString;

use super::binary::Binary;
use crate::model::Test;

pub type Variables = Vec<(OsString, OsString)>;

pub struct Exports {
    /// For each queue, its binary. Each binary's first queue has the binary's own index.
    pub binaries: Vec<usize>,
    /// For each queue.
    pub variables: Vec<Variables>,
    /// The binary, the prefix of names and the queue of each scope, outer ones first.
    scopes: Vec<(usize, String, usize)>,
}

impl Exports {
    /// Comes after the per-run setups.
    pub fn of(binaries: &[Binary]) -> Self {
        let mut exports = Self::none(binaries.len());
        for (index, binary) in binaries.iter().enumerate() {
            let values = &binary.program.briefing.settings.run_values;
            let mut scopes = Vec::new();
            for setup in &binary.run_setups {
                let texts = values.iter().find(|(key, _)| *key == setup.key);
                let texts = texts.and_then(|(_, texts)| texts.as_deref().ok()).unwrap_or_default();
                let pairs = setup.variables.iter().zip(texts.split_terminator('\0'));
                let own =
                    pairs.filter_map(|(name, text)| Some((name.as_ref()?.into(), text.into())));
                scopes.push((setup.prefix.as_str(), own.collect()));
            }
            exports.add(index, &scopes);
        }
        exports
    }

    fn none(binaries: usize) -> Self {
        let variables = vec![Vec::new(); binaries];
        Self { binaries: (0..binaries).collect(), variables, scopes: Vec::new() }
    }

    fn add(&mut self, binary: usize, scopes: &[(&str, Variables)]) {
        for (prefix, _) in scopes {
            let mut wanted = Variables::new();
            let around = scopes.iter().filter(|(outer, _)| prefix.starts_with(outer));
            for (name, value) in around.flat_map(|(_, variables)| variables) {
                wanted.retain(|(hidden, _)| hidden != name);
                wanted.push((name.clone(), value.clone()));
            }
            let clashes = |(name, value): &(OsString, OsString)| {
                wanted.iter().any(|(other, wanted)| other == name && wanted != value)
            };
            let fits = |&queue: &usize| {
                self.binaries[queue] == binary && !self.variables[queue].iter().any(clashes)
            };
            let queue = (0..self.binaries.len()).find(fits).unwrap_or(self.binaries.len());
            if queue == self.binaries.len() {
                self.binaries.push(binary);
                self.variables.push(Vec::new());
            }
            wanted.retain(|variable| !self.variables[queue].contains(variable));
            self.variables[queue].append(&mut wanted);
            self.scopes.push((binary, (*prefix).into(), queue));
        }
    }

    pub fn queue_of(&self, test: &Test) -> usize {
        let own = test.target as usize;
        let holds = |(binary, prefix, _): &&(usize, String, usize)| {
            *binary == own && test.name.starts_with(prefix)
        };
        self.scopes.iter().rfind(holds).map_or(own, |&(.., queue)| queue)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_scopes_that_disagree_are_kept_apart() {
        let scope = |prefix, name: &str, value: &str| (prefix, vec![(name.into(), value.into())]);
        let mut exports = Exports::none(1);
        let scopes = [
            scope("a::", "X", "1"),
            scope("a::b::", "X", "2"),
            scope("c::", "Y", "3"),
            scope("d::", "X", "1"),
        ];
        exports.add(0, &scopes);
        let queues = ["t", "a::t", "a::b::t", "c::t", "d::t", "ab::t"]
            .map(|name| exports.queue_of(&Test::named(name)));
        assert_eq!(queues, [0, 0, 1, 0, 0, 0]);
        assert_eq!(
            exports.variables,
            [[&scopes[0].1[..], &scopes[2].1].concat(), scopes[1].1.clone()]
        );
    }
}
