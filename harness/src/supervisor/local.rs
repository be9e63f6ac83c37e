//! Runs tests in this very process, for nextest, debuggers and `--isolation none`.
//!
//! If a test calls `exit` or runs out of time, the thread that finds out takes the run over: it
//! reports the test, has workers run the rest, and ends the process.

use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use super::Run;
use super::crew::Crew;
use super::desk::{self, Desk};
use super::ledger::Ledger;
use crate::case;
use crate::driver::{Batching, Driver, Node};
use crate::event::Stop;
use crate::lasting::lasting;
use crate::locking::lock;
use crate::message::{self, Message};
use crate::model::{Cause, Ending, Failure, Source};
use crate::suites::Native;
use crate::sys::{self, Signals};
use crate::worker::Runner;

const GLANCE: Duration = Duration::from_millis(10);

/// How much is done about a test that misbehaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supervision {
    /// Nothing, as in libtest: a test has started this process, and may want it to exit or crash.
    Plain,
    /// `exit` is a failure.
    Exits,
    /// So is running out of time, and an interrupt ends the run in good order.
    Watched,
}

struct Local {
    run: Run,
    ledger: Ledger,
    desk: Desk,
    /// The per-worker or per-run teardown that is running.
    undoing: Option<String>,
}

/// Empty once the run is over, or has been taken over.
static LOCAL: Mutex<Option<Local>> = Mutex::new(None);

fn local() -> MutexGuard<'static, Option<Local>> {
    lock(&LOCAL)
}

/// If the run has been taken over, this thread has no more part in it.
fn with<T>(work: impl FnOnce(&mut Local) -> T) -> T {
    if let Some(local) = &mut *local() {
        return work(local);
    }
    loop {
        thread::park();
    }
}

pub fn run(run: Run, mut ledger: Ledger, supervision: Supervision) -> i32 {
    let (tests, briefing) = (ledger.tests, &run.binaries[0].program.briefing);
    case::init(briefing.settings.clone());
    let mut runner = Runner::new(briefing.guests.clone(), briefing.run_ignored);
    ledger.plain = supervision == Supervision::Plain;
    let mut waiting = ledger.waiting(0..tests.len());
    waiting.reverse();
    *local() = Some(Local { run, ledger, desk: Desk::default(), undoing: None });
    message::deliver_to(hear);
    sys::watch_for_forks();
    if supervision != Supervision::Plain {
        sys::watch_children();
        sys::on_exit(exited);
    }
    if supervision == Supervision::Watched {
        // Never dropped, since a test may close its descriptor.
        let signals = Signals::install().ok().map(|signals| lasting(Box::leak(Box::new(signals))));
        thread::spawn(move || watch(signals));
    }

    while let Some(batch) = next_batch(&mut waiting) {
        let nodes: Vec<Node> = batch.iter().map(|&rank| Node::of(&tests[rank])).collect();
        if let Source::Suite(mount) = tests[batch[0]].source {
            runner.run_mounted(mount, &nodes);
        } else {
            message::send(Message::Started(0));
            Native.run(&nodes[0], &mut runner.recorder);
        }
        with(|Local { run, ledger, desk, .. }| {
            run.locks.leave_groups(&groups(ledger, batch[0]));
            if !desk.has_begun_batch() {
                desk.give_up(&desk::never_started(), Vec::new(), ledger);
            }
            waiting.extend(desk.take_unbegun().into_iter().rev());
            waiting.append(&mut desk.retries);
        });
    }
    drop(runner);
    let failures = case::tear_down_shared(&|name| with(|local| local.undoing = Some(name.into())));
    let Some(Local { mut run, mut ledger, .. }) = local().take() else { with(|_| unreachable!()) };
    run.locks.leave();
    for (name, failure) in failures {
        ledger.stray(0, &name, Ending::SetupFailed(failure), Vec::new());
    }
    ledger.close()
}

fn groups(ledger: &Ledger, rank: usize) -> Vec<&'static str> {
    ledger.tests[rank].annotations.serial.iter().map(String::as_str).collect()
}

