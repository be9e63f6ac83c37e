//! Finds which options were given, and where, without yet reading their values.

use std::ffi::OsString;

use lexopt::Arg;

use super::flags::{self, Flag, Takes};
use crate::value::nearest;

/// The sources of options, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// What the surroundings suggest, such as `NO_COLOR`.
    Hint,
    Defaults,
    /// libtest's variables and Bazel's.
    ForeignVariable,
    OwnVariable,
    CommandLine,
}

pub struct Given {
    pub flag: &'static Flag,
    pub value: OsString,
    pub level: Level,
    variable: Option<String>,
    /// The arguments that it was read from.
    pub words: Vec<OsString>,
}

const DEFAULTS: &str = "main!(options)";

impl Given {
    pub fn source(&self) -> &str {
        match &self.variable {
            Some(name) => name,
            None if self.level == Level::Defaults => DEFAULTS,
            None => "command line",
        }
    }

    /// What the user must look for to change it.
    pub fn place(&self) -> String {
        match &self.variable {
            Some(name) => name.clone(),
            None if self.level == Level::Defaults => {
                format!("{} in {DEFAULTS}", self.flag.spelling())
            }
            None => self.flag.spelling(),
        }
    }
}

pub fn arguments(arguments: Vec<OsString>, level: Level) -> Result<Vec<Given>, String> {
    let mut given = Vec::new();
    let mut seen: Vec<&str> = Vec::new();
    let (mut parser, mut read) = (lexopt::Parser::from_args(&arguments), 0);
    while let Some(argument) = parser.next().map_err(|error| error.to_string())? {
        let (flag, attached) = match argument {
            Arg::Value(filter) => (&flags::POSITIONAL, Some(filter)),
            Arg::Long(name) => {
                (flags::named(name).ok_or_else(|| unknown(name))?, parser.optional_value())
            }
            Arg::Short(letter) => match flags::all().find(|flag| flag.short == Some(letter)) {
                Some(flag) => (flag, None),
                None => {
                    let rest = parser.optional_value().unwrap_or_default();
                    return Err(unknown_short(letter, &rest.to_string_lossy()));
                }
            },
        };
        if !matches!(flag.takes, Takes::Many(_)) {
            if seen.contains(&flag.name) {
                return Err(format!("{} was given more than once", flag.spelling()));
            }
            seen.push(flag.name);
        }
        let value = match attached {
            Some(value) => value,
            None => detached_value(flag, &mut parser)?,
        };
        // In the middle of `-qv`, no argument has been read to its end.
        let end =
            parser.try_raw_args().map_or(read, |rest| arguments.len() - rest.as_slice().len());
        let words = arguments[std::mem::replace(&mut read, end)..end].to_vec();
        given.push(Given { flag, value, level, variable: None, words });
    }
    Ok(given)
}

fn detached_value(flag: &Flag, parser: &mut lexopt::Parser) -> Result<OsString, String> {
    match flag.takes {
        Takes::Nothing => Ok("true".into()),
        Takes::Number { or } => {
            let is_number = |word: &str| word.parse::<u64>().is_ok();
            let number = parser
                .try_raw_args()
                .and_then(|mut rest| rest.next_if(|word| word.to_str().is_some_and(is_number)));
            Ok(number.unwrap_or_else(|| or.into()))
        }
        Takes::One(what) | Takes::Many(what) => {
            // `--xml --list` is a forgotten path, not a file of that name.
            let is_flag = |value: &OsString| {
                let name = value.to_str().and_then(|text| text.strip_prefix("--"));
                name.and_then(|name| flags::named(name.split('=').next()?)).is_some()
            };
            parser
                .value()
                .ok()
                .filter(|value| !is_flag(value))
                .ok_or_else(|| format!("{0} needs a value, as in `{0} {what}`", flag.spelling()))
        }
    }
}

fn unknown(name: &str) -> String {
    format!("unknown option --{name}; {}", suggestion(name))
}

fn unknown_short(letter: char, rest: &str) -> String {
    match rest {
        "" => format!("unknown option -{letter}; --help lists them all"),
        _ => format!("unknown option -{letter}{rest}; {}", suggestion(&format!("{letter}{rest}"))),
    }
}

fn suggestion(name: &str) -> String {
    let names: Vec<&str> = flags::all().map(|flag| flag.name).filter(|it| it.len() > 1).collect();
    format!("did you mean --{}? (--help lists them all)", nearest(name, &names))
}

