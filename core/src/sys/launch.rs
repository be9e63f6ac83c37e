//! What it takes to start a worker, on any platform.

use std::ffi::OsString;
use std::io::{self, PipeWriter};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::platform::{OWN_EXECUTABLE, file_version};
use super::{Flags, IS_SANDBOXED, Link, SharedMemory, set_env};
use crate::wire::Wire;

/// Tells a worker how to reach its supervisor. An argument would be there for tests to see.
const TOKEN: &str = "VERDICTS_WORKER";

/// LLVM's profile runtime sets this as the program starts, and empties the profile if it was not set.
pub const PROFILE_STARTED: &str = "__LLVM_PROFILE_RT_INIT_ONCE";

/// What [`Link::connect`] takes, if a supervisor started this process as a worker.
pub fn take_token() -> Option<String> {
    let token = std::env::var(TOKEN).ok()?;
    set_env(TOKEN, None);
    // A constructor may have started this process, before its own had removed the variable.
    Link::is_addressee(&token).then_some(token)
}

/// Where the system says that this program is. It cannot without `/proc`, and names the dynamic
/// loader if that was run as a program.
pub fn own_path() -> Option<PathBuf> {
    let path = (!IS_SANDBOXED).then(std::env::current_exe)?.ok()?;
    let name = path.file_name()?.to_string_lossy();
    let is_loader = name.starts_with("ld") && name.contains(".so");
    (!is_loader).then_some(path)
}

/// A program, as it was when the run began.
#[derive(Clone)]
pub struct Executable {
    path: PathBuf,
    version: Option<u64>,
    pub(super) is_own: bool,
}

impl Wire for Executable {
    fn put(&self, out: &mut Vec<u8>) {
        self.path().to_owned().put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        PathBuf::take(input).map(Self::at)
    }
}

impl Executable {
    pub fn own() -> Self {
        let Some(path) = own_path() else {
            let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
            let path = if IS_SANDBOXED { path } else { std::path::absolute(&path).unwrap_or(path) };
            return Self { is_own: true, ..Self::at(path) };
        };
        let version = file_version(OWN_EXECUTABLE.map_or(&path, Path::new));
        Self { path, version, is_own: true }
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
pub struct WorkerCommand<'a> {
    pub executable: &'a Executable,
    pub arguments: &'a [OsString],
    /// What the executable does with its token, for a worker that is a fork of this process.
    pub serve: fn(&str) -> !,
    pub directory: Option<&'a Path>,
    pub variables: &'a [(OsString, OsString)],
    pub capture: bool,
    /// It keeps this process's stdin and terminal, rather than getting a session of its own.
    pub attached: bool,
    /// If the supervisor is killed, this worker is given time to finish by itself.
    pub outlives: bool,
    pub channels: &'a Flags,
    pub queues: &'a SharedMemory,
}

#[allow(dead_code, reason = "some platforms have no workers")]
impl WorkerCommand<'_> {
    pub(super) fn memories(&self) -> [&SharedMemory; 2] {
        [&self.channels.memory, self.queues]
    }

    /// With both stdout and stderr going to `output` if there is one.
    pub(super) fn command(&self, token: &str, output: Option<PipeWriter>) -> io::Result<Command> {
        let mut command = Command::new(self.executable.unchanged()?);
        command.args(self.arguments).env(TOKEN, token);
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        if !self.attached {
            command.stdin(Stdio::null());
        }
        if let Some(directory) = self.directory {
            command.current_dir(directory);
        }
        if let Some(output) = output {
            command.stdout(output.try_clone()?).stderr(output);
        }
        Ok(command)
    }
}
