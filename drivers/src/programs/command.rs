//! Commands with placeholders, and running one to its end.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::process::{Command, Stdio};

use crate::model::{Cause, Ending, Failure};
use crate::subprocess::{Received, Running, print};
use crate::sys;

/// On each stream. Output is compared whole, so all of it must be held.
const MOST_MEBIBYTES: usize = 16;
pub const FLAGS: &str = "{flags}";

pub struct Template(Vec<OsString>);

impl Template {
    pub fn new(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self(words.into_iter().map(|word| word.as_ref().into()).collect())
    }

    pub fn has(&self, place: &str) -> bool {
        self.0.iter().any(|word| word.to_str().is_some_and(|word| word.contains(place)))
    }

    /// Whether the program is the test's own, so that its absence is the compiler's fault.
    pub fn starts_output(&self) -> bool {
        self.0.first().is_some_and(|word| word.to_string_lossy().contains("{out}"))
    }

    /// The words, with each placeholder filled in once: a value is never searched for placeholders.
    pub fn fill(&self, values: &[(&str, &OsStr)], flags: &[String]) -> Vec<OsString> {
        let mut words = Vec::new();
        for word in &self.0 {
            match word.to_str() {
                None => words.push(word.clone()),
                Some(FLAGS) => words.extend(flags.iter().map(OsString::from)),
                Some(mut rest) => {
                    let mut filled = OsString::new();
                    while let Some(start) = rest.find('{') {
                        let known =
                            values.iter().find(|(place, _)| rest[start..].starts_with(place));
                        let (place, value) = known.copied().unwrap_or(("{", "{".as_ref()));
                        filled.extend([rest[..start].as_ref(), value]);
                        rest = &rest[start + place.len()..];
                    }
                    filled.push(rest);
                    words.push(filled);
                }
            }
        }
        words
    }
}

pub struct Ran {
    /// An `Err` is a crash.
    pub code: Result<i32, Failure>,
    /// Stdout and stderr.
    pub output: [String; 2],
}

/// The command and all that it prints go to the test's output as they come, which a timeout keeps.
pub fn execute(command: &mut Command) -> Result<Ran, Ending> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words: Vec<_> = words.map(|word| crate::sys::shell_word(&word.to_string_lossy())).collect();
    print(format!("$ {}\n", words.join(" ")).as_bytes());

    let mut running = Running::start(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (mut streams, mut ends_line) = ([Vec::new(), Vec::new()], true);
    loop {
        match running.receive() {
            Received::Output(stream, bytes) => {
                print(&bytes);
                ends_line = bytes.ends_with(b"\n");
                streams[stream as usize].extend_from_slice(&bytes);
                if streams[stream as usize].len() > MOST_MEBIBYTES << 20 {
                    return Err(Ending::failed(format!(
                        "printed over {MOST_MEBIBYTES} MiB, and was stopped"
                    )));
                }
            }
            Received::Silence => {}
            Received::End => break,
        }
    }
    if !ends_line {
        print(b"\n");
    }
    let status = running.wait().map_err(Ending::SetupFailed)?;
    let code = match (sys::fatal_signal(status), status.code()) {
        (None, Some(code)) => Ok(code),
        (signal, _) => Err(Failure::caused(
            signal.map_or(Cause::Error, Cause::Signal),
            format!("ended with {status}"),
        )),
    };
    Ok(Ran { code, output: streams.map(|bytes| decode(&bytes)) })
}

/// Spells out what is not UTF-8, so that different bytes stay different text.
pub fn decode(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}"));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_go_in_as_they_are() {
        let template = Template::new(["run", "{flags}", "{{expr}}:{file}", "{other}"]);
        let values = [("{expr}", "$(a) {file}".as_ref()), ("{file}", "a b".as_ref())];
        let words = template.fill(&values, &["-x".into(), "{file}".into()]);
        assert_eq!(words, ["run", "-x", "{file}", "{$(a) {file}}:a b", "{other}"]);
    }
}
