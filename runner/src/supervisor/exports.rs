//! The variables that per-run setups export, and which tests can share a process because of them.
//!
//! A process starts with its variables, since changing one under a running thread is unsound. So
//! scopes that give one variable different values need different queues.

use std::ffi::OsString;

use super::binary::Binary;
use crate::model::Test;
use crate::suites::entry_key;

pub type Variables = Vec<(OsString, OsString)>;

pub struct Exports {
    /// For each queue, its binary. Each binary's first queue has the binary's own index.
    pub binaries: Vec<usize>,
    /// For each queue.
    pub variables: Vec<Variables>,
    /// For each binary, the queue of each entry, as far as the last that has a variable.
    queues: Vec<Vec<usize>>,
}

impl Exports {
    /// Comes after the per-run setups.
    pub fn of(binaries: &[Binary]) -> Self {
        let mut exports = Self::none(binaries.len());
        for (index, binary) in binaries.iter().enumerate() {
            let values = &binary.program.config.settings.run_values;
            let mut wanted = Vec::<Variables>::new();
            for setup in &binary.run_setups {
                let texts = values.iter().find(|(key, _)| *key == setup.key);
                let texts = texts.and_then(|(_, texts)| texts.as_deref().ok()).unwrap_or_default();
                for (name, text) in setup.variables.iter().zip(texts.split_terminator('\0')) {
                    let Some(name) = name else { continue };
                    for &user in &setup.users {
                        wanted.resize(wanted.len().max(user as usize + 1), Vec::new());
                        wanted[user as usize].retain(|(hidden, _)| hidden != &**name);
                        wanted[user as usize].push((name.into(), text.into()));
                    }
                }
            }
            let mut queues = Vec::new();
            for variables in wanted {
                queues.push(exports.place(index, variables));
            }
            exports.queues.push(queues);
        }
        exports
    }

    fn none(binaries: usize) -> Self {
        let variables = vec![Vec::new(); binaries];
        Self { binaries: (0..binaries).collect(), variables, queues: Vec::new() }
    }

    /// Adds the variables to the first queue of the binary that they fit, and returns that queue.
    fn place(&mut self, binary: usize, mut wanted: Variables) -> usize {
        let clashes = |(name, value): &(OsString, OsString)| {
            wanted.iter().any(|(other, wanted)| other == name && wanted != value)
        };
        let fits = |&queue: &usize| {
            self.binaries[queue] == binary && !self.variables[queue].iter().any(clashes)
        };
        let queue = (binary..self.binaries.len()).find(fits).unwrap_or(self.binaries.len());
        if queue == self.binaries.len() {
            self.binaries.push(binary);
            self.variables.push(Vec::new());
        }
        wanted.retain(|variable| !self.variables[queue].contains(variable));
        self.variables[queue].append(&mut wanted);
        queue
    }

    pub fn queue_of(&self, test: &Test) -> usize {
        let own = test.target as usize;
        match entry_key(test.source, test.key) {
            Some(key) if (key as usize) < self.queues[own].len() => self.queues[own][key as usize],
            _ => own,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tests_that_disagree_are_kept_apart() {
        let variable = |name: &str, value: &str| vec![(name.into(), value.into())];
        let mut exports = Exports::none(1);
        let wanted = [
            variable("X", "1"),
            variable("X", "2"),
            variable("Y", "3"),
            variable("X", "1"),
            vec![],
        ];
        assert_eq!(wanted.clone().map(|variables| exports.place(0, variables)), [0, 1, 0, 0, 0]);
        assert_eq!(exports.variables, [[&wanted[0][..], &wanted[2]].concat(), wanted[1].clone()]);
    }
}
