//! The file of `--shard-timings`.
//!
//! After a line that gives the version, each holds seconds, a target's id and a test's name,
//! apart by blank space. Blank lines and those that start with `#` are passed over.
//!
//! ```text
//! verdicts timings 1
//! 0.250000 parser lexer::tests::empty
//! 12.000000 parser::corpus files::large input
//! ```

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use crate::files::without_bom;
use crate::sorting;

const HEADING: &str = "verdicts timings";
const VERSION: &str = "1";

/// How long tests take. Its `Display` is the text of the file.
#[derive(Debug, Default, PartialEq)]
pub struct Timings {
    /// Microseconds by target and name.
    pub(super) targets: HashMap<String, HashMap<String, u64>>,
}

impl Timings {
    /// Of several times for one test, the longest stands. A name that a line could not hold is
    /// left out, and its test is sharded by name.
    pub fn add(&mut self, target_id: &str, name: &str, time: Duration) {
        let fits = !name.is_empty() && name.trim() == name && !name.contains('\n');
        if fits && !target_id.is_empty() && !target_id.contains(char::is_whitespace) {
            let tests = self.targets.entry(target_id.into()).or_default();
            let micros = tests.entry(name.into()).or_default();
            *micros = u64::try_from(time.as_micros()).unwrap_or(u64::MAX).max(*micros);
        }
    }

    /// An absent file is an error: a machine that went on without it would disagree with the rest.
    pub(super) fn read(path: &Path) -> Result<Self, String> {
        let bytes = std::fs::read(path).map_err(|error| error.to_string());
        bytes
            .and_then(|bytes| String::from_utf8(bytes).map_err(|_| "it is not UTF-8".into()))
            .and_then(|text| Self::parse(&text))
            .map_err(|why| format!("cannot read --shard-timings {}: {why}", path.display()))
    }

    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let lines = without_bom(text).lines().map(str::trim).zip(1..);
        let mut lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let mut timings = Self::default();
        let Some((heading, _)) = lines.next() else { return Ok(timings) };
        let heading = heading.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        match heading.strip_prefix(HEADING).map(str::trim) {
            Some(VERSION) => {}
            Some(other) if other.parse::<u32>().is_ok() => {
                return Err(format!("it has version {other}, and this release reads {VERSION}"));
            }
            _ => {
                return Err(format!(
                    "it does not start with `{HEADING} {VERSION}`; \
                     `cargo verdicts merge` writes such a file from JUnit reports"
                ));
            }
        }
        for (line, number) in lines {
            let (time, target_id, name) = parse_line(line).ok_or_else(|| {
                format!("line {number} should hold seconds, a target and a name: `{line}`")
            })?;
            timings.add(target_id, name, time);
        }
        Ok(timings)
    }
}

fn parse_line(line: &str) -> Option<(Duration, &str, &str)> {
    let (seconds, rest) = line.split_once([' ', '\t'])?;
    let (target_id, name) = rest.trim_start().split_once([' ', '\t'])?;
    Some((Duration::try_from_secs_f64(seconds.parse().ok()?).ok()?, target_id, name.trim_start()))
}

impl fmt::Display for Timings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{HEADING} {VERSION}")?;
        for (target_id, tests) in sorting::entries(&self.targets) {
            for (name, micros) in sorting::entries(tests) {
                let (seconds, micros) = (micros / 1_000_000, micros % 1_000_000);
                writeln!(formatter, "{seconds}.{micros:06} {target_id} {name}")?;
            }
        }
        Ok(())
    }
}
