//! What FreeBSD does in its own way.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use libc::__error as errno;

use super::blank;
pub use super::portable::*;
use crate::sys::Started;

unsafe extern "C" {
    #[link_name = "__stdoutp"]
    pub static C_STDOUT: *mut libc::FILE;
    #[link_name = "environ"]
    static mut ENVIRON: *mut *mut libc::c_char;
}

pub fn environ() -> *mut *mut *mut libc::c_char {
    &raw mut ENVIRON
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

fn program_of(pid: u32) -> Option<PathBuf> {
    let mut path = [0u8; libc::PATH_MAX as usize];
    // The size counts the zero that ends the path.
    let size = ask(libc::KERN_PROC_PATHNAME, pid, &mut path)?;
    Some(OsStr::from_bytes(&path[..size - 1]).into())
}

/// The id of the nearest ancestor of this process that runs a wanted program, and that program.
pub fn find_ancestor(is_wanted: &dyn Fn(&Path) -> bool) -> Option<(u32, PathBuf)> {
    let mut pid = std::os::unix::process::parent_id();
    while pid > 0 {
        match program_of(pid) {
            Some(program) if is_wanted(&program) => return Some((pid, program)),
            _ => pid = status(pid)?.ki_ppid as u32,
        }
    }
    None
}

pub fn started(pid: u32) -> Option<Started> {
    let block = |question| {
        let mut block = [0u8; 64 << 10];
        ask(question, pid, &mut block).map(|size| block[..size].to_vec())
    };
    let variables = block(libc::KERN_PROC_ENV).unwrap_or_default();
    Some(Started::from_blocks(&block(libc::KERN_PROC_ARGS)?, &variables, None))
}

/// Tells a process from others that have had its id.
pub fn start_time(pid: u32) -> Option<String> {
    status(pid).map(|status| format!("{}-{}", status.ki_start.tv_sec, status.ki_start.tv_usec))
}
