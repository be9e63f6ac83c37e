//! A worker as the supervisor holds it: a process that leads a group of its own.

use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::{Reaper, Signals, blank, check, os, process, signals};
use crate::sys::{Exit, Launch};

/// A number that changes when the file does.
pub(in crate::sys) fn file_version(path: &Path) -> Option<u64> {
    let file = path.metadata().ok()?;
    Some(file.ino() ^ (file.mtime() as u64) << 30 ^ file.mtime_nsec() as u64)
}

pub struct Child {
    pid: libc::pid_t,
    channel: UnixStream,
    /// False once the other end has closed, after which `poll` would never block.
    channel_open: bool,
    output: Option<PipeReader>,
    reaper: Arc<Reaper>,
    /// `None` once it has been waited for.
    place: Option<usize>,
}

impl Child {
    pub fn spawn(launch: Launch, reaper: &Arc<Reaper>) -> io::Result<Self> {
        let (channel, far_channel) = UnixStream::pair()?;
        let pipe = launch.capture.then(io::pipe).transpose()?;
        let (output, far_output) = pipe.unzip();
        if let Some(output) = &output {
            os::enlarge_pipe(output.as_raw_fd());
            // SAFETY: takes no pointer.
            check(unsafe { libc::fcntl(output.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) })?;
        }
        let [first, second] = launch.memories.map(|memory| descriptor(memory.file.as_ref()));
        let inherited = [far_channel.as_raw_fd(), descriptor(output.as_ref()), first, second];
        let token =
            format!("{}:{}:{}:{first}:{second}", std::process::id(), inherited[0], inherited[1]);

        let pid = if launch.executable.is_own && needs_fork() {
            let unwanted = [channel.as_raw_fd(), reaper.lifeline().unwrap_or(-1)];
            fork(&launch, &token, far_output, unwanted)?
        } else {
            // The supervisor starts processes from one thread, so no other child sees these.
            set_inheritable(&inherited, true);
            let spawned = execute(&launch, &token, far_output);
            set_inheritable(&inherited, false);
            spawned?
        };
        let place = reaper.remember(pid, launch.patient);
        let mut child =
            Self { pid, channel, channel_open: true, output, reaper: reaper.clone(), place };
        if place.is_none() {
            child.reap();
            return Err(io::Error::other("too many workers"));
        }
        Ok(child)
    }

    /// Blocks if the worker is not reading. A worker that has died is found by `poll_exit`.
    pub fn send(&mut self, bytes: &[u8]) {
        let _ = self.channel.write_all(bytes);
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
        // for it, cannot have gone to another process. A test may have moved it to another group.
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

/// Under a target runner such as Valgrind or QEMU, `exec` would escape the runner.
fn needs_fork() -> bool {
    static HOSTED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(os::is_hosted);
    *HOSTED && os::survives_fork()
}

fn execute(
    launch: &Launch,
    token: &str,
    output: Option<io::PipeWriter>,
) -> io::Result<libc::pid_t> {
    let mut command = launch.command(token, output)?;
    command.arg0(launch.executable.path()).process_group(0);
    let child = command.spawn()?;
    Ok(child.id() as libc::pid_t)
}

fn fork(
    launch: &Launch,
    token: &str,
    output: Option<io::PipeWriter>,
    unwanted: [RawFd; 2],
) -> io::Result<libc::pid_t> {
    let nothing = std::fs::File::open("/dev/null")?;
    // SAFETY: this process has one thread, so the child may do anything. It never returns, so
    // the owners of the descriptors that it closes or takes over never use them again.
    unsafe {
        let pid = check(libc::fork())?;
        libc::setpgid(pid, pid);
        if pid != 0 {
            return Ok(pid);
        }
        signals::restore_defaults();
        libc::dup2(nothing.as_raw_fd(), 0);
        if let Some(output) = output {
            libc::dup2(output.as_raw_fd(), 1);
            libc::dup2(output.as_raw_fd(), 2);
        }
        for descriptor in unwanted {
            libc::close(descriptor);
        }
    }
    (launch.serve)(token)
}

/// Sleeps until a signal comes, a worker rings, there is output (if `for_output`), or time is up.
pub fn wait(children: &mut [&mut Child], signals: &Signals, for_output: bool, time: Duration) {
    let watch = |fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    let mut watched = Vec::with_capacity(1 + 2 * children.len());
    watched.push(watch(signals.descriptor()));
    for child in children.iter() {
        watched.push(watch(if child.channel_open { child.channel.as_raw_fd() } else { -1 }));
        watched.push(watch(if for_output { descriptor(child.output.as_ref()) } else { -1 }));
    }
    let milliseconds = time.as_micros().div_ceil(1000) as libc::c_int;
    // SAFETY: the pointer and length are those of `watched`.
    unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as libc::nfds_t, milliseconds) };
    if watched[0].revents != 0 {
        signals.acknowledge();
    }
    for (index, child) in children.iter_mut().enumerate() {
        if watched[1 + 2 * index].revents != 0 {
            child.channel_open = matches!(child.channel.read(&mut [0; 256]), Ok(1..));
        }
    }
}
