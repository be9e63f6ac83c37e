//! The `--xml` file, which every test binary of one run adds to, and which is well-formed
//! whenever it is read.
//!
//! A writer holds a lock on the file, and replaces it by renaming. nextest starts a process for
//! each test, so there that would take quadratic time, and suites are appended in place instead.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::xml::{self, FOOTER, Suites, Totals};
use crate::file_lock::{Access, FileLock};
use crate::report::RunInfo;
use crate::{files, sys};

const SUITE_START: &str = "  <testsuite ";
const SUITE_END: &str = "  </testsuite>\n";
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

enum Destination {
    /// An ordinary file, with any links to it resolved.
    Shared(PathBuf),
    /// A device or pipe, which takes one whole document.
    Stream(File),
    /// Our own stdout. Opened again, a file behind it would have two positions.
    Stdout,
}

pub struct XmlFile {
    pub path: PathBuf,
    /// Whether nextest has run this test before, in this run.
    pub is_retry: bool,
    /// Whether other binaries may share the file, and [`Self::begin`] found none of them in it.
    pub is_first: bool,
    destination: Destination,
    run_id: Option<String>,
    in_place: bool,
    /// Suites in the file that ours will replace.
    superseded: Option<Suites>,
}

/// Where a file that belongs to this run has its suites.
struct Contents {
    totals: Totals,
    suites: Range<u64>,
}

impl XmlFile {
    pub fn open(path: &Path, run: &RunInfo, is_retry: bool) -> Result<Self, String> {
        let path = run.workspace_root.join(path);
        // A test that runs in this process may change the directory.
        let path = std::path::absolute(&path).unwrap_or(path);
        let destination = Destination::of(&path).map_err(|error| complaint(&path, error))?;
        let in_place = run.under_nextest && run.run_id.is_some();
        Ok(Self {
            path,
            is_retry,
            is_first: false,
            destination,
            run_id: run.run_id.clone(),
            in_place,
            superseded: None,
        })
    }

    /// Clears out any other run, and puts `unfinished` in until [`Self::save`]. Returns the size
    /// of what this run has written so far.
    pub fn begin(&mut self, unfinished: Suites) -> Result<usize, String> {
        let Destination::Shared(path) = &self.destination else { return Ok(0) };
        // In place, it would leave a gap for every test.
        let unfinished = if self.in_place { Suites::default() } else { unfinished };
        let size = self.add(path, &unfinished);
        self.superseded = Some(unfinished).filter(|suites| !suites.xml.is_empty());
        let size = size.map_err(|error| complaint(&self.path, error))?;
        self.is_first = size.is_none() && self.run_id.is_some();
        Ok(size.unwrap_or(0))
    }

    /// Adds suites of other targets, and leaves ours as they are.
    pub fn append(&mut self, suites: &Suites) -> Result<(), String> {
        let ours = self.superseded.take();
        let saved = self.save(suites);
        self.superseded = ours;
        saved.map(drop)
    }

    /// Finds the suite that holds the case starting with `opening`, for [`Self::save`] to remove.
    pub fn supersede(&mut self, opening: &str) -> Option<String> {
        let Destination::Shared(path) = &self.destination else { return None };
        self.is_retry = false;
        let FileLock(file) = &mut lock(path).ok()?;
        let contents = self.contents(file).ok()??;
        let (_, xml) = search_back(file, contents.suites, &|tail| {
            let case = tail.rfind(opening)?;
            let end = case + tail[case..].find(SUITE_END)? + SUITE_END.len();
            Some(tail[..case].rfind(SUITE_START)?..end)
        })
        .ok()??;
        self.superseded = Some(Suites { totals: Totals::read(&xml)?, xml: xml.clone() });
        Some(xml)
    }

    /// Returns the document if it belongs on stdout.
    pub fn save(&mut self, suites: &Suites) -> Result<Option<String>, String> {
        match &self.destination {
            Destination::Stdout => return Ok(Some(suites.document())),
            Destination::Stream(stream) => (&mut &*stream).write_all(suites.document().as_bytes()),
            Destination::Shared(path) => self.add(path, suites).map(drop),
        }
        .map(|()| None)
        .map_err(|error| complaint(&self.path, error))
    }

