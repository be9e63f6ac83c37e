//! The one loop that waits for workers. It owns the signals, and a clock that stops for Ctrl-Z.

use std::ffi::OsString;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::binary::Program;
use super::process::Process;
use crate::event::Stop;
use crate::sys::{self, Child, Reaper, Signals, WorkerCommand};
use crate::worker::protocol::{Role, WorkerConfig};
use crate::worker::queues::Queues;
use crate::worker::{self, channel};

/// Workers wake the supervisor when they need an answer. Results alone can wait this long.
const BUSY_POLL: Duration = Duration::from_millis(4);
const QUIET_POLL: Duration = Duration::from_millis(32);
/// Less output than this is left to pile up for a moment, rather than read write by write.
const TRICKLE: usize = 16 * 1024;
const TRICKLE_POLL: Duration = Duration::from_millis(1);
/// `timeout` and others signal both a process and its group, which is one request and not two.
const ECHO: Duration = Duration::from_millis(50);

/// A set of processes that the loop polls.
pub trait Supervised {
    fn processes(&mut self) -> Vec<&mut Process>;

    /// Acts on all that they did until `now`. Returns true once there is nothing left to wait for.
    fn step(&mut self, supervisor: &mut Supervisor, now: Instant) -> bool;
}

pub struct Supervisor {
    signals: Signals,
    reaper: Arc<Reaper>,
    /// Channels made so far, which gives each an id.
    channels: u32,
    has_profile: bool,
    /// How long Ctrl-Z has stopped the run for, in all.
    paused: Duration,
    deadline: Option<Instant>,
    /// When the first interrupt was seen, and how many count as that one.
    interrupted: Option<(Instant, u32)>,
}

impl Supervisor {
    pub fn new(run_timeout: Option<Duration>) -> io::Result<Self> {
        let mut supervisor = Self {
            reaper: Arc::new(Reaper::start()?),
            signals: Signals::install()?,
            channels: 0,
            has_profile: false,
            paused: Duration::ZERO,
            deadline: None,
            interrupted: None,
        };
        supervisor.start_clock(run_timeout);
        Ok(supervisor)
    }

    /// The time, less all pauses. Every deadline is on this clock.
    pub fn now(&self) -> Instant {
        Instant::now() - self.paused
    }

    /// Gives the run this long, from now.
    pub fn start_clock(&mut self, run_timeout: Option<Duration>) {
        self.deadline = run_timeout.and_then(|time| self.now().checked_add(time));
    }

    /// Starts a worker that has `slots` if it is shared, and these variables as well as its binary's.
    pub fn spawn(
        &mut self,
        program: &Program,
        mut config: WorkerConfig,
        slots: usize,
        exports: &[(OsString, OsString)],
        queues: &Queues,
    ) -> io::Result<Process> {
        let count = if config.role == Role::Shared { 1 + slots } else { 1 };
        config.id = self.channels + 1;
        self.channels += count as u32;
        let (status, channels) = channel::create(count)?;
        let mut variables = [&program.variables, exports].concat();
        // Otherwise each process would empty a coverage profile that has one name for them all.
        if program.instrumented
            && config.runs_user_code
            && std::mem::replace(&mut self.has_profile, true)
        {
            variables.push((sys::PROFILE_STARTED.into(), sys::PROFILE_STARTED.into()));
        }
        let launch = WorkerCommand {
            executable: &program.executable,
            arguments: &program.arguments,
            serve: worker::serve,
            directory: program.directory.as_deref(),
            variables: &variables,
            capture: program.capture,
            attached: program.attached,
            outlives: config.role == Role::Host,
            channels: &status.0,
            queues: &queues.0,
        };
        let child = Child::spawn(launch, &self.reaper)?;
        Ok(Process::new(child, status, channels, &config))
    }

    /// Why the run must end now, if it must.
    pub fn stop(&self) -> Option<Stop> {
        match (self.signals.interrupts(), self.deadline) {
            (Some((signal, _)), _) => Some(Stop::Signal(signal)),
            (None, Some(deadline)) if self.now() >= deadline => Some(Stop::RunTimeout),
            (None, _) => None,
        }
    }

    /// Whether the user has interrupted twice, which skips teardowns.
    pub fn is_urgent(&mut self) -> bool {
        let Some((_, count)) = self.signals.interrupts() else { return false };
        let (since, first) = self.interrupted.get_or_insert((Instant::now(), count));
        if since.elapsed() < ECHO {
            *first = count;
        }
        count > *first
    }

    pub fn supervise(&mut self, task: &mut dyn Supervised) {
        let mut interval = BUSY_POLL;
        loop {
            let (now, mut is_busy, mut printed) = (self.now(), false, 0);
            for process in task.processes() {
                let activity = process.gather(now);
                (is_busy, printed) =
                    (is_busy || activity.has_reported, activity.printed.max(printed));
            }
            if task.step(self, now) {
                return;
            }
            interval = if is_busy { BUSY_POLL } else { (interval * 2).min(QUIET_POLL) };
            let processes = task.processes();
            match (1..TRICKLE).contains(&printed) {
                _ if processes.iter().any(|process| process.is_behind()) => {}
                true => self.wait(&processes, false, TRICKLE_POLL),
                false => self.wait(&processes, true, interval),
            }
            self.pause_if_asked(&processes);
        }
    }

    /// Sleeps until a signal comes or a child of any kind ends, and never for long.
    pub fn wait_for_signal(&mut self) {
        self.wait(&[], false, QUIET_POLL);
        self.pause_if_asked(&[]);
    }

    fn wait(&self, processes: &[&mut Process], for_output: bool, time: Duration) {
        let children: Vec<&Child> = processes.iter().map(|process| process.child()).collect();
        sys::wait(&children, &self.signals, for_output, time);
    }

    fn pause_if_asked(&mut self, processes: &[&mut Process]) {
        if self.signals.take_suspend() {
            let since = Instant::now();
            processes.iter().for_each(|process| process.child().suspend());
            self.signals.suspend_self();
            let pause = since.elapsed();
            self.paused += pause;
            processes.iter().for_each(|process| process.resume(pause));
        }
    }
}
