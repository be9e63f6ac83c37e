//! A worker as the supervisor holds it: a process that leads a session of its own.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::{Reaper, Signals, blank, check, descriptors, os, process, signals};
use crate::sys::{self, Exit, WorkerCommand, startup};

/// A number that changes when the file does.
pub(in crate::sys) fn file_version(path: &Path) -> Option<u64> {
    let file = path.metadata().ok()?;
    Some(file.ino() ^ (file.mtime() as u64) << 30 ^ file.mtime_nsec() as u64)
}

pub struct Child {
    pid: libc::pid_t,
    output: Option<PipeReader>,
    reaper: Arc<Reaper>,
    /// `None` once it has been waited for.
    place: Option<usize>,
}

impl Child {
    pub fn spawn(launch: WorkerCommand, reaper: &Arc<Reaper>) -> io::Result<Self> {
        let pipe = launch.capture.then(io::pipe).transpose()?;
        let (output, far_output) = pipe.unzip();
        if let Some(output) = &output {
            os::enlarge_pipe(output.as_raw_fd());
            // SAFETY: takes no pointer.
            check(unsafe { libc::fcntl(output.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) })?;
        }
        let [first, second] = launch.memories().map(|memory| descriptor(memory.file.as_ref()));
        let inherited = [descriptor(output.as_ref()), first, second];
        let token = format!("{}:{}:{first}:{second}", std::process::id(), inherited[0]);

        let pid = if launch.executable.is_own && may_fork() {
            fork(&launch, &token, far_output, &inherited)?
        } else {
            // The supervisor starts processes from one thread, so no other child sees these.
            set_inheritable(&inherited, true);
            let spawned = execute(&launch, &token, far_output);
            set_inheritable(&inherited, false);
            spawned?
        };
        let place = reaper.remember(pid, launch.outlives);
        let mut child = Self { pid, output, reaper: reaper.clone(), place };
        if place.is_none() {
            child.reap();
            return Err(io::Error::other("too many workers"));
        }
        Ok(child)
    }

