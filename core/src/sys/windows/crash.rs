//! How a worker crashes: at once, with no dialog, and with a half-printed line written out.
//!
//! Rust's `abort` asks the kernel to end the process, past every handler, so it loses that line.

use std::ffi::{c_char, c_int, c_void};
use std::io::Write;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use windows_sys::Win32::Foundation::{
    NTSTATUS, STATUS_STACK_BUFFER_OVERRUN, STATUS_STACK_OVERFLOW,
};
use windows_sys::Win32::System::Threading::{CreateThread, Sleep};

use super::process::{self, c_stdout};
use crate::sys::crash::report_signal;

/// `SEM_FAILCRITICALERRORS`, `SEM_NOGPFAULTERRORBOX` and `SEM_NOOPENFILEERRORBOX`.
const NO_DIALOGS: u32 = 0x8003;
const EXCEPTION_CONTINUE_EXECUTION: i32 = -1;
const OUT_TO_STDERR: c_int = 1;
const UNBUFFERED: c_int = 4;
const SIGABRT: c_int = 22;

/// Takes an `EXCEPTION_POINTERS`, whose first field points to a record that starts with the code.
type Filter = unsafe extern "system" fn(*const *const NTSTATUS) -> i32;

// The feature of windows-sys that has these two is as large as all the others that we use.
#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetErrorMode(mode: u32) -> u32;
    fn SetUnhandledExceptionFilter(filter: Option<Filter>) -> Option<Filter>;
}

unsafe extern "C" {
    fn _set_error_mode(mode: c_int) -> c_int;
    fn setvbuf(stream: *mut c_void, buffer: *mut c_char, mode: c_int, size: usize) -> c_int;
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
}

static EARLIER: OnceLock<Option<Filter>> = OnceLock::new();

pub(in crate::sys) fn handle_fatal_signals(_parks: bool) {
    // It must exist by then, for a crash may have left the heap locked.
    let _ = std::io::stdout();
    // SAFETY: the streams are the C library's own, no test has used them yet, and the handlers
    // have the shapes that these calls ask for.
    unsafe {
        setvbuf(c_stdout(), null_mut(), UNBUFFERED, 0);
        setvbuf(process::c_stderr(), null_mut(), UNBUFFERED, 0);
        _set_error_mode(OUT_TO_STDERR);
        signal(SIGABRT, aborted);
        SetErrorMode(SetErrorMode(NO_DIALOGS) | NO_DIALOGS);
        EARLIER.get_or_init(|| SetUnhandledExceptionFilter(Some(unhandled)));
    }
}

/// Left alone, C's `abort` may show a dialog, or exit with 3 as any program might.
extern "C" fn aborted(_: c_int) {
    crash(STATUS_STACK_BUFFER_OVERRUN)
}

unsafe extern "system" fn unhandled(exception: *const *const NTSTATUS) -> i32 {
    // SAFETY: the system passes a valid `EXCEPTION_POINTERS`, which is what any filter takes.
    unsafe {
        if let Some(Some(earlier)) = EARLIER.get()
            && earlier(exception) == EXCEPTION_CONTINUE_EXECUTION
        {
            return EXCEPTION_CONTINUE_EXECUTION;
        }
        crash(**exception)
    }
}

fn crash(code: NTSTATUS) -> ! {
    report_signal(code, code == STATUS_STACK_OVERFLOW);
    flush_and_die(code)
}

pub(super) fn flush_and_die(code: NTSTATUS) -> ! {
    extern "system" fn flush(code: *mut c_void) -> u32 {
        let _ = std::io::stdout().flush();
        process::exit_at_once(code as NTSTATUS)
    }
    // This thread may have no stack left, or be in the middle of printing. The other one may
    // wait for the lock for ever, so it gets a second.
    // SAFETY: the thread is given a number, and never follows it as a pointer.
    unsafe {
        CreateThread(null(), 0, Some(flush), code as *const c_void, 0, null_mut());
        Sleep(1000);
    }
    process::exit_at_once(code)
}
