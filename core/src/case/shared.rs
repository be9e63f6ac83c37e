//! The values of per-worker, per-run and workspace setups, which outlive a test.
//!
//! Each slot has its own, made on the slot's thread since a test's own soon ends. A level is
//! named by its index in the registry.

use std::env;
use std::sync::{Mutex, MutexGuard};

use super::levels::{self, Failures};
use super::{Context, panics, settings};
use crate::locking::lock;
use crate::model::{Ending, Failure};
use crate::registry::{self, Fixtures, Level, Per, Shared, Value};
use crate::slot::{self, PerSlot};
use crate::sys;

/// A level that a slot has set up, or tried to.
struct Kept {
    index: usize,
    values: Vec<Shared>,
    /// The texts of its per-run values, each ended by a NUL.
    result: Result<String, Ending>,
    context: Context,
}

/// In the order made. It is never locked while a user's code runs.
static KEPT: PerSlot<Mutex<Vec<Kept>>> = PerSlot::new();

fn kept() -> MutexGuard<'static, Vec<Kept>> {
    lock(KEPT.of(slot::owner().expect("setups run in a slot").slot))
}

fn level(index: usize) -> &'static Level {
    &registry::get().scopes.levels[index]
}

/// The levels whose values the one at `index` can take.
fn outer_levels(index: usize) -> Vec<usize> {
    let mut outer = registry::get().scopes.levels_up_to(index);
    outer.pop();
    outer
}

fn only_shared(indices: &[usize]) -> &[usize] {
    &indices[..indices.partition_point(|&index| level(index).per != Per::Test)]
}

/// Sets up those of these levels that are shared and not yet made.
pub fn prepare(indices: &[usize]) -> Result<(), Ending> {
    only_shared(indices).iter().try_for_each(|&index| obtain(index).map(drop))
}

/// Gives a per-run setup or teardown the variables of these levels, in the place of another
/// scope's. A process that runs tests starts with its variables, and keeps them.
fn export(index: usize, texts: &str) {
    for ((_, setup), text) in level(index).setups.iter().zip(texts.split_terminator('\0')) {
        if let Some(name) = setup.env.filter(|name| env::var_os(name) != Some(text.into())) {
            sys::set_env(name, Some(text.as_ref()));
        }
    }
}

/// Pushes the values of prepared levels: per-worker ones borrowed, and copies of per-run ones.
pub fn lend(indices: &[usize], fixtures: &mut Fixtures) -> Result<(), Ending> {
    for &index in only_shared(indices) {
        if level(index).per == Per::Worker {
            for kept in kept().iter().filter(|kept| kept.index == index) {
                kept.values.iter().for_each(|value| fixtures.push(Value::Shared(value.clone())));
            }
            continue;
        }
        let texts = obtain(index)?;
        for ((entry, setup), text) in level(index).setups.iter().zip(texts.split('\0')) {
            if let Some(parse) = setup.parse {
                fixtures.push(Value::Own(levels::as_setup(entry, || parse(text))?));
            }
        }
    }
    Ok(())
}

/// How a level's setups went, whether they ran elsewhere, ran here before, or must run now.
fn obtain(index: usize) -> Result<String, Ending> {
    let given = settings::get().run_values.iter().find(|(key, _)| *key as usize == index);
    let made = || kept().iter().find(|kept| kept.index == index).map(|kept| kept.result.clone());
    given.map(|(_, result)| result.clone()).or_else(made).unwrap_or_else(|| make(index))
}

/// The values that the setups and teardowns of a level can take from outside it.
fn surroundings(index: usize, context: &Context) -> Result<Fixtures, Ending> {
    let outer = outer_levels(index);
    prepare(&outer)?;
    if level(index).per.is_hosted() {
        outer.iter().try_for_each(|&outer| obtain(outer).map(|texts| export(outer, &texts)))?;
    }
    let mut fixtures = Fixtures::for_process();
    fixtures.push(Value::Own(Box::new(context.clone())));
    lend(&outer, &mut fixtures)?;
    Ok(fixtures)
}

fn make(index: usize) -> Result<String, Ending> {
    let first = level(index).setups.first();
    if first.is_none() && level(index).per == Per::Workspace {
        let message = "it has no `per = \"workspace\"` setup in its module";
        let failure = levels::blame("teardown", level(index).teardowns[0].0, Failure::new(message));
        return Err(Ending::SetupFailed(failure));
    }
    let context = Context::of_shared_setup(
        first.map_or("teardown", |(entry, _)| registry::get().fixture_name(entry)),
    );
    let mut fixtures = surroundings(index, &context)?;
    let (base, mut texts) = (fixtures.len(), Vec::new());
    let result = levels::set_up(level(index), &mut fixtures, &mut texts)
        .map(|()| texts.iter().flat_map(|text| [text, "\0"]).collect());

    let mut values = Vec::new();
    while fixtures.len() > base
        && let Some(Value::Shared(value)) = fixtures.pop()
    {
        values.insert(0, value);
    }
    kept().push(Kept { index, values, result: result.clone(), context });
    // What a shared setup does to its process is meant for the tests that follow.
    if !slot::is_shared() {
        sys::baseline::accept();
        panics::adopt_hook();
    }
    result
}

/// Runs the per-run setups with this key in this process, which must then live until
/// [`tear_down_shared`]. The text means something only to [`Settings`](super::Settings).
pub fn start_run_setup(key: u32) -> Result<String, Ending> {
    obtain(key as usize)
}

/// Tears down all that this slot has set up per worker or per run, last first. Returns the
/// failures, each with the name of the function at fault. `announce` hears each name first,
/// in case the process does not survive.
pub fn tear_down_shared(announce: &dyn Fn(&str)) -> Vec<(String, Failure)> {
    let mut failures = Failures::new();
    let next = || kept().pop();
    while let Some(Kept { index, values, result, context }) = next() {
        let earlier_failures = failures.len();
        match surroundings(index, &context) {
            Ok(mut fixtures) => {
                export(index, result.as_deref().unwrap_or_default());
                let base = fixtures.len();
                values.into_iter().for_each(|value| fixtures.push(Value::Shared(value)));
                levels::tear_down(level(index), base, &mut fixtures, &mut failures, announce);
            }
            Err(ending) => {
                failures.extend(ending.failure().map(|why| (context.name().into(), why.clone())));
            }
        }
        if result.is_ok() && failures.len() == earlier_failures {
            failures.extend(context.reach_end().err().map(|why| (context.name().into(), why)));
        }
        let setup_failed = result.is_err_and(|ending| ending.failure().is_some());
        context.close_temp_dir(setup_failed || failures.len() > earlier_failures);
    }
    failures
}
