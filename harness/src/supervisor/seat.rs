//! One place in the pool: the work it was given, the process that does it, and that process's
//! clocks and death.

use std::time::{Duration, Instant};

use super::desk::{self, Desk};
use super::ledger::Ledger;
use super::process::{Happening, Process};
use crate::event::Event;
use crate::model::{Cause, Ending, Failure, Source};
use crate::schedule::{Schedule, Work};
use crate::sys::Exit;
use crate::worker::protocol::{Command, Notice};

/// Between the request to end and the kill.
const GRACE: Duration = Duration::from_secs(1);
/// A test that runs for this long is named, as libtest does.
pub const LONG: Duration = Duration::from_secs(60);
/// For a worker to start, or to tear down its setups and exit.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// For a worker to flush its output after a test, which only a lock that was never released delays.
const FLUSH_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Starting,
    Idle {
        used: bool,
    },
    Working,
    /// It will exit, or be idle again as a fresh fork.
    Leaving,
}

/// The supervisor is ending the process, and believes nothing more that it says.
struct Doom {
    /// For the test that was running.
    ending: Ending,
    kill_at: Instant,
}

/// What the pool must act on.
pub enum News {
    /// The work in hand is over, whole or not.
    Released,
    Retired,
    /// The process died before it began any test.
    Stillborn(Failure, Vec<u8>),
}

pub struct Occupant {
    pub process: Process,
    pub lane: usize,
    pub state: State,
    /// When it last did anything, other than run a test.
    pub since: Instant,
    /// How long it may go without starting a test; `None` is for ever.
    pub patience: Option<Duration>,
    /// It was told to go for good, and did not retire of its own accord.
    pub dismissed: bool,
    doom: Option<Doom>,
    has_begun: bool,
    /// The per-worker teardown that it is running.
    undoing: Option<String>,
    /// Output that was set apart after the doom.
    last_output: Vec<u8>,
}

impl Occupant {
    pub fn new(process: Process, lane: usize, patience: Duration) -> Self {
        Self {
            process,
            lane,
            state: State::Starting,
            since: Instant::now(),
            patience: Some(patience),
            dismissed: false,
            doom: None,
            has_begun: false,
            undoing: None,
            last_output: Vec::new(),
        }
    }

    pub fn condemn(&mut self, ending: Ending, now: Instant) {
        if self.doom.is_none() {
            self.process.halt(true);
            self.process.child.terminate();
            self.doom = Some(Doom { ending, kill_at: now + GRACE });
        }
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.state, State::Idle { .. }) && self.doom.is_none()
    }

    /// Whether it can take work of this lane as it is.
    pub fn suits(&self, lane: usize, fresh: bool) -> bool {
        self.lane == lane && !(fresh && self.state == State::Idle { used: true })
    }

    /// Tells an idle worker to go, and gives it this long to.
    pub fn dismiss(&mut self, command: Command, patience: Duration) {
        self.process.send(&command);
        self.dismissed = matches!(command, Command::Dismiss);
        (self.state, self.since, self.patience) = (State::Leaving, Instant::now(), Some(patience));
    }
}

#[derive(Default)]
pub struct Seat {
    pub occupant: Option<Occupant>,
    pub work: Option<Work>,
    /// Whether the worker has been told of `work`.
    pub sent: bool,
    /// While drawing: the position after the last that the worker has reported starting.
    pub drawn_until: usize,
    /// The id of the worker that was sent the work.
    pub worker_id: u32,
    pub desk: Desk,
}

impl Seat {
    pub fn is_free(&self) -> bool {
        self.work.is_none() && self.occupant.as_ref().is_none_or(Occupant::is_idle)
    }

    /// Goes through what the worker has done, until there is something for the pool to act on.
    pub fn follow(
        &mut self,
        ledger: &mut Ledger,
        schedule: &mut Schedule,
        happenings: &mut usize,
        now: Instant,
    ) -> Option<News> {
        loop {
            let occupant = self.occupant.as_mut()?;
            let happening = occupant.process.next()?;
            *happenings += 1;
            match happening {
                Happening::Gone(exit, output) => return self.bury(exit, output, ledger),
                Happening::Settled(output) if occupant.doom.is_some() => {
                    if occupant.last_output.is_empty() {
                        occupant.last_output = output;
                    }
                }
                _ if occupant.doom.is_some() => {}
                Happening::Started(position) => {
                    occupant.has_begun = true;
                    match &mut self.work {
                        Some(work @ Work::Draw { .. }) => {
                            schedule.arrive(work);
                            self.drawn_until = position + 1;
                            self.desk.begin(schedule.lane(occupant.lane)[position], ledger, now);
                        }
                        _ => self.desk.begin_in_batch(position, ledger, now),
                    }
                }
                Happening::Message(message) => self.desk.hear(message, ledger, now),
                Happening::Settled(output) => {
                    occupant.since = now;
                    self.desk.settle(output, ledger);
                }
                Happening::Notice(Notice::Idle { used }) => {
                    (occupant.state, occupant.since) = (State::Idle { used }, now);
                    if self.sent {
                        self.check_driver_began(ledger);
                        return Some(News::Released);
                    }
                }
                Happening::Notice(Notice::Retiring { cause }) => {
                    (occupant.state, occupant.since) = (State::Leaving, now);
                    occupant.patience = Some(patience(ledger, occupant.lane));
                    if let Some(cause) = cause {
                        ledger.count_replacement(&cause);
                    }
                    self.check_driver_began(ledger);
                    return Some(News::Retired);
                }
                Happening::Notice(Notice::TeardownFailed(name, failure)) => {
                    let output = occupant.process.take_output();
                    ledger.stray(occupant.lane as u32, &name, Ending::SetupFailed(failure), output);
                }
                Happening::Notice(Notice::Undoing(name)) => occupant.undoing = name,
                Happening::Notice(_) => {}
            }
        }
    }

