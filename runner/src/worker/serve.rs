//! A worker's life, from its start-up to its exit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use super::channel::{ExitReason, Flag};
use super::connection::{self, Connection};
use super::protocol::{Role, WorkerConfig};
use super::slot_loop::{self, SlotLoop};
use super::{capture, main_thread, monitor, port, stacks};
use crate::event::FAILURE_CODE;
use crate::leak::keep_reachable;
use crate::slot::{self, Owner};
use crate::sys::{self, Crash, Exit, startup};
use crate::{case, message};

/// Setups and drivers run on a slot's thread, and get as much as on a main thread.
const SLOT_STACK: usize = 8 << 20;
const THREADS: &str = "RUST_TEST_THREADS";

pub fn serve(token: &str) -> ! {
    let (connection, channels) = connection::open(token).unwrap_or_else(|error| {
        eprintln!("error: cannot reach the supervisor: {error}");
        sys::exit(FAILURE_CODE)
    });
    port::open(channels);
    let Some(config) = port::all()[0].receive::<WorkerConfig>(true) else {
        sys::exit(FAILURE_CODE)
    };
    let config = keep_reachable(Box::leak(Box::new(config)));
    if config.role != Role::Host {
        connection.link.die_with_supervisor();
    }
    let threads = std::env::var_os(THREADS);
    if config.runs_user_code {
        startup::run_constructors();
    }
    // libtest reads it after the constructors, and some suites set it there.
    if let Some(later) = std::env::var(THREADS).ok().filter(|it| threads != Some(it.into())) {
        later.parse().into_iter().for_each(slot_loop::limit_threads);
    }

    let is_shared = config.role == Role::Shared;
    slot::init((port::all().len() - 1).max(1), is_shared);
    message::deliver_to(port::deliver);
    sys::watch_for_forks(capture::after_fork);
    case::init(config.settings.clone());
    if is_shared && connection.link.is_captured() && capture::enable(config.max_output) {
        connection.status.set(Flag::BuffersOutput, 1);
    }
    sys::on_crash(report_crash, is_shared);
    if is_shared {
        serve_shared(connection, config);
    } else {
        serve_private(connection, config);
    }
    sys::allow_exit();
    sys::exit(0)
}

fn serve_shared(connection: &'static Connection, config: &'static WorkerConfig) {
    connection.status.set(Flag::Pid, std::process::id().into());
    let start_slot = move |slot: &'static slot::Slot| {
        if config.settings.main_thread {
            return;
        }
        main_thread::slot_started();
        let builder = thread::Builder::new().name(format!("slot {}", slot.index));
        start(builder.stack_size(SLOT_STACK), move || {
            SlotLoop::new(slot, config).run(false);
            main_thread::slot_ended();
        });
    };
    start(thread::Builder::new().name("monitor".into()), move || monitor::run(&start_slot));
    if config.settings.main_thread {
        // With `--isolation none`, which has one slot.
        SlotLoop::new(&slot::all()[0], config).run(false);
    } else {
        let mut on_main = None;
        main_thread::serve(&mut |slot, batch| {
            on_main.get_or_insert_with(|| SlotLoop::new(slot, config)).run_for(slot, batch);
        });
    }
    connection.status.set(Flag::ExitReason, ExitReason::Dismissed as u64);
}

/// The worker cannot do without the thread, so its loss is a crash.
fn start(builder: thread::Builder, work: impl FnOnce() + Send + 'static) {
    let guarded = move || {
        if catch_unwind(AssertUnwindSafe(work)).is_err() {
            std::process::exit(FAILURE_CODE);
        }
    };
    if let Err(error) = builder.spawn(guarded) {
        sys::write_stderr(format!("error: cannot start a thread: {error}\n").as_bytes());
        sys::exit_at_once(FAILURE_CODE);
    }
}

fn serve_private(connection: &'static Connection, config: &'static WorkerConfig) {
    let (status, slot) = (&connection.status, &slot::all()[0]);
    let forks = config.template && sys::can_fork();
    let work = || {
        status.set(Flag::Pid, std::process::id().into());
        status.set(Flag::ExitReason, SlotLoop::new(slot, config).run(forks) as u64);
    };
    slot.serve();
    stacks::listen();
    if !config.isolate {
        sys::baseline::accept();
    }
    if !forks {
        return work();
    }
    if !config.isolate {
        // These children replace failed workers. Reading the debug information once, here, saves
        // each of them from doing so for its backtrace.
        let _ = std::backtrace::Backtrace::capture().to_string();
    }
    // What a first test loads, binds and maps is then inherited, rather than redone in each child.
    // A second thread reuses the stack of the first, which takes other functions of the C library.
    for _ in 0..2 {
        case::run_plain("rehearsal", || ());
    }
    let mut is_successor = false;
    loop {
        status.set(Flag::ExitReason, 0);
        let exit = sys::in_fork(&mut || {
            if is_successor {
                slot_loop::take_over(port::of(slot));
            }
            work();
            sys::allow_exit();
        });
        match (exit, status.get(Flag::ExitReason)) {
            (Ok(Exit::Code(0)), left) if left == ExitReason::Replace as u64 => is_successor = true,
            (Ok(Exit::Code(0)), left) if left == ExitReason::Dismissed as u64 => return,
            (Ok(exit), _) => return status.record_death(exit),
            (Err(error), _) => {
                eprintln!("error: cannot fork: {error}");
                return status.record_death(Exit::Code(FAILURE_CODE));
            }
        }
    }
}

/// Runs on the thread that crashed, in a signal handler.
fn report_crash(crash: Crash) {
    stacks::around_crash(crash, &|| record_crash(connection::get(), crash));
}

/// Returns whether a slot is to blame.
fn record_crash(connection: &Connection, crash: Crash) -> bool {
    let channel = |slot| port::of(slot).channel;
    connection.status.set(Flag::Halt, 1);
    let blamed = match slot::owner() {
        Some(Owner { slot, test }) if slot.crash(test) => Ok(channel(slot)),
        owner => Err(owner.map(|Owner { slot, test }| (channel(slot), test))),
    };
    connection.status.record_crash(crash, blamed);
    connection.status.alert_monitor();
    connection.link.wake_supervisor();
    blamed.is_ok()
}