    /// Takes output that is already there, without waiting.
    pub fn read_output(&mut self, buffer: &mut [u8]) -> usize {
        let Some(output) = &mut self.output else { return 0 };
        // The worker shares the pipe's flags, so a test could undo `O_NONBLOCK`.
        let mut watched = libc::pollfd { fd: output.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to the one entry.
        if unsafe { libc::poll(&mut watched, 1, 0) } == 0 {
            return 0;
        }
        let read = output.read(buffer);
        if matches!(read, Ok(0)) {
            self.output = None;
        }
        read.unwrap_or(0)
    }

    /// CPU time of `pid`, which is the worker or a process that it forked.
    pub fn cpu_time(&self, pid: u32) -> Option<Duration> {
        os::cpu_time_of(pid)
    }

    /// Asks the worker and all that it started to end.
    pub fn terminate(&self) {
        self.signal(libc::SIGTERM);
    }

    pub fn kill(&self) {
        self.signal(libc::SIGKILL);
    }

    pub fn suspend(&self) {
        self.signal(libc::SIGSTOP);
    }

    pub fn resume(&self) {
        self.signal(libc::SIGCONT);
    }

    fn signal(&self, signal: libc::c_int) {
        if self.place.is_some() {
            self.signal_unreaped(signal);
        }
    }

    fn signal_unreaped(&self, signal: libc::c_int) {
        // SAFETY: the child has not been waited for, so its id, which is that of the group made
        // for it, cannot have gone to another process. It may have no group of its own, or not yet.
        unsafe {
            libc::killpg(self.pid, signal);
            if libc::getpgid(self.pid) != self.pid {
                libc::kill(self.pid, signal);
            }
        }
    }

    /// If the worker has ended, kills what it left in its group and says how it ended.
    pub fn poll_exit(&mut self) -> Option<Exit> {
        self.place?;
        let mut info = blank!(libc::siginfo_t);
        let flags = libc::WEXITED | libc::WSTOPPED | libc::WNOHANG | libc::WNOWAIT;
        // SAFETY: only writes to `info`, whose fields stay zero if there is nothing to report.
        let changed = unsafe {
            libc::waitid(libc::P_PID, self.pid as libc::id_t, &mut info, flags) == 0
                && info.si_pid() != 0
        };
        match info.si_code {
            _ if !changed => None,
            // A test that stops its own process would otherwise hold up the run for ever.
            libc::CLD_STOPPED => {
                self.resume();
                None
            }
            _ => Some(self.reap()),
        }
    }

    fn reap(&mut self) -> Exit {
        self.signal_unreaped(libc::SIGKILL);
        if let Some(place) = self.place.take() {
            self.reaper.forget(place);
        }
        process::wait_for(self.pid)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.place.is_some() {
            self.reap();
        }
    }
}

fn descriptor(file: Option<&impl AsRawFd>) -> RawFd {
    file.map_or(-1, AsRawFd::as_raw_fd)
}

fn set_inheritable(descriptors: &[RawFd], inheritable: bool) {
    let flags = if inheritable { 0 } else { libc::FD_CLOEXEC };
    for &descriptor in descriptors.iter().filter(|&&descriptor| descriptor >= 0) {
        // SAFETY: takes no pointer.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, flags) };
    }
}

/// A fork is quicker than `exec`, and stays inside a target runner such as Valgrind or QEMU. It
/// will do if it has yet to run its constructors, as a new process would.
fn may_fork() -> bool {
    static MAY_FORK: LazyLock<bool> =
        LazyLock::new(|| match startup::has_deferred_constructors() {
            // A shared library's constructor may have started a thread. QEMU counts its own too.
            true => os::thread_count().is_none_or(|count| count == 1) || os::is_hosted(),
            false => os::is_hosted() && os::thread_count() == Some(1),
        });
    *MAY_FORK
}

/// Whether a worker can be made of this program, and stay inside whatever runs it.
pub(super) fn can_start_own() -> bool {
    may_fork() || (sys::own_path().is_some() && !os::is_hosted())
}

fn execute(
    launch: &WorkerCommand,
    token: &str,
    output: Option<io::PipeWriter>,
) -> io::Result<libc::pid_t> {
    let mut command = launch.command(token, output)?;
    command.arg0(launch.executable.path());
    if !launch.attached {
        // SAFETY: the call is async-signal-safe.
        unsafe { command.pre_exec(|| check(libc::setsid()).map(drop)) };
    }
    Ok(command.spawn()?.id() as libc::pid_t)
}

/// The child is left as `exec` would have left it.
fn fork(
    launch: &WorkerCommand,
    token: &str,
    output: Option<io::PipeWriter>,
    inherited: &[RawFd],
) -> io::Result<libc::pid_t> {
    let nothing = (!launch.attached).then(|| std::fs::File::open("/dev/null")).transpose()?;
    // SAFETY: this process has one thread, so the child may do anything. It never returns, so
    // the owners of the descriptors that it closes or takes over never use them again.
    unsafe {
        let pid = check(libc::fork())?;
        if pid != 0 {
            return Ok(pid);
        }
        if let Some(nothing) = nothing {
            libc::setsid();
            libc::dup2(nothing.into_raw_fd(), 0);
        }
        if let Some(output) = output.map(IntoRawFd::into_raw_fd) {
            libc::dup2(output, 1);
            libc::dup2(output, 2);
        }
        descriptors::close_own_except(inherited);
    }
    signals::restore_originals();
    startup::replace_arguments(launch.arguments);
    for (name, value) in launch.variables {
        sys::set_env(name, Some(value));
    }
    if let Some(directory) = launch.directory {
        let _ = std::env::set_current_dir(directory);
    }
    (launch.serve)(token)
}

/// Sleeps until a signal comes, which is also how a worker asks for attention, or there is output
/// (if `for_output`), or time is up.
pub fn wait(children: &[&Child], signals: &Signals, for_output: bool, time: Duration) {
    let watch = |fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    let mut watched = Vec::with_capacity(1 + children.len());
    watched.push(watch(signals.descriptor()));
    if for_output {
        watched.extend(children.iter().map(|child| watch(descriptor(child.output.as_ref()))));
    }
    let milliseconds = time.as_micros().div_ceil(1000) as libc::c_int;
    // SAFETY: the pointer and length are those of `watched`.
    let ready = unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, milliseconds) };
    if ready < 0 || watched[0].revents != 0 {
        signals.acknowledge();
    }
}
