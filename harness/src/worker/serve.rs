//! A worker's life: take work, run it, and retire as soon as it can no longer be trusted.

use std::cell::Cell;
use std::time::Duration;

use super::lanes::Lanes;
use super::port::{Port, trace};
use super::protocol::{Batch, Briefing, Command, Notice};
use super::ring::{Flag, Ring};
use super::runner::Runner;
use crate::case;
use crate::driver::{Driver, Node};
use crate::event::FAILURE_CODE;
use crate::model::Source;
use crate::suites::{self, Native};
use crate::sys::{self, Exit, Link};

/// How a process that did the work took its leave. Zero is a crash.
#[derive(Clone, Copy)]
enum Farewell {
    Replace = 1,
    Dismissed,
}

pub fn serve(token: &str) -> ! {
    let (link, [ring, lanes]) = Link::connect(token).unwrap_or_else(|error| {
        eprintln!("error: cannot reach the supervisor: {error}");
        sys::exit(FAILURE_CODE)
    });
    let (port, lanes) = (Port::open(link, Ring(ring)), Lanes(lanes));
    let Some(briefing) = port.receive::<Briefing>() else { sys::exit(FAILURE_CODE) };
    if !briefing.host {
        port.link.die_with_supervisor();
    }
    case::init(briefing.settings.clone());
    // What constructors printed belongs to no test.
    port.settle();

    let forks = briefing.template && sys::can_fork();
    let work = || {
        let mut runner = Runner::new(briefing.guests.clone(), briefing.run_ignored);
        runner.recorder.is_spent = Port::is_spent;
        let worker = Worker { port, lanes: &lanes, briefing: &briefing, runner, used: false };
        port.ring.set(Flag::Farewell, worker.work(forks) as u64);
    };
    if !briefing.isolate {
        sys::baseline::accept();
    }
    if forks {
        fork_until_dismissed(port, &briefing, &work);
    } else {
        work();
    }
    sys::exit(0)
}

fn fork_until_dismissed(port: &Port, briefing: &Briefing, work: &dyn Fn()) {
    if !briefing.isolate {
        // These children replace failed workers. Reading the debug information once, here, saves
        // each of them from doing so for its backtrace.
        let _ = std::backtrace::Backtrace::capture().to_string();
    }
    // What a first test loads, binds and maps is then inherited, rather than redone in each child.
    case::run_plain("rehearsal", || ());
    loop {
        port.ring.set(Flag::Farewell, 0);
        match sys::in_fork(&mut || work()) {
            Ok(Exit::Code(0)) if port.ring.get(Flag::Farewell) == Farewell::Replace as u64 => {}
            Ok(Exit::Code(0)) if port.ring.get(Flag::Farewell) == Farewell::Dismissed as u64 => {
                return;
            }
            Ok(exit) => return port.ring.record_death(exit),
            Err(error) => {
                eprintln!("error: cannot fork: {error}");
                return port.ring.record_death(Exit::Code(FAILURE_CODE));
            }
        }
    }
}

/// Why a process stops taking work.
enum Leave {
    Tainted(&'static str),
    /// It has run its one test, or was asked to make way.
    Spent,
    Dismissed,
}

struct Worker<'a> {
    port: &'static Port,
    lanes: &'a Lanes,
    briefing: &'a Briefing,
    runner: Runner,
    used: bool,
}