/// Takes tests from the end of `waiting`, once no other run stands in their way.
fn next_batch(waiting: &mut Vec<usize>) -> Option<Vec<usize>> {
    let first = waiting.pop()?;
    let mut batch = vec![first];
    let enter = |Local { run, ledger, .. }: &mut Local| {
        ledger.flush();
        let exclusive = ledger.tests[first].annotations.exclusive;
        ledger.is_stopped() || run.locks.enter(exclusive, &groups(ledger, first)).is_ok()
    };
    while !with(enter) {
        thread::sleep(GLANCE);
    }
    with(|Local { run, ledger, desk, .. }| {
        let (tests, leader) = (ledger.tests, &ledger.tests[first]);
        while run.binaries[0].batching_of(leader.source) != Batching::OneByOne
            && let Some(next) = waiting.pop_if(|rank| {
                tests[*rank].source == leader.source
                    && tests[*rank].annotations == leader.annotations
            })
        {
            batch.push(next);
        }
        desk.assign(&batch);
        (!ledger.is_stopped()).then_some(batch)
    })
}

fn hear(message: Message) {
    if sys::is_stray_fork() {
        return message.end_stray_fork();
    }
    let (started, finished) =
        (matches!(message, Message::Started(_)), matches!(message, Message::Finished(_)));
    if finished {
        sys::flush_output();
    }
    with(|Local { ledger, desk, .. }| {
        desk.hear(message, ledger, Instant::now());
        if finished {
            desk.settle(Vec::new(), ledger);
        } else if let Some(running) = desk.current.as_ref().filter(|_| started) {
            ledger.presume_crash(running.rank);
            ledger.flush();
        }
    });
}

extern "C" fn exited() {
    if sys::is_stray_fork() {
        return;
    }
    let Some(local) = local().take() else { return sys::end_children() };
    // The code is not passed to exit handlers, and this thread's thread-locals are gone.
    let ending = Ending::Failed(Failure::caused(Cause::Exit(0), "exited early"));
    let _ = thread::spawn(move || take_over(local, ending)).join();
    sys::exit_at_once(crate::event::FAILURE_CODE);
}

fn watch(signals: Option<&Signals>) {
    loop {
        thread::sleep(GLANCE);
        // Held over a pause, so that no test can finish before its clock has been set back.
        let mut guard = local();
        let Some(Local { run, ledger, desk, .. }) = &mut *guard else { return };
        if let Some(signals) = signals.filter(|signals| signals.take_suspend()) {
            let since = Instant::now();
            signals.suspend_self();
            let (paused, limit) = (since.elapsed(), &mut run.options.run_timeout);
            *limit = limit.map(|limit| limit.saturating_add(paused));
            if let Some(running) = &mut desk.current {
                running.pause(paused);
            }
        }
        let interrupt =
            signals.and_then(Signals::interrupts).map(|(signal, _)| Stop::Signal(signal));
        let out_of_time = run.options.run_timeout.is_some_and(|limit| ledger.elapsed() > limit);
        let stop = interrupt.or(out_of_time.then_some(Stop::RunTimeout));
        ledger.stop(stop);
        let overdue = desk.current.as_mut().and_then(|running| {
            running
                .overdue(Instant::now(), ledger.policy_of(running.rank), &|| Some(sys::cpu_time()))
        });
        if let Some(ending) = stop.map(Stop::ending).or(overdue.map(Ending::TimedOut))
            && let Some(local) = guard.take()
        {
            drop(guard);
            take_over(local, ending);
        }
    }
}

fn take_over(Local { mut run, mut ledger, mut desk, undoing }: Local, ending: Ending) -> ! {
    if desk.current.is_some() {
        desk.cut_short(ending, Vec::new(), &mut ledger);
    } else if let Some(failure) = ending.failure() {
        match undoing {
            Some(name) => ledger.stray(0, &name, Ending::SetupFailed(failure.clone()), Vec::new()),
            None => ledger.stray(0, "the test process", ending, Vec::new()),
        }
    }
    sys::end_children();
    run.locks.leave();
    let nothing_left = ledger.is_stopped() || ledger.waiting(0..ledger.tests.len()).is_empty();
    let left = run.options.run_timeout.map(|limit| limit.saturating_sub(ledger.elapsed()));
    let code = match (!nothing_left).then(|| Crew::new(left)) {
        Some(Ok(crew)) => run.in_workers(ledger, crew),
        Some(Err(_)) => {
            ledger.stop(Some(Stop::Broken));
            ledger.close()
        }
        None => ledger.close(),
    };
    sys::exit_at_once(code)
}
