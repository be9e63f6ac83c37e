//! libtest's order of tests: by the bytes of their names.
//!
//! The standard sort is instantiated unoptimised in a user's build, where its comparisons cost
//! more than running the tests. This is a radix sort of plain loops over slices, which make no
//! calls.

use crate::model::Test;

/// Up to this many, insertion beats counting.
const FEW: usize = 6;

#[derive(Clone, Copy)]
struct Item {
    name: &'static [u8],
    position: usize,
}

/// Sorts by name, keeping the order of equal names.
pub fn sort_by_name(tests: &mut [Test]) {
    let blank = vec![Item { name: &[], position: 0 }; tests.len()].into_boxed_slice();
    let (mut items, mut spare) = (blank.clone(), blank);
    let mut at = 0;
    while at < tests.len() {
        items[at] = Item { name: tests[at].name.as_bytes(), position: at };
        at += 1;
    }
    // Stretches still to be sorted, each with the number of bytes that its names share.
    let mut pending = vec![(0, tests.len(), 0)];
    while let Some((start, end, depth)) = pending.pop() {
        let items = &mut items[start..end];
        if items.len() <= FEW {
            insertion_sort(items, depth);
        } else {
            let depth = shared_length(items, depth);
            distribute(items, &mut spare, depth, &mut |from, to| {
                pending.push((start + from, start + to, depth + 1));
            });
        }
    }
    rearrange(tests, &mut items);
}

/// Where two names first differ, looking from `at` up to `limit`.
#[inline(always)]
fn first_difference(a: &[u8], b: &[u8], mut at: usize, mut limit: usize) -> usize {
    if b.len() < limit {
        limit = b.len();
    }
    while at < limit && a[at] == b[at] {
        at += 1;
    }
    at
}

fn shared_length(items: &[Item], known: usize) -> usize {
    let first = items[0].name;
    let (mut shared, mut at) = (first.len(), items.len() - 1);
    while at > 0 && shared > known {
        shared = first_difference(first, items[at].name, known, shared);
        at -= 1;
    }
    shared
}

/// 0 for a name that has ended, and else one more than its byte.
#[inline(always)]
fn bucket(name: &[u8], depth: usize) -> usize {
    if depth < name.len() { name[depth] as usize + 1 } else { 0 }
}

/// Orders the items by their byte at `depth`, and reports the stretches that are not yet sorted.
fn distribute(
    items: &mut [Item],
    spare: &mut [Item],
    depth: usize,
    unsorted: &mut dyn FnMut(usize, usize),
) {
    let mut places = [0; 257];
    let (mut lowest, mut highest, mut at) = (256, 0, 0);
    while at < items.len() {
        let bucket = bucket(items[at].name, depth);
        places[bucket] += 1;
        lowest = if bucket < lowest { bucket } else { lowest };
        highest = if bucket > highest { bucket } else { highest };
        spare[at] = items[at];
        at += 1;
    }
    let mut start = 0;
    while lowest <= highest {
        let count = places[lowest];
        if count > 1 && lowest > 0 {
            unsorted(start, start + count);
        }
        places[lowest] = start;
        start += count;
        lowest += 1;
    }
    at = 0;
    while at < items.len() {
        let place = &mut places[bucket(spare[at].name, depth)];
        items[*place] = spare[at];
        *place += 1;
        at += 1;
    }
}

fn insertion_sort(items: &mut [Item], depth: usize) {
    let mut next = 1;
    while next < items.len() {
        let (item, mut at) = (items[next], next);
        while at > 0 {
            let before = items[at - 1];
            let differs = first_difference(item.name, before.name, depth, item.name.len());
            if bucket(before.name, differs) <= bucket(item.name, differs) {
                break;
            }
            items[at] = before;
            at -= 1;
        }
        items[at] = item;
        next += 1;
    }
}

/// Moves each test to its item's place, one cycle of the permutation at a time.
fn rearrange(tests: &mut [Test], items: &mut [Item]) {
    let mut start = 0;
    while start < tests.len() {
        if items[start].position != start {
            // `replace` is a plain copy, where `swap` is an unoptimised loop over the bytes.
            let mut carried = tests[start].clone();
            let mut at = start;
            loop {
                let from = items[at].position;
                items[at].position = at;
                if from == start {
                    break;
                }
                let moved = std::mem::replace(&mut tests[from], carried);
                carried = std::mem::replace(&mut tests[at], moved);
                at = from;
            }
            tests[at] = carried;
        }
        start += 1;
    }
}
