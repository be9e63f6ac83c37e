//! The wire form of paths, arguments and variables, which need not be Unicode.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::wire::Wire;

#[cfg(not(windows))]
fn put(text: &OsStr, out: &mut Vec<u8>) {
    crate::wire::put_bytes(text.as_encoded_bytes(), out);
}

#[cfg(unix)]
fn take(input: &mut &[u8]) -> Option<OsString> {
    Some(std::os::unix::ffi::OsStringExt::from_vec(crate::wire::take_bytes(input)?.to_vec()))
}

#[cfg(not(any(unix, windows)))]
fn take(input: &mut &[u8]) -> Option<OsString> {
    Some(String::from_utf8_lossy(crate::wire::take_bytes(input)?).into_owned().into())
}

#[cfg(windows)]
fn put(text: &OsStr, out: &mut Vec<u8>) {
    std::os::windows::ffi::OsStrExt::encode_wide(text).collect::<Vec<u16>>().put(out);
}

#[cfg(windows)]
fn take(input: &mut &[u8]) -> Option<OsString> {
    Some(std::os::windows::ffi::OsStringExt::from_wide(&Vec::take(input)?))
}

impl Wire for OsString {
    fn put(&self, out: &mut Vec<u8>) {
        put(self, out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        take(input)
    }
}

impl Wire for PathBuf {
    fn put(&self, out: &mut Vec<u8>) {
        put(self.as_os_str(), out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        take(input).map(PathBuf::from)
    }
}
