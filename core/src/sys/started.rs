//! How another process was started.

use std::ffi::OsString;
use std::path::PathBuf;

/// `None` stands for what this platform does not tell.
#[derive(Default)]
pub struct Started {
    /// With the program's name.
    pub arguments: Vec<String>,
    pub directory: Option<PathBuf>,
    pub variables: Option<Vec<(OsString, OsString)>>,
}

impl Started {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn of(pid: u32) -> Option<Self> {
        let read = |file| std::fs::read(format!("/proc/{pid}/{file}")).ok();
        Some(Self {
            arguments: unix::arguments(&read("cmdline")?),
            directory: std::fs::read_link(format!("/proc/{pid}/cwd")).ok(),
            variables: read("environ").map(|block| unix::variables(&block)),
        })
    }

    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    pub fn of(_: u32) -> Option<Self> {
        None
    }
}

/// Reads blocks of strings that each end in a NUL.
#[cfg(any(target_os = "linux", target_os = "android"))]
mod unix {
    use std::ffi::{OsStr, OsString};
    use std::os::unix::ffi::OsStrExt;

    pub fn arguments(block: &[u8]) -> Vec<String> {
        String::from_utf8_lossy(block).split_terminator('\0').map(String::from).collect()
    }

    pub fn variables(block: &[u8]) -> Vec<(OsString, OsString)> {
        let variable = |entry: &[u8]| {
            let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
            Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
        };
        block.split(|&byte| byte == 0).map_while(variable).collect()
    }
}
