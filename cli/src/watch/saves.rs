//! Tells the user's saves from what a run writes itself.
//!
//! No system says who wrote a file. While nothing runs, it was the user. During a run, a source
//! file is the user's and a new file is the run's. Any other is in doubt, and counts as a save
//! until it has changed in three runs in a row.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::tree::Change;

/// Why the present run was started.
#[derive(Clone, Copy, Default, PartialEq)]
enum Cause {
    #[default]
    Save,
    /// A change in doubt cancelled the last one. This one may finish, to show all that it writes.
    Doubt,
    /// The last one finished, and files in doubt had changed.
    Repetition,
}

#[derive(Default)]
pub struct Saves {
    cause: Cause,
    /// The files that runs write.
    written: HashSet<PathBuf>,
    /// Sources that appeared during a run, and so may be its own.
    appeared: HashSet<PathBuf>,
    /// The files in doubt that changed during this run, and during the last.
    doubtful: HashSet<PathBuf>,
    doubtful_before: HashSet<PathBuf>,
    /// Files that were in doubt, and are now taken for the runs' own.
    pub settled: Vec<PathBuf>,
}

impl Saves {
    /// The file for which a run should start at once, if any.
    pub fn judge(&mut self, changes: Vec<Change>, is_running: bool) -> Option<PathBuf> {
        let (mut saved, mut doubted) = (None, None);
        for Change { path, is_new } in changes {
            if !is_running {
                self.written.remove(&path);
                self.appeared.remove(&path);
                saved = saved.filter(|it: &PathBuf| is_source(it)).or(Some(path));
            } else if self.written.contains(&path) || path.ends_with("Cargo.lock") {
            } else if is_source(&path) && !is_new && !self.appeared.contains(&path) {
                saved = Some(path);
            } else if is_new && (!is_source(&path) || self.cause == Cause::Repetition) {
                self.written.insert(path);
            } else if self.doubtful_before.contains(&path) {
                self.written.insert(path.clone());
                self.settled.push(path);
            } else {
                self.appeared.extend(is_new.then(|| path.clone()));
                self.doubtful.insert(path.clone());
                doubted = Some(path).filter(|_| self.cause == Cause::Save);
            }
        }
        if saved.is_some() {
            self.begin(Cause::Save);
        } else if doubted.is_some() {
            self.begin(Cause::Doubt);
        }
        saved.or(doubted)
    }

    /// The run has finished. Returns a file that it may have read too early, if there is one.
    pub fn finish(&mut self) -> Option<PathBuf> {
        let doubtful = std::mem::take(&mut self.doubtful);
        let first = doubtful.iter().min().cloned();
        self.begin(if first.is_some() { Cause::Repetition } else { Cause::Save });
        self.doubtful_before = doubtful;
        first
    }

    fn begin(&mut self, cause: Cause) {
        self.cause = cause;
        self.doubtful.clear();
        self.doubtful_before.clear();
    }
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs") || path.ends_with("Cargo.toml")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(saves: &mut Saves, path: &str, is_new: bool, is_running: bool) -> bool {
        saves.judge(vec![Change { path: path.into(), is_new }], is_running).is_some()
    }

    /// How many runs one save leads to, if each run makes the changes that `writes` gives for it.
    fn runs(saves: &mut Saves, writes: impl Fn(usize) -> Vec<(String, bool)>) -> usize {
        assert!(starts(saves, "lib.rs", false, false));
        let is_last = |&run: &usize| {
            !writes(run).iter().any(|(path, is_new)| starts(saves, path, *is_new, true))
                && saves.finish().is_none()
        };
        (1..100).find(is_last).expect("the runs never end")
    }

    #[test]
    fn whatever_runs_write_they_come_to_an_end() {
        let new =
            |name: &'static str| move |run| vec![(name.replace('N', &format!("{run}")), true)];
        assert_eq!(runs(&mut Saves::default(), new("N.tmp")), 1);
        assert_eq!(runs(&mut Saves::default(), new("N.rs")), 3);
        let passing = |run| vec![("made.rs".into(), run == 1), ("made.rs".into(), false)];
        assert_eq!(runs(&mut Saves::default(), passing), 3);

        let mut saves = Saves::default();
        let logs = |_| (0..50).map(|number| (format!("{number}.log"), false)).collect();
        assert_eq!((runs(&mut saves, logs), saves.settled.len()), (3, 50));
        assert_eq!(runs(&mut saves, logs), 1);
        assert!(starts(&mut saves, "7.log", false, false));
    }

    #[test]
    fn a_source_always_cancels_the_run() {
        let mut saves = Saves::default();
        assert!((0..10).all(|_| starts(&mut saves, "lib.rs", false, true)));
    }

    #[test]
    fn data_that_is_saved_twice_in_a_row_is_read_after_the_second_time() {
        let mut saves = Saves::default();
        let twice = |run| if run < 3 { vec![("data.txt".into(), false)] } else { Vec::new() };
        assert_eq!((runs(&mut saves, twice), saves.settled.len()), (3, 0));
        assert!(starts(&mut saves, "data.txt", false, true));
    }
}
