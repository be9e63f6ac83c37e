//! What all of a run's workers have in common: how they start, and the waiting for them.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::binary::Program;
use super::process::Process;
use crate::event::Stop;
use crate::sys::{self, Child, Launch, Reaper, Signals};
use crate::worker::lanes::Lanes;
use crate::worker::protocol::Briefing;
use crate::worker::ring::Ring;
use crate::worker::{self, ROLE};

/// Workers ring when they need an answer. Results alone can wait this long, and come in batches.
const BUSY_GLANCE: Duration = Duration::from_millis(4);
const QUIET_GLANCE: Duration = Duration::from_millis(32);
/// Less output than this is left to pile up for a moment, rather than read write by write.
const TRICKLE: usize = 16 * 1024;
const TRICKLE_GLANCE: Duration = Duration::from_millis(1);
/// `timeout` and others signal both a process and its group, which is one request and not two.
const ECHO: Duration = Duration::from_millis(50);

/// What the last look at the workers found.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub happenings: usize,
    /// The most that any one of them had printed.
    pub printed: usize,
}

pub struct Crew {
    signals: Signals,
    reaper: Arc<Reaper>,
    spawned: u32,
    glance: Duration,
    deadline: Option<Instant>,
    /// When the first interrupt was seen, and how many count as that one.
    interrupted: Option<(Instant, u32)>,
}

impl Crew {
    pub fn new(run_timeout: Option<Duration>) -> io::Result<Self> {
        let mut crew = Self {
            reaper: Arc::new(Reaper::start()?),
            signals: Signals::install()?,
            spawned: 0,
            glance: BUSY_GLANCE,
            deadline: None,
            interrupted: None,
        };
        crew.start_clock(run_timeout);
        Ok(crew)
    }

    /// Gives the run this long, from now.
    pub fn start_clock(&mut self, run_timeout: Option<Duration>) {
        self.deadline = run_timeout.and_then(|time| Instant::now().checked_add(time));
    }

    pub fn spawn(
        &mut self,
        program: &Program,
        mut briefing: Briefing,
        lanes: &Lanes,
    ) -> io::Result<Process> {
        self.spawned += 1;
        briefing.id = self.spawned;
        let ring = Ring::new()?;
        // Code that looks for libtest's flag in its own arguments finds it.
        let flag = (!program.capture).then(|| "--nocapture".to_owned());
        let launch = Launch {
            executable: &program.executable,
            arguments: &|token| {
                [format!("{ROLE}{token}")].into_iter().chain(flag.clone()).collect()
            },
            serve: worker::serve,
            directory: program.directory.as_deref(),
            variables: &program.variables,
            capture: program.capture,
            patient: briefing.host,
            memories: [&ring.0, &lanes.0],
        };
        let child = Child::spawn(launch, &self.reaper)?;
        let mut process = Process::new(child, briefing.id, ring, program.max_output);
        process.send(&briefing);
        Ok(process)
    }

    /// Why the run must end now, if it must.
    pub fn stop(&self) -> Option<Stop> {
        match (self.signals.interrupts(), self.deadline) {
            (Some((signal, _)), _) => Some(Stop::Signal(signal)),
            (None, Some(deadline)) if Instant::now() >= deadline => Some(Stop::RunTimeout),
            (None, _) => None,
        }
    }

    /// Whether the user has asked twice, and will wait for nothing.
    pub fn is_urgent(&mut self) -> bool {
        let Some((_, count)) = self.signals.interrupts() else { return false };
        let (since, first) = self.interrupted.get_or_insert((Instant::now(), count));
        if since.elapsed() < ECHO {
            *first = count;
        }
        count > *first
    }

    /// Sleeps until a signal comes or a child of any kind ends, and never for long.
    #[cfg(feature = "__cli")]
    pub fn doze(&mut self) {
        self.wait(&mut [], Activity::default());
    }

    /// Sleeps until there may be something to do. Returns how long Ctrl-Z held everything up;
    /// if it did, the caller must resume the children.
    pub fn wait(&mut self, children: &mut [&mut Child], activity: Activity) -> Duration {
        let busy = activity.happenings > 0;
        self.glance = if busy { BUSY_GLANCE } else { (self.glance * 2).min(QUIET_GLANCE) };
        let trickle = (1..TRICKLE).contains(&activity.printed);
        sys::wait(
            children,
            &self.signals,
            !trickle,
            if trickle { TRICKLE_GLANCE } else { self.glance },
        );
        if !self.signals.take_suspend() {
            return Duration::ZERO;
        }
        let since = Instant::now();
        children.iter().for_each(|child| child.suspend());
        self.signals.suspend_self();
        let paused = since.elapsed();
        self.deadline = self.deadline.map(|deadline| deadline + paused);
        paused
    }
}
