//! The signals that steer a run, turned into flags and a wake-up.

use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};

use super::{blank, os};

static WAKE: AtomicI32 = AtomicI32::new(-1);
static OWNER: AtomicU32 = AtomicU32::new(0);
static FIRST_INTERRUPT: AtomicI32 = AtomicI32::new(0);
static INTERRUPTS: AtomicU32 = AtomicU32::new(0);
static SUSPEND: AtomicBool = AtomicBool::new(false);
/// The signals that the supervisor handles, and what each did before.
static ORIGINALS: OnceLock<Vec<(libc::c_int, Action)>> = OnceLock::new();

const ALWAYS_HANDLED: [libc::c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGCHLD];
/// `nohup`, for one, has already asked for these to be ignored.
const HANDLED_UNLESS_IGNORED: [libc::c_int; 3] = [libc::SIGHUP, libc::SIGQUIT, libc::SIGTSTP];

extern "C" fn note(signal: libc::c_int) {
    if std::process::id() != OWNER.load(SeqCst) {
        // A worker that has only just been forked.
        set_action(signal, Action::Default);
        // SAFETY: takes no pointer.
        unsafe { libc::raise(signal) };
        return;
    }
    match signal {
        libc::SIGCHLD => {}
        libc::SIGTSTP => SUSPEND.store(true, SeqCst),
        _ => {
            let _ = FIRST_INTERRUPT.compare_exchange(0, signal, SeqCst, SeqCst);
            INTERRUPTS.fetch_add(1, SeqCst);
        }
    }
    // SAFETY: `write` is async-signal-safe, and the interrupted code gets its errno back.
    unsafe {
        let errno = *os::errno();
        libc::write(WAKE.load(SeqCst), c"".as_ptr().cast(), 1);
        *os::errno() = errno;
    }
}

pub(super) fn disposition(signal: libc::c_int) -> libc::sigaction {
    let mut action = blank!(libc::sigaction);
    // SAFETY: with no new action, the call only writes to `action`.
    unsafe { libc::sigaction(signal, std::ptr::null(), &mut action) };
    action
}

pub(super) type Handler =
    unsafe extern "C" fn(libc::c_int, *mut libc::siginfo_t, *mut libc::c_void);

/// What a signal does.
#[derive(Clone, Copy)]
pub(super) enum Action {
    Default,
    Ignore,
    Call(extern "C" fn(libc::c_int)),
    /// Calls a handler with the signal's details, on the signal stack if the thread has one.
    Inform(Handler),
}

pub(super) fn action(signal: libc::c_int) -> Action {
    let current = disposition(signal);
    // SAFETY: the flag says which shape of function the address is that of.
    unsafe {
        match current.sa_sigaction {
            libc::SIG_DFL => Action::Default,
            libc::SIG_IGN => Action::Ignore,
            address if current.sa_flags & libc::SA_SIGINFO != 0 => {
                Action::Inform(std::mem::transmute::<libc::sighandler_t, Handler>(address))
            }
            address => {
                Action::Call(std::mem::transmute::<usize, extern "C" fn(libc::c_int)>(address))
            }
        }
    }
}

pub(super) fn set_action(signal: libc::c_int, action: Action) {
    let mut new = blank!(libc::sigaction);
    (new.sa_sigaction, new.sa_flags) = match action {
        Action::Default => (libc::SIG_DFL, 0),
        Action::Ignore => (libc::SIG_IGN, 0),
        Action::Call(handler) => (handler as usize, libc::SA_RESTART),
        Action::Inform(handler) => {
            (handler as usize, libc::SA_RESTART | libc::SA_SIGINFO | libc::SA_ONSTACK)
        }
    };
    // SAFETY: the handler has the shape that the flags ask for.
    unsafe { libc::sigaction(signal, &new, std::ptr::null_mut()) };
}

/// Returns the mask that this thread had.
pub(super) fn block_all() -> libc::sigset_t {
    let (mut all, mut earlier) = (blank!(libc::sigset_t), blank!(libc::sigset_t));
    // SAFETY: the calls use only the two sets.
    unsafe {
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut earlier);
    }
    earlier
}

