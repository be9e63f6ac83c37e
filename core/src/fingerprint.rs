//! Names as numbers, and a map from those numbers.
//!
//! `HashMap` is instantiated unoptimised in a user's build, where a lookup costs about a
//! microsecond: a third of all that the harness may spend on a test.

/// A 64-bit hash that stands for a name. Stores and shards depend on it, so it is the same on
/// every machine and must never change. It is never 0.
pub fn fingerprint(name: &str) -> u64 {
    fingerprint_bytes(name.as_bytes())
}

pub fn fingerprint_bytes(bytes: &[u8]) -> u64 {
    let mut hash = mix(0x243f_6a88_85a3_08d3, bytes.len() as u64);
    let mut rest = bytes;
    while let [a, b, c, d, e, f, g, h, tail @ ..] = rest {
        hash = mix(hash, u64::from_le_bytes([*a, *b, *c, *d, *e, *f, *g, *h]));
        rest = tail;
    }
    let mut last = 0;
    while let [byte, tail @ ..] = rest {
        last = last << 8 | *byte as u64;
        rest = tail;
    }
    match mix(mix(hash, last), 0) {
        0 => 1,
        hash => hash,
    }
}

/// Folds a word into a hash.
#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = ((hash ^ word) as u128).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product as u64 ^ (product >> 64) as u64
}

/// A map from fingerprints to small numbers, with open addressing.
pub struct Index {
    /// A power of two of them, at most half in use. A fingerprint of 0 marks a free one.
    keys: Box<[u64]>,
    values: Box<[u32]>,
    used: usize,
}

impl Index {
    pub fn with_capacity(capacity: usize) -> Self {
        let slots = (capacity * 2 + 1).next_power_of_two();
        Self { keys: vec![0; slots].into(), values: vec![0; slots].into(), used: 0 }
    }

    #[inline(always)]
    fn slot(&self, key: u64) -> usize {
        let mask = self.keys.len() - 1;
        let mut slot = key as usize & mask;
        while self.keys[slot] != key && self.keys[slot] != 0 {
            slot = (slot + 1) & mask;
        }
        slot
    }

    pub fn get(&self, key: u64) -> Option<usize> {
        let slot = self.slot(key);
        if self.keys[slot] == 0 { None } else { Some(self.values[slot] as usize) }
    }

    /// The value that `key` already has; if none, it now has `value`.
    pub fn get_or_insert(&mut self, key: u64, value: usize) -> Option<usize> {
        let slot = self.slot(key);
        if self.keys[slot] != 0 {
            return Some(self.values[slot] as usize);
        }
        self.keys[slot] = key;
        self.values[slot] = value as u32;
        self.used += 1;
        if self.used * 2 > self.keys.len() {
            self.reserve(self.used);
        }
        None
    }

    /// Makes room for `more` keys.
    pub fn reserve(&mut self, more: usize) {
        if (self.used + more) * 2 <= self.keys.len() {
            return;
        }
        let old = std::mem::replace(self, Self::with_capacity(self.used + more));
        for slot in 0..old.keys.len() {
            if old.keys[slot] != 0 {
                self.get_or_insert(old.keys[slot], old.values[slot] as usize);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn similar_names_have_different_fingerprints() {
        let names = (0..50_000).map(|n| format!("m{:06}::t{:06}", n / 200, n % 200));
        let names = names.chain((0..20).map(|n| "\0".repeat(n)));
        assert_eq!(names.map(|name| fingerprint(&name)).collect::<HashSet<_>>().len(), 50_020);
    }

    #[test]
    fn an_index_keeps_first_values_as_it_grows() {
        let key = |n: usize| fingerprint(&n.to_string());
        let mut index = Index::with_capacity(0);
        for n in 0..1000 {
            assert_eq!(index.get(key(n)), None);
            assert_eq!(index.get_or_insert(key(n), n), None);
        }
        for n in 0..1000 {
            assert_eq!(index.get_or_insert(key(n), 0), Some(n));
        }
    }
}
