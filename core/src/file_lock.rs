//! Locks that other processes see.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Shared,
    Exclusive,
}

/// An open file that is unlocked on drop. Closing it would not do: a forked child may share it.
pub struct FileLock(pub File);

impl FileLock {
    /// Locks the file at `path`, which is made, with its folders, if it is not there.
    pub fn create(path: &Path, access: Access, timeout: Duration) -> io::Result<Self> {
        let open =
            || File::options().read(true).write(true).create(true).truncate(false).open(path);
        let make_folders = || path.parent().map_or(Ok(()), fs::create_dir_all);
        Self::new(open().or_else(|_| make_folders().and_then(|()| open()))?, access, timeout)
    }

    /// Fails with `WouldBlock` after `timeout`. Some network file systems have no locks, and there
    /// it succeeds, which still serves one process at a time.
    pub fn new(file: File, access: Access, timeout: Duration) -> io::Result<Self> {
        let (start, mut pause) = (Instant::now(), Duration::from_micros(50));
        while let Err(TryLockError::WouldBlock) =
            if access == Access::Shared { file.try_lock_shared() } else { file.try_lock() }
        {
            if start.elapsed() >= timeout {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(4));
        }
        Ok(Self(file))
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
