//! What it takes to start a worker, on any platform.

use std::ffi::OsString;
use std::io::{self, PipeWriter};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::SharedMemory;
use super::platform::{OWN_EXECUTABLE, file_version};

/// A program, as it was when the run began.
#[derive(Clone)]
pub struct Executable {
    path: PathBuf,
    version: Option<u64>,
    pub(super) is_own: bool,
}

impl Executable {
    pub fn own() -> io::Result<Self> {
        let path = std::env::current_exe()?;
        let version = file_version(OWN_EXECUTABLE.map_or(&path, Path::new));
        Ok(Self { path, version, is_own: true })
    }

    pub fn at(path: PathBuf) -> Self {
        Self { version: file_version(&path), path, is_own: false }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A number that changes when it is rebuilt.
    pub fn build(&self) -> u64 {
        self.version.unwrap_or(0)
    }

    /// Where the same code is to be found now.
    fn unchanged(&self) -> io::Result<&Path> {
        match OWN_EXECUTABLE {
            _ if file_version(&self.path) == self.version => Ok(&self.path),
            Some(original) if self.is_own => Ok(Path::new(original)),
            _ => Err(io::Error::other("the test binary was rebuilt or removed during the run")),
        }
    }
}

/// How to start a worker.
pub struct Launch<'a> {
    pub executable: &'a Executable,
    /// Makes the arguments from the token that [`Link::connect`](super::Link::connect) takes.
    pub arguments: &'a dyn Fn(&str) -> Vec<String>,
    /// What the executable does with that token, for when it cannot be started again.
    #[cfg_attr(windows, expect(dead_code, reason = "calling it takes a fork"))]
    pub serve: fn(&str) -> !,
    pub directory: Option<&'a Path>,
    pub variables: &'a [(OsString, OsString)],
    pub capture: bool,
    /// If the supervisor is killed, this worker is given time to finish by itself.
    pub patient: bool,
    pub memories: [&'a SharedMemory; 2],
}

impl Launch<'_> {
    /// With an empty stdin, and with both stdout and stderr going to `output` if there is one.
    pub(super) fn command(&self, token: &str, output: Option<PipeWriter>) -> io::Result<Command> {
        let mut command = Command::new(self.executable.unchanged()?);
        command.args((self.arguments)(token)).stdin(Stdio::null());
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        if let Some(directory) = self.directory {
            command.current_dir(directory);
        }
        if let Some(output) = output {
            command.stdout(output.try_clone()?).stderr(output);
        }
        Ok(command)
    }
}
