//! The files that `--changed` keeps. Losing one costs only time, so a damaged one counts as absent.

use std::fs;
use std::io;
use std::path::Path;

use verdicts_core::files;
use verdicts_core::wire::{Wire, to_bytes};

/// Goes up with any change to what the files hold, or to what a digest covers.
const FORMAT: &str = "verdicts --changed 1";

fn checksum(contents: &[u8]) -> [u8; blake3::OUT_LEN] {
    blake3::derive_key(FORMAT, contents)
}

pub fn load<T: Wire>(path: &Path) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    let (stated, mut contents) = bytes.split_first_chunk()?;
    (*stated == checksum(contents)).then(|| T::take(&mut contents))?
}

/// It does not wait for the disk, since the checksum shows what a power cut did.
pub fn save(path: &Path, value: &impl Wire) -> io::Result<()> {
    let contents = to_bytes(value);
    files::replace(path, &[&checksum(&contents)[..], &contents].concat(), false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_cut_short_or_altered_is_absent() {
        let folder = tempfile::tempdir().unwrap();
        let (path, value) = (folder.path().join("a/b"), vec![String::from("name")]);
        save(&path, &value).unwrap();
        assert_eq!(load(&path), Some(value));
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut altered = whole.clone();
            altered[at] ^= 1;
            for damaged in [&altered, &whole[..at]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(load::<Vec<String>>(&path), None);
            }
        }
    }
}
