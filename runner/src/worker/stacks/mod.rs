//! Takes the stacks of tests that have crashed or are about to be killed, for the supervisor.
//!
//! A signal can make a thread's system call fail. So in a shared worker the threads are interrupted
//! only after the other tests have finished, and what any test says from then on is ignored.

mod frames;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use self::frames::Stack;
use super::channel::{Flag, SlotFlag, Stacks};
use super::{connection, port};
use crate::slot::{self, Owner};
use crate::sys::stacks::{self, Held};
use crate::sys::{self, Crash};

const POLL: Duration = Duration::from_millis(2);
/// Threads of one test that have the same stack count as one.
const MOST_STACKS: usize = 12;

static IS_TAKING: AtomicBool = AtomicBool::new(false);

/// What a thread says of itself.
struct Label {
    owner: Option<Owner>,
    has_crashed: bool,
}

fn was_interrupted() -> bool {
    connection::get().interrupted.load(SeqCst)
}

fn is_enabled() -> bool {
    connection::get().status.get(Flag::TakesStacks) != 0
}

/// A private worker has no monitor, so the supervisor asks it by a signal.
pub fn listen() {
    if is_enabled() {
        stacks::listen(answer);
    }
}

fn answer() {
    stacks::hold(&Label { owner: slot::owner(), has_crashed: false }, &|| {
        let status = &connection::get().status;
        if !was_interrupted() && !slot::is_shared() && status.get(Flag::Quit) != 0 {
            take(true);
            status.set(Flag::Flushed, 1);
            connection::get().link.wake_supervisor();
        }
        while IS_TAKING.load(SeqCst) {
            std::thread::sleep(POLL);
        }
    });
}

/// Runs on the thread that crashed, in a signal handler. `report` says whether a test is to blame.
pub fn around_crash(crash: Crash, report: &dyn Fn() -> bool) {
    // Without unwinding, `exit` is how the harness itself ends a test that has panicked.
    if !is_enabled() || (crash == Crash::Exit && !sys::UNWINDS) {
        report();
        return;
    }
    stacks::hold(&Label { owner: slot::owner(), has_crashed: true }, &|| {
        let is_blamed = !was_interrupted() && report();
        match crash {
            // Exit handlers are yet to run, and may need the other threads.
            Crash::Exit if is_blamed => take(false),
            Crash::Exit => {}
            _ if slot::is_shared() => sys::park(),
            _ => take(true),
        }
    });
}

/// For the monitor, just before the process ends.
pub fn take_if_wanted() {
    let status = &connection::get().status;
    let channels = 1..=slot::all().len();
    let crashes = channels.clone().filter_map(|channel| status.crash(channel));
    let has_crashed = crashes.chain(status.stray_crash()).any(|crash| crash != Crash::Exit);
    if is_enabled() && (has_crashed || channels.clone().any(is_asked_for)) {
        stacks::listen(answer);
        take(true);
    }
}

fn is_asked_for(channel: usize) -> bool {
    connection::get().status.get_at(channel, SlotFlag::WantsStacks) != 0
}

/// Takes those of all threads, or only of this one.
fn take(interrupts: bool) {
    let (status, own) = (&connection::get().status, slot::owner());
    while IS_TAKING.swap(true, SeqCst) {
        std::thread::sleep(POLL);
    }
    if !connection::get().interrupted.fetch_or(interrupts, SeqCst) {
        status.set(Flag::Stacks, Stacks::Taking as u64);
        let is_whole = stacks::read(interrupts, &|held| {
            // Should the copy panic, that is no test's doing.
            connection::get().interrupted.store(true, SeqCst);
            for channel in 0..port::all().len() {
                let is_own = |own: Owner| port::of(own.slot).channel == channel;
                if interrupts || own.is_some_and(is_own) {
                    status.add_stacks(channel, &describe(held, channel));
                }
            }
        });
        status.set(Flag::Stacks, if is_whole { Stacks::Taken } else { Stacks::Lost } as u64);
    }
    IS_TAKING.store(false, SeqCst);
}

/// The channel that a thread's stack is wanted on. A stray thread's crash goes to the first.
fn channel_of(label: &Label) -> Option<usize> {
    if !slot::is_shared() {
        return Some(0);
    }
    let connection = connection::get();
    let channel = label
        .owner
        .filter(|&Owner { slot, test }| test == 0 || slot.begun() == test)
        .map(|owner| port::of(owner.slot).channel)
        .filter(|&channel| is_asked_for(channel) || connection.status.crash(channel).is_some());
    channel.or(label.has_crashed.then_some(0))
}

fn describe(held: &[&Held], channel: usize) -> String {
    let is_full = connection::get().status.get(Flag::FullStacks) != 0;
    let mut threads = Vec::new();
    for held in held {
        if let Some(label) = held.label.downcast_ref::<Label>()
            && channel_of(label) == Some(channel)
        {
            let stack = Stack::parse(&held.backtrace().to_string(), is_full || label.has_crashed);
            threads.push((label.has_crashed, held.name(), stack));
        }
    }
    // A thread that was given no name has that of the one which started it.
    let own = threads.iter().filter(|(.., stack)| stack.is_tests_own);
    let own_names: Vec<_> = own.map(|(_, name, _)| name.clone()).collect();
    threads.retain(|(.., stack)| !stack.is_empty());
    crate::sorting::sort_by_key(&mut threads, |(has_crashed, name, stack)| {
        (!has_crashed, !stack.is_tests_own, name.clone())
    });

    let mut distinct: Vec<(String, String, usize)> = Vec::new();
    for (has_crashed, name, stack) in threads {
        let frames = stack.to_string();
        if let Some((.., more)) = distinct.iter_mut().find(|it| it.1 == frames && !has_crashed) {
            *more += 1;
            continue;
        }
        let thread = match stack.is_tests_own {
            true => "the test's thread".into(),
            _ if own_names.contains(&name) => "another thread".into(),
            _ => format!("thread '{name}'"),
        };
        distinct.push((thread + if has_crashed { ", which crashed" } else { "" }, frames, 0));
    }
    let mut text = String::new();
    for (thread, frames, more) in distinct.iter().take(MOST_STACKS) {
        let more = if *more > 0 { format!(", and of {more} more") } else { String::new() };
        text += &format!("stack of {thread}{more}:\n{frames}");
    }
    if distinct.len() > MOST_STACKS {
        text += &format!("and {} other stacks\n", distinct.len() - MOST_STACKS);
    }
    text
}
