//! What macOS does in its own way.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use libc::__error as errno;

use super::blank;
pub use super::portable::*;

/// From `sys/proc_info.h`.
const PROC_FLAG_TRACED: u32 = 2;

unsafe extern "C" {
    #[link_name = "__stdoutp"]
    pub static C_STDOUT: *mut libc::FILE;
    /// Writes a numerator and a denominator. The libc crate has deprecated its binding.
    fn mach_timebase_info(nanoseconds_per_tick: *mut [u32; 2]) -> libc::c_int;
}

pub fn environ() -> *mut *mut *mut libc::c_char {
    // SAFETY: takes no pointer.
    unsafe { libc::_NSGetEnviron() }
}

/// CPU time of another process, and of the children it has waited for.
pub fn cpu_time_of(pid: u32) -> Option<Duration> {
    let (mut usage, mut scale) = (blank!(libc::rusage_info_v2), [0; 2]);
    // SAFETY: the calls only write to `usage` and `scale`. Whatever its type suggests, the first
    // takes the address of the struct itself.
    let known = unsafe {
        libc::proc_pid_rusage(pid as _, libc::RUSAGE_INFO_V2, (&raw mut usage).cast()) == 0
            && mach_timebase_info(&mut scale) == 0
    };
    // These count Mach ticks, which are nanoseconds on Intel but not on Apple silicon.
    let own = usage.ri_user_time + usage.ri_system_time;
    let ticks = own + usage.ri_child_user_time + usage.ri_child_system_time;
    known.then(|| Duration::from_nanos(ticks * u64::from(scale[0]) / u64::from(scale[1])))
}

fn status(pid: u32) -> Option<libc::proc_bsdinfo> {
    let mut status = blank!(libc::proc_bsdinfo);
    let (place, size) = ((&raw mut status).cast(), size_of_val(&status) as libc::c_int);
    // SAFETY: the pointer and size are those of `status`.
    let written = unsafe { libc::proc_pidinfo(pid as _, libc::PROC_PIDTBSDINFO, 0, place, size) };
    (written == size).then_some(status)
}

pub fn is_debugged() -> bool {
    status(std::process::id()).is_some_and(|status| status.pbi_flags & PROC_FLAG_TRACED != 0)
}

fn program_of(pid: u32) -> Option<PathBuf> {
    let mut path = [0u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the pointer and size are those of `path`.
    let length = unsafe { libc::proc_pidpath(pid as _, path.as_mut_ptr().cast(), path.len() as _) };
    let path = Path::new(OsStr::from_bytes(&path[..length.max(0) as usize]));
    path.canonicalize().ok()
}

/// The id of the nearest ancestor of this process that runs a wanted program, and that program.
pub fn find_ancestor(is_wanted: &dyn Fn(&Path) -> bool) -> Option<(u32, PathBuf)> {
    let mut pid = std::os::unix::process::parent_id();
    while pid > 0 {
        match program_of(pid) {
            Some(program) if is_wanted(&program) => return Some((pid, program)),
            _ => pid = status(pid)?.pbi_ppid,
        }
    }
    None
}

/// Tells a process from others that have had its id.
pub fn start_time(pid: u32) -> Option<String> {
    status(pid).map(|status| format!("{}-{}", status.pbi_start_tvsec, status.pbi_start_tvusec))
}
