//! One test from start to finish, on a thread of its own.

use std::io::ErrorKind::{Unsupported, WouldBlock};
use std::time::Instant;
use std::{io, thread};

use super::expected::ExpectedPanic;
use super::levels::{self, Failures};
use super::panics::{self, Payload, Stop};
use super::waiting::spin_until;
use super::{Context, aborting, expected, settings, shared, state};
use crate::driver::{Node, Recorder, Scope};
use crate::event::FAILURE_CODE;
use crate::message::{Message, Phase, send};
use crate::model::{Attempt, Ending, Failure};
use crate::registry::{self, Fixtures, Per, Value};
use crate::{slot, sys};

/// A test, with all that goes around it.
pub struct Case<'a> {
    pub name: &'a str,
    /// The indices of the registry's levels that it is inside.
    pub levels: &'a [usize],
    pub main_thread: bool,
    pub is_xfail: bool,
    /// Whether the supervisor was told that the test began in [`Phase::Setup`].
    pub has_phases: bool,
    pub expected_panic: Option<ExpectedPanic>,
    /// An `Err` says that a parameter could not be provided.
    pub body: &'a (dyn Fn(&Fixtures) -> Result<Ending, Failure> + Sync),
}

/// Runs a test that has nothing around it. Most tests are such, so this does the least it can.
pub fn run_plain(name: &str, body: fn()) -> Attempt {
    let run = move || {
        timed(&mut || match panics::unwinding(body) {
            Ok(()) => Ending::Passed,
            Err(payload) => panics::ending(payload),
        })
    };
    state::take();
    let mut attempt = if settings::get().main_thread {
        on_this_thread(&run)
    } else {
        let owner = slot::owner_of_child();
        let thread = thread::Builder::new().name(name.to_owned()).spawn(move || {
            panics::watch_thread(owner);
            run()
        });
        let ended = thread.map(|thread| {
            spin_until(&|| thread.is_finished());
            thread.join()
        });
        joined(ended, &run)
    };
    state::apply(&mut attempt);
    attempt
}

/// A driver's closure. An `Err` says that a parameter could not be provided.
pub type Closure<'a> = dyn Fn(&Fixtures) -> Result<Ending, Failure> + Sync + 'a;

/// Runs a driver's closure as the test of `node`, inside its suite's setups, and finishes it.
pub fn run_closure(node: &Node, recorder: &mut Recorder, body: &Closure) {
    let Scope { prefix, levels, main_thread, .. } = &recorder.scope;
    let (name, has_phases) = (prefix.clone() + node.name(), !levels.is_empty());
    if has_phases {
        send(Message::Entered(Phase::Setup));
    }
    let main_thread = *main_thread;
    let is_xfail = settings::get().expected_failures.contains(&name);
    let case =
        Case { name: &name, levels, main_thread, is_xfail, has_phases, expected_panic: None, body };
    recorder.conclude(case.run());
}

