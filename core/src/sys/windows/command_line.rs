//! Reads another process's command line and directory from its memory, for want of a call.

use std::ffi::c_void;
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_VM_READ,
};

use super::ancestors::basic_information;
use super::own;
use crate::sys::Started;

const WORD: usize = size_of::<usize>();
/// Where `PEB` has its `ProcessParameters`, and where those have two `UNICODE_STRING`s.
const PARAMETERS: usize = 4 * WORD;
const DIRECTORY: usize = 16 + 5 * WORD;
const COMMAND_LINE: usize = 16 + 12 * WORD;

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtReadVirtualMemory(
        process: HANDLE,
        address: usize,
        buffer: *mut c_void,
        size: usize,
        read: *mut usize,
    ) -> NTSTATUS;
}

pub fn started(pid: u32) -> Option<Started> {
    let access = PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_VM_READ;
    // SAFETY: the handle is new.
    let process = unsafe { own(OpenProcess(access, 0, pid)) }.ok()?;
    let read = |address, size| {
        let (mut bytes, process) = (vec![0u8; size], process.as_raw_handle());
        // SAFETY: the pointer and size are those of `bytes`. The kernel checks the address.
        let status = unsafe {
            NtReadVirtualMemory(process, address, bytes.as_mut_ptr().cast(), size, &mut 0)
        };
        (status >= 0).then_some(bytes)
    };
    let word = |address| Some(usize::from_ne_bytes(read(address, WORD)?.try_into().ok()?));
    let [_, block, ..] = basic_information(process.as_raw_handle())?;
    let parameters = word(block.checked_add(PARAMETERS).filter(|_| block != 0)?)?;
    let text = |offset: usize| {
        let bytes = read(word(parameters + offset + WORD)?, word(parameters + offset)? & 0xffff)?;
        let units: Vec<_> =
            bytes.chunks_exact(2).map(|it| u16::from_ne_bytes([it[0], it[1]])).collect();
        String::from_utf16(&units).ok()
    };
    let directory = text(DIRECTORY).map(Into::into);
    Some(Started { arguments: split(&text(COMMAND_LINE)?), directory, variables: None })
}

/// By the C runtime's rules. `CommandLineToArgvW` would make every test binary load the shell.
fn split(line: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), None::<String>);
    let (mut is_quoted, mut backslashes) = (false, 0);
    for letter in line.chars() {
        if matches!(letter, ' ' | '\t') && !is_quoted {
            words.extend(word.take());
        } else if letter == '"' {
            // Before a quotation mark, each pair stands for one, and one left over escapes it.
            let word = word.get_or_insert_default();
            word.truncate(word.len() - usize::div_ceil(backslashes, 2));
            if backslashes % 2 == 1 { word.push('"') } else { is_quoted = !is_quoted }
        } else {
            word.get_or_insert_default().push(letter);
        }
        backslashes = if letter == '\\' { backslashes + 1 } else { 0 };
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotation_marks_and_backslashes_follow_the_c_runtime() {
        let words = super::split(r#""C:\a b\c"  x=\"1\" "" "d\\" e\\f"#);
        assert_eq!(words, [r"C:\a b\c", "x=\"1\"", "", r"d\", r"e\\f"]);
    }
}
