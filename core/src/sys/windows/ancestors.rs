//! The processes that this one descends from.

use std::ffi::{OsString, c_void};
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, OpenProcess, PROCESS_NAME_WIN32, PROCESS_QUERY_LIMITED_INFORMATION,
    QueryFullProcessImageNameW,
};

use super::{check, own, process};

// Win32's only way to a parent's id is a snapshot of every process on the machine.
#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtQueryInformationProcess(
        process: HANDLE,
        class: i32,
        answer: *mut c_void,
        size: u32,
        written: *mut u32,
    ) -> NTSTATUS;
}

/// A `PROCESS_BASIC_INFORMATION`: six fields a word apart.
pub(super) fn basic_information(process: HANDLE) -> Option<[usize; 6]> {
    const BASIC_INFORMATION: i32 = 0;
    let mut answer = [0usize; 6];
    let (place, size) = (answer.as_mut_ptr().cast(), size_of_val(&answer) as u32);
    // SAFETY: the pointer and size are those of `answer`.
    let status =
        unsafe { NtQueryInformationProcess(process, BASIC_INFORMATION, place, size, &mut 0) };
    (status >= 0).then_some(answer)
}

/// The id stays after the parent has ended, and may since have gone to another process.
pub(super) fn parent_of(process: HANDLE) -> Option<u32> {
    basic_information(process).map(|[.., parent]| parent as u32)
}

fn program_of(process: HANDLE) -> Option<PathBuf> {
    let mut path = vec![0; 1 << 15];
    let mut length = path.len() as u32;
    // SAFETY: the pointer and length are those of `path`.
    let found = unsafe {
        QueryFullProcessImageNameW(process, PROCESS_NAME_WIN32, path.as_mut_ptr(), &mut length)
    };
    check(found).ok()?;
    PathBuf::from(OsString::from_wide(&path[..length as usize])).canonicalize().ok()
}

fn open(pid: u32) -> Option<OwnedHandle> {
    // SAFETY: the handle is new.
    unsafe { own(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid)) }.ok()
}

/// Tells a process from others that have had its id.
pub fn start_time(pid: u32) -> Option<String> {
    Some(process::times(open(pid)?.as_raw_handle())[0].to_string())
}

/// The id of the nearest ancestor of this process that runs a wanted program, and that program.
pub fn find_ancestor(is_wanted: &dyn Fn(&Path) -> bool) -> Option<(u32, PathBuf)> {
    /// Two reused ids could make a circle.
    const MOST_ANCESTORS: usize = 32;
    // SAFETY: takes no pointer.
    let this = unsafe { GetCurrentProcess() };
    let (mut pid, [mut child_started, ..]) = (parent_of(this)?, process::times(this));
    for _ in 0..MOST_ANCESTORS {
        let ancestor = open(pid)?;
        let [started, ..] = process::times(ancestor.as_raw_handle());
        if started > child_started {
            return None;
        }
        if let Some(program) = program_of(ancestor.as_raw_handle()).filter(|it| is_wanted(it)) {
            return Some((pid, program));
        }
        (pid, child_started) = (parent_of(ancestor.as_raw_handle())?, started);
    }
    None
}
