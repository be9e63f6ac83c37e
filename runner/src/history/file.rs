//! What all of a store's files share: the version, checksums, and the ways reading them can fail.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fmt, iter};

use crate::fingerprint::{fingerprint_bytes, mix};
use crate::wire::Wire;

/// The first byte is the format's version. Every version keeps the rest, so that an older release
/// can tell a newer store from a damaged one.
pub const PREAMBLE: &[u8; 16] = b"\x02verdicts store\n";

pub enum Problem {
    Damaged,
    Newer(u8),
    /// Another process has held the lock for too long.
    Busy,
    Io(io::Error),
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::WouldBlock { Problem::Busy } else { Problem::Io(error) }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Problem::Damaged => formatter.write_str("it is damaged"),
            Problem::Newer(version) => {
                write!(formatter, "a newer release of verdicts wrote it, in format {version}")
            }
            Problem::Busy => formatter.write_str("another run keeps it locked"),
            Problem::Io(error) => error.fmt(formatter),
        }
    }
}

/// What follows the preamble.
pub fn past_preamble(bytes: &[u8]) -> Result<&[u8], Problem> {
    match bytes.split_first_chunk::<16>() {
        Some(([version @ 1..=u8::MAX, mark @ ..], rest)) if *mark == PREAMBLE[1..] => {
            if *version > PREAMBLE[0] { Err(Problem::Newer(*version)) } else { Ok(rest) }
        }
        _ => Err(Problem::Damaged),
    }
}

/// Appends a value behind its length and checksum.
pub fn put_frame(value: &impl Wire, out: &mut Vec<u8>) {
    let mut body = Vec::with_capacity(256);
    value.put(&mut body);
    (body.len(), fingerprint_bytes(&body)).put(out);
    out.extend_from_slice(&body);
}

pub fn take_frame<T: Wire>(input: &mut &[u8]) -> Option<T> {
    let (length, checksum) = <(usize, u64)>::take(input)?;
    let (mut body, rest) = input.split_at_checked(length)?;
    *input = rest;
    if fingerprint_bytes(body) == checksum { T::take(&mut body) } else { None }
}

/// A file that is written once, and never changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Block {
    Table(u64),
    Run(u64),
    Roster(u64),
}

/// The preamble, the number of words, and their checksum.
const BLOCK_HEAD: usize = 32;

impl Block {
    fn path(self, folder: &Path) -> PathBuf {
        folder.join(match self {
            Block::Table(number) => format!("table-{number:x}"),
            Block::Run(number) => format!("run-{number:x}"),
            Block::Roster(number) => format!("roster-{number:x}"),
        })
    }

    fn named(name: &str) -> Option<Self> {
        let (kind, number) = name.split_once('-')?;
        let number = u64::from_str_radix(number, 16).ok()?;
        match kind {
            "table" => Some(Block::Table(number)),
            "run" => Some(Block::Run(number)),
            "roster" => Some(Block::Roster(number)),
            _ => None,
        }
    }

    /// Whether it is there with this many words, and so was not cut short by a kill.
    pub fn is_whole(self, folder: &Path, words: usize) -> bool {
        fs::metadata(self.path(folder)).is_ok_and(|it| it.len() == (BLOCK_HEAD + words * 8) as u64)
    }

    /// Writes the words, then the pieces of `tail`. Returns the file's size.
    pub fn write(self, folder: &Path, words: &[u64], tail: &[&[u8]]) -> io::Result<usize> {
        let mut body = vec![0; words.len() * 8];
        let (chunks, _) = body.as_chunks_mut::<8>();
        let (mut checksum, mut at) = (1, 0);
        while at < words.len() {
            checksum = mix(checksum, words[at]);
            chunks[at] = words[at].to_le_bytes();
            at += 1;
        }
        let mut head = PREAMBLE.to_vec();
        (words.len(), checksum).put(&mut head);

        let (mut file, mut size) = (File::create(self.path(folder))?, 0);
        for piece in iter::once(&head[..]).chain([&body[..]]).chain(tail.iter().copied()) {
            file.write_all(piece)?;
            size += piece.len();
        }
        Ok(size)
    }

    /// The words, and the tail.
    pub fn read(self, folder: &Path) -> Result<(Vec<u64>, Vec<u8>), Problem> {
        let bytes = fs::read(self.path(folder)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Problem::Damaged,
            _ => Problem::Io(error),
        })?;
        let mut rest = past_preamble(&bytes)?;
        let (count, expected) = <(usize, u64)>::take(&mut rest).ok_or(Problem::Damaged)?;
        let (body, tail) =
            rest.split_at_checked(count.saturating_mul(8)).ok_or(Problem::Damaged)?;
        let (chunks, _) = body.as_chunks::<8>();
        let mut words = vec![0; count].into_boxed_slice();
        let (mut checksum, mut at) = (1, 0);
        while at < count {
            words[at] = u64::from_le_bytes(chunks[at]);
            checksum = mix(checksum, words[at]);
            at += 1;
        }
        if checksum == expected { Ok((words.into(), tail.to_vec())) } else { Err(Problem::Damaged) }
    }

    /// Removes every block but these. What cannot be removed now is tried again next time.
    pub fn sweep(folder: &Path, keep: &[Block]) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let block = entry.file_name().to_str().and_then(Block::named);
            if block.is_some_and(|block| !keep.contains(&block)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
