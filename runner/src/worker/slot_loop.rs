//! One slot's work: take a command, run its tests, and ask for the next.
//!
//! In a private worker it ends as soon as a test has changed the process.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use super::channel::{ExitReason, SlotFlag};
use super::connection::{self, Connection};
use super::port::{self, Port, trace};
use super::protocol::{Batch, Command, Notice, Role, WorkerConfig};
use super::runner::Runner;
use super::{main_thread, monitor};
use crate::case;
use crate::driver::{Driver, Node};
use crate::locking::lock;
use crate::model::Source;
use crate::slot::{self, Slot};
use crate::suites::{self, Native};
use crate::sys::{self, Thread};

/// Why a slot stops taking work.
enum Leave {
    Tainted(&'static str),
    /// It has run its one test, or was asked to make way.
    Spent,
    Dismissed,
}

pub struct SlotLoop {
    connection: &'static Connection,
    slot: &'static Slot,
    port: &'static Port,
    config: &'static WorkerConfig,
    runner: Runner,
    used: bool,
}

/// How many more slots may work at once, if fewer may than the supervisor knows.
static PERMITS: OnceLock<(Mutex<usize>, Condvar)> = OnceLock::new();

pub fn limit_threads(count: usize) {
    PERMITS.get_or_init(|| (Mutex::new(count.max(1)), Condvar::new()));
}

fn with_permit<T>(work: impl FnOnce() -> T) -> T {
    let Some((permits, returned)) = PERMITS.get() else { return work() };
    let free = returned.wait_while(lock(permits), |free| *free == 0);
    *free.unwrap_or_else(PoisonError::into_inner) -= 1;
    let result = work();
    *lock(permits) += 1;
    returned.notify_one();
    result
}

/// A template's next child goes on claiming tests if the last one was, or else asks for work.
pub fn take_over(port: &Port) {
    if connection::get().status.get_at(port.channel, SlotFlag::Claiming) == 0 {
        port.notify(Notice::Idle { used: false });
        connection::get().link.wake_supervisor();
    }
}

impl SlotLoop {
    pub fn new(slot: &'static Slot, config: &'static WorkerConfig) -> Self {
        slot.serve();
        let connection = connection::get();
        let mut runner = Runner::new(config.built_in_drivers.clone(), config.run_ignored);
        runner.recorder.is_spent = is_spent;
        Self { connection, slot, port: port::of(slot), config, runner, used: false }
    }

    fn is_claiming(&self) -> bool {
        self.connection.status.get_at(self.port.channel, SlotFlag::Claiming) != 0
    }

    fn set_claiming(&self, is_claiming: bool) {
        self.connection.status.set_at(self.port.channel, SlotFlag::Claiming, is_claiming.into());
    }

    pub fn run(mut self, forked: bool) -> ExitReason {
        let (port, status) = (self.port, &self.connection.status);
        let leave = loop {
            let command = match self.is_claiming() {
                true => Command::Claim,
                false => port.receive(self.config.role == Role::Host).unwrap_or(Command::Dismiss),
            };
            let number = status.get_at(port.channel, SlotFlag::Number).saturating_sub(1);
            self.slot.number.store(number as usize, Relaxed);
            if let Err(leave) = with_permit(|| self.execute(command)) {
                break leave;
            }
            port.notify(Notice::Idle { used: self.used });
            self.connection.link.wake_supervisor();
        };
        if let Leave::Tainted(_) = leave {
            self.set_claiming(false);
        }
        // A template's next child goes on claiming, without a word to the supervisor.
        if !(forked && self.is_claiming()) {
            let cause = if let Leave::Tainted(cause) = leave { Some(cause.into()) } else { None };
            port.notify(Notice::Retiring { cause });
        }
        drop(self.runner);
        port::tear_down(port);
        if let Leave::Dismissed = leave { ExitReason::Dismissed } else { ExitReason::Replace }
    }

    fn execute(&mut self, command: Command) -> Result<(), Leave> {
        let port = self.port;
        // What constructors or other slots wrote is none of this command's.
        port.settle_output();
        match command {
            Command::Claim => self.claim()?,
            Command::Run(batch) => self.run_batch(batch)?,
            Command::List { mount, only, conditions } => {
                port.notify(Notice::Listed(self.runner.list(mount, &only, conditions)));
            }
            Command::SetUp(keys) => {
                for key in keys {
                    if !self.connection.is_halted() {
                        port.notify(Notice::Provided(key, case::start_run_setup(key)));
                    }
                }
                port.settle_output();
            }
            Command::AskSkipReasons(keys) => {
                keys.into_iter()
                    .for_each(|key| port.notify(Notice::SkipReason(suites::skip_reason(key))));
            }
            Command::Renew => return Err(Leave::Spent),
            Command::Dismiss => return Err(Leave::Dismissed),
        }
        Ok(())
    }

