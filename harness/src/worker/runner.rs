//! Lists and runs tests in this process, through their drivers.

use super::protocol::{Guest, Listing};
use crate::driver::{Driver, Node, Recorder};
use crate::model::{Annotations, Ending, Source};
use crate::{case, suites};

pub struct Runner {
    pub recorder: Recorder,
    guests: Vec<Guest>,
    /// Kept, since making one may be costly.
    opened: Vec<(u32, Box<dyn Driver>)>,
}

impl Runner {
    pub fn new(guests: Vec<Guest>, run_ignored: bool) -> Self {
        Self { recorder: Recorder::new(run_ignored), guests, opened: Vec::new() }
    }

    fn open(&mut self, mount: u32) -> Result<usize, Ending> {
        if let Some(index) = self.opened.iter().position(|(key, _)| *key == mount) {
            return Ok(index);
        }
        let driver = match self.guests.iter().find(|guest| guest.source() == Source::Suite(mount)) {
            Some(guest) => guest.driver(),
            None => case::catch(|| suites::open(mount))?,
        };
        self.opened.push((mount, driver));
        Ok(self.opened.len() - 1)
    }

    /// A mounted suite's tests, each with the annotations of the mount as well as its own.
    pub fn list(&mut self, mount: u32, evaluate: bool) -> Result<Listing, Ending> {
        let mut outer = Annotations::new();
        if evaluate && !Source::Suite(mount).is_guest() {
            outer = suites::evaluate(Source::Suite(mount), mount).map_err(Ending::SetupFailed)?;
            if let Some(ending) = outer.excuse() {
                return Err(ending);
            }
        }
        let index = self.open(mount)?;
        let driver = &self.opened[index].1;
        let mut listing = case::catch(|| {
            driver.leaves().map(|leaves| Listing { leaves, batching: driver.batching() })
        })??;
        for (_, annotations) in &mut listing.leaves {
            annotations.inherit(&outer);
        }
        Ok(listing)
    }

    /// Runs tests of a mounted suite.
    pub fn run_mounted(&mut self, mount: u32, nodes: &[Node]) {
        let source = Source::Suite(mount);
        let entered = if source.is_guest() { Ok(()) } else { suites::enter(source, mount) };
        match entered.and_then(|()| self.open(mount)) {
            Ok(index) => {
                let (driver, recorder) = (&self.opened[index].1, &mut self.recorder);
                let ran = case::catch(|| driver.run_all(nodes, recorder));
                if recorder.is_running() {
                    let silence = || Ending::failed("the driver gave no result for this test");
                    recorder.finish(ran.err().unwrap_or_else(silence));
                }
            }
            Err(ending) => {
                for position in 0..nodes.len() {
                    self.recorder.start(position);
                    self.recorder.finish(ending.clone());
                }
            }
        }
    }
}
