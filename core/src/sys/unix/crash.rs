//! The handler of fatal signals in a worker.
//!
//! Where tests share the process, it parks the thread that crashed. Elsewhere it gets a line that
//! was only half printed out of its buffer, and lets the process die.

use std::cell::Cell;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};

use super::signals::{self, Action, Handler};
use super::{blank, os, process};
use crate::sys::crash::report_signal;

/// The last only asks the process to end, and is left alone where tests share it.
const FATAL: [libc::c_int; 6] =
    [libc::SIGABRT, libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTERM];
/// A fault this near to the stack pointer is an overflow.
const NEAR: usize = 64 << 10;

/// The handlers that were there before, such as the one that reports a stack overflow.
static EARLIER: OnceLock<[Option<Handler>; FATAL.len()]> = OnceLock::new();
static PARKS: AtomicBool = AtomicBool::new(false);
static DYING_OF: AtomicI32 = AtomicI32::new(0);
static LEAVE: OnceLock<fn() -> !> = OnceLock::new();
thread_local!(static IS_FLUSHING: Cell<bool> = const { Cell::new(false) });

pub(in crate::sys) fn handle_fatal_signals(parks: bool) {
    PARKS.store(parks, SeqCst);
    // SAFETY: the stream is the C library's own, and no test has used it yet.
    unsafe { libc::setvbuf(os::C_STDOUT, std::ptr::null_mut(), libc::_IONBF, 0) };
    // Rust's stdout cannot be made unbuffered. It must at least exist, for a handler cannot allocate.
    let _ = std::io::stdout();
    EARLIER.get_or_init(|| {
        FATAL.map(|signal| {
            let earlier = signals::action(signal);
            let is_wanted = !(parks && signal == libc::SIGTERM);
            if is_wanted && matches!(earlier, Action::Default | Action::Inform(_)) {
                signals::set_action(signal, Action::Inform(handle));
            }
            if let Action::Inform(handler) = earlier { Some(handler) } else { None }
        })
    });
}

fn is_ours(signal: libc::c_int) -> bool {
    matches!(signals::action(signal), Action::Inform(it) if std::ptr::fn_addr_eq(it, handle as Handler))
}

unsafe extern "C" fn handle(
    signal: libc::c_int,
    info: *mut libc::siginfo_t,
    context: *mut libc::c_void,
) {
    if signal == libc::SIGTERM && start_leaving() {
        return;
    }
    let position = FATAL.iter().position(|&fatal| fatal == signal);
    let earlier = EARLIER.get().zip(position).and_then(|(all, at)| all[at]);
    // SAFETY: these are what the system gives a handler.
    let (code, address, stack) =
        unsafe { ((*info).si_code, (*info).si_addr().addr(), os::stack_pointer(context)) };
    let is_memory_fault = matches!(signal, libc::SIGSEGV | libc::SIGBUS) && code > 0;
    let is_overflow = is_memory_fault && stack.is_some_and(|stack| stack.abs_diff(address) < NEAR);
    let is_this_threads = signal != libc::SIGTERM && !os::is_sent_to_process(code);
    if is_overflow {
        // Before Rust's handler, which would abort.
        report_signal(signal, true);
    }
    match earlier {
        Some(earlier) => {
            // That abort comes when the signal stack has no room for another handler. So all is
            // done beforehand, and undone if the process lives on.
            flush_stdout(signal);
            let (was_ours, handles_abort) = (is_ours(signal), is_ours(libc::SIGABRT));
            let may_abort = is_overflow || stack.is_none();
            if may_abort && handles_abort {
                signals::set_action(libc::SIGABRT, Action::Default);
            }
            // SAFETY: it was installed as a handler of this signal.
            unsafe { earlier(signal, info, context) };
            if handles_abort {
                signals::set_action(libc::SIGABRT, Action::Inform(handle));
            }
            // Rust's handler restores the default to say that the fault is fatal.
            if !matches!(signals::action(signal), Action::Default) {
                return DYING_OF.store(0, SeqCst);
            }
            if was_ours {
                signals::set_action(signal, Action::Inform(handle));
            }
        }
        // Libraries such as signal-hook call the handler that they replaced, and mean to live on.
        None if !is_ours(signal) && matches!(signal, libc::SIGTERM | libc::SIGABRT) => return,
        None => flush_stdout(signal),
    }
    if is_this_threads && !is_overflow {
        report_signal(signal, false);
    }
    within_a_second(process::save_coverage);
    signals::die_of(signal);
}

fn flush_stdout(signal: libc::c_int) {
    if !PARKS.load(SeqCst) && DYING_OF.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
        within_a_second(flush_in_copy);
    }
}

/// This thread may have been stopped in the middle of a write, so a copy of the process takes the
/// risk of using the buffer.
fn flush_in_copy() {
    // SAFETY: the copy ends here whatever happens to it, and this process only waits for it.
    unsafe {
        match libc::fork() {
            0 => {
                libc::close(2);
                libc::alarm(1);
                let _ = std::panic::catch_unwind(|| std::io::stdout().flush());
                libc::_exit(0);
            }
            -1 => {}
            copy => _ = libc::waitpid(copy, std::ptr::null_mut(), 0),
        }
    }
}

/// Waits for the locks of stdout and stderr, and writes out what is buffered. If a test has kept
/// either lock, that ends only with SIGTERM, which then has a new thread call `leave`.
pub fn flush_or(leave: fn() -> !) {
    LEAVE.get_or_init(|| leave);
    IS_FLUSHING.set(true);
    drop(std::io::stderr().lock());
    process::flush_output();
    IS_FLUSHING.set(false);
}

fn start_leaving() -> bool {
    extern "C" fn run(_: *mut libc::c_void) -> *mut libc::c_void {
        LEAVE.get().map_or(std::ptr::null_mut(), |leave| leave())
    }
    let (mut thread, nothing) = (blank!(libc::pthread_t), std::ptr::null_mut());
    // SAFETY: this thread has long been asleep on a lock, so it holds none of the C library's.
    IS_FLUSHING.replace(false)
        && unsafe { libc::pthread_create(&mut thread, std::ptr::null(), run, nothing) } == 0
}

/// `work` is not async-signal-safe, but the process is lost anyway: at worst it blocks on a lock,
/// which the alarm ends, or fails again.
fn within_a_second(work: fn()) {
    extern "C" fn die(alarm: libc::c_int) {
        signals::die_of(Some(DYING_OF.load(SeqCst)).filter(|&it| it != 0).unwrap_or(alarm));
    }
    if !process::is_raw_fork() {
        let on_alarm = signals::disposition(libc::SIGALRM);
        signals::set_action(libc::SIGALRM, Action::Call(die));
        // SAFETY: the calls only read `on_alarm`, which is what was there before.
        unsafe {
            libc::alarm(1);
            work();
            libc::alarm(0);
            libc::sigaction(libc::SIGALRM, &on_alarm, std::ptr::null_mut());
        }
    }
}
