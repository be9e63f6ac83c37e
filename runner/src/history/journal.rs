//! The one file of a store that changes: its lock, its head, and the parts appended since the table.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use super::file::{PREAMBLE, Problem, past_preamble, put_frame, take_frame};
use super::reason::Reasons;
use crate::file_lock::{Access, FileLock};
use crate::model::Target;
use crate::wire::wire;

const NAME: &str = "journal";
/// A head is written to one page, so a kill cannot tear it.
const LONGEST_HEAD: usize = 4096;
/// A run that is suspended while it holds the lock must not stop the others for ever.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

/// Always of the same length in one store, so that it can be rewritten in place.
#[derive(Clone)]
pub struct Head {
    pub target: Target,
    pub profile: String,
    /// The number of the current table; 0 before the first.
    pub table: u64,
    pub table_bytes: usize,
    /// The length of the parts that follow. Anything beyond is a killed writer's.
    pub appended_bytes: usize,
    /// Rosters written since the table.
    pub new_rosters: usize,
    /// The latest build to record, and the roster of its native tests; 0 for none.
    pub build: u64,
    pub roster: u64,
}
wire!(struct Head {
    target, profile, table, table_bytes, appended_bytes, new_rosters, build, roster
});

/// What one process adds to a run.
pub struct Part {
    /// Parts with the same id make up one run.
    pub run_id: Option<String>,
    /// Since the Unix epoch.
    pub started: Duration,
    pub existing: Option<Existing>,
    /// Names and scores, in the order they came.
    pub results: Vec<(Cow<'static, str>, u64)>,
    pub reasons: Reasons,
}
wire!(struct Part { run_id, started, existing, results, reasons });

impl Part {
    pub fn new(run_id: Option<String>, started: Duration) -> Self {
        Self { run_id, started, existing: None, results: Vec::new(), reasons: Reasons::default() }
    }
}

/// The tests that there were during a run.
#[derive(Clone)]
pub struct Existing {
    pub rosters: Vec<u64>,
    /// Mounted suites that were not listed, in which any test may have existed.
    pub unlisted: Vec<String>,
}
wire!(struct Existing { rosters, unlisted });

impl Existing {
    /// Takes in what another process of the same run knew.
    pub fn absorb(&mut self, other: &Self) {
        for roster in &other.rosters {
            if !self.rosters.contains(roster) {
                self.rosters.push(*roster);
            }
        }
        self.unlisted.retain(|suite| other.unlisted.contains(suite));
    }

    pub fn may_hide(&self, name: &str) -> bool {
        self.unlisted.iter().any(|suite| crate::model::is_within(name, suite))
    }
}

/// The head and where it ends, unless the file is empty.
fn read_head(FileLock(file): &mut FileLock) -> Result<Option<(Head, usize)>, Problem> {
    let length = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    if length == 0 {
        return Ok(None);
    }
    let mut bytes = vec![0; length.min(LONGEST_HEAD)];
    file.read_exact(&mut bytes)?;
    let mut rest = past_preamble(&bytes)?;
    let head: Head = take_frame(&mut rest).ok_or(Problem::Damaged)?;
    let end = bytes.len() - rest.len();
    if head.appended_bytes > length - end { Err(Problem::Damaged) } else { Ok(Some((head, end))) }
}

/// Holds the store's lock for as long as it lives.
pub struct Journal {
    file: FileLock,
    pub head: Head,
    head_end: usize,
}

impl Journal {
    /// `None` if nothing has been recorded.
    pub fn open_to_read(folder: &Path) -> Result<Option<Self>, Problem> {
        let file = match File::open(folder.join(NAME)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let mut file = FileLock::new(file, Access::Shared, LOCK_TIMEOUT)?;
        Ok(read_head(&mut file)?.map(|(head, head_end)| Self { file, head, head_end }))
    }

    /// Starts a new store if there is none or its head is damaged, and says if it was.
    pub fn open_to_write(
        folder: &Path,
        target: &Target,
        profile: &str,
    ) -> Result<(Self, bool), Problem> {
        let mut file = FileLock::create(&folder.join(NAME), Access::Exclusive, LOCK_TIMEOUT)?;
        let damaged = match read_head(&mut file) {
            Ok(Some((head, head_end))) => return Ok((Self { file, head, head_end }, false)),
            Ok(None) => false,
            Err(Problem::Damaged) => true,
            Err(problem) => return Err(problem),
        };
        let head = Head {
            target: target.clone(),
            profile: profile.into(),
            table: 0,
            table_bytes: 0,
            appended_bytes: 0,
            new_rosters: 0,
            build: 0,
            roster: 0,
        };
        let mut journal = Self { file, head, head_end: 0 };
        journal.commit()?;
        Ok((journal, damaged))
    }

    /// The appended parts up to any damage, and whether that is all of them.
    pub fn parts(&mut self) -> io::Result<(Vec<Part>, bool)> {
        let mut bytes = vec![0; self.head.appended_bytes];
        self.file.0.seek(SeekFrom::Start(self.head_end as u64))?;
        self.file.0.read_exact(&mut bytes)?;
        let (mut rest, mut parts) = (bytes.as_slice(), Vec::new());
        while !rest.is_empty() {
            let Some(part) = take_frame(&mut rest) else { return Ok((parts, false)) };
            parts.push(part);
        }
        Ok((parts, true))
    }

    pub fn append(&mut self, part: &Part) -> io::Result<()> {
        let mut frame = Vec::new();
        put_frame(part, &mut frame);
        self.write_at(self.head_end + self.head.appended_bytes, &frame)?;
        self.head.appended_bytes += frame.len();
        self.commit()
    }

    /// Makes this table the current one, in place of the last and of all the parts.
    pub fn restart(&mut self, table: u64, table_bytes: usize) -> io::Result<()> {
        self.head =
            Head { table, table_bytes, appended_bytes: 0, new_rosters: 0, ..self.head.clone() };
        self.commit()?;
        self.file.0.set_len(self.head_end as u64)
    }

    fn commit(&mut self) -> io::Result<()> {
        let mut bytes = PREAMBLE.to_vec();
        put_frame(&self.head, &mut bytes);
        self.head_end = bytes.len();
        self.write_at(0, &bytes)
    }

    fn write_at(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        self.file.0.seek(SeekFrom::Start(offset as u64))?;
        self.file.0.write_all(bytes)
    }
}
