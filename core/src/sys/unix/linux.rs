//! What only Linux does, or does in its own way.

use std::fs;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::check;
use super::signals::{self, Action};
use crate::sys::{AtomicU64, Started};

/// Still names this process's code after the file has been replaced.
pub const OWN_EXECUTABLE: Option<&str> = Some("/proc/self/exe");

unsafe extern "C" {
    #[link_name = "stdout"]
    pub static C_STDOUT: *mut libc::FILE;
    #[link_name = "environ"]
    static mut ENVIRON: *mut *mut libc::c_char;
}

#[cfg(target_os = "android")]
pub use libc::__errno as errno;
#[cfg(target_os = "linux")]
pub use libc::__errno_location as errno;

pub fn environ() -> *mut *mut *mut libc::c_char {
    &raw mut ENVIRON
}

/// A file with no name, that lives in memory.
pub fn anonymous_file() -> io::Result<OwnedFd> {
    // SAFETY: the name is a C string, and the new descriptor has no other owner. The raw call
    // also links against C libraries that are older than their wrapper for it.
    unsafe {
        let result = libc::syscall(libc::SYS_memfd_create, c"verdicts".as_ptr(), libc::MFD_CLOEXEC);
        Ok(OwnedFd::from_raw_fd(check(result as libc::c_int)?))
    }
}

/// Lets a test print for longer before it must wait for the supervisor.
pub fn enlarge_pipe(pipe: RawFd) {
    // SAFETY: takes no pointer. A refusal only costs speed.
    unsafe { libc::fcntl(pipe, libc::F_SETPIPE_SZ, 256 * 1024) };
}

/// Backs up the reaper, which might be killed along with the supervisor.
pub fn die_with_parent() {
    // SAFETY: takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
}

/// Closes every descriptor from `first` on. Safe to call between `fork` and `exec`.
pub fn close_from(first: RawFd) -> bool {
    // SAFETY: takes no pointer; callers never use the closed descriptors again.
    unsafe { libc::syscall(libc::SYS_close_range, first, libc::c_uint::MAX, 0) == 0 }
}

/// The start of a file that claims to be empty, for which `fs::read` would make six calls.
fn read_proc(path: &str) -> Option<String> {
    let mut bytes = [0; 1024];
    let length = io::Read::read(&mut fs::File::open(path).ok()?, &mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes[..length]).into())
}

/// The numbers of `/proc/PID/stat` at these positions, counted from 1 as proc(5) does.
fn status_fields<const N: usize>(pid: u32, positions: [usize; N]) -> Option<[u64; N]> {
    let status = read_proc(&format!("/proc/{pid}/stat"))?;
    // The second field is the program's name in brackets, which may hold anything.
    let fields: Vec<&str> = status.rsplit_once(") ")?.1.split(' ').collect();
    let mut numbers = [0; N];
    for (number, position) in numbers.iter_mut().zip(positions) {
        *number = fields.get(position - 3)?.parse().ok()?;
    }
    Some(numbers)
}

/// CPU time of another process, and of the children it has waited for.
pub fn cpu_time_of(pid: u32) -> Option<Duration> {
    let ticks: u64 = status_fields(pid, [14, 15, 16, 17])?.iter().sum();
    // SAFETY: takes no pointer.
    let ticks_per_second = unsafe { libc::sysconf(libc::_SC_CLK_TCK) };
    Some(Duration::from_secs_f64(ticks as f64 / ticks_per_second as f64))
}

/// How many threads this process has, where a copy with one could go on without `exec`.
pub fn thread_count() -> Option<u64> {
    status_fields(std::process::id(), [20]).map(|[count]| count)
}

/// Whether a program such as Valgrind or QEMU runs this one inside itself. They make
/// `/proc/self/exe` name their guest, but not its twin under `thread-self`.
pub fn is_hosted() -> bool {
    match (fs::read_link("/proc/self/exe"), fs::read_link("/proc/thread-self/exe")) {
        (Ok(shown), Ok(real)) => shown != real,
        _ => false,
    }
}

/// Whether this process is traced by a program that sets breakpoints in it. Any other tracer, such
/// as strace, is no reason to go without a supervisor.
pub fn is_debugged() -> bool {
    const DEBUGGERS: [&str; 7] = ["gdb", "gdbserver", "kcov", "lldb", "rr", "tarpaulin", "udb"];
    let status = read_proc("/proc/self/status").unwrap_or_default();
    let tracer = status.lines().find_map(|line| line.strip_prefix("TracerPid:")).map(str::trim);
    let Some(tracer) = tracer.filter(|pid| *pid != "0") else { return false };
    let command = read_proc(&format!("/proc/{tracer}/cmdline")).unwrap_or_default();
    let program = command.split('\0').next().and_then(|path| path.rsplit('/').next());
    // Such as `aarch64-linux-gnu-gdb`, `lldb-server-19.1.7` and `cargo-tarpaulin`.
    program.unwrap_or_default().split(['-', '.', '_']).any(|word| DEBUGGERS.contains(&word))
}

pub fn parent_of(pid: u32) -> Option<u32> {
    Some(status_fields(pid, [4])?[0] as u32)
}

