//! Runs tests on threads of this very process, as libtest does, with no limits and no recovery.
//!
//! It is for a debugger, which follows no other process; for a binary that one of its own tests
//! started, whose exit code and signals are that test's to see; and for wherever no worker can be
//! started. It needs only std, and not even threads.

use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::PreparedRun;
use super::dispatch::Dispatch;
use super::exports::Exports;
use super::output::Written;
use super::results::Results;
use super::tracker::{self, Tracker};
use crate::case;
use crate::driver::{Driver, Node};
use crate::event::{FAILURE_CODE, Stop};
use crate::locking::lock;
use crate::message::{self, Message};
use crate::model::{Ending, Source};
use crate::schedule::{Job, Placement, Work};
use crate::slot::{self, Slot};
use crate::suites::Native;
use crate::sys;
use crate::worker::{Runner, capture};

/// Serial groups are polled, since another run sends no signal when it leaves one.
const LOCK_POLL: Duration = Duration::from_millis(10);

struct State {
    results: Results,
    /// For each slot.
    trackers: Vec<Tracker>,
    dispatch: Option<Dispatch>,
}

/// Empty before and after the run. It is never locked while a user's code runs.
static STATE: Mutex<Option<State>> = Mutex::new(None);
static WORK_ENDED: Condvar = Condvar::new();

fn with<T>(work: impl FnOnce(&mut State) -> T) -> T {
    work(lock(&STATE).as_mut().expect("the run has begun"))
}

/// Readies this process to list and run tests. Only the first call has an effect.
pub fn prepare_process(slots: usize) {
    sys::startup::run_constructors();
    slot::init(slots, true);
    slot::all()[0].serve();
}

pub fn run(mut run: PreparedRun, results: Results) -> i32 {
    let (tests, plain) = (results.tests, results.plain);
    prepare_process(run.workers);
    let trackers = slot::all().iter().map(|_| Tracker::default()).collect();
    *lock(&STATE) = Some(State { results, trackers, dispatch: None });
    message::deliver_to(receive);
    sys::watch_for_forks(capture::after_fork);
    if !plain {
        sys::on_exit(refuse_exit);
    }
    let binary = &mut run.binaries[0];
    let config = &mut binary.program.config;
    if binary.program.capture {
        capture::enable(config.max_output);
    }
    case::init(config.settings.clone());
    for setup in &binary.run_setups {
        config.settings.run_values.push((setup.key, case::start_run_setup(setup.key)));
    }
    case::init(config.settings.clone());
    // Only the first slot is on the main thread.
    if config.settings.main_thread || tests.iter().any(|test| test.annotations.main_thread) {
        run.workers = 1;
    }
    binary.shares = true;

    let exports = Exports::of(&run.binaries);
    loop {
        for (queue, variables) in exports.variables.iter().enumerate() {
            for (name, value) in
                variables.iter().filter(|it| std::env::var_os(&it.0).as_ref() != Some(&it.1))
            {
                sys::set_env(name, Some(value));
            }
            let mut ranks = with(|state| state.results.waiting(0..tests.len()));
            ranks.retain(|&rank| exports.queue_of(&tests[rank]) == queue);
            run_tests(&run, &exports, &ranks);
        }
        if !with(|state| state.results.next_round()) {
            break;
        }
    }
    tear_down();
    let state = lock(&STATE).take().expect("the run has begun");
    state.results.close()
}

