//! What files hold, read again only when the system says that one may have changed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use verdicts_core::wire::{Wire, to_bytes, wire};

use super::mentions::Mentions;
use super::store;
use crate::sys;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digest(u64, u64);

impl Digest {
    pub fn of(value: &impl Wire) -> Self {
        blake3::hash(&to_bytes(value)).into()
    }

    pub fn of_text(text: &str) -> Self {
        blake3::hash(text.as_bytes()).into()
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        let words = hash.as_bytes().as_chunks().0;
        Self(u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]))
    }
}

impl Wire for Digest {
    fn put(&self, out: &mut Vec<u8>) {
        (self.0, self.1).put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(Self(u64::take(input)?, u64::take(input)?))
    }
}

/// No write leaves all of this as it was, even one that keeps the size and sets the time back.
#[derive(Clone, PartialEq)]
struct Version {
    changed: Duration,
    modified: Option<Duration>,
    identity: u64,
    size: u64,
}
wire!(struct Version { changed, modified, identity, size });

impl Version {
    /// `None` while a second write could still get the same timestamp, since the clock is coarse.
    fn settled(file: &Metadata) -> Option<Self> {
        let changed = sys::change_time(file)?;
        let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2_100 } else { 50 });
        let modified = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let version = Self { changed, modified, identity: sys::identity(file), size: file.len() };
        (UNIX_EPOCH.elapsed().ok()? > changed + tick).then_some(version)
    }
}

#[derive(Clone)]
pub struct Content {
    pub digest: Digest,
    pub mentions: Mentions,
}
wire!(struct Content { digest, mentions });

impl Content {
    fn other(what: &str) -> Self {
        Self { digest: Digest::of_text(what), mentions: Mentions::default() }
    }

    fn read(path: &Path, file: &Metadata) -> io::Result<Self> {
        let (mut hasher, mut mentions) = (blake3::Hasher::new(), Mentions::default());
        hasher.update(&[sys::is_executable(file).into(), file.permissions().readonly().into()]);
        if path.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read(path)?;
            mentions = Mentions::find(&source);
            hasher.update(&source);
        } else {
            hasher.update_reader(File::open(path)?)?;
        }
        Ok(Self { digest: hasher.finalize().into(), mentions })
    }
}

type Entry = (OsString, (Version, Content));

pub struct Digests {
    file: PathBuf,
    /// Each with whether this process has looked it up.
    known: HashMap<OsString, (Version, Content, bool)>,
    is_saved: bool,
}

impl Digests {
    /// `state_dir` is such as `target/verdicts`.
    pub fn load(state_dir: &Path) -> Self {
        let file = state_dir.join("digests");
        let entries = store::load::<Vec<Entry>>(&file).unwrap_or_default().into_iter();
        let known = entries.map(|(path, (version, content))| (path, (version, content, false)));
        Self { file, known: known.collect(), is_saved: true }
    }

    /// Follows links. What is no file, or cannot be read, has a digest that says so.
    pub fn content(&mut self, path: &Path) -> Content {
        let read = fs::metadata(path).and_then(|file| match file.is_file() {
            true => self.read(path, &file),
            // To open a named pipe would be to wait for its writer.
            false => Ok(Content::other(if file.is_dir() { "folder" } else { "special" })),
        });
        read.unwrap_or_else(|error| Content::other(&error.kind().to_string()))
    }

    fn read(&mut self, path: &Path, file: &Metadata) -> io::Result<Content> {
        let Some(version) = Version::settled(file) else { return Content::read(path, file) };
        if let Some((known, content, is_met)) = self.known.get_mut(path.as_os_str())
            && *known == version
        {
            *is_met = true;
            return Ok(content.clone());
        }
        let content = Content::read(path, file)?;
        self.known.insert(path.into(), (version, content.clone(), true));
        self.is_saved = false;
        Ok(content)
    }

    pub fn save(&mut self) {
        if std::mem::replace(&mut self.is_saved, true) {
            return;
        }
        self.known.retain(|path, (.., is_met)| *is_met || Path::new(path).exists());
        let entries = self.known.iter();
        let entries = entries.map(|(path, it)| (path.clone(), (it.0.clone(), it.1.clone())));
        let _ = store::save(&self.file, &entries.collect::<Vec<Entry>>());
    }
}
