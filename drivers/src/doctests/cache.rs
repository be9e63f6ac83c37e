//! Keeps each successful compilation until something that it read has changed.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::{Duration, SystemTime};

use super::tools::{self, Invocation};
use crate::cargo::DepInfo;
use crate::cargo::tools::locate;
use crate::file_lock::{Access, FileLock};
use crate::fingerprint::fingerprint;
use crate::model::Ending;
use crate::subprocess::setup_failed;
use crate::wire::{Wire, load, to_bytes, wire};

/// Rustdoc's name for the crate of a doctest.
pub const CRATE: &str = "rust_out";

/// Keeps other processes out of a folder, until it is dropped or this process dies.
pub fn lock(folder: &Path) -> Result<FileLock, Ending> {
    FileLock::create(&folder.join("lock"), Access::Exclusive, Duration::MAX)
        .map_err(|error| unwritable(folder, error))
}

/// `None` if another process has it.
pub fn lock_if_free(folder: &Path) -> Result<Option<FileLock>, Ending> {
    match FileLock::create(&folder.join("lock"), Access::Exclusive, Duration::ZERO) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        lock => lock.map(Some).map_err(|error| unwritable(folder, error)),
    }
}

pub fn store<T: Wire>(file: &Path, value: &T) -> Result<(), Ending> {
    write(file, &to_bytes(value))
}

pub fn write(file: &Path, bytes: &[u8]) -> Result<(), Ending> {
    fs::write(file, bytes).map_err(|error| unwritable(file, error))
}

pub fn unwritable(path: &Path, error: io::Error) -> Ending {
    setup_failed(format!("cannot write {}: {error}", path.display()))
}

/// Changes whenever cargo would take the file for changed.
pub fn version_of(file: &Path) -> String {
    format!("{:?}", file.metadata().map(|file| (file.len(), file.modified().ok())).ok())
}

/// Stands beside a build that is whole, and says what it was made from.
struct Stamp {
    sum: u64,
    files: Vec<PathBuf>,
    /// The names alone: a value may be a secret.
    variables: Vec<String>,
}
wire!(struct Stamp { sum, files, variables });

/// Runs rustc for the doctests of one library.
pub struct Compiler {
    pub invocation: Invocation,
    pub flags: Vec<String>,
    /// Stands for the flags, and for the libraries as they are now. Cargo rebuilds those after any
    /// change to the toolchain or to what they depend on.
    pub inputs: u64,
}

/// One crate to compile.
pub struct Compilation<'a> {
    pub folder: &'a Path,
    pub arguments: Vec<String>,
    pub variables: &'a [(&'a str, &'a str)],
    pub input: Option<&'a str>,
    pub links: bool,
}

impl Compiler {
    /// Whether `folder` holds a build of the source that `key` stands for, with today's inputs.
    pub fn is_fresh(&self, folder: &Path, key: u64) -> bool {
        load::<Stamp>(&folder.join("stamp")).is_some_and(|stamp| stamp.sum == self.sum(key, &stamp))
    }

    /// Also depends on the build itself, in case something has removed or replaced it.
    fn sum(&self, key: u64, stamp: &Stamp) -> u64 {
        let mut text = format!("{} {key}", self.inputs);
        stamp.files.iter().for_each(|file| text += &version_of(file));
        for name in &stamp.variables {
            text += &format!("{:?}", self.invocation.variable(name));
        }
        fingerprint(&text)
    }

    /// The caller holds the folder's lock. Until [`Self::keep`], the folder counts as empty.
    pub fn compile(&self, job: &Compilation) -> Result<Output, Ending> {
        let _ = fs::remove_file(job.folder.join("stamp"));
        // There may be more than a command line can hold.
        let flags = job.folder.join("flags");
        write(&flags, self.flags.join("\n").as_bytes())?;
        let mut rustc = self.invocation.command(&locate("rustc"));
        rustc.args(&job.arguments).arg(format!("@{}", flags.display()));
        rustc.args(["--crate-type=bin", "--crate-name", CRATE, "--out-dir"]).arg(job.folder);
        rustc.arg(if job.links { "--emit=dep-info,link" } else { "--emit=dep-info,metadata" });
        tools::output(rustc.envs(job.variables.iter().copied()), job.input)
    }

    /// Stamps the successful compilation that began at `began`.
    pub fn keep(&self, folder: &Path, key: u64, began: SystemTime) -> Result<(), Ending> {
        let listing = folder.join(CRATE).with_extension("d");
        let Some(dep_info) = DepInfo::read(&listing) else { return Ok(()) };
        let _ = fs::remove_file(listing);
        let mut stamp = Stamp { sum: 0, files: Vec::new(), variables: Vec::new() };
        // It decides whether `#![feature]` compiles.
        stamp.variables.push("RUSTC_BOOTSTRAP".into());
        stamp.variables.extend(dep_info.variables.into_iter().map(|(name, _)| name));
        let files = dep_info.files.iter().map(|file| self.invocation.directory.join(file));
        stamp.files.extend(files.filter(|file| !file.starts_with(folder)));
        let edited = |file: &PathBuf| file.metadata().and_then(|file| file.modified());
        let now = SystemTime::now();
        if stamp.files.iter().any(|file| edited(file).is_ok_and(|at| began < at && at <= now)) {
            return Ok(());
        }
        stamp.files.extend(executable(folder));
        stamp.sum = self.sum(key, &stamp);
        store(&folder.join("stamp"), &stamp)
    }
}

/// The program in a build's folder. Its ending is that of the target, which may not be this one.
pub fn executable(folder: &Path) -> Option<PathBuf> {
    let candidates =
        ["", "exe", "js", "wasm"].map(|ending| folder.join(CRATE).with_extension(ending));
    candidates.into_iter().find(|file| file.is_file())
}