    /// Whether a driver was sent a batch, and has begun none of it.
    fn awaits_driver(&self, ledger: &Ledger) -> bool {
        matches!(&self.work, Some(Work::Run(job)) if ledger.tests[job.tests[0]].source != Source::Native)
            && self.sent
            && !self.desk.has_begun_batch()
    }

    /// To offer such a batch again would go on for ever.
    fn check_driver_began(&mut self, ledger: &mut Ledger) {
        if self.awaits_driver(ledger)
            && let Some(occupant) = &mut self.occupant
        {
            self.desk.give_up(&desk::never_started(), occupant.process.take_output(), ledger);
        }
    }

    fn bury(&mut self, exit: Exit, output: Vec<u8>, ledger: &mut Ledger) -> Option<News> {
        let awaits_driver = self.awaits_driver(ledger);
        let Occupant { process, lane, state, doom, has_begun, undoing, last_output, .. } =
            self.occupant.take()?;
        let is_orderly = state == State::Leaving && exit == Exit::Code(0) && process.took_leave();
        let output = [last_output, output].concat();
        let ending = match (&doom, &mut self.desk.current) {
            (Some(doom), _) => doom.ending.clone(),
            (None, Some(running)) => Ending::Failed(running.death(exit, &output)),
            (None, None) if is_orderly => return None,
            (None, None) => Ending::Failed(Failure::of_death(exit, &output)),
        };
        let has_ended = self.desk.current.as_ref().map(|running| running.ended.is_some());
        match (&ending, has_ended) {
            (Ending::Cancelled(_), _) => {}
            (_, Some(true)) if doom.is_some() => ledger.count_replacement("kept the output locked"),
            (Ending::TimedOut(_), _) => ledger.count_replacement("timed out"),
            _ => ledger.count_replacement("crashed"),
        }
        match (ending.failure().cloned(), has_ended) {
            (Some(failure), Some(true)) if doom.is_none() => {
                self.desk.settle(output.clone(), ledger);
                self.blame_worker(lane, failure, output, ledger);
            }
            (Some(failure), Some(false)) if doom.is_none() && process.was_haunted() => {
                self.desk.try_afresh(failure, output, ledger);
            }
            (_, Some(_)) => self.desk.cut_short(ending, output, ledger),
            (None, None) => {}
            (Some(mut failure), None) if undoing.is_some() => {
                let name = undoing.unwrap_or_default();
                failure.message = format!("teardown `{name}` failed: {}", failure.message);
                ledger.stray(lane as u32, &name, Ending::SetupFailed(failure), output);
            }
            (Some(_), None) if awaits_driver => self.desk.give_up(&ending, output, ledger),
            (Some(failure), None) if !has_begun && state != State::Leaving => {
                return Some(News::Stillborn(failure, output));
            }
            (Some(failure), None) => self.blame_worker(lane, failure, output, ledger),
        }
        Some(News::Released)
    }

    /// Under libtest this would have taken the whole run down, so it must not pass unseen.
    fn blame_worker(
        &self,
        lane: usize,
        mut failure: Failure,
        output: Vec<u8>,
        ledger: &mut Ledger,
    ) {
        let last = self.desk.last.map_or("no test", |rank| ledger.tests[rank].name);
        failure.message = format!(
            "a worker {} between tests. A thread that an earlier test left running, or an exit \
             handler, is the likely cause",
            failure.message.replacen("killed", "was killed", 1).replacen(" early", "", 1)
        );
        let name = format!("worker after {}", last.replace("::", "."));
        ledger.stray(lane as u32, &name, Ending::Failed(failure), output);
    }

    /// The failure of the test or worker, if it has run out of time.
    pub fn overdue(&mut self, ledger: &mut Ledger, now: Instant) -> Option<Failure> {
        let occupant = self.occupant.as_mut()?;
        let timed_out =
            |limit| Failure::caused(Cause::Timeout, format!("timed out after {limit:?}"));
        if let Some(doom) = &occupant.doom {
            if now >= doom.kill_at {
                occupant.process.child.kill();
            }
            return None;
        }
        let Some(running) = &mut self.desk.current else {
            let waiting = !matches!(occupant.state, State::Idle { .. });
            return occupant
                .patience
                .filter(|&limit| waiting && now - occupant.since > limit)
                .map(timed_out);
        };
        let elapsed = now.saturating_duration_since(running.since);
        if running.ended.is_some() {
            return (elapsed > FLUSH_PATIENCE).then(|| timed_out(FLUSH_PATIENCE));
        }
        if elapsed >= LONG && !std::mem::replace(&mut running.details().named_as_slow, true) {
            ledger.tell(&Event::StillRunning { test: &ledger.tests[running.rank], elapsed });
        }
        running.overdue(now, ledger.policy_of(running.rank), &|| occupant.process.cpu_time())
    }

    /// Continues the worker, which was stopped for this long.
    pub fn resume(&mut self, time: Duration) {
        if let Some(running) = &mut self.desk.current {
            running.pause(time);
        }
        if let Some(occupant) = &mut self.occupant {
            occupant.since += time;
            occupant.process.child.resume();
        }
    }
}

/// How long a binary's worker may spend outside any test.
pub fn patience(ledger: &Ledger, lane: usize) -> Duration {
    let policy = &ledger.policies[lane];
    policy.scale(policy.timeout.unwrap_or_default().max(PATIENCE))
}
