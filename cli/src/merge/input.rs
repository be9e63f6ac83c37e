//! Reads a file as a whole JUnit report, or says why it is not one.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use roxmltree::{Document, Error, Node, ParsingOptions};

/// Gives `take` the report's root element.
pub fn read(path: &Path, take: &mut dyn FnMut(Node)) -> Result<()> {
    let text = decode(std::fs::read(path)?)?;
    // XML allows nothing before its declaration, but a saved file may have a blank line there.
    let text = text.trim_start_matches('\u{feff}').trim_start();
    ensure!(!text.is_empty(), "it is empty");
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = match Document::parse_with_options(text, options) {
        Ok(document) => document,
        Err(Error::UnclosedRootNode | Error::UnexpectedEndOfStream) => bail!("it is truncated"),
        Err(error) => bail!("it is truncated, or is not well-formed XML: {error}"),
    };
    match document.root_element().tag_name().name() {
        "testsuites" | "testsuite" => take(document.root_element()),
        other => bail!("it is not a JUnit report: its root is <{other}>"),
    }
    Ok(())
}

fn decode(bytes: Vec<u8>) -> Result<String> {
    let from_pair = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => {
            let declaration = bytes.split(|&byte| byte == b'>').next().unwrap_or_default();
            if String::from_utf8_lossy(declaration).to_lowercase().contains("iso-8859-1\"") {
                return Ok(bytes.into_iter().map(char::from).collect());
            }
            return String::from_utf8(bytes).context("it is truncated, or is not UTF-8");
        }
    };
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(from_pair).collect();
    String::from_utf16(&units).context("it is truncated, or is not UTF-16")
}