pub fn defaults(text: &str, given: &mut Vec<Given>) -> Result<(), String> {
    if text.is_empty() {
        return Ok(());
    }
    let words =
        shlex::split(text).ok_or_else(|| format!("in {DEFAULTS}: a quote is not closed"))?;
    let words = words.into_iter().map(OsString::from).collect();
    given.extend(arguments(words, Level::Defaults).map_err(|why| format!("in {DEFAULTS}: {why}"))?);
    Ok(())
}

/// An empty variable is an absent one, since that is how CI templates leave one out.
pub fn own_variables(variable: &dyn Fn(&str) -> Option<OsString>, given: &mut Vec<Given>) {
    let mut buffer = [0; flags::LONGEST_VARIABLE];
    for flag in flags::all() {
        let Some(name) = flag.variable(&mut buffer) else { continue };
        let Some(value) = variable(name) else { continue };
        let values = match (flag.split_variable, value.to_str()) {
            (Some(split), Some(text)) => split(text).into_iter().map(OsString::from).collect(),
            _ => vec![value],
        };
        for value in values.into_iter().filter(|value| !value.is_empty()) {
            let variable = Some(name.to_owned());
            given.push(Given {
                flag,
                value,
                level: Level::OwnVariable,
                variable,
                words: Vec::new(),
            });
        }
    }
}

/// Translates other tools' variables into the options that mean the same.
pub fn foreign_variables(
    variable: &dyn Fn(&str) -> Option<OsString>,
    nested: bool,
    given: &mut Vec<Given>,
) -> Result<(), String> {
    let filled = |name: &str| variable(name).filter(|value| !value.is_empty());
    let mut give = |level, name: &str, flag: &str, value: OsString| {
        let flag = flags::named(flag).unwrap_or(&flags::POSITIONAL);
        given.push(Given {
            flag,
            value,
            level,
            variable: Some(name.to_owned()),
            words: Vec::new(),
        });
    };
    let foreign = Level::ForeignVariable;

    for (name, flag) in [("RUST_TEST_NOCAPTURE", "no-capture"), ("RUST_TEST_SHUFFLE", "shuffle")] {
        if let Some(value) = variable(name) {
            give(foreign, name, flag, if value == "0" { "false" } else { "true" }.into());
        }
    }
    for (name, flag) in
        [("RUST_TEST_THREADS", "test-threads"), ("RUST_TEST_SHUFFLE_SEED", "shuffle-seed")]
    {
        if let Some(value) = filled(name) {
            give(foreign, name, flag, value);
        }
    }
    if filled("NO_COLOR").is_some() {
        give(Level::Hint, "NO_COLOR", "color", "never".into());
    }
    if nested {
        return Ok(());
    }

    if variable("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        give(Level::Hint, "GITHUB_ACTIONS", "github-annotations", "true".into());
    }
    if let Some(path) = filled("XML_OUTPUT_FILE") {
        give(foreign, "XML_OUTPUT_FILE", "xml", path);
    }
    if let Some(filter) = filled("TESTBRIDGE_TEST_ONLY") {
        let filter = filter.to_string_lossy();
        if filter.replace("::", "").contains(['*', '?', ':']) {
            give(foreign, "TESTBRIDGE_TEST_ONLY", "include", filter.as_ref().into());
        } else {
            for part in crate::value::comma_separated_names(&filter) {
                give(foreign, "TESTBRIDGE_TEST_ONLY", flags::POSITIONAL.name, part.into());
            }
        }
    }
    if let Some(total) = filled("TEST_TOTAL_SHARDS").filter(|total| total != "0") {
        let index = filled("TEST_SHARD_INDEX").unwrap_or_default();
        let (index, total) = (index.to_string_lossy(), total.to_string_lossy());
        match (index.trim().parse::<u32>(), total.trim().parse::<u32>()) {
            (Ok(index), Ok(total)) if index < total => {
                give(foreign, "TEST_SHARD_INDEX", "shard", format!("{}/{total}", index + 1).into());
            }
            _ => {
                return Err(format!(
                    "TEST_SHARD_INDEX (`{index}`) must be a number from 0 to one less than \
                     TEST_TOTAL_SHARDS (`{total}`)"
                ));
            }
        }
    }
    Ok(())
}
