//! Locates one target's history, and opens it for reading or recording.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::contents::Contents;
use super::file::Problem;
use super::journal::Journal;
use super::past::Past;
use crate::fingerprint::fingerprint;
use crate::model::Target;
use crate::wire::wire;

/// The history of one test target under one build profile.
#[derive(Clone)]
pub struct Store {
    pub(super) folder: PathBuf,
    pub target: Target,
    pub profile: String,
    /// Set by a reader, so that the next save repairs what an append would not notice.
    pub(super) seen_damaged: Arc<AtomicBool>,
}
wire!(struct Store { folder, target, profile, seen_damaged });

impl Store {
    /// Touches no file.
    pub fn new(directory: &Path, target: &Target, profile: &str) -> Self {
        // The fingerprint keeps apart what the readable part, or the file system, would confuse.
        let identity = format!("{} {profile}", target.id());
        let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '-' };
        let readable: String = identity.replace("::", "-").chars().map(plain).take(80).collect();
        let folder = directory.join(format!("{readable}-{:08x}", fingerprint(&identity) as u32));
        Self::at(folder, target.clone(), profile.into())
    }

    fn at(folder: PathBuf, target: Target, profile: String) -> Self {
        Self { folder, target, profile, seen_damaged: Arc::default() }
    }

    /// The stores in a directory, by target and profile, and a message for each that cannot be read.
    pub fn all_in(directory: &Path) -> (Vec<Self>, Vec<String>) {
        let (mut stores, mut problems) = (Vec::new(), Vec::new());
        for entry in std::fs::read_dir(directory).into_iter().flatten().flatten() {
            let folder = entry.path();
            match Journal::open_to_read(&folder) {
                Ok(Some(Journal { head, .. })) => {
                    stores.push(Self::at(folder, head.target, head.profile));
                }
                Err(problem) if folder.is_dir() => problems
                    .push(format!("cannot read the history in {}: {problem}", folder.display())),
                Ok(None) | Err(_) => {}
            }
        }
        crate::sorting::sort_by_key(&mut stores, |store| {
            (store.target.id(), store.profile.clone())
        });
        (stores, problems)
    }

    /// Nothing, unless the store reads whole: a partial past could hide a failure from
    /// `--only-failed`.
    pub fn past(&self) -> Past {
        match self.read() {
            Ok((contents, _)) if !contents.damaged => contents.past,
            Ok(_) => {
                self.seen_damaged.store(true, Ordering::Relaxed);
                Past::none()
            }
            Err(_) => Past::none(),
        }
    }

    /// The journal holds the lock, for those who go on to read the runs' files.
    pub(super) fn read(&self) -> Result<(Contents, Option<Journal>), Problem> {
        match Journal::open_to_read(&self.folder)? {
            Some(mut journal) => Ok((Contents::load(&self.folder, &mut journal)?, Some(journal))),
            None => Ok((Contents::empty(), None)),
        }
    }
}
