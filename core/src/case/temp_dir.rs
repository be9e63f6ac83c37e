//! A test's temporary folder, and the removal of those that its earlier failures left.
//!
//! Each folder has a record among those of its test, so finding them needs no search of `/tmp`.

use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::Settings;
use super::attachments::file_name;
use crate::{sorting, sys};

/// What a record holds once its test has ended. Until then, and after a crash, it is empty.
const KEPT: &str = "kept";

pub struct TempDir {
    pub path: PathBuf,
    /// The path of any of this test's folders, but for its random end.
    stem: PathBuf,
    /// Named `RUN-PROCESS-END`. Without it the folder is only never removed.
    record: Option<PathBuf>,
}

impl TempDir {
    /// Outside `target/`, whose path may be too long for a socket's and lies inside a workspace.
    pub fn make(settings: &Settings, test: &str) -> io::Result<Self> {
        let root = env::var_os("TEST_TMPDIR").map_or_else(sys::temp_dir, PathBuf::from);
        let root = std::path::absolute(root)?;
        let stem = root.join(format!("verdicts-{}-", file_name(test)));
        let mut random = fastrand::Rng::with_seed(RandomState::new().hash_one(sys::process_id()));
        let (path, end) = loop {
            let end = format!("{:08x}", random.u32(..));
            let path = ending_in(&stem, &end);
            match sys::create_private_dir(&path) {
                Ok(()) => break (path, end),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => {
                    return Err(io::Error::new(
                        error.kind(),
                        format!("{}: {error}", root.display()),
                    ));
                }
            }
        };
        let mut hasher = DefaultHasher::new();
        (&settings.manifest_dir, settings.target.id(), test, &root).hash(&mut hasher);
        let run = format!("{:x}-", settings.run);
        let record =
            write_record(hasher.finish(), &format!("{run}{}-{end}", sys::process_id())).ok();
        let made = Self { path, stem, record };
        // Under `--repeat` and retries, a failure's folder must outlast the passes that follow.
        made.remove_earlier(Some(&run));
        Ok(made)
    }

    pub fn keep(&self) {
        if let Some(record) = &self.record {
            let _ = fs::write(record, KEPT);
        }
        self.remove_earlier(None);
    }

    /// A folder that cannot be removed is only litter, and no fault of the code under test.
    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.path);
        if let Some(record) = &self.record {
            let _ = fs::remove_file(record);
            let _ = record.parent().map(fs::remove_dir);
        }
    }

    /// Spares the folders that are in use, and the latest of the run whose records start so.
    fn remove_earlier(&self, spared_run: Option<&str>) {
        let Some(own) = &self.record else { return };
        let entries = own.parent().and_then(|records| fs::read_dir(records).ok());
        let mut earlier = Vec::new();
        for entry in entries.into_iter().flatten().flatten().filter(|entry| entry.path() != *own) {
            let name = entry.file_name().to_string_lossy().into_owned();
            let process = name.split('-').nth(1).and_then(|id| id.parse().ok());
            if let Ok(record) = entry.metadata()
                && (record.len() > 0 || process.and_then(sys::start_time).is_none())
            {
                earlier.push((record.modified().ok(), name));
            }
        }
        sorting::sort(&mut earlier);
        let spared =
            spared_run.and_then(|run| earlier.iter().rposition(|it| it.1.starts_with(run)));
        for (_, (_, name)) in earlier.iter().enumerate().filter(|(at, _)| Some(*at) != spared) {
            let end = name.rsplit('-').next().unwrap_or_default();
            let _ = fs::remove_dir_all(ending_in(&self.stem, end));
            let _ = fs::remove_file(own.with_file_name(name));
        }
    }
}

fn ending_in(stem: &Path, end: &str) -> PathBuf {
    let mut path = stem.as_os_str().to_owned();
    path.push(end);
    path.into()
}

fn write_record(test: u64, name: &str) -> io::Result<PathBuf> {
    let records = sys::private_temp_dir()?.join(format!("folders-{test:016x}"));
    let record = records.join(name);
    let write = || fs::create_dir_all(&records).and_then(|()| fs::write(&record, ""));
    // Another run of the test may remove the empty folder in between.
    write().or_else(|_| write()).map(|()| record)
}
