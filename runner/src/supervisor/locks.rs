//! File locks that make `serial` and `exclusive` hold between binaries, and under nextest.
//!
//! Each run holds the run lock: shared for ordinary tests, and exclusive for an `exclusive` one. A
//! run that waits for exclusive access holds the entry lock, so that it is not starved. Each group
//! has a lock too. With a `max` it is shared, and a test also takes one of that many numbered
//! permits. If the folder cannot be written, or the file system has no locks, runs do not wait for
//! each other.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::file_lock::{Access, FileLock};
use crate::fingerprint::fingerprint;
use crate::{slot, sys};

const ENTRY_LOCK: &str = "gate";
const RUN_LOCK: &str = "room";

/// A name, and how many may run at once.
pub type Group = (String, usize);

pub struct Locks {
    directory: Option<PathBuf>,
    held: HashMap<String, FileLock>,
    access: Option<Access>,
    /// Whether a test started this run, and so may hold the locks and wait for it. Asked when first needed.
    is_nested: Option<bool>,
}

/// What keeps a test from starting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Busy {
    RunLock,
    /// The group at this position of those asked for.
    Group(usize),
}

impl Locks {
    pub fn new(directory: Option<PathBuf>) -> Self {
        Self { directory, held: HashMap::new(), access: None, is_nested: None }
    }

    /// Takes the run lock and all of `groups`, or none of the groups. Never waits.
    pub fn enter(&mut self, exclusive: bool, groups: &[&Group]) -> Result<(), Busy> {
        let wanted = if exclusive { Access::Exclusive } else { Access::Shared };
        if self.access != Some(wanted) {
            self.access = None;
            self.held.remove(RUN_LOCK);
            let entered = self.take(ENTRY_LOCK, wanted) && self.take(RUN_LOCK, wanted);
            if entered || !exclusive {
                self.held.remove(ENTRY_LOCK);
            }
            if !entered {
                return Err(Busy::RunLock);
            }
            self.access = Some(wanted);
        }
        for (position, group) in groups.iter().enumerate() {
            if !self.enter_group(group) {
                self.leave_groups(&groups[..position]);
                return Err(Busy::Group(position));
            }
        }
        Ok(())
    }

    fn enter_group(&mut self, (name, max): &Group) -> bool {
        let file = file_name(name);
        let has_permits = self.last_permit(&file).is_some();
        // This run already holds the group exclusively, or holds it and now needs it exclusively.
        if self.held.contains_key(&file) && (*max == 1 || !has_permits) {
            return false;
        }
        if *max == 1 {
            return self.take(&file, Access::Exclusive);
        }
        let entered = self.take(&file, Access::Shared)
            && (0..*max).any(|number| {
                let permit = format!("{file}-{number:010}");
                !self.held.contains_key(&permit) && self.take(&permit, Access::Exclusive)
            });
        if !entered && !has_permits {
            self.held.remove(&file);
        }
        entered
    }

    fn last_permit(&self, file: &str) -> Option<String> {
        self.held.keys().filter(|it| it.len() > file.len() && it.starts_with(file)).max().cloned()
    }

    pub fn is_free(&mut self, group: &Group) -> bool {
        let free = self.enter_group(group);
        if free {
            self.leave_groups(&[group]);
        }
        free
    }

    /// Permits are interchangeable, so this releases whichever is last.
    pub fn leave_groups(&mut self, groups: &[&Group]) {
        for (name, _) in groups {
            let file = file_name(name);
            if let Some(permit) = self.last_permit(&file) {
                self.held.remove(&permit);
            }
            if self.last_permit(&file).is_none() {
                self.held.remove(&file);
            }
        }
    }

    /// For the end of the run.
    pub fn leave(&mut self) {
        self.access = None;
        for (_, file) in self.held.drain() {
            let _ = file.0.unlock();
            if slot::is_shared() {
                // A test in this process may have closed it, and then dropping it would abort.
                std::mem::forget(file);
            }
        }
    }

    /// False only if somebody else holds it.
    fn take(&mut self, name: &str, access: Access) -> bool {
        let Some(directory) = &self.directory else { return true };
        if self.held.contains_key(name) {
            return true;
        }
        match FileLock::create(&directory.join(name), access, Duration::ZERO) {
            Ok(lock) => _ = self.held.insert(name.into(), lock),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                return *self.is_nested.get_or_insert_with(|| is_below_a_test(directory));
            }
            Err(_) => {}
        }
        true
    }
}

/// Whether this process descends from a test binary that has these locks. A test that clears the
/// environment leaves no other sign.
fn is_below_a_test(locks: &Path) -> bool {
    let Some(Ok(target)) = locks.ancestors().nth(2).map(Path::canonicalize) else { return false };
    let is_test = |program: &Path| {
        let mut folders = program.strip_prefix(&target).into_iter().flatten();
        folders.any(|folder| folder == "deps" || folder == "examples" || folder == "build")
    };
    sys::find_ancestor(&is_test).is_some()
}

/// A group's name may hold anything, and differ from another's only in case.
fn file_name(group: &str) -> String {
    format!("group-{:016x}", fingerprint(group))
}
