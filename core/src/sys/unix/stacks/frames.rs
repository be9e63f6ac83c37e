//! The two calls that Rust has no way to make: on another stack, and as if from another frame.
//!
//! Both lay down the usual frame record, a saved frame pointer and a return address, and tell the
//! unwinder to find the caller through it.

use std::arch::naked_asm;

/// The address of a frame record.
pub type Frame = usize;

type Work<'a> = &'a mut dyn FnMut(Frame);
type Entry = extern "C" fn(&mut Work, Frame);

extern "C" fn enter(work: &mut Work, frame: Frame) {
    work(frame);
}

/// Gives `work` a frame from which this thread's stack can be unwound, until it returns.
pub fn with_frame(mut work: Work) {
    // SAFETY: with no stack given, it is an ordinary call.
    unsafe { call_on(&mut work, enter, 0) }
}

/// # Safety
///
/// `top` is the aligned end of memory that nothing else uses, and that is enough for `work`.
pub unsafe fn on_stack(top: usize, mut work: Work) {
    // SAFETY: see above.
    unsafe { call_on(&mut work, enter, top) }
}

/// A backtrace that `work` takes is that of the thread which made `frame`.
///
/// # Safety
///
/// That thread's stack is as it was when [`with_frame`] gave `frame`, and stays so.
pub unsafe fn below(frame: Frame, mut work: Work) {
    // SAFETY: see above. No unwinding passes `enter`, so the frame is only ever read.
    unsafe { call_from(&mut work, enter, frame) }
}

#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn call_on(work: &mut Work, entry: Entry, top: usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        "mov rbp, rsp",
        ".cfi_def_cfa rbp, 16",
        ".cfi_offset rbp, -16",
        "test rdx, rdx",
        "cmovnz rsp, rdx",
        "mov rax, rsi",
        "mov rsi, rbp",
        "call rax",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn call_from(work: &mut Work, entry: Entry, frame: Frame) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        "mov rbp, rdx",
        ".cfi_def_cfa rbp, 16",
        ".cfi_offset rbp, -16",
        "mov rax, rsi",
        "mov rsi, rbp",
        "call rax",
        "pop rbp",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn call_on(work: &mut Work, entry: Entry, top: usize) {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        ".cfi_def_cfa x29, 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "cbz x2, 2f",
        "mov sp, x2",
        "2: mov x3, x1",
        "mov x1, x29",
        "blr x3",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        "ret",
        ".cfi_endproc",
    )
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn call_from(work: &mut Work, entry: Entry, frame: Frame) {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        "mov x29, x2",
        ".cfi_def_cfa x29, 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x3, x1",
        "mov x1, x29",
        "blr x3",
        "ldp x29, x30, [sp], #16",
        "ret",
        ".cfi_endproc",
    )
}
