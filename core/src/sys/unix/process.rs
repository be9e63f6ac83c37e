//! This process: its clock, forks and exit.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use super::{blank, check, os, signals};
use crate::sys::{Exit, startup};

/// CPU time of this process's threads, and of the children it has waited for.
pub fn cpu_time() -> Duration {
    let (mut own, mut children) = (blank!(libc::timespec), blank!(libc::rusage));
    // SAFETY: the calls only write to their arguments.
    unsafe {
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut own);
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut children);
    }
    let (user, system) = (children.ru_utime, children.ru_stime);
    Duration::new(
        (own.tv_sec + user.tv_sec + system.tv_sec) as u64,
        own.tv_nsec as u32 + (user.tv_usec + system.tv_usec) as u32 * 1000,
    )
}

/// CPU time of the calling thread.
pub fn thread_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// A folder under the system's temporary one that only this user can write to.
pub fn private_temp_dir() -> io::Result<PathBuf> {
    // SAFETY: takes no pointer.
    let user = unsafe { libc::geteuid() };
    let path = std::env::temp_dir().join(format!("verdicts-{user}"));
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    if path.symlink_metadata()?.uid() != user {
        return Err(io::Error::other(format!("{} belongs to another user", path.display())));
    }
    Ok(path)
}

/// Writes out what Rust and C have buffered.
pub fn flush_output() {
    let _ = io::stdout().flush();
    // SAFETY: the stream is the C library's own.
    unsafe { libc::fflush(os::C_STDOUT) };
}

/// Unlike `io::stderr()`, it takes no lock.
pub fn write_stderr(bytes: &[u8]) {
    // SAFETY: the file only borrows the descriptor, since it is never dropped.
    let _ = ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(2) }).write_all(bytes);
}

/// Ends the process in good order. Destructors pair with constructors, so both run or neither.
pub fn exit(code: i32) -> ! {
    if startup::has_deferred_constructors() {
        flush_output();
        exit_at_once(code);
    }
    std::process::exit(code)
}

/// The signal that killed a process, if one did.
pub fn fatal_signal(status: std::process::ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

/// Ends the process without running exit handlers.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: takes no pointer.
    unsafe { libc::_exit(code) }
}

/// Runs `handler` if the process calls `exit`, before the handlers that were registered earlier.
pub fn on_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a function of this program, which is never unloaded.
    unsafe { libc::atexit(handler) };
}

static STRAY_FORK: AtomicBool = AtomicBool::new(false);
/// The process that is meant to be running tests, or 0 before there is one.
static TEST_PROCESS: AtomicU32 = AtomicU32::new(0);

static IN_CHILD: OnceLock<fn()> = OnceLock::new();

/// Makes [`is_stray_fork`] and [`is_raw_fork`] work, and has each copy call `in_child`, which must
/// not allocate.
pub fn watch_for_forks(in_child: fn()) {
    TEST_PROCESS.store(std::process::id(), Relaxed);
    IN_CHILD.get_or_init(|| in_child);
    extern "C" fn mark() {
        STRAY_FORK.store(true, Relaxed);
        if let Some(in_child) = IN_CHILD.get() {
            in_child();
        }
    }
    static WATCHING: Once = Once::new();
    // SAFETY: the handler takes no lock.
    WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(mark)) });
}

/// Whether this process is a copy that a test forked, which must not speak for the test.
pub fn is_stray_fork() -> bool {
    STRAY_FORK.load(Relaxed)
}

/// Like [`is_stray_fork`], but at the cost of a system call it also knows a raw `clone`, which
/// runs no fork handler.
pub fn is_raw_fork() -> bool {
    let test_process = TEST_PROCESS.load(Relaxed);
    test_process != 0 && test_process != std::process::id()
}

/// Whether this process writes a coverage profile, or checks for leaks, as it exits.
pub fn is_instrumented() -> bool {
    os::profile_writer().is_some()
        || std::env::var_os(crate::sys::PROFILE_STARTED).is_some()
        || is_sanitized()
}

/// Writes the coverage profile, if there is one, as `exit` would have.
pub fn save_coverage() {
    // The profile's runtime starts as a constructor.
    if let Some(write) = os::profile_writer().filter(|_| !startup::has_deferred_constructors()) {
        write();
    }
}

/// A sanitizer is linked into the program and exports little, but it must wrap this function.
fn is_sanitized() -> bool {
    // SAFETY: the name is a C string, and the addresses are only compared.
    let find = |scope| unsafe { libc::dlsym(scope, c"pthread_create".as_ptr()) };
    find(libc::RTLD_DEFAULT) != find(libc::RTLD_NEXT)
}

/// Whether [`in_fork`] is safe, and loses nothing.
pub fn can_fork() -> bool {
    os::thread_count() == Some(1) && !is_instrumented()
}

/// Runs `work` in a copy of this process, and waits for the copy to end. Fails unless
/// [`can_fork`] held at the first call, after which the process must start no thread.
///
/// The copy runs the exit handlers that it registered itself, but not those it inherited: they
/// pair with constructors that ran once, here. From now on this process takes no signal.
pub fn in_fork(work: &mut dyn FnMut()) -> io::Result<Exit> {
    static DONE: AtomicBool = AtomicBool::new(false);
    extern "C" fn skip_inherited_handlers() {
        if DONE.load(Relaxed) {
            // SAFETY: null means every stream.
            unsafe { libc::fflush(std::ptr::null_mut()) };
            exit_at_once(0);
        }
    }
    // What is sent to the group is meant for the copy, whose test may well survive it.
    static MASK: OnceLock<libc::sigset_t> = OnceLock::new();
    if MASK.get().is_none() && !can_fork() {
        return Err(io::Error::other("this process has other threads"));
    }
    let mask = MASK.get_or_init(signals::block_all);
    // SAFETY: this process has one thread. Only `mask` is read.
    unsafe {
        // The copy shares these flags, and must not pass its own on to the next.
        let flags = libc::fcntl(1, libc::F_GETFL);
        let pid = check(libc::fork())?;
        if pid != 0 {
            let exit = wait_for(pid);
            libc::fcntl(1, libc::F_SETFL, flags);
            return Ok(exit);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, mask, std::ptr::null_mut());
    }
    STRAY_FORK.store(false, Relaxed);
    TEST_PROCESS.store(std::process::id(), Relaxed);
    os::die_with_parent();
    on_exit(skip_inherited_handlers);
    work();
    DONE.store(true, Relaxed);
    crate::sys::exit(0)
}

/// Waits for a child to end, and continues it if it stops.
pub(super) fn wait_for(pid: libc::pid_t) -> Exit {
    let mut status = 0;
    loop {
        // SAFETY: only writes to `status`.
        match check(unsafe { libc::waitpid(pid, &mut status, libc::WUNTRACED) }) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => return Exit::Code(-1),
            // SAFETY: the child has not been waited for to its end, so the id is still its.
            Ok(_) if libc::WIFSTOPPED(status) => _ = unsafe { libc::kill(pid, libc::SIGCONT) },
            Ok(_) if libc::WIFSIGNALED(status) => return Exit::Signal(libc::WTERMSIG(status)),
            Ok(_) => return Exit::Code(libc::WEXITSTATUS(status)),
        }
    }
}
