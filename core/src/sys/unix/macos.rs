//! What macOS does in its own way.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use libc::__error as errno;

use super::blank;
pub use super::portable::*;
use crate::sys::Started;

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

fn directory_of(pid: u32) -> Option<PathBuf> {
    let mut paths = blank!(libc::proc_vnodepathinfo);
    let (place, size) = ((&raw mut paths).cast(), size_of_val(&paths) as libc::c_int);
    // SAFETY: the pointer and size are those of `paths`.
    let written =
        unsafe { libc::proc_pidinfo(pid as _, libc::PROC_PIDVNODEPATHINFO, 0, place, size) };
    let letters = paths.pvi_cdir.vip_path.as_flattened().iter().take_while(|&&letter| letter != 0);
    let path: Vec<u8> = letters.map(|&letter| letter as u8).collect();
    (written == size && !path.is_empty()).then(|| OsStr::from_bytes(&path).into())
}

pub fn started(pid: u32) -> Option<Started> {
    /// The kernel's `ARG_MAX`.
    const LONGEST: usize = 1 << 20;
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid as libc::c_int];
    let (mut block, mut size) = (vec![0u8; LONGEST], 0);
    let mut ask = |place: *mut u8, size: &mut usize| {
        // SAFETY: `name` has three parts, and `place` is null or has room for `size` bytes.
        unsafe {
            libc::sysctl(name.as_mut_ptr(), 3, place.cast(), size, std::ptr::null_mut(), 0) == 0
        }
    };
    // With no place, it gives the size.
    if !(ask(std::ptr::null_mut(), &mut size)
        && size <= LONGEST
        && ask(block.as_mut_ptr(), &mut size))
    {
        return None;
    }
    // The count of arguments, the program's path, padding, the arguments, and the variables.
    let (count, rest) = block[..size].split_first_chunk()?;
    let rest = &rest[rest.iter().position(|&byte| byte == 0)?..];
    let rest = &rest[rest.iter().position(|&byte| byte != 0)?..];
    let words = rest.split_inclusive(|&byte| byte == 0).take(u32::from_ne_bytes(*count) as usize);
    let (arguments, variables) = rest.split_at(words.map(<[u8]>::len).sum());
    Some(Started::from_blocks(arguments, variables, directory_of(pid)))
}

/// Tells a process from others that have had its id.
pub fn start_time(pid: u32) -> Option<String> {
    status(pid).map(|status| format!("{}-{}", status.pbi_start_tvsec, status.pbi_start_tvusec))
}