    /// Returns the size of the suites that were there, or `None` if the file was not this run's.
    fn add(&self, path: &Path, suites: &Suites) -> io::Result<Option<usize>> {
        let FileLock(file) = &mut lock(path)?;
        let contents = if self.run_id.is_none() { None } else { self.contents(file)? };
        let Some(Contents { mut totals, suites: present }) = contents else {
            return replace(path, file, &[&self.header(suites.totals), &suites.xml, FOOTER])
                .map(|()| None);
        };
        let size = (present.end - present.start) as usize;
        let mut gap = present.end..present.end;
        if let Some(old) = &self.superseded
            && let Some((start, _)) = search_back(file, present.clone(), &|tail| {
                tail.rfind(&old.xml).map(|start| start..start + old.xml.len())
            })?
        {
            gap = start..start + old.xml.len() as u64;
            totals.remove(old.totals);
        }
        totals.add(suites.totals);
        if !self.in_place {
            let before = read_text(file, present.start..gap.start)?;
            let after = read_text(file, gap.end..present.end)?;
            replace(path, file, &[&self.header(totals), &before, &after, &suites.xml, FOOTER])?;
        } else if !suites.xml.is_empty() {
            // Blanks may follow the root, so a disk that fills up while they claim the room
            // leaves the file well-formed.
            write_at(file, present.end + FOOTER.len() as u64, &" ".repeat(suites.xml.len()))?;
            write_at(file, present.end, &(suites.xml.clone() + FOOTER))?;
            write_at(file, gap.start, &" ".repeat((gap.end - gap.start) as usize))?;
            write_at(file, 0, &self.header(totals))?;
        }
        Ok(Some(size))
    }

    fn header(&self, totals: Totals) -> String {
        xml::header(self.run_id.as_deref(), totals)
    }

    /// `None` if the file is another run's, or is not a whole report.
    fn contents(&self, file: &mut File) -> io::Result<Option<Contents>> {
        let (start, size) = (self.header(Totals::default()).len() as u64, file.metadata()?.len());
        let header = String::from_utf8_lossy(&read(file, 0..start.min(size))?).into_owned();
        let Some(totals) = Totals::read(&header).filter(|it| header == self.header(*it)) else {
            return Ok(None);
        };
        let footer = search_back(file, start..size, &|tail| tail.rfind(FOOTER).map(|at| at..at))?;
        Ok(footer.map(|(end, _)| Contents { totals, suites: start..end }))
    }
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        let (mut path, mut is_descriptor) = (path.to_owned(), false);
        for _ in 0..MOST_LINKS {
            if sys::names_stdout(&path) {
                return Ok(Self::Stdout);
            }
            is_descriptor = sys::names_descriptor(&path);
            match fs::read_link(&path) {
                Ok(target) if !is_descriptor => path = path.with_file_name(target),
                _ => break,
            }
        }
        if is_descriptor || fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            return OpenOptions::new().append(true).open(path).map(Self::Stream);
        }
        Ok(Self::Shared(path))
    }
}

fn complaint(path: &Path, error: io::Error) -> String {
    format!("cannot write the XML report {}: {error}", path.display())
}

fn lock(path: &Path) -> io::Result<FileLock> {
    let identity = |found: fs::Metadata| (found.len(), found.modified().ok(), found.created().ok());
    loop {
        let file = FileLock::create(path, Access::Exclusive, Duration::MAX)?;
        // The writer that we waited for may have put another file in this one's place.
        if fs::metadata(path).ok().map(identity) == Some(identity(file.0.metadata()?)) {
            return Ok(file);
        }
    }
}

fn replace(path: &Path, locked: &mut File, parts: &[&str]) -> io::Result<()> {
    let contents = parts.concat();
    match files::replace(path, contents.as_bytes(), false) {
        // The file is ours to write, but its folder is not. Or this is Windows, where only NTFS
        // replaces an open file, and only if everyone who has it open agrees.
        Err(error) if sys::is_refusal(&error) => {
            locked.set_len(0)?;
            locked.rewind()?;
            locked.write_all(contents.as_bytes())
        }
        renamed => renamed,
    }
}

/// Gives `find` ever longer tails of `range`, since what is sought is nearly always near the end.
/// Returns the position and text of what it found.
fn search_back(
    file: &mut File,
    range: Range<u64>,
    find: &dyn Fn(&str) -> Option<Range<usize>>,
) -> io::Result<Option<(u64, String)>> {
    let mut length = 256;
    loop {
        let start = range.end.saturating_sub(length).max(range.start);
        let bytes = read(file, start..range.end)?;
        let partial = bytes.iter().take_while(|byte| matches!(byte, 0x80..=0xbf)).count();
        let Ok(tail) = str::from_utf8(&bytes[partial..]) else { return Ok(None) };
        if let Some(found) = find(tail) {
            return Ok(Some((start + (partial + found.start) as u64, tail[found].to_owned())));
        }
        if start == range.start {
            return Ok(None);
        }
        length *= 8;
    }
}

fn read(file: &mut File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn read_text(file: &mut File, range: Range<u64>) -> io::Result<String> {
    String::from_utf8(read(file, range)?).map_err(io::Error::other)
}

fn write_at(file: &mut File, position: u64, text: &str) -> io::Result<()> {
    file.seek(SeekFrom::Start(position))?;
    file.write_all(text.as_bytes())
}
