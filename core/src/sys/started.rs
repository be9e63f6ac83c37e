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

#[cfg(all(
    not(miri),
    any(target_os = "linux", target_os = "android", target_os = "macos", target_os = "freebsd")
))]
impl Started {
    /// From two blocks of strings that each end in a NUL.
    pub(super) fn from_blocks(
        arguments: &[u8],
        variables: &[u8],
        directory: Option<PathBuf>,
    ) -> Self {
        use std::ffi::OsStr;
        use std::os::unix::ffi::OsStrExt;

        let variable = |entry: &[u8]| {
            let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
            Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
        };
        let entries = variables.split(|&byte| byte == 0).take_while(|entry| !entry.is_empty());
        let variables: Vec<_> = entries.filter_map(variable).collect();
        Self {
            arguments: String::from_utf8_lossy(arguments)
                .split_terminator('\0')
                .map(String::from)
                .collect(),
            directory,
            variables: (!variables.is_empty()).then_some(variables),
        }
    }
}

#[cfg(all(test, not(miri)))]
mod tests {
    use std::env;

    #[test]
    fn this_process_is_described_as_std_describes_it() {
        let started = crate::sys::started(std::process::id()).unwrap();
        assert_eq!(started.arguments, env::args().collect::<Vec<_>>());
        assert!(started.directory.is_none_or(|it| it == env::current_dir().unwrap()));
        let path = ("PATH".into(), env::var_os("PATH").unwrap());
        assert!(started.variables.is_none_or(|variables| variables.contains(&path)));
    }
}
