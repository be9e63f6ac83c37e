//! Reads and writes the text files that users keep beside their tests.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

/// The text of a file as if it had been saved with no byte-order mark and with Unix line ends.
pub fn read_text(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path)?;
    let invalid = |why: String| io::Error::new(io::ErrorKind::InvalidData, why);
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(invalid("it was saved as UTF-16; save it as UTF-8".into()));
    }
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        invalid(format!("line {line} is not UTF-8"))
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n");
    }
    Ok(text)
}

/// For text that did not come through [`read_text`].
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// Replaces a file, creating its folders. Whenever this is cut short, the file is whole: the old one or the new.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    replace(path, contents, true)
}

/// The same, but only if it `is_durable` does it wait for the disk, and so survive a power cut.
pub fn replace(path: &Path, contents: &[u8], is_durable: bool) -> io::Result<()> {
    static DRAFTS: AtomicU32 = AtomicU32::new(0);

    // Renaming over a symbolic link would replace the link, and not the file that it stands for.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
    let draft = path.with_file_name(format!(".verdicts-{}-{number}.tmp", crate::sys::process_id()));
    let written = File::create(&draft).and_then(|mut file| {
        file.write_all(contents)?;
        if let Ok(old) = fs::metadata(&path) {
            // Not every file system keeps permissions.
            let _ = file.set_permissions(old.permissions());
        }
        if is_durable {
            file.sync_data()?;
        }
        drop(file);
        fs::rename(&draft, &path)
    });
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written
}