    fn claim(&mut self) -> Result<(), Leave> {
        let (connection, WorkerConfig { queue, id, cautious, .. }) = (self.connection, self.config);
        let (claimant, mut node) = (id + self.port.channel as u32, Node::new(""));
        self.set_claiming(true);
        while !connection.is_halted()
            && let Some((position, key)) = connection.queues.claim(*queue, claimant)
        {
            node.key = key;
            self.run_native(position, &node);
            let traces = self.port.take_traces();
            let must_ask = *cautious && traces & trace::EVENTFUL != 0;
            if must_ask {
                self.set_claiming(false);
            }
            self.check_fitness(traces)?;
            if must_ask {
                break;
            }
        }
        self.set_claiming(false);
        Ok(())
    }

    fn run_batch(&mut self, batch: Batch) -> Result<(), Leave> {
        let Batch { isolate, needs_quiet, .. } = batch;
        if !slot::is_shared() {
            if needs_quiet && self.used && !sys::can_fork() && is_busy_while_asleep() {
                return Err(Leave::Tainted("left a thread running"));
            }
            self.run_here(&batch)?;
            return if isolate { Err(Leave::Spent) } else { Ok(()) };
        }
        if needs_quiet {
            self.measure_whole_process();
        }
        if batch.main_thread && !self.config.settings.main_thread {
            main_thread::run(self.slot, batch);
        } else {
            self.run_here(&batch)?;
        }
        self.slot.measure_process(None);
        Ok(())
    }

    /// On a shared worker's main thread, runs a batch in the place of another slot's thread.
    pub fn run_for(&mut self, slot: &'static Slot, batch: Batch) {
        slot.serve();
        (self.slot, self.port) = (slot, port::of(slot));
        self.runner.recorder.owner = slot::owner();
        let _ = self.run_here(&batch);
    }

    fn run_here(&mut self, batch: &Batch) -> Result<(), Leave> {
        if let Source::Suite(mount) = batch.source {
            self.used = true;
            self.runner.run_mounted(mount, &batch.nodes);
            return self.check_fitness(self.port.take_traces());
        }
        for (position, node) in batch.nodes.iter().enumerate() {
            if !self.connection.is_halted() {
                self.run_native(position, node);
                self.check_fitness(self.port.take_traces())?;
            }
        }
        Ok(())
    }

    fn run_native(&mut self, position: usize, node: &Node) {
        self.used = true;
        self.port.begin(self.slot, position);
        Native.run(node, &mut self.runner.recorder);
    }

    /// No other test is running, but threads that earlier ones left may be.
    fn measure_whole_process(&self) {
        /// The main thread, the monitor and this one.
        const OWN_THREADS: usize = 3;
        let mut background = Thread::all();
        let before: Vec<_> = background.iter().map(|thread| thread.cpu_time()).collect();
        let is_busy = background.len() > OWN_THREADS && is_busy_while_asleep();
        let mut before = before.into_iter().map(Option::unwrap_or_default);
        background.retain(|thread| {
            let idle = before.next().unwrap_or_default() + IDLE;
            is_busy && *thread != Thread::current() && thread.cpu_time() > Some(idle)
        });
        background.retain(|thread| *thread != monitor::thread());
        let has_background = !background.is_empty();
        self.connection.status.set_at(
            self.port.channel,
            SlotFlag::HasBackground,
            has_background.into(),
        );
        background.push(monitor::thread());
        self.slot.measure_process(Some(background));
    }

    /// Whether this process may run another test.
    fn check_fitness(&self, traces: u32) -> Result<(), Leave> {
        if slot::is_shared() {
            Ok(())
        } else if traces & trace::FAILED != 0 {
            Err(Leave::Tainted("failed"))
        } else if self.config.isolate && traces & trace::LINK_BROKEN == 0 {
            Err(Leave::Spent)
        } else {
            change(self.connection, traces).map_or(Ok(()), |change| Err(Leave::Tainted(change)))
        }
    }
}

/// What the last test did to a private worker that the next would see.
fn change(connection: &Connection, traces: u32) -> Option<&'static str> {
    if traces & trace::LINK_BROKEN != 0 || !connection.link.is_intact() {
        Some("closed the harness's descriptors")
    } else if case::is_hook_replaced() {
        Some("changed the panic hook")
    } else {
        sys::baseline::change()
    }
}

/// Whether a driver must start no more tests.
fn is_spent() -> bool {
    let connection = connection::get();
    let traces = port::all()[0].traces();
    connection.is_halted()
        || (!slot::is_shared()
            && (traces & trace::FAILED != 0 || change(connection, traces).is_some()))
}

/// Long enough for a spinning thread to get its turn on a busy machine.
const SAMPLE_TIME: Duration = Duration::from_millis(20);
const IDLE: Duration = Duration::from_micros(500);

/// Whether the process uses CPU time while this thread sleeps.
fn is_busy_while_asleep() -> bool {
    let before = sys::cpu_time();
    std::thread::sleep(SAMPLE_TIME);
    sys::cpu_time().saturating_sub(before) > IDLE
}
