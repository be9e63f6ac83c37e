//! Which defaults, setups and teardowns apply in a module.

use super::{Entry, Kind, Note, Per, Setup, Teardown};
use crate::sorting;

/// The setups and teardowns that share a module and a lifetime, each in the order written.
pub struct Level {
    pub module: &'static str,
    pub per: Per,
    pub setups: Vec<(&'static Entry, &'static Setup)>,
    pub teardowns: Vec<(&'static Entry, &'static Teardown)>,
}

pub struct Scopes {
    /// Innermost first.
    defaults: Vec<(&'static str, &'static [Note])>,
    /// In the order that they are set up: longest-lived first, and then outermost first.
    pub levels: Vec<Level>,
}

impl Scopes {
    pub fn new(mut entries: Vec<&'static Entry>) -> Self {
        let per = |entry: &Entry| match entry.kind {
            Kind::Setup(per, _) | Kind::Teardown(per, _) => Some(per),
            _ => None,
        };
        // A module's path sorts before those of the modules inside it.
        sorting::sort_by_key(&mut entries, |entry| (per(entry), entry.module(), entry.position()));

        let (mut defaults, mut levels) = (Vec::new(), Vec::<Level>::new());
        for entry in entries {
            let module = entry.module();
            let Some(per) = per(entry) else {
                defaults.push((module, entry.notes()));
                continue;
            };
            if levels.last().is_none_or(|last| (last.module, last.per) != (module, per)) {
                levels.push(Level { module, per, setups: Vec::new(), teardowns: Vec::new() });
            }
            match (entry.kind, levels.last_mut()) {
                (Kind::Setup(_, setup), Some(level)) => level.setups.push((entry, setup)),
                (Kind::Teardown(_, down), Some(level)) => level.teardowns.push((entry, down)),
                _ => {}
            }
        }
        defaults.reverse();
        Self { defaults, levels }
    }

    pub fn has_defaults(&self) -> bool {
        !self.defaults.is_empty()
    }

    /// The defaults that apply in `module`, the nearest first.
    pub fn defaults(&self, module: &str) -> impl Iterator<Item = &'static [Note]> {
        self.defaults.iter().filter(|(scope, _)| holds(scope, module)).map(|(_, notes)| *notes)
    }

    /// The indices of the levels that apply in `module`, in order.
    pub fn levels_of(&self, module: &str) -> Vec<usize> {
        (0..self.levels.len()).filter(|&index| holds(self.levels[index].module, module)).collect()
    }
}

fn holds(scope: &str, module: &str) -> bool {
    module.strip_prefix(scope).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}