fn run_tests(run: &PreparedRun, exports: &Exports, ranks: &[usize]) {
    with(|State { results, dispatch, .. }| {
        let mut plan = run.plan(results, exports, ranks);
        for (queue, planned) in plan.queues.iter_mut().enumerate() {
            let job = |rank| Job { tests: vec![rank], queue, ..Job::default() };
            plan.jobs.extend(planned.ranks.drain(..).map(job));
        }
        plan.jobs.iter_mut().for_each(|job| job.placement = Placement::Private);
        *dispatch = Some(Dispatch::new(plan, results.tests, &run.binaries, run.workers));
    });
    thread::scope(|scope| {
        let start = |slot| {
            thread::Builder::new().spawn_scoped(scope, move || {
                serve(slot, run);
                tear_down();
            })
        };
        // Those that did start can do the work.
        let others = slot::all().iter().take(run.workers.min(ranks.len())).skip(1);
        let threads: Vec<_> = others.flat_map(start).collect();
        serve(&slot::all()[0], run);
        // The scope does not wait for their very end, and Miri fails a run that leaves a thread.
        for thread in threads {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    });
    with(|state| state.dispatch = None);
}

fn serve(slot: &'static Slot, run: &PreparedRun) {
    slot.serve();
    let (binary, tests) = (&run.binaries[0], with(|state| state.results.tests));
    slot.number.store(binary.program.first_slot + slot.index, std::sync::atomic::Ordering::Relaxed);
    let config = &binary.program.config;
    let mut runner = Runner::new(config.built_in_drivers.clone(), config.run_ignored);
    while let Some(job) = next_job(slot) {
        let nodes: Vec<Node> = job.tests.iter().map(|&rank| Node::of(&tests[rank])).collect();
        slot.measure_process(job.exclusive.then(Vec::new));
        if let Source::Suite(mount) = tests[job.tests[0]].source {
            runner.run_mounted(mount, &nodes);
        } else {
            receive(slot, Message::Started(0));
            Native.run(&nodes[0], &mut runner.recorder);
        }
        with(|State { results, trackers, dispatch }| {
            let (tracker, work) = (&mut trackers[slot.index], Work::Run(job));
            if !tracker.has_begun_batch() {
                tracker.give_up(&tracker::never_started(), Vec::new(), results, Instant::now());
            }
            if let Some(dispatch) = dispatch {
                dispatch.retry(&work, std::mem::take(&mut tracker.retries));
                dispatch.release(work, tracker.take_unbegun(), &run.binaries);
            }
        });
        WORK_ENDED.notify_all();
    }
}

fn next_job(slot: &Slot) -> Option<Job> {
    let mut state = lock(&STATE);
    loop {
        let State { results, trackers, dispatch } = state.as_mut()?;
        results.flush();
        let dispatch = dispatch.as_mut().filter(|_| !results.is_stopped())?;
        if let Some(Work::Run(job)) = dispatch.next() {
            trackers[slot.index].assign(&job.tests);
            return Some(job);
        }
        if dispatch.schedule.is_finished(0) {
            return None;
        }
        dispatch.mention_blockage(results);
        state = WORK_ENDED.wait_timeout(state, LOCK_POLL).unwrap_or_else(PoisonError::into_inner).0;
    }
}

fn tear_down() {
    for (name, failure) in case::tear_down_shared(&|_| ()) {
        with(|state| state.results.stray(0, &name, Ending::SetupFailed(failure), Vec::new()));
    }
}

fn receive(slot: &Slot, message: Message) {
    if sys::is_stray_fork() {
        return message.end_stray_fork();
    }
    if let Message::Aborted(_) = message {
        return end_run(slot, message);
    }
    let is_start = matches!(message, Message::Started(_));
    let printed = matches!(message, Message::Finished(_)).then(|| capture::end(slot));
    if is_start {
        slot.begin();
        capture::begin(slot);
    }
    // A thread that a test left running may send a message after the run.
    let Some(State { results, trackers, .. }) = &mut *lock(&STATE) else { return };
    let tracker = &mut trackers[slot.index];
    tracker.receive(message, results, Instant::now());
    if let Some(printed) = printed {
        slot.finish();
        tracker.printed(printed);
        tracker.settle(Written::default(), results);
    } else if let Some(running) = tracker.current.as_ref().filter(|_| is_start) {
        results.presume_crash(running.rank);
        results.flush();
    }
}

/// Reports a test that could not unwind, and all that it keeps from running.
fn end_run(slot: &Slot, last: Message) {
    let printed = capture::end(slot);
    // Held to the end, since other slots could not go on without it.
    let mut state = lock(&STATE);
    let Some(State { mut results, mut trackers, .. }) = state.take() else { return };
    let (tracker, now) = (&mut trackers[slot.index], Instant::now());
    tracker.receive(last, &mut results, now);
    tracker.printed(printed);
    if let Some(ending) = tracker.current.as_mut().and_then(|it| it.details().aborted.take()) {
        tracker.cut_short(ending, Written::default(), &mut results, now);
    }
    let is_busy = trackers.iter().any(|tracker| tracker.current.is_some());
    if is_busy || !results.waiting(0..results.tests.len()).is_empty() {
        results.stop(Some(Stop::Aborted));
    }
    let code = results.close();
    sys::flush_output();
    sys::exit_at_once(code)
}

extern "C" fn refuse_exit() {
    let is_over = || STATE.try_lock().is_ok_and(|state| state.is_none());
    if !sys::is_raw_fork() && !is_over() {
        sys::write_stderr(b"error: a test exited early\n");
        sys::exit_at_once(FAILURE_CODE);
    }
}
