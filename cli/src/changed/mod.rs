//! `run --changed`: passes over the targets that were green, and whose inputs are as they were.

pub mod declared;
pub mod digests;
mod files;
mod graph;
mod greens;
mod key;
mod mentions;
pub mod store;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use verdicts_runner::entry::environment;
use verdicts_runner::options::{Action, Options};

use crate::cargo::{BuildContext, Config};
use crate::session::{Session, Stopped, Unit};
use declared::folder_of;
use digests::{Digest, Digests};
use files::Files;
use graph::Graph;
use greens::Record;
use key::{Keys, Settings};

/// A target that runs, with the key that it had before.
struct Pending {
    unit: Unit,
    key: Digest,
    record: Record,
}

/// What it takes to work out keys, before the run and after.
struct Inputs<'a> {
    context: &'a BuildContext<'a>,
    settings: Settings,
    graph: Graph<'a>,
    outputs: HashSet<PathBuf>,
    digests: Digests,
}

impl Inputs<'_> {
    fn look<'a>(&'a mut self, check_stop: &'a dyn Fn() -> Result<()>) -> Keys<'a> {
        let packages = self.context.workspace.metadata.packages.iter();
        let packages = packages.map(|it| folder_of(it.manifest_path.as_ref())).collect();
        let files = Files::new(&mut self.digests, &self.outputs, packages, check_stop);
        Keys::new(self.context, &self.settings, &self.graph, files)
    }
}

pub struct Changes<'a> {
    inputs: Inputs<'a>,
    pending: Vec<Pending>,
    /// Each file's digest before the run.
    before: HashMap<OsString, Digest>,
    /// The files and folders that keys were made from, but for those that cargo built.
    pub roots: Vec<PathBuf>,
}

impl<'a> Changes<'a> {
    /// Moves the unchanged ones of `units` into the session, if `may_skip`. Returns `None` if
    /// changes cannot be tracked for this run.
    pub fn find(
        context: &'a BuildContext<'a>,
        config: &Config,
        units: &mut Vec<Unit>,
        session: &mut Session,
        may_skip: bool,
    ) -> Result<Option<Self>> {
        let options = &session.options;
        let folders =
            |unit: &Unit| environment::folders_of(&unit.artifact, unit.triple.as_deref()).0;
        let Some(state_dir) = units.iter().find_map(folders).filter(|_| is_repeatable(options))
        else {
            return Ok(None);
        };
        let settings = Settings::new(context, config, options)?;
        let mut outputs =
            HashSet::from_iter(declared::outputs(&context.workspace.metadata, options)?);
        outputs.insert(folder_of(&state_dir).into());
        let graph = match Graph::read(context) {
            Ok(graph) => graph,
            Err(error) => {
                eprintln!("warning: --changed runs every target: {error:#}");
                return Ok(None);
            }
        };
        let mut inputs =
            Inputs { context, settings, graph, outputs, digests: Digests::load(&state_dir) };

        let check_stop = || session.check_stop().map_err(|code| Error::new(Stopped(code)));
        let mut keys = inputs.look(&check_stop);
        let (mut pending, mut unchanged, mut doubts) = (Vec::new(), Vec::new(), BTreeSet::new());
        for unit in std::mem::take(units) {
            match (keys.of(&unit), Record::of(&unit, options.history.directory.as_deref())) {
                (Ok(key), Some(record)) => match record.tests(key).filter(|_| may_skip) {
                    Some(tests) => {
                        unchanged.push((unit.target, tests));
                        continue;
                    }
                    None if options.history.no_record => {}
                    None => pending.push(Pending { unit: unit.clone(), key, record }),
                },
                (Ok(_), None) => {}
                (Err(error), _) if error.is::<Stopped>() => return Err(error),
                (Err(error), _) => drop(doubts.insert(format!("{error:#}"))),
            }
            units.push(unit);
        }
        for doubt in doubts {
            eprintln!("warning: --changed runs the targets that depend on this: {doubt}");
        }
        let roots = keys.files.roots().filter(|root| !keys.files.is_output(root));
        let (roots, before) = (roots.map(PathBuf::from).collect(), keys.files.seen);
        // A run that is cancelled should not have read them for nothing.
        inputs.digests.save();
        unchanged.into_iter().for_each(|(target, tests)| session.add_unchanged(target, tests));
        Ok(Some(Self { inputs, pending, before, roots }))
    }

    /// Finishes the session, and records the targets that were green. Returns the exit code.
    pub fn finish(mut self, mut session: Session) -> Result<i32> {
        let targets = session.targets().enumerate();
        let targets: HashMap<_, _> =
            targets.map(|(index, (target, whole))| (target.id(), (index as u32, whole))).collect();
        let (observer, results) = greens::observe();
        let code = session.finish(Some(observer)).map_err(Error::msg)?;
        let Ok(mut results) = results.try_recv() else { return Ok(code) };

        let mut keys = self.inputs.look(&|| Ok(()));
        let (mut is_disturbed, mut problem) = (false, None);
        for Pending { unit, key, record } in self.pending {
            let Some(&(index, is_whole)) = targets.get(&unit.target.id()) else { continue };
            match results.remove(&index).unwrap_or(Some(Vec::new())) {
                None => record.remove(),
                Some(_) if !is_whole => {}
                // Its tests may have seen either state, so neither is known to be green.
                Some(_) if keys.of(&unit).ok() != Some(key) => is_disturbed = true,
                Some(names) => problem = problem.or(record.save(key, names).err()),
            }
        }
        if let Some(error) = problem {
            eprintln!("warning: --changed cannot record what was green: {error}");
        }
        let differing =
            keys.files.seen.iter().filter(|(it, now)| self.before.get(*it) != Some(now));
        if let Some(file) =
            differing.map(|(file, _)| Path::new(file)).min().filter(|_| is_disturbed)
        {
            eprintln!(
                "note: {} changed during the run, so its targets will run again. If tests write \
                 it, list it under `outputs` in [package.metadata.verdicts]",
                file.display()
            );
        }
        self.inputs.digests.save();
        Ok(code)
    }
}

/// Whether the same options mean the same run the next time, and its result is all that it is for.
fn is_repeatable(Options { action, selection, running, .. }: &Options) -> bool {
    let needs_history =
        selection.only_failed || selection.skip_failed || selection.max_time.is_some();
    *action == Action::Run && !(needs_history || running.regenerate || running.display)
}
