//! What FreeBSD does in its own way.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

pub use libc::__error as errno;

use super::blank;
pub use super::portable::*;

unsafe extern "C" {
    #[link_name = "__stdoutp"]
    pub static C_STDOUT: *mut libc::FILE;
    #[link_name = "environ"]
    static mut ENVIRON: *const *const libc::c_char;
}

pub fn environment() -> *const *const libc::c_char {
    // SAFETY: reads a pointer that the C library always keeps initialised.
    unsafe { ENVIRON }
}

/// Asks the kernel about a process, and returns the size of the answer. `T` is plain data.
fn ask<T>(question: libc::c_int, pid: u32, answer: &mut T) -> Option<usize> {
    let name = [libc::CTL_KERN, libc::KERN_PROC, question, pid as libc::c_int];
    let (place, mut size) = (std::ptr::from_mut(answer).cast(), size_of::<T>());
    // SAFETY: the pointers and sizes are those of `name` and `answer`.
    let result = unsafe { libc::sysctl(name.as_ptr(), 4, place, &mut size, std::ptr::null(), 0) };
    (result == 0 && size > 0).then_some(size)
}

fn status(pid: u32) -> Option<libc::kinfo_proc> {
    let mut status = blank!(libc::kinfo_proc);
    ask(libc::KERN_PROC_PID, pid, &mut status).map(|_| status)
}

/// CPU time of another process, and of the children it has waited for.
pub fn cpu_time_of(pid: u32) -> Option<Duration> {
    let status = status(pid)?;
    let children = status.ki_childtime;
    let microseconds = status.ki_runtime + children.tv_usec as u64;
    Some(Duration::from_secs(children.tv_sec as u64) + Duration::from_micros(microseconds))
}

pub fn is_debugged() -> bool {
    let traced = libc::c_long::from(libc::P_TRACED);
    status(std::process::id()).is_some_and(|status| status.ki_flag & traced != 0)
}

/// Names the run of `cargo` that started this process, perhaps through a target runner.
pub fn cargo_invocation(cargo: &Path) -> Option<String> {
    let cargo = cargo.canonicalize().ok()?;
    let mut pid = std::os::unix::process::parent_id();
    while pid > 0 {
        let (status, mut path) = (status(pid)?, [0u8; libc::PATH_MAX as usize]);
        // The size counts the zero that ends the path.
        let size = ask(libc::KERN_PROC_PATHNAME, pid, &mut path);
        if size.is_some_and(|size| OsStr::from_bytes(&path[..size - 1]) == cargo) {
            return Some(format!("{pid}-{}-{}", status.ki_start.tv_sec, status.ki_start.tv_usec));
        }
        pid = status.ki_ppid as u32;
    }
    None
}
