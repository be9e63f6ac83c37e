//! What a run was asked to do, from flags, variables and `main!(options = ...)`.
//!
//! `flags` is the one table of options. `gather` finds which were given and where, and this
//! module lets the strongest source of each have its say.

mod flags;
mod gather;
mod help;
mod libtest;
mod regex;
#[cfg(test)]
mod tests;
mod values;

use std::ffi::OsString;
use std::time::Duration;

use crate::sorting;
use crate::value::Value;

use flags::{Flag, Takes};
use gather::{Given, Level};
pub use help::help;
pub use regex::Regex;
pub use values::*;

/// Everywhere that an option can come from.
pub struct Sources<'a> {
    /// The text of `main!(options = ...)`.
    pub defaults: &'a str,
    /// The command line, without the program's name.
    pub arguments: Vec<OsString>,
    pub variable: &'a dyn Fn(&str) -> Option<OsString>,
    /// A test started this process, so what Bazel and GitHub ask for is not meant for it.
    pub nested: bool,
}

/// The names of the `VERDICTS_` variables.
pub fn variables() -> impl Iterator<Item = String> {
    flags::all()
        .filter_map(|flag| Some(flag.variable(&mut [0; flags::LONGEST_VARIABLE])?.to_owned()))
}

/// The options in force, or a message that says what is wrong and where it was given.
pub fn parse(sources: Sources<'_>) -> Result<Options, String> {
    let Sources { defaults, arguments, variable, nested } = sources;
    let mut given = gather::arguments(arguments, Level::CommandLine)?;
    let libtest_arguments = libtest::accepted(&given);
    // Help must be within reach even when a variable is wrong.
    if !given.iter().any(|it| matches!(it.flag.name, "help" | "version")) {
        gather::defaults(defaults, &mut given)?;
        gather::own_variables(variable, &mut given);
        gather::foreign_variables(variable, nested, &mut given)?;
    }

    let mut options = Options { libtest_arguments, ..Options::default() };
    let given = strongest(given);
    for one in &given {
        one.apply(&mut options)?;
    }
    refuse_conflicts(&given, &options)?;

    if options.action == Action::Diagnose {
        // The failed run may have had them.
        options.selection.ignored = Ignored::Include;
    }
    let Options { running, history, reports, policy, .. } = &mut options;
    running.bench_only &= !given.iter().any(|it| it.flag.name == "test");
    running.shuffle |= running.shuffle_seed.is_some();
    history.no_record |= running.regenerate;
    if !crate::sys::UNWINDS && !given.iter().any(|it| it.flag.name == "isolation") {
        // As libtest does with `-Zpanic-abort-tests`.
        running.isolation = Isolation::Process;
    }
    if running.main_thread && running.isolation == Isolation::Shared {
        running.isolation = Isolation::Worker;
    }
    if running.isolation == Isolation::None {
        (running.no_capture, running.threads) = (true, Some(1));
    }
    if running.display {
        (running.no_capture, running.threads) = (true, Some(1));
    }
    if let Some(times) = &mut running.critical_times {
        times.unit = critical_time(variable, "RUST_TEST_TIME_UNIT", 100)?;
        times.integration = critical_time(variable, "RUST_TEST_TIME_INTEGRATION", 1000)?;
        times.doctest = critical_time(variable, "RUST_TEST_TIME_DOCTEST", 1000)?;
        policy.critical_time = Some(times.unit);
        reports.report_time = true;
    }
    if !nested {
        options.shard_status_file =
            variable("TEST_SHARD_STATUS_FILE").filter(|path| !path.is_empty()).map(Into::into);
    }
    Ok(options)
}

/// Keeps each option's strongest source alone. Weak sources come first, so that where two
/// options set the same thing, as `--quiet` and `--verbose` do, the stronger has the last word.
fn strongest(mut given: Vec<Given>) -> Vec<Given> {
    let mut claimed: Vec<(&Flag, Level)> = Vec::new();
    for one in &given {
        match claimed.iter_mut().find(|(flag, _)| std::ptr::eq(*flag, one.flag)) {
            Some((_, level)) => *level = one.level.max(*level),
            None => claimed.push((one.flag, one.level)),
        }
    }
    given.retain(|one| {
        claimed.iter().any(|(flag, level)| std::ptr::eq(*flag, one.flag) && *level == one.level)
    });
    // As in libtest, `--format` outweighs a `--quiet` beside it.
    sorting::sort_by_key(&mut given, |one| (one.level, one.flag.name == "format"));
    given
}

fn refuse_conflicts(given: &[Given], options: &Options) -> Result<(), String> {
    let switched_on = |name| given.iter().find(|it| it.flag.name == name && it.is_on());
    for (first, second) in [
        ("ignored", "include-ignored"),
        ("list", "history"),
        ("list", "diagnose"),
        ("history", "diagnose"),
        ("shuffle", "in-order"),
    ] {
        if let (Some(first), Some(second)) = (switched_on(first), switched_on(second))
            && first.level == second.level
        {
            return Err(format!("{} and {} exclude each other", first.place(), second.place()));
        }
    }
    if options.action == Action::Run
        && switched_on("depth").is_some_and(|depth| depth.level == Level::CommandLine)
    {
        return Err("--depth needs --list; to run one part of the tree, use --under".into());
    }
    Ok(())
}

/// The second of the `warn,critical` milliseconds in one of libtest's variables.
fn critical_time(
    variable: &dyn Fn(&str) -> Option<OsString>,
    name: &str,
    default_millis: u64,
) -> Result<Duration, String> {
    let Some(text) = variable(name) else { return Ok(Duration::from_millis(default_millis)) };
    let text = text.to_string_lossy();
    let millis = |part: &str| part.trim().parse::<u64>().ok();
    match text.split_once(',').map(|(warn, critical)| (millis(warn), millis(critical))) {
        Some((Some(warn), Some(critical))) if warn <= critical => {
            Ok(Duration::from_millis(critical))
        }
        _ => Err(format!(
            "invalid value `{text}` for {name}: expected milliseconds as WARN,CRITICAL, \
             such as 50,100"
        )),
    }
}

impl Given {
    fn is_on(&self) -> bool {
        !matches!(self.flag.takes, Takes::Nothing) || Value(&self.value).switch() == Ok(true)
    }

    fn apply(&self, options: &mut Options) -> Result<(), String> {
        let value = Value(&self.value);
        let text = self.value.to_string_lossy();
        let invalid = |why| format!("invalid value `{text}` for {}: {why}", self.place());
        let (name, source) = (self.flag.name, self.source());
        let switch = matches!(self.flag.takes, Takes::Nothing);
        if switch && !value.switch().map_err(invalid)? {
            options.in_force.push(format!("--{name}=false ({source})"));
            return Ok(());
        }
        (self.flag.set)(options, value).map_err(invalid)?;
        options.in_force.push(match name {
            "" => format!("{text} ({source})"),
            _ if switch => format!("{} ({source})", self.flag.spelling()),
            _ => format!("{}={text} ({source})", self.flag.spelling()),
        });
        Ok(())
    }
}
