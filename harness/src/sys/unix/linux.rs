//! What only Linux does, or does in its own way.

use std::fs;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::path::Path;
use std::time::Duration;

use super::check;

/// Still names this process's code after the file has been replaced.
pub const OWN_EXECUTABLE: Option<&str> = Some("/proc/self/exe");

/// `setenv` makes a new entry for a new value.
pub const ENTRIES_CHANGE_IN_PLACE: bool = false;

unsafe extern "C" {
    #[link_name = "stdout"]
    pub static C_STDOUT: *mut libc::FILE;
    #[link_name = "environ"]
    static mut ENVIRON: *const *const libc::c_char;
}

#[cfg(target_os = "android")]
pub use libc::__errno as errno;
#[cfg(target_os = "linux")]
pub use libc::__errno_location as errno;

pub fn environment() -> *const *const libc::c_char {
    // SAFETY: reads a pointer that the C library always keeps initialised.
    unsafe { ENVIRON }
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

/// The numbers of `/proc/PID/stat` at these positions, counted from 1 as proc(5) does.
fn status_fields<const N: usize>(pid: u32, positions: [usize; N]) -> Option<[u64; N]> {
    let status = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let status = String::from_utf8_lossy(&status);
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

/// Whether a forked copy of this process could go on without `exec`.
pub fn survives_fork() -> bool {
    status_fields(std::process::id(), [20]) == Some([1])
}

/// Whether a program such as Valgrind or QEMU runs this one inside itself. They make
/// `/proc/self/exe` name their guest, but not its twin under `thread-self`.
pub fn is_hosted() -> bool {
    match (fs::read_link("/proc/self/exe"), fs::read_link("/proc/thread-self/exe")) {
        (Ok(shown), Ok(real)) => shown != real,
        _ => false,
    }
}

pub fn is_debugged() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().any(|line| line.strip_prefix("TracerPid:").is_some_and(|pid| pid.trim() != "0"))
}

/// Names the run of `cargo` that started this process, perhaps through a target runner.
pub fn cargo_invocation(cargo: &Path) -> Option<String> {
    let cargo = cargo.canonicalize().ok()?;
    let mut pid = std::os::unix::process::parent_id();
    while pid > 0 {
        let [parent, started] = status_fields(pid, [4, 22])?;
        if fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|program| program == cargo) {
            // Process ids and start times both begin again with the machine.
            let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
            return Some(format!("{}-{pid}-{started}", boot.trim()));
        }
        pid = parent as u32;
    }
    None
}

unsafe extern "C" {
    pub fn getitimer(clock: libc::c_int, timer: *mut libc::itimerval) -> libc::c_int;
}