/// The id of the nearest ancestor of this process that runs a wanted program, and that program.
pub fn find_ancestor(is_wanted: &dyn Fn(&Path) -> bool) -> Option<(u32, PathBuf)> {
    let mut pid = std::os::unix::process::parent_id();
    while pid > 0 {
        match fs::read_link(format!("/proc/{pid}/exe")) {
            Ok(program) if is_wanted(&program) => return Some((pid, program)),
            _ => pid = parent_of(pid)?,
        }
    }
    None
}

pub fn started(pid: u32) -> Option<Started> {
    let read = |file| fs::read(format!("/proc/{pid}/{file}")).ok();
    let directory = fs::read_link(format!("/proc/{pid}/cwd")).ok();
    Some(Started::from_blocks(&read("cmdline")?, &read("environ").unwrap_or_default(), directory))
}

/// Tells a process from others that have had its id.
pub fn start_time(pid: u32) -> Option<String> {
    // Process ids and start times both begin again with the machine.
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    Some(format!("{}-{}", boot.trim(), status_fields(pid, [22])?[0]))
}

/// Makes this process the parent of each descendant that loses its own.
pub fn adopt_orphans() {
    // SAFETY: takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) };
}

/// Whether a signal with this `si_code` could have landed on any thread.
pub fn is_sent_to_process(code: libc::c_int) -> bool {
    code == libc::SI_USER || code == libc::SI_QUEUE
}

/// # Safety
///
/// `context` is the last argument of a signal handler.
#[allow(unreachable_code, unused_variables, reason = "only some processors are known")]
pub unsafe fn stack_pointer(context: *mut libc::c_void) -> Option<usize> {
    // SAFETY: see above.
    #[cfg(target_arch = "x86_64")]
    return Some(
        unsafe { (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs }[libc::REG_RSP as usize]
            as usize,
    );
    // SAFETY: see above.
    #[cfg(target_arch = "aarch64")]
    return Some(unsafe { (*context.cast::<libc::ucontext_t>()).uc_mcontext.sp } as usize);
    None
}

fn futex(word: &AtomicU64, operation: libc::c_int, value: u32, limit: Option<Duration>) {
    let low_half = word.as_ptr().cast::<u32>().wrapping_add(cfg!(target_endian = "big") as usize);
    let limit = limit.map(|limit| libc::timespec {
        tv_sec: limit.as_secs() as _,
        tv_nsec: limit.subsec_nanos() as _,
    });
    let limit = limit.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: the call only reads the word and the limit.
    unsafe { libc::syscall(libc::SYS_futex, low_half, operation, value, limit) };
}

/// Returns once `word` is not `seen`, or the time is up, or for no reason.
pub fn wait_for_change(word: &AtomicU64, seen: u64, limit: Option<Duration>) {
    futex(word, libc::FUTEX_WAIT, seen as u32, limit);
}

/// Follows a change of `word`. Safe in a signal handler.
pub fn wake_waiters(word: &AtomicU64) {
    futex(word, libc::FUTEX_WAKE, i32::MAX as u32, None);
}

/// The kernel's number for a thread of this process, or 0.
#[derive(Clone, Copy, PartialEq)]
pub struct Thread(pub u32);

impl Thread {
    pub fn current() -> Self {
        // SAFETY: takes no pointer.
        Self(unsafe { libc::syscall(libc::SYS_gettid) } as u32)
    }

    pub fn all() -> Vec<Self> {
        let folders = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        folders.filter_map(|folder| folder.file_name().to_str()?.parse().ok()).map(Self).collect()
    }

    /// `None` once it has ended.
    pub fn cpu_time(self) -> Option<Duration> {
        // The kernel's `MAKE_THREAD_CPUCLOCK(thread, CPUCLOCK_SCHED)`.
        let clock = (!(self.0 as libc::clockid_t) << 3) | 6;
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the call only writes to `time`.
        let is_known = unsafe { libc::clock_gettime(clock, &mut time) } == 0;
        is_known.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }

    /// Stops it for good, wherever it is.
    pub fn park(self) {
        extern "C" fn stay(_: libc::c_int) {
            crate::sys::park()
        }
        // Far from both ends of the range, which is where libraries take theirs.
        let signal = libc::SIGRTMIN() + 17;
        signals::set_action(signal, Action::Call(stay));
        // SAFETY: takes no pointer, and can reach only a thread of this process.
        unsafe { libc::syscall(libc::SYS_tgkill, std::process::id(), self.0, signal) };
    }
}

// A weak reference, which stable Rust has no other way to make.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
std::arch::global_asm!(
    ".weak __llvm_profile_write_file",
    ".pushsection .data.rel.ro.verdicts_profile_writer,\"awG\",%progbits,verdicts_profile_writer,comdat",
    ".weak verdicts_profile_writer",
    ".hidden verdicts_profile_writer",
    ".balign 8",
    "verdicts_profile_writer: .quad __llvm_profile_write_file",
    ".popsection",
);

/// What writes the coverage profile, in a program that has one.
#[allow(unreachable_code, reason = "only some processors have stable assembly")]
pub fn profile_writer() -> Option<extern "C" fn() -> libc::c_int> {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        unsafe extern "C" {
            safe static verdicts_profile_writer: Option<extern "C" fn() -> libc::c_int>;
        }
        return verdicts_profile_writer;
    }
    None
}

unsafe extern "C" {
    pub fn getitimer(clock: libc::c_int, timer: *mut libc::itimerval) -> libc::c_int;
}
