//! Names as numbers, and a map from those numbers.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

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

/// A map from fingerprints to positions.
pub type Index = HashMap<u64, usize, BuildHasherDefault<Prehashed>>;

pub fn index_with_capacity(capacity: usize) -> Index {
    Index::with_capacity_and_hasher(capacity, BuildHasherDefault::new())
}

/// A fingerprint is a hash already, and hashing it again would double the cost of a lookup.
#[derive(Default)]
pub struct Prehashed(u64);

impl Hasher for Prehashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = mix(self.0, fingerprint_bytes(bytes));
    }

    fn write_u64(&mut self, fingerprint: u64) {
        self.0 = fingerprint;
    }

    fn finish(&self) -> u64 {
        self.0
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
}
