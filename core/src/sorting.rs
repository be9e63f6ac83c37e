//! Stable sorts that share one copy of the standard library's.
//!
//! Each type and closure that is sorted directly, and each kind of `BTreeMap`, adds some 30 KB of
//! unoptimised code to the build of every user.

use std::cmp::Ordering;
use std::collections::HashMap;

/// Works out each key once.
pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    let mut keys = Vec::with_capacity(items.len());
    for item in &*items {
        keys.push(key(item));
    }
    let order = order(keys.len(), &|a, b| keys[a].cmp(&keys[b]));
    permute(order, &mut |a, b| items.swap(a, b));
}

pub fn sort<T: Ord>(items: &mut [T]) {
    let order = order(items.len(), &|a, b| items[a].cmp(&items[b]));
    permute(order, &mut |a, b| items.swap(a, b));
}

/// A map's entries, in order of key.
pub fn entries<K: Ord, V>(map: &HashMap<K, V>) -> Vec<(&K, &V)> {
    let mut entries = Vec::with_capacity(map.len());
    for entry in map {
        entries.push(entry);
    }
    sort_by_key(&mut entries, |entry| entry.0);
    entries
}

/// For each place, the index of the item that belongs there.
fn order(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|a, b| compare(*a, *b));
    order
}

fn permute(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut place = start;
        while order[place] != start {
            let source = std::mem::replace(&mut order[place], place);
            swap(place, source);
            place = source;
        }
        order[place] = place;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_standard_stable_sort() {
        let mut random = fastrand::Rng::with_seed(9);
        for length in 0..200 {
            let mut ours: Vec<(u8, u8)> =
                (0..length).map(|_| (random.u8(..9), random.u8(..))).collect();
            let mut standard = ours.clone();
            super::sort_by_key(&mut ours, |item| item.0);
            standard.sort_by_key(|item| item.0);
            assert_eq!(ours, standard);
            super::sort(&mut ours);
            standard.sort_unstable();
            assert_eq!(ours, standard);
        }
    }
}
