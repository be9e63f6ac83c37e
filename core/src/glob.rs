//! Wildcard patterns over names that form a tree.

/// Whether `pattern` matches all of `name`, or all of it up to some `::`.
///
/// Only the latest `*` is ever widened, which loses no match and bounds the work by the product of
/// the two lengths.
pub fn matches_node(pattern: &str, name: &str) -> bool {
    let (mut pattern, mut name) = (pattern.as_bytes(), name.as_bytes());
    let mut latest_star = None;
    loop {
        match (pattern, name) {
            ([], [] | [b':', b':', ..]) | ([b'*'], _) => return true,
            ([b'*', rest @ ..], _) => {
                pattern = rest;
                latest_star = Some((pattern, name));
            }
            ([b'?', rest @ ..], [_, tail @ ..]) => (pattern, name) = (rest, next_character(tail)),
            ([wanted, rest @ ..], [byte, tail @ ..]) if *wanted == *byte => {
                (pattern, name) = (rest, tail);
            }
            _ => {
                let Some((after_star, [_, tail @ ..])) = latest_star else { return false };
                (pattern, name) = (after_star, next_character(tail));
                latest_star = Some((pattern, name));
            }
        }
    }
}

/// Skips the bytes that continue a UTF-8 character.
fn next_character(mut bytes: &[u8]) -> &[u8] {
    while let [0x80..0xc0, rest @ ..] = bytes {
        bytes = rest;
    }
    bytes
}
