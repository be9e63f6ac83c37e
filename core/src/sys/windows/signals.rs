//! What stands in for signals: console events steer a run, and exceptions kill a process.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process::ExitStatus;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicU32};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Threading::{INFINITE, SetEvent, Sleep};
use windows_sys::core::BOOL;

use super::{check, event};

/// C's numbers, so that an interrupted run has the exit code that it has elsewhere.
const SIGINT: i32 = 2;
const SIGTERM: i32 = 15;

static BELL: OnceLock<OwnedHandle> = OnceLock::new();
static FIRST_INTERRUPT: AtomicI32 = AtomicI32::new(0);
static INTERRUPTS: AtomicU32 = AtomicU32::new(0);

/// The event that wakes the supervisor. It is never closed.
pub(super) fn bell() -> io::Result<HANDLE> {
    if let Some(bell) = BELL.get() {
        return Ok(bell.as_raw_handle());
    }
    let made = event()?;
    Ok(BELL.get_or_init(|| made).as_raw_handle())
}

/// The system calls this on a new thread.
extern "system" fn note(console_event: u32) -> BOOL {
    let is_key = matches!(console_event, CTRL_C_EVENT | CTRL_BREAK_EVENT);
    let signal = if is_key { SIGINT } else { SIGTERM };
    let _ = FIRST_INTERRUPT.compare_exchange(0, signal, SeqCst, SeqCst);
    INTERRUPTS.fetch_add(1, SeqCst);
    // SAFETY: takes no pointer.
    unsafe {
        if let Some(bell) = BELL.get() {
            SetEvent(bell.as_raw_handle());
        }
        // The console is closing, and the process ends when this returns, or in a few seconds.
        if !is_key {
            Sleep(INFINITE);
        }
    }
    1
}

/// Keeps a worker alive through Ctrl-Break and the console's closing, which reach every group.
pub(super) fn leave_to_supervisor() {
    // SAFETY: the handler is a function of this program, which is never unloaded.
    unsafe { SetConsoleCtrlHandler(Some(note), 1) };
}

pub struct Signals {
    /// A handle, as a number so that this can go to another thread.
    bell: usize,
}

impl Signals {
    pub fn install() -> io::Result<Self> {
        let bell = bell()? as usize;
        // SAFETY: as in `leave_to_supervisor`.
        unsafe {
            check(SetConsoleCtrlHandler(Some(note), 1))?;
            // Whoever started this process may have made it deaf to Ctrl-C.
            SetConsoleCtrlHandler(None, 0);
        }
        Ok(Self { bell })
    }

    /// The number of the first request to stop, and how many there have been.
    pub fn interrupts(&self) -> Option<(i32, u32)> {
        let count = INTERRUPTS.load(SeqCst);
        (count > 0).then(|| (FIRST_INTERRUPT.load(SeqCst), count))
    }

    /// Windows has no Ctrl-Z.
    pub fn take_suspend(&self) -> bool {
        false
    }

    pub fn suspend_self(&self) {}

    pub(super) fn bell(&self) -> HANDLE {
        self.bell as HANDLE
    }
}

/// Names and codes from `ntstatus.h`, and the code of Microsoft's C++ exceptions.
const EXCEPTIONS: &[(u32, &str, &str)] = &[
    (0x8000_0002, "STATUS_DATATYPE_MISALIGNMENT", "misaligned access"),
    (0x8000_0003, "STATUS_BREAKPOINT", "trap"),
    (0xC000_0005, "STATUS_ACCESS_VIOLATION", "invalid memory reference"),
    (0xC000_0006, "STATUS_IN_PAGE_ERROR", "access to undefined memory"),
    (0xC000_0008, "STATUS_INVALID_HANDLE", "use of a closed handle"),
    (0xC000_0017, "STATUS_NO_MEMORY", "out of memory"),
    (0xC000_001D, "STATUS_ILLEGAL_INSTRUCTION", "illegal instruction"),
    (0xC000_0094, "STATUS_INTEGER_DIVIDE_BY_ZERO", "erroneous arithmetic"),
    (0xC000_00FD, "STATUS_STACK_OVERFLOW", "out of stack"),
    (0xC000_010A, "STATUS_PROCESS_IS_TERMINATING", "killed"),
    (0xC000_0135, "STATUS_DLL_NOT_FOUND", "a DLL is missing"),
    (0xC000_0139, "STATUS_ENTRYPOINT_NOT_FOUND", "a DLL lacks a function"),
    (0xC000_013A, "STATUS_CONTROL_C_EXIT", "interrupted"),
    (0xC000_0142, "STATUS_DLL_INIT_FAILED", "a DLL failed to start"),
    (0xC000_0374, "STATUS_HEAP_CORRUPTION", "damaged heap"),
    // Despite its name, the code of every fail-fast exit, which is how Rust and C abort.
    (0xC000_0409, "STATUS_STACK_BUFFER_OVERRUN", "aborted"),
    (0xE06D_7363, "a C++ exception", "uncaught"),
];

/// The exception that killed a process, if its exit code looks like one.
pub fn fatal_signal(status: ExitStatus) -> Option<i32> {
    // The system's errors start so, and the `exit(-1)` of a program does not.
    let is_error = |code: u32| code >> 28 == 0xC;
    let is_listed = |code: u32| EXCEPTIONS.iter().any(|exception| exception.0 == code);
    status.code().filter(|&code| is_error(code as u32) || is_listed(code as u32))
}

/// Such as `STATUS_ACCESS_VIOLATION (invalid memory reference)`.
pub fn describe_signal(number: i32) -> String {
    match EXCEPTIONS.iter().find(|exception| exception.0 == number as u32) {
        Some((_, name, meaning)) => format!("{name} ({meaning})"),
        None => format!("exception {number:#010x}"),
    }
}

/// Ends this process as that exception would.
pub fn die_of(code: i32) {
    super::exit_at_once(code);
}
