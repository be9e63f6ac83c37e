//! Which defaults, setups and teardowns apply in a module.

use std::any::TypeId;

use super::{Entry, Kind, Per, RawAnnotation, Setup, Teardown, Wants};
use crate::sorting;

/// The setups and teardowns that share a module and a lifetime, each in the order written.
///
/// A level runs whole or not at all, so a lazy setup has one to itself and its teardowns.
pub struct Level {
    pub module: &'static str,
    pub per: Per,
    pub setups: Vec<(&'static Entry, &'static Setup)>,
    pub teardowns: Vec<(&'static Entry, &'static Teardown)>,
}

impl Level {
    /// The type of its value, if it is a lazy setup's.
    fn lazy_type(&self) -> Option<TypeId> {
        match self.setups[..] {
            [(_, setup)] if setup.is_lazy => Some((setup.gives)()[0]),
            _ => None,
        }
    }
}

pub struct Scopes {
    /// Innermost first.
    defaults: Vec<(&'static str, &'static [RawAnnotation])>,
    /// In the order that they are set up: longest-lived first, and then outermost first.
    pub levels: Vec<Level>,
    pub has_lazy: bool,
}

impl Scopes {
    pub fn new(mut entries: Vec<&'static Entry>) -> Self {
        let per = |entry: &Entry| match entry.kind {
            Kind::Setup(per, _) | Kind::Teardown(per, _) => Some(per),
            _ => None,
        };
        // A module's path sorts before those of the modules inside it.
        sorting::sort_by_key(&mut entries, |entry| (per(entry), entry.module(), entry.position()));

        let (mut defaults, mut levels, mut has_lazy) = (Vec::new(), Vec::<Level>::new(), false);
        for &entry in &entries {
            let module = entry.module();
            let Some(per) = per(entry) else {
                defaults.push((module, entry.raw_annotations()));
                continue;
            };
            let setup = if let Kind::Setup(_, setup) = entry.kind { Some(setup) } else { None };
            let joins = levels.last().is_some_and(|last| {
                let is_apart = match (last.setups.last(), setup) {
                    (Some((_, earlier)), Some(setup)) => earlier.is_lazy || setup.is_lazy,
                    _ => false,
                };
                (last.module, last.per) == (module, per) && !is_apart
            });
            if !joins {
                levels.push(Level { module, per, setups: Vec::new(), teardowns: Vec::new() });
            }
            if let (Some(setup), Some(level)) = (setup, levels.last_mut()) {
                level.setups.push((entry, setup));
                has_lazy |= setup.is_lazy;
            }
        }
        for entry in entries {
            if let Kind::Teardown(per, teardown) = entry.kind {
                let index = level_of_teardown(&levels, entry, per, teardown.wants);
                levels[index].teardowns.push((entry, teardown));
            }
        }
        defaults.reverse();
        Self { defaults, levels, has_lazy }
    }

    pub fn has_defaults(&self) -> bool {
        !self.defaults.is_empty()
    }

    /// The defaults that apply in `module`, the nearest first.
    pub fn defaults(&self, module: &str) -> impl Iterator<Item = &'static [RawAnnotation]> {
        self.defaults
            .iter()
            .filter(|(scope, _)| holds(scope, module))
            .map(|(_, raw_annotations)| *raw_annotations)
    }

    /// The indices of the levels that a test or a suite runs inside, in order.
    pub fn levels_of(&self, entry: &Entry) -> Vec<usize> {
        self.needed(entry.module(), entry.wants(), self.levels.len(), true)
    }

    /// Those that the level at `index` runs inside, and then that one.
    pub fn levels_up_to(&self, index: usize) -> Vec<usize> {
        let level = &self.levels[index];
        // One for the workspace must be the same in every binary, whatever else that links.
        self.needed(level.module, &[], index, level.per != Per::Workspace)
    }

    /// Goes from the level at `last`, if there is one, outwards, since a setup can take only what
    /// was made before it.
    fn needed(&self, module: &str, wants: Wants, last: usize, sees_workspace: bool) -> Vec<usize> {
        let (mut needed, mut wanted) = (Vec::new(), Vec::new());
        let want = |wanted: &mut Vec<TypeId>, wants: Wants| {
            for id in wants {
                wanted.push(id());
            }
        };
        if self.has_lazy {
            want(&mut wanted, wants);
        }
        for index in (0..self.levels.len().min(last + 1)).rev() {
            let level = &self.levels[index];
            if !(holds(level.module, module) || (sees_workspace && level.per == Per::Workspace)) {
                continue;
            }
            if self.has_lazy {
                if index != last && level.lazy_type().is_some_and(|id| !wanted.contains(&id)) {
                    continue;
                }
                for (_, teardown) in &level.teardowns {
                    want(&mut wanted, teardown.wants);
                }
                for (_, setup) in level.setups.iter().rev() {
                    wanted.retain(|id| *id != (setup.gives)()[0]);
                    want(&mut wanted, setup.wants);
                }
            }
            needed.insert(0, index);
        }
        needed
    }
}

/// That of the last setup whose value it takes, or else of the one written above it.
fn level_of_teardown(levels: &[Level], entry: &Entry, per: Per, wants: Wants) -> usize {
    let (mut by_value, mut above) = (None, None);
    for (index, level) in levels.iter().enumerate() {
        if (level.module, level.per) != (entry.module(), per) {
            continue;
        }
        above.get_or_insert(index);
        for (written, setup) in &level.setups {
            if wants.iter().any(|id| (setup.gives)().contains(&id())) {
                by_value = Some(index);
            }
            if written.position() < entry.position() {
                above = Some(index);
            }
        }
    }
    by_value.or(above).expect("its module has a level")
}

fn holds(scope: &str, module: &str) -> bool {
    module.strip_prefix(scope).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}
