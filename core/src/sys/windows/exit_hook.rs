//! Hears of a call to `exit` while the process can still act on it.
//!
//! C's `exit` runs `atexit` handlers, but Rust's calls `ExitProcess`, which runs none. The
//! callbacks that it does make come after every other thread has been killed, when no new one can
//! start. So Rust's import of `ExitProcess` is pointed at a function of ours.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::OnceLock;

use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::Memory::{PAGE_READWRITE, VirtualProtect};
use windows_sys::Win32::System::ProcessStatus::{K32EnumProcessModules, K32GetModuleBaseNameA};
use windows_sys::Win32::System::Threading::GetCurrentProcess;
use windows_sys::{s, w};

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> c_int;
}

type ExitProcess = unsafe extern "system" fn(u32) -> !;

static HOOK: OnceLock<(extern "C" fn(), ExitProcess)> = OnceLock::new();

/// Runs `handler` if the process calls `exit`, before the handlers that were registered earlier.
/// It may be run a second time. Only one is heard through Rust's `exit`.
pub fn on_exit(handler: extern "C" fn()) {
    if cfg!(miri) {
        return;
    }
    // SAFETY: the handler is a function of this program, which is never unloaded; the names are
    // C strings; the function found has that type; and the modules are loaded ones.
    unsafe {
        atexit(handler);
        let Some(real) = GetProcAddress(GetModuleHandleW(w!("kernel32")), s!("ExitProcess")) else {
            return;
        };
        let real = std::mem::transmute::<unsafe extern "system" fn() -> isize, ExitProcess>(real);
        HOOK.get_or_init(|| (handler, real));
        for module in modules_with_std() {
            redirect(module.cast(), real as usize, exit_process as ExitProcess as usize);
        }
    }
}

unsafe extern "system" fn exit_process(code: u32) -> ! {
    let (handler, real) = HOOK.wait();
    handler();
    // SAFETY: takes no pointer.
    unsafe { real(code) }
}

/// The executable, and the standard library if that is a DLL, as in a proc-macro crate's tests.
fn modules_with_std() -> Vec<HMODULE> {
    let (mut all, mut size) = ([null_mut(); 1024], 0);
    // SAFETY: the pointers and sizes are those of `all` and `name`.
    unsafe {
        let process = GetCurrentProcess();
        K32EnumProcessModules(process, all.as_mut_ptr(), size_of_val(&all) as u32, &mut size);
        let is_std = |module: &HMODULE| {
            let mut name = [0; 64];
            K32GetModuleBaseNameA(process, *module, name.as_mut_ptr(), name.len() as u32);
            name.starts_with(b"std-")
        };
        let loaded = all.into_iter().take(size as usize / size_of::<HMODULE>());
        loaded.filter(is_std).chain([GetModuleHandleW(std::ptr::null())]).collect()
    }
}

/// Makes a module's imports of the function at `from` call the one at `to`.
///
/// # Safety
///
/// `base` is that of a loaded module that has imports, and the functions have the same type.
unsafe fn redirect(base: *mut u8, from: usize, to: usize) {
    // Offsets from Microsoft's "PE Format".
    const PE_HEADER: usize = 0x3c;
    const IMPORT_DIRECTORY: usize = 24 + if size_of::<usize>() == 8 { 120 } else { 104 };
    const ADDRESS_TABLE: usize = 16;
    const DIRECTORY_ENTRY: usize = 20;
    // SAFETY: the loader has followed the same offsets, and both lists end with a zero.
    unsafe {
        let offset_at = |offset| base.add(offset).cast::<u32>().read_unaligned() as usize;
        let mut library = offset_at(offset_at(PE_HEADER) + IMPORT_DIRECTORY);
        while offset_at(library + ADDRESS_TABLE) != 0 {
            let mut slot = base.add(offset_at(library + ADDRESS_TABLE)).cast::<usize>();
            while slot.read_unaligned() != 0 {
                let (mut protection, size) = (0, size_of::<usize>());
                if slot.read_unaligned() == from
                    && VirtualProtect(slot.cast(), size, PAGE_READWRITE, &mut protection) != 0
                {
                    slot.write_unaligned(to);
                    VirtualProtect(slot.cast(), size, protection, &mut protection);
                }
                slot = slot.add(1);
            }
            library += DIRECTORY_ENTRY;
        }
    }
}
