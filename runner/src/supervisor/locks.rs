//! File locks that make `serial` and `exclusive` hold between binaries, and under nextest.
//!
//! Every run shares the *room* while it runs ordinary tests, and an exclusive test needs it
//! alone. Whoever waits for that holds the *gate*, so that no more come in meanwhile.
//! A group has a file, which a test holds alone; or, with a `max`, shares while it holds one of
//! that many numbered files, the *places*.
//! A folder that cannot be written, or a file system without locks, leaves each run to itself.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::file_lock::{Access, FileLock};
use crate::fingerprint::fingerprint;
use crate::{slot, sys};

const GATE: &str = "gate";
const ROOM: &str = "room";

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
    Room,
    /// The group at this position of those asked for.
    Group(usize),
}

impl Locks {
    pub fn new(directory: Option<PathBuf>) -> Self {
        Self { directory, held: HashMap::new(), access: None, is_nested: None }
    }

    /// Takes the room and all of `groups`, or none of the groups. Never waits.
    pub fn enter(&mut self, exclusive: bool, groups: &[&Group]) -> Result<(), Busy> {
        let wanted = if exclusive { Access::Exclusive } else { Access::Shared };
        if self.access != Some(wanted) {
            self.access = None;
            self.held.remove(ROOM);
            let entered = self.take(GATE, wanted) && self.take(ROOM, wanted);
            if entered || !exclusive {
                self.held.remove(GATE);
            }
            if !entered {
                return Err(Busy::Room);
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
        let has_places = self.last_place(&file).is_some();
        // This run holds it already, and in a way that leaves no room.
        if self.held.contains_key(&file) && (*max == 1 || !has_places) {
            return false;
        }
        if *max == 1 {
            return self.take(&file, Access::Exclusive);
        }
        let entered = self.take(&file, Access::Shared)
            && (0..*max).any(|number| {
                let place = format!("{file}-{number:010}");
                !self.held.contains_key(&place) && self.take(&place, Access::Exclusive)
            });
        if !entered && !has_places {
            self.held.remove(&file);
        }
        entered
    }

    fn last_place(&self, file: &str) -> Option<String> {
        self.held.keys().filter(|it| it.len() > file.len() && it.starts_with(file)).max().cloned()
    }

    pub fn is_free(&mut self, group: &Group) -> bool {
        let free = self.enter_group(group);
        if free {
            self.leave_groups(&[group]);
        }
        free
    }

    /// Which of its places a run gives up makes no difference to how many it holds.
    pub fn leave_groups(&mut self, groups: &[&Group]) {
        for (name, _) in groups {
            let file = file_name(name);
            if let Some(place) = self.last_place(&file) {
                self.held.remove(&place);
            }
            if self.last_place(&file).is_none() {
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
