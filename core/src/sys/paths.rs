//! Where file systems differ.

use std::io;
use std::path::{Path, PathBuf};

/// Whether a file may not be made or replaced, as opposed to the attempt having gone wrong.
pub fn is_refusal(error: &io::Error) -> bool {
    const SHARING_VIOLATION: i32 = 32;
    error.kind() == io::ErrorKind::PermissionDenied
        || (cfg!(windows) && error.raw_os_error() == Some(SHARING_VIOLATION))
}

/// With links resolved, as other programs print it: without the `\\?\` that Windows would add.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    Ok(match real.to_str().and_then(|text| text.strip_prefix(r"\\?\")) {
        Some(rest) => {
            rest.strip_prefix("UNC").map_or(rest.into(), |share| format!(r"\{share}").into())
        }
        None => real,
    })
}

/// Makes a folder that no other user can enter. On Windows, the temporary folder is so already.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let builder = &mut std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    builder.create(path)
}

/// Whether Windows takes a file of this name for a device. Reports travel, so this is asked anywhere.
pub fn is_device_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().to_ascii_lowercase();
    matches!(
        stem.as_bytes(),
        b"con"
            | b"prn"
            | b"aux"
            | b"nul"
            | [b'c', b'o', b'm', b'0'..=b'9']
            | [b'l', b'p', b't', b'0'..=b'9']
    )
}
