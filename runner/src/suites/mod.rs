//! The registry as tests: the native ones, and the suites that drivers are mounted under.

mod listing;
mod native;

pub use listing::{count, names, tests};
pub use native::Native;

use crate::case;
use crate::driver::{Driver, Scope};
use crate::model::{Annotations, Ending, Failure, Source, Test};
use crate::registry::{self, Declared, Entry, Kind, Level, Per};
use crate::wire::wire;

/// The entry of a native test, or of a test's suite. A suite of the harness's own has none.
fn entry_of(source: Source, key: u32) -> Option<&'static Entry> {
    match source {
        Source::Native => registry::get().entries.get(key as usize),
        Source::Suite(mount) => registry::get().entries.get(mount as usize),
        Source::Harness => None,
    }
}

/// Calls the `#[suite]` function with this key, which may panic.
pub fn open(key: u32) -> Box<dyn Driver> {
    match registry::get().entries[key as usize].kind {
        Kind::Suite(mount) => (mount.open)(),
        _ => panic!("entry {key} is not a suite"),
    }
}

/// The annotations of a suite, with no condition or duration evaluated.
pub fn declared(mount: u32) -> Annotations {
    let registry = registry::get();
    registry.declared(&registry.entries[mount as usize]).map(|all| all.listed()).unwrap_or_default()
}

/// The annotations of a native test or of a suite, with conditions and durations evaluated.
pub fn evaluate(source: Source, key: u32) -> Result<Annotations, Failure> {
    match entry_of(source, key).and_then(|entry| Some((entry, registry::get().declared(entry)?))) {
        Some((entry, declared)) => evaluate_declared(entry, &declared),
        None => Ok(Annotations::new()),
    }
}

/// How a native test ends if its conditions keep it from running. One that panics does not.
pub fn excuse(key: u32) -> Option<Ending> {
    evaluate(Source::Native, key).ok()?.excuse()
}

fn evaluate_declared(entry: &Entry, declared: &Declared) -> Result<Annotations, Failure> {
    let (mut annotations, ending) = match case::catch(|| declared.evaluated()) {
        Ok(annotations) => return Ok(annotations),
        Err(ending) => (declared.listed(), ending),
    };
    (annotations.unevaluated, annotations.skip, annotations.missing) = (false, None, None);
    match ending {
        Ending::Skipped(reason) => Ok(annotations.skip(reason)),
        Ending::Missing(reason) => Ok(annotations.missing(reason)),
        other => {
            let failure = other.failure().cloned().unwrap_or_else(|| Failure::new(""));
            Err(Failure {
                message: format!("an annotation could not be evaluated: {}", failure.message),
                location: failure.location.or_else(|| Some(entry.location())),
                ..failure
            })
        }
    }
}

/// Readies this process for a mounted driver: makes the shared values in its scope.
pub fn enter(mount: u32) -> Result<Scope, Ending> {
    let registry = registry::get();
    let entry = &registry.entries[mount as usize];
    let levels = registry.scopes.levels_of(entry.module());
    case::prepare_shared(&levels)?;
    Ok(Scope {
        prefix: format!("{}::", registry.name(entry)),
        levels,
        main_thread: declared(mount).main_thread,
        mount: Some((mount, |mount| evaluate(Source::Suite(mount), mount).unwrap_or_default())),
        ..Scope::default()
    })
}

/// The per-run setups of one module.
#[derive(Clone)]
pub struct RunSetup {
    pub key: u32,
    /// How the names of the tests in its scope begin.
    pub prefix: String,
    /// For each value, the variable that it is exported as.
    pub variables: Vec<Option<String>>,
}
wire!(struct RunSetup { key, prefix, variables });

/// The per-run setups that any of these tests is in the scope of, outermost first.
pub fn run_setups(tests: &[Test], run_ignored: bool) -> Vec<RunSetup> {
    let scopes = &registry::get().scopes;
    let mut needed = vec![false; scopes.levels.partition_point(|level| level.per == Per::Run)];
    if needed.is_empty() {
        return Vec::new();
    }
    let mut last_module = "";
    for test in tests {
        let annotations = test.annotations;
        let may_run =
            annotations.excuse().is_none() && (run_ignored || annotations.ignore.is_none());
        if let Some(entry) = entry_of(test.source, test.key)
            && may_run
            && entry.module() != last_module
        {
            last_module = entry.module();
            for index in scopes.levels_of(last_module) {
                needed.get_mut(index).into_iter().for_each(|needed| *needed = true);
            }
        }
    }
    let describe = |(key, level): (usize, &Level)| RunSetup {
        key: key as u32,
        prefix: level
            .module
            .split_once("::")
            .map_or(String::new(), |(_, path)| format!("{path}::")),
        variables: level.setups.iter().map(|(_, setup)| setup.env.map(String::from)).collect(),
    };
    let levels = scopes.levels[..needed.len()].iter().enumerate();
    levels.filter(|(key, _)| needed[*key]).map(describe).collect()
}