impl Worker<'_> {
    fn work(mut self, forked: bool) -> Farewell {
        let port = self.port;
        port.ring.set(Flag::Pid, std::process::id() as u64);
        if forked {
            // What the last one printed as it left belongs to no test.
            port.settle();
        }
        let leave = loop {
            if let Err(leave) = self.obey() {
                break leave;
            }
        };
        if let Leave::Tainted(_) = leave {
            port.ring.set(Flag::Drawing, 0);
        }
        // A template's next child goes on drawing, without a word to the supervisor.
        if port.ring.get(Flag::Drawing) == 0 || !forked {
            let cause = if let Leave::Tainted(cause) = leave { Some(cause.into()) } else { None };
            port.notify(Notice::Retiring { cause });
        }
        drop(self.runner);
        let announced = Cell::new(false);
        let failures = case::tear_down_shared(&|name| {
            announced.set(true);
            port.notify(Notice::Undoing(Some(name.into())));
        });
        if announced.get() {
            port.notify(Notice::Undoing(None));
        }
        for (name, failure) in failures {
            // The next test must wait, or its output would be taken for the teardown's.
            port.ring.set(Flag::Drawing, 0);
            port.notify(Notice::TeardownFailed(name, failure));
        }
        if let Leave::Dismissed = leave { Farewell::Dismissed } else { Farewell::Replace }
    }

    fn obey(&mut self) -> Result<(), Leave> {
        let port = self.port;
        if port.ring.get(Flag::Drawing) != 0 {
            return self.draw();
        }
        if !port.link.is_intact() {
            return Err(Leave::Tainted("closed the harness's descriptors"));
        }
        port.notify(Notice::Idle { used: self.used });
        port.link.ring();
        match port.receive().unwrap_or(Command::Dismiss) {
            Command::Draw => port.ring.set(Flag::Drawing, 1),
            Command::Run(batch) => self.run(batch)?,
            Command::List { mount, only, conditions } => {
                port.notify(Notice::Listed(self.runner.list(mount, &only, conditions)));
            }
            Command::SetUp(keys) => {
                for key in keys {
                    if port.ring.get(Flag::Halt) == 0 {
                        port.notify(Notice::Provided(key, case::start_run_setup(key)));
                    }
                }
            }
            Command::Excuse(keys) => {
                keys.into_iter().for_each(|key| port.notify(Notice::Excused(suites::excuse(key))));
            }
            Command::Renew => return Err(Leave::Spent),
            Command::Dismiss => return Err(Leave::Dismissed),
        }
        Ok(())
    }

    fn draw(&mut self) -> Result<(), Leave> {
        let (ring, Briefing { lane, id, cautious, .. }) = (&self.port.ring, self.briefing);
        let mut node = Node::new("");
        while ring.get(Flag::Halt) == 0
            && ring.get(Flag::Drawing) != 0
            && let Some((position, key)) = self.lanes.claim(*lane, *id)
        {
            node.key = key;
            self.run_native(position, &node);
            let traces = self.port.take_traces();
            if *cautious && traces & trace::EVENTFUL != 0 {
                ring.set(Flag::Drawing, 0);
            }
            self.check_fitness(traces)?;
        }
        ring.set(Flag::Drawing, 0);
        Ok(())
    }

    fn run(&mut self, batch: Batch) -> Result<(), Leave> {
        if batch.needs_quiet && self.used && has_busy_threads() {
            return Err(Leave::Tainted("left a thread running"));
        }
        if let Source::Suite(mount) = batch.source {
            self.used = true;
            self.runner.run_mounted(mount, &batch.nodes);
            self.check_fitness(self.port.take_traces() | trace::LENGTHY)?;
        } else {
            for (position, node) in batch.nodes.iter().enumerate() {
                if self.port.ring.get(Flag::Halt) != 0 {
                    break;
                }
                self.run_native(position, node);
                self.check_fitness(self.port.take_traces())?;
            }
        }
        if batch.isolate { Err(Leave::Spent) } else { Ok(()) }
    }

    fn run_native(&mut self, position: usize, node: &Node) {
        self.used = true;
        self.port.started(position);
        Native.run(node, &mut self.runner.recorder);
    }

    /// Whether this process may run another test.
    fn check_fitness(&self, traces: u32) -> Result<(), Leave> {
        if traces & trace::FAILED != 0 {
            Err(Leave::Tainted("failed"))
        } else if traces & trace::LINK_BROKEN != 0 {
            Err(Leave::Tainted("closed the harness's descriptors"))
        } else if self.briefing.isolate {
            Err(Leave::Spent)
        } else if let Some(change) = sys::baseline::change(traces & trace::LENGTHY != 0) {
            Err(Leave::Tainted(change))
        } else {
            Ok(())
        }
    }
}

/// Whether the process uses CPU time while this thread sleeps.
fn has_busy_threads() -> bool {
    /// Long enough for a spinning thread to get its turn on a busy machine.
    const NAP: Duration = Duration::from_millis(20);
    const IDLE: Duration = Duration::from_micros(500);
    // Only a process with no other thread can fork.
    if sys::can_fork() {
        return false;
    }
    let before = sys::cpu_time();
    std::thread::sleep(NAP);
    sys::cpu_time().saturating_sub(before) > IDLE
}
