//! What counts as a program that can be run.

use std::path::Path;

/// Whether `path` is a file that may be executed.
#[cfg(unix)]
pub fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;

    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Whether `path` is a file, as it stands or with one of the extensions that programs have.
#[cfg(not(unix))]
pub fn is_executable(path: &Path) -> bool {
    let extensions = std::env::var("PATHEXT").unwrap_or_else(|_| ".COM;.EXE;.BAT;.CMD".into());
    (path.extension().is_some() && path.is_file())
        || extensions.split_terminator(';').any(|extension| {
            let mut file = path.as_os_str().to_owned();
            file.push(extension);
            Path::new(&file).is_file()
        })
}
