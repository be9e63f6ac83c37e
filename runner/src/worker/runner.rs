//! Lists and runs tests in this process, through their drivers.

use std::time::{Duration, Instant};

use super::protocol::{BuiltInDriver, Conditions, Listing};
use crate::driver::{Batching, Driver, Node, Recorder, Scope};
use crate::model::{Annotations, Ending, Source};
use crate::{case, suites};

/// How long a worker keeps tests that it was given together only to save round trips.
const TURN: Duration = Duration::from_millis(50);

pub struct Runner {
    pub recorder: Recorder,
    built_in_drivers: Vec<BuiltInDriver>,
    /// Kept, since making one may be costly.
    opened: Vec<(u32, Box<dyn Driver>)>,
}

impl Runner {
    pub fn new(built_in_drivers: Vec<BuiltInDriver>, run_ignored: bool) -> Self {
        Self { recorder: Recorder::new(run_ignored), built_in_drivers, opened: Vec::new() }
    }

    fn open(&mut self, mount: u32) -> Result<usize, Ending> {
        if let Some(index) = self.opened.iter().position(|(key, _)| *key == mount) {
            return Ok(index);
        }
        let driver = match self
            .built_in_drivers
            .iter()
            .find(|built_in| built_in.source() == Source::Suite(mount))
        {
            Some(built_in) => built_in.driver(),
            None => case::catch(|| suites::open(mount)).map_err(as_setup)?,
        };
        self.opened.push((mount, driver));
        Ok(self.opened.len() - 1)
    }

    /// A mounted suite's tests, each with the annotations of the mount as well as its own.
    /// Unless `only` is empty, it may leave out those that are not at, above or below that node.
    pub fn list(
        &mut self,
        mount: u32,
        only: &str,
        conditions: Conditions,
    ) -> Result<Listing, Ending> {
        let source = Source::Suite(mount);
        let mut outer =
            if source.is_built_in() { Annotations::new() } else { suites::declared(mount) };
        if conditions != Conditions::Left && !source.is_built_in() {
            outer = suites::evaluate(source, mount).map_err(Ending::SetupFailed)?;
        }
        match outer.skip_reason() {
            Some(ending) if conditions == Conditions::Obeyed => Err(ending),
            skip_reason => {
                self.leaves(mount, only, &outer).map_err(|ending| skip_reason.unwrap_or(ending))
            }
        }
    }

    fn leaves(&mut self, mount: u32, only: &str, outer: &Annotations) -> Result<Listing, Ending> {
        let index = self.open(mount)?;
        let driver = &self.opened[index].1;
        let list = || {
            let leaves = if only.is_empty() { driver.leaves() } else { driver.matching(only) };
            let is_external = driver.is_external() || Source::Suite(mount).is_built_in();
            leaves.map(|leaves| Listing { leaves, batching: driver.batching(), is_external })
        };
        let mut listing = case::catch(list).map_err(as_setup)??;
        if listing.leaves.is_empty() && only.is_empty() && !Source::Suite(mount).is_built_in() {
            return Err(Ending::Skipped("the suite has no tests".into()));
        }
        for (_, annotations) in &mut listing.leaves {
            annotations.inherit(outer);
        }
        Ok(listing)
    }

    /// Runs tests of a mounted suite.
    pub fn run_mounted(&mut self, mount: u32, nodes: &[Node]) {
        self.recorder.scope = Scope::default();
        let ran = self.drive(mount, nodes);
        let recorder = &mut self.recorder;
        recorder.scope.positions = None;
        match ran {
            Ok(()) if !recorder.is_running() => {}
            Ok(()) => recorder.finish(Ending::failed("the driver gave no result for this test")),
            // Between two tests, this is reported as a failure of the suite.
            Err(ending) if recorder.scope.has_started => recorder.finish(ending),
            Err(ending) => {
                for position in 0..nodes.len() {
                    recorder.start(position);
                    recorder.finish(ending.clone());
                }
            }
        }
    }

    fn drive(&mut self, mount: u32, nodes: &[Node]) -> Result<(), Ending> {
        if !Source::Suite(mount).is_built_in() {
            self.recorder.scope = suites::enter(mount)?;
        }
        let index = self.open(mount)?;
        let (driver, recorder) = (&self.opened[index].1, &mut self.recorder);
        case::catch(|| {
            if driver.batching() == Batching::OneByOne {
                recorder.scope.deadline = Some(Instant::now() + TURN);
            }
            driver.run_all(nodes, recorder);
        })
    }
}

/// A suite that could not be made or listed has run no test, so `xfail` and the like do not apply.
fn as_setup(ending: Ending) -> Ending {
    if let Ending::Failed(failure) = ending { Ending::SetupFailed(failure) } else { ending }
}
