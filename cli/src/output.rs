//! Writes a file that the user asked for.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use verdicts_core::sys::names_stdout;

/// Replaces a file all at once, creating its folders. A device or a pipe is written to instead.
pub fn save(path: &Path, text: &str) -> Result<()> {
    let is_stream = names_stdout(path) || path.metadata().is_ok_and(|it| !it.is_file());
    let written = if is_stream {
        let stream = OpenOptions::new().append(true).open(path);
        stream.and_then(|mut stream| stream.write_all(text.as_bytes()))
    } else {
        verdicts_core::files::write_atomically(path, text.as_bytes())
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}
