//! Gets a line that a test had only half printed out of its buffer before the process dies.

use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use super::{os, signals};

const FATAL: [libc::c_int; 6] =
    [libc::SIGABRT, libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTERM];
const FLAGS: libc::c_int = libc::SA_SIGINFO | libc::SA_ONSTACK;

type Handler = extern "C" fn(libc::c_int, *mut libc::siginfo_t, *mut libc::c_void);

/// The handlers that were there before, such as the one that reports a stack overflow.
static EARLIER: OnceLock<[libc::sighandler_t; FATAL.len()]> = OnceLock::new();
static DYING_OF: AtomicI32 = AtomicI32::new(0);
static WITNESS: OnceLock<fn()> = OnceLock::new();

/// In a worker, calls `witness` on the thread that takes a fatal signal. It must be signal-safe.
pub fn on_fatal_signal(witness: fn()) {
    WITNESS.get_or_init(|| witness);
}

pub(super) fn preserve() {
    // SAFETY: the stream is the C library's own, and no test has used it yet.
    unsafe { libc::setvbuf(os::C_STDOUT, std::ptr::null_mut(), libc::_IONBF, 0) };
    // Rust's stdout cannot be made unbuffered. It must at least exist, for a handler cannot allocate.
    let _ = std::io::stdout();
    EARLIER.get_or_init(|| {
        FATAL.map(|signal| {
            let earlier = signals::disposition(signal);
            if earlier.sa_sigaction == libc::SIG_DFL || earlier.sa_flags & libc::SA_SIGINFO != 0 {
                let handler = flush_and_pass_on as Handler as libc::sighandler_t;
                signals::handle(signal, handler, FLAGS);
            }
            earlier.sa_sigaction
        })
    });
}

extern "C" fn flush_and_pass_on(
    signal: libc::c_int,
    info: *mut libc::siginfo_t,
    context: *mut libc::c_void,
) {
    let position = FATAL.iter().position(|&fatal| fatal == signal);
    let earlier = EARLIER.get().zip(position).map_or(libc::SIG_DFL, |(all, at)| all[at]);
    let ours = flush_and_pass_on as Handler as libc::sighandler_t;
    // Libraries such as signal-hook call the handler that they replaced, and mean to live on.
    let replaced = signals::disposition(signal).sa_sigaction != ours;
    if earlier != libc::SIG_DFL {
        // SAFETY: `preserve` kept only handlers that were installed with `SA_SIGINFO`.
        let earlier = unsafe { std::mem::transmute::<libc::sighandler_t, Handler>(earlier) };
        // Rust's handler aborts on a stack overflow, when the signal stack has no room for another
        // handler. So all is done beforehand, and undone if the process lives on.
        prepare_to_die(signal);
        let on_abort = signals::disposition(libc::SIGABRT).sa_sigaction == ours;
        if on_abort {
            signals::handle(libc::SIGABRT, libc::SIG_DFL, 0);
        }
        earlier(signal, info, context);
        // Rust's handler restores the default to say that the fault is fatal.
        if signals::disposition(signal).sa_sigaction != libc::SIG_DFL {
            if on_abort {
                signals::handle(libc::SIGABRT, ours, FLAGS);
            }
            return DYING_OF.store(0, SeqCst);
        }
    } else if replaced && signal == libc::SIGTERM {
        return;
    }
    prepare_to_die(signal);
    die(signal);
}

fn prepare_to_die(signal: libc::c_int) {
    // Flushing is not async-signal-safe, but the process is lost anyway: at worst it blocks on
    // the lock, which the alarm ends, or fails again, which finds `DYING_OF` set.
    if DYING_OF.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() && !super::is_stray_fork() {
        if let Some(witness) = WITNESS.get() {
            witness();
        }
        let on_alarm = signals::disposition(libc::SIGALRM);
        signals::handle(libc::SIGALRM, die as *const () as libc::sighandler_t, libc::SA_ONSTACK);
        // SAFETY: the calls only read `on_alarm`, which is what was there before.
        unsafe {
            libc::alarm(1);
            let _ = std::io::stdout().flush();
            libc::alarm(0);
            libc::sigaction(libc::SIGALRM, &on_alarm, std::ptr::null_mut());
        }
    }
}

extern "C" fn die(_: libc::c_int) {
    signals::die_of(DYING_OF.load(SeqCst));
}
