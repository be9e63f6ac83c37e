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

/// The key of a native test's entry, or of that of a test's suite.
pub fn entry_key(source: Source, key: u32) -> Option<u32> {
    match source {
        Source::Native => Some(key),
        Source::Suite(mount) => Some(mount),
        Source::Harness => None,
    }
}

/// A suite of the harness's own has no entry.
fn entry_of(source: Source, key: u32) -> Option<&'static Entry> {
    registry::get().entries.get(entry_key(source, key)? as usize)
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
pub fn skip_reason(key: u32) -> Option<Ending> {
    evaluate(Source::Native, key).ok()?.skip_reason()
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
    let levels = registry.scopes.levels_of(entry);
    case::prepare_shared(&levels)?;
    Ok(Scope {
        prefix: format!("{}::", registry.name(entry)),
        levels,
        main_thread: declared(mount).main_thread,
        mount: Some((mount, |mount| evaluate(Source::Suite(mount), mount).unwrap_or_default())),
        ..Scope::default()
    })
}

/// A level of per-run setups, or a workspace's setup.
#[derive(Clone)]
pub struct RunSetup {
    pub key: u32,
    /// For a workspace's setup, what every binary that has it calls it.
    pub shared_as: Option<String>,
    /// The [`entry_key`]s of the selected tests that run inside it.
    pub users: Vec<u32>,
    /// For each value, the variable that it is exported as.
    pub variables: Vec<Option<String>>,
}
wire!(struct RunSetup { key, shared_as, users, variables });

/// The hosted setups that any of these tests needs, outermost first.
pub fn run_setups(tests: &[Test], run_ignored: bool) -> Vec<RunSetup> {
    let scopes = &registry::get().scopes;
    let mut setups = Vec::new();
    for level in &scopes.levels {
        if level.per.is_hosted() {
            setups.push(RunSetup {
                key: setups.len() as u32,
                shared_as: shared_name(level),
                users: Vec::new(),
                variables: level.setups.iter().map(|(_, it)| it.env.map(String::from)).collect(),
            });
        }
    }
    if setups.is_empty() {
        return setups;
    }
    let (mut last_module, mut levels) = ("", Vec::new());
    for test in tests {
        let annotations = test.annotations;
        let may_run =
            annotations.skip_reason().is_none() && (run_ignored || annotations.ignore.is_none());
        if let Some(entry) = entry_of(test.source, test.key)
            && may_run
        {
            if scopes.has_lazy || entry.module() != last_module {
                (last_module, levels) = (entry.module(), scopes.levels_of(entry));
            }
            for &index in &levels {
                if let Some(setup) = setups.get_mut(index) {
                    setup.users.extend(entry_key(test.source, test.key));
                }
            }
        }
    }
    setups.retain(|setup| !setup.users.is_empty());
    setups
}

/// It leaves the crate out, since each binary that has `tests/common/mod.rs` is another crate.
fn shared_name(level: &Level) -> Option<String> {
    let (entry, setup) = level.setups.first().filter(|_| level.per == Per::Workspace)?;
    let (_, path) = entry.path().split_once("::")?;
    Some(format!("{path} in {}", setup.file))
}
