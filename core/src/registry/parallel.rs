//! serial_test's `#[parallel]`: beside each other, but never beside a serial test of their key.
//!
//! That needs only plain groups. Each parallel test has a group of its own, which all the key's
//! serial tests join.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::{Entry, RawAnnotation};
use crate::leak::keep_reachable;

/// A serial test takes a lock for each, so beyond this many the parallel tests share them.
const MOST_GROUPS: usize = 32;

#[derive(Default)]
struct Key {
    groups: Vec<&'static str>,
    /// The place in `groups` of each parallel test, by its entry's text.
    members: HashMap<&'static str, usize>,
}

fn keys() -> &'static HashMap<&'static str, Key> {
    static KEYS: OnceLock<HashMap<&'static str, Key>> = OnceLock::new();
    KEYS.get_or_init(|| {
        let mut keys = HashMap::<_, Key>::new();
        for entry in super::get().entries {
            for raw in entry.raw_annotations() {
                let RawAnnotation::Parallel(name) = *raw else { continue };
                let Key { groups, members } = keys.entry(name).or_default();
                members.insert(entry.text, members.len() % MOST_GROUPS);
                if groups.len() < MOST_GROUPS {
                    groups.push(keep_reachable(
                        format!("{name} (parallel {})", groups.len() + 1).leak(),
                    ));
                }
            }
        }
        keys
    })
}

/// The groups that this annotation of `entry` puts it in, besides any that it names.
pub fn implied_groups(entry: &Entry, raw: &RawAnnotation) -> &'static [&'static str] {
    match *raw {
        RawAnnotation::Serial(name, _) => keys().get(name).map_or(&[], |key| &key.groups),
        RawAnnotation::Parallel(name) => {
            let key = &keys()[name];
            std::slice::from_ref(&key.groups[key.members[entry.text]])
        }
        _ => &[],
    }
}