impl Case<'_> {
    pub fn run(&self) -> Attempt {
        if !self.levels.is_empty()
            && let Err(ending) = shared::prepare(self.levels)
        {
            return Attempt::new(ending);
        }
        state::take();
        let context = Context::new(self.name, self.is_xfail);
        let run = || self.run_phases(&context);
        let mut attempt = if self.main_thread || context.settings().main_thread {
            on_this_thread(&run)
        } else {
            let owner = slot::owner_of_child();
            thread::scope(|scope| {
                let builder = thread::Builder::new().name(self.name.replace('\0', ""));
                let thread = builder.spawn_scoped(scope, || {
                    panics::watch_thread(owner);
                    run()
                });
                let ended = thread.map(|thread| {
                    spin_until(&|| thread.is_finished());
                    // A thread that a raw system call ended makes `join` panic, and the scope
                    // would then wait for it for ever.
                    panics::unwinding(|| thread.join())
                        .unwrap_or_else(|_| std::process::exit(FAILURE_CODE))
                });
                joined(ended, &run)
            })
        };
        state::apply(&mut attempt);
        if matches!((&attempt.ending, &attempt.teardown), (Ending::Passed, None))
            && let Err(failure) = context.reach_end()
        {
            attempt.ending = Ending::Failed(failure);
        }
        context.close_temp_dir(attempt.failure().is_some());
        attempt
    }

    fn run_phases(&self, context: &Context) -> Attempt {
        let mut fixtures = Fixtures::for_test();
        fixtures.push(Value::Own(Box::new(context.clone())));
        let mut entered = Vec::new();
        let ready = shared::lend(self.levels, &mut fixtures).and_then(|()| {
            let all = self.levels.iter().map(|&index| &registry::get().scopes.levels[index]);
            all.filter(|level| level.per == Per::Test).try_for_each(|level| {
                entered.push((level, fixtures.len()));
                levels::set_up(level, &mut fixtures, &mut Vec::new())
            })
        });
        let mut attempt = match ready {
            Ok(()) => self.run_body(&fixtures),
            Err(ending) => Attempt::new(ending),
        };

        if !entered.is_empty() {
            send(Message::BodyEnded(Box::new(attempt.clone())));
            send(Message::Entered(Phase::Teardown));
        }
        let mut failures = Failures::new();
        for (level, base) in entered.into_iter().rev() {
            levels::tear_down(level, base, &mut fixtures, &mut failures, &|_| ());
        }
        attempt.teardown = failures.into_iter().next().map(|(_, failure)| Box::new(failure));
        attempt
    }

    fn run_body(&self, fixtures: &Fixtures) -> Attempt {
        if self.has_phases {
            send(Message::Entered(Phase::Body));
        }
        if self.expected_panic.is_some() && sys::UNWINDS {
            expected::begin();
        } else if self.expected_panic.is_some() {
            aborting::expect(self.expected_panic.clone());
        }
        let mut attempt = timed(&mut || match (
            panics::unwinding(|| (self.body)(fixtures)),
            &self.expected_panic,
        ) {
            (Ok(Err(no_parameter)), _) => Ending::SetupFailed(no_parameter),
            (Ok(Ok(ending)), None) => ending,
            (Ok(Ok(_)), Some(expected)) => expected.unmet(),
            (Err(payload), Some(expected)) if !payload.is::<Stop>() => judge(expected, payload),
            (Err(payload), _) => panics::ending(payload),
        });
        state::apply(&mut attempt);
        if self.expected_panic.is_some() {
            expected::end(attempt.failure().is_some());
            aborting::expect(None);
        }
        attempt
    }
}

fn judge(expected: &ExpectedPanic, payload: Payload) -> Ending {
    let mismatch = expected.mismatch(&*payload);
    match (panics::ending(payload), mismatch) {
        (Ending::Failed(panic), Some(message)) => Ending::Failed(Failure { message, ..panic }),
        _ => Ending::Passed,
    }
}

fn timed(body: &mut dyn FnMut() -> Ending) -> Attempt {
    let (cpu, wall) = (slot::cpu_time(), Instant::now());
    let mut attempt = Attempt::new(body());
    attempt.wall = wall.elapsed();
    attempt.cpu = slot::cpu_time().saturating_sub(cpu);
    attempt
}

fn on_this_thread(run: &dyn Fn() -> Attempt) -> Attempt {
    slot::enter_test(slot::owner());
    let attempt = panics::catch(run).unwrap_or_else(Attempt::new);
    // A child that the test forked must exit here, or it would become a second worker.
    if sys::is_raw_fork() {
        Message::Finished(attempt.clone()).end_stray_fork();
    }
    attempt
}

/// Joining waits for the thread's thread-locals to be dropped, which is part of the test.
fn joined(result: io::Result<thread::Result<Attempt>>, run: &dyn Fn() -> Attempt) -> Attempt {
    match result {
        Ok(Ok(attempt)) => attempt,
        Ok(Err(payload)) => Attempt::new(panics::ending(payload)),
        // The platform has no threads, or the user may have no more. libtest does the same.
        Err(error) if matches!(error.kind(), Unsupported | WouldBlock) => on_this_thread(run),
        Err(error) => Attempt::new(Ending::SetupFailed(Failure::new(format!(
            "cannot start the test's thread: {error}"
        )))),
    }
}