/// Undoes [`Signals::install`] in a forked copy of the supervisor.
pub(super) fn restore_originals() {
    for &(signal, action) in ORIGINALS.get().into_iter().flatten() {
        set_action(signal, action);
    }
}

pub struct Signals {
    woken: UnixStream,
}

impl Signals {
    pub fn install() -> io::Result<Self> {
        OWNER.store(std::process::id(), SeqCst);
        let (wake, woken) = UnixStream::pair()?;
        wake.set_nonblocking(true)?;
        woken.set_nonblocking(true)?;
        WAKE.store(std::os::fd::IntoRawFd::into_raw_fd(wake), SeqCst);
        let all = ALWAYS_HANDLED.into_iter().chain(HANDLED_UNLESS_IGNORED);
        let mut handled = blank!(libc::sigset_t);
        for &(signal, original) in
            ORIGINALS.get_or_init(|| all.map(|it| (it, action(it))).collect())
        {
            if matches!(original, Action::Ignore) && HANDLED_UNLESS_IGNORED.contains(&signal) {
                continue;
            }
            set_action(signal, Action::Call(note));
            // SAFETY: only writes to `handled`.
            unsafe { libc::sigaddset(&mut handled, signal) };
        }
        // SAFETY: only reads `handled`. Whoever started this process may have blocked them.
        unsafe { libc::pthread_sigmask(libc::SIG_UNBLOCK, &handled, std::ptr::null_mut()) };
        Ok(Self { woken })
    }

    /// The number of the first request to stop, and how many there have been.
    pub fn interrupts(&self) -> Option<(i32, u32)> {
        let count = INTERRUPTS.load(SeqCst);
        (count > 0).then(|| (FIRST_INTERRUPT.load(SeqCst), count))
    }

    /// Whether Ctrl-Z has been pressed since the last call.
    pub fn take_suspend(&self) -> bool {
        SUSPEND.swap(false, SeqCst)
    }

    /// Stops this process, and returns when it is continued.
    pub fn suspend_self(&self) {
        // SAFETY: takes no pointer.
        unsafe { libc::raise(libc::SIGSTOP) };
    }

    pub(super) fn descriptor(&self) -> RawFd {
        self.woken.as_raw_fd()
    }

    pub(super) fn acknowledge(&self) {
        let _ = (&self.woken).read(&mut [0; 256]);
    }
}

/// Such as `SIGSEGV (invalid memory reference)`.
pub fn describe_signal(number: i32) -> String {
    let (name, meaning) = match number {
        libc::SIGABRT => ("SIGABRT", "aborted"),
        libc::SIGALRM => ("SIGALRM", "alarm clock"),
        libc::SIGBUS => ("SIGBUS", "access to undefined memory"),
        libc::SIGFPE => ("SIGFPE", "erroneous arithmetic"),
        libc::SIGHUP => ("SIGHUP", "hung up"),
        libc::SIGILL => ("SIGILL", "illegal instruction"),
        libc::SIGINT => ("SIGINT", "interrupted"),
        libc::SIGKILL => ("SIGKILL", "killed, perhaps for lack of memory"),
        libc::SIGPIPE => ("SIGPIPE", "broken pipe"),
        libc::SIGQUIT => ("SIGQUIT", "quit"),
        libc::SIGSEGV => ("SIGSEGV", "invalid memory reference"),
        libc::SIGSYS => ("SIGSYS", "bad system call"),
        libc::SIGTERM => ("SIGTERM", "terminated"),
        libc::SIGTRAP => ("SIGTRAP", "trap"),
        libc::SIGUSR1 => ("SIGUSR1", "user-defined"),
        libc::SIGUSR2 => ("SIGUSR2", "user-defined"),
        libc::SIGXCPU => ("SIGXCPU", "over its CPU limit"),
        libc::SIGXFSZ => ("SIGXFSZ", "over its file size limit"),
        _ => return format!("signal {number}"),
    };
    format!("{name} ({meaning})")
}

/// Ends this process as that signal would by default, if it would.
pub fn die_of(signal: i32) {
    set_action(signal, Action::Default);
    let mut only = blank!(libc::sigset_t);
    // SAFETY: the calls are async-signal-safe, and use only `only`.
    unsafe {
        libc::sigaddset(&mut only, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, std::ptr::null_mut());
        libc::raise(signal);
    }
}
