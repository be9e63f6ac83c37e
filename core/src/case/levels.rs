//! Running the setups and teardowns of one module.

use super::panics;
use crate::model::{Ending, Failure};
use crate::registry::{self, Entry, Fixtures, Level, Teardown};
use crate::sys;

/// Failed teardowns, each with its name.
pub type Failures = Vec<(String, Failure)>;

/// Says which function a failure is from.
pub fn blame(role: &str, entry: &Entry, failure: Failure) -> Failure {
    let name = registry::get().fixture_name(entry);
    Failure {
        message: format!("{role} `{name}` failed: {}", failure.message),
        location: failure.location.or_else(|| Some(entry.location())),
        ..failure
    }
}

/// Runs part of a setup. `skip!` and `missing!` keep their meaning; any failure is the setup's.
pub fn as_setup<T>(entry: &Entry, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Ending> {
    match panics::catch(work) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(failure)) | Err(Ending::Failed(failure)) => {
            Err(Ending::SetupFailed(blame("setup", entry, failure)))
        }
        Err(ending) => Err(ending),
    }
}

/// How many values each of its setups pushes. A hosted one has a handle, if only `()`.
fn width(level: &Level) -> usize {
    1 + usize::from(level.per.is_hosted())
}

/// Pushes the values of each setup that finishes, and adds to `texts` those of hosted values.
pub fn set_up(
    level: &Level,
    fixtures: &mut Fixtures,
    texts: &mut Vec<String>,
) -> Result<(), Ending> {
    for (entry, setup) in &level.setups {
        let made = as_setup(entry, || (setup.make)(fixtures))?;
        let Some((text, handle)) = made.hosted else {
            fixtures.push(made.value);
            continue;
        };
        fixtures.push(handle);
        fixtures.push(made.value);
        if text.contains('\0') {
            return as_setup(entry, || Err(Failure::new("its value's text holds a NUL")));
        }
        if let Some(name) = setup.env {
            sys::set_env(name, Some(text.as_ref()));
        }
        texts.push(text);
    }
    Ok(())
}

/// Undoes, last first, the setups whose values lie above `base`: runs their teardowns, and drops
/// the values that are left. `announce` hears the name of each function before its turn.
pub fn tear_down(
    level: &Level,
    base: usize,
    fixtures: &mut Fixtures,
    failures: &mut Failures,
    announce: &dyn Fn(&str),
) {
    let finished = (fixtures.len() - base) / width(level);
    let owners: Vec<_> = (level.teardowns.iter())
        .map(|(entry, teardown)| owner(level, entry, teardown, base, fixtures))
        .collect();
    let mut attempt = |role, entry: &Entry, work: &mut dyn FnMut() -> Result<(), Failure>| {
        let name = registry::get().fixture_name(entry);
        announce(name);
        if let Ok(Err(failure)) | Err(Ending::Failed(failure)) = panics::catch(work) {
            failures.push((name.to_owned(), blame(role, entry, failure)));
        }
    };
    fixtures.executor.clone().enter(|| {
        // Teardowns in a module with no setups have a turn too.
        let turns = if level.setups.is_empty() { 1 } else { finished };
        for turn in (0..turns).rev() {
            for ((entry, teardown), owner) in level.teardowns.iter().zip(&owners).rev() {
                if *owner == Some(turn) {
                    attempt("teardown", entry, &mut || (teardown.run)(fixtures));
                }
            }
            if let Some((entry, _)) = level.setups.get(turn) {
                for _ in 0..width(level) {
                    attempt("dropping the value of", entry, &mut || {
                        fixtures.pop();
                        Ok(())
                    });
                }
            }
        }
    });
}

/// The index of the setup that a teardown undoes: the last whose value it takes, or else the one
/// written above it. `None` if it wants a value that an unfinished setup might have made.
fn owner(
    level: &Level,
    entry: &Entry,
    teardown: &Teardown,
    base: usize,
    fixtures: &Fixtures,
) -> Option<usize> {
    let positions: Vec<_> = teardown.wants.iter().map(|id| fixtures.position(id())).collect();
    if positions.contains(&None) && fixtures.len() - base < level.setups.len() * width(level) {
        return None;
    }
    let by_value = positions.iter().flatten().max().and_then(|last| last.checked_sub(base));
    let above = level.setups.iter().rposition(|(setup, _)| setup.position() < entry.position());
    Some(by_value.map(|position| position / width(level)).or(above).unwrap_or(0))
}
