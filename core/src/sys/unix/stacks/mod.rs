//! Reads the stacks of this process's threads.
//!
//! Each thread only holds still, in a signal handler. A copy of the process does the unwinding and
//! names the frames, so if that crashes, or meets a lock that was held, only the stacks are lost.

mod frames;

use std::any::Any;
use std::backtrace::Backtrace;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};
use std::thread::sleep;
use std::time::Duration;

use super::signals::{self, Action};
use super::{Thread, blank, os, process};

pub const ARE_READABLE: bool = true;
/// Tells this crate's frames by their files, where the debug information has no paths in its names.
pub const SOURCES: &str = env!("CARGO_MANIFEST_DIR");

const MOST_THREADS: usize = 4096;
/// A handler may have a stack of only 8 KB.
const STACK: usize = 8 << 20;

/// Waits are counted in polls, since a clock would run on during Ctrl-Z.
const POLL: Duration = Duration::from_millis(2);
/// For the threads to answer. One that blocks the signal never does.
const ANSWER_POLLS: u32 = 500;
/// For the copy to finish, and to show that it is not waiting for a lock.
const COPY_POLLS: u32 = 7000;
const IDLE_POLLS: u32 = 1000;

/// Each `Held` is on its thread's own stack, and is read only in the copy.
static HELD: [(AtomicU32, AtomicPtr<Held>); MOST_THREADS] =
    [const { (AtomicU32::new(0), AtomicPtr::new(null_mut())) }; MOST_THREADS];
static USED: AtomicUsize = AtomicUsize::new(0);
static ON_SIGNAL: OnceLock<fn()> = OnceLock::new();

/// A thread that is inside [`hold`].
pub struct Held<'a> {
    pub label: &'a dyn Any,
    name: [u8; 16],
    frame: frames::Frame,
}

impl Held<'_> {
    /// As the kernel has it: cut to 15 bytes, and inherited by a thread that was given none.
    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.name).trim_end_matches('\0').into()
    }

    pub fn backtrace(&self) -> Backtrace {
        let mut backtrace = Backtrace::disabled();
        // SAFETY: only the copy is given a `Held`, and the thread does not run there.
        unsafe { frames::below(self.frame, &mut |_| backtrace = Backtrace::force_capture()) };
        backtrace
    }
}

/// The one after that which parks a thread.
fn signal() -> libc::c_int {
    libc::SIGRTMIN() + 18
}

/// Lets [`read`] see this thread's stack while `work` runs. Safe in a signal handler.
pub fn hold(label: &dyn Any, work: &dyn Fn()) {
    let Some((thread, entry)) = HELD.get(USED.fetch_add(1, SeqCst)) else { return work() };
    // The signal stack has no room for a second handler.
    mask(libc::SIG_BLOCK);
    frames::with_frame(&mut |frame| {
        let mut held = Held { label, name: [0; 16], frame };
        // SAFETY: the call writes at most 16 bytes.
        unsafe { libc::prctl(libc::PR_GET_NAME, held.name.as_mut_ptr()) };
        entry.store((&raw mut held).cast(), SeqCst);
        thread.store(Thread::current().0, SeqCst);
        work();
        thread.store(0, SeqCst);
        entry.store(null_mut(), SeqCst);
    });
    mask(libc::SIG_UNBLOCK);
}

fn mask(how: libc::c_int) {
    let mut only = blank!(libc::sigset_t);
    // SAFETY: the calls use only the set.
    unsafe {
        libc::sigaddset(&mut only, signal());
        libc::pthread_sigmask(how, &only, null_mut());
    }
}

/// Has a thread that [`ask`] or [`read`] interrupts call `on_signal`.
pub fn listen(on_signal: fn()) {
    extern "C" fn handle(_: libc::c_int) {
        // SAFETY: errno is this thread's own, and the interrupted code gets it back.
        let errno = unsafe { *os::errno() };
        if let Some(on_signal) = ON_SIGNAL.get().filter(|_| !process::is_raw_fork()) {
            on_signal();
        }
        // SAFETY: as above.
        unsafe { *os::errno() = errno };
    }
    ON_SIGNAL.get_or_init(|| on_signal);
    signals::set_action(signal(), Action::Call(handle));
}

/// Interrupts one thread of a child or grandchild of this process, and of no other: the id comes
/// from memory that a test can write over.
pub fn ask(worker: u32) -> bool {
    let (own, parent) = (Some(std::process::id()), os::parent_of(worker));
    let is_ours = parent == own || parent.and_then(os::parent_of) == own;
    // SAFETY: takes no pointer.
    is_ours && unsafe { libc::kill(worker as libc::pid_t, signal()) } == 0
}

/// Calls `in_copy` in a copy of the process, with the threads that are held, and says whether it
/// returned. `interrupts` first signals all the others. Safe in a signal handler.
pub fn read(interrupts: bool, in_copy: &dyn Fn(&[&Held])) -> bool {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    let mut has_returned = false;
    // SAFETY: the mapping is new, and is used only as the stack. No handler can start meanwhile,
    // which would take the signal stack to be free.
    unsafe {
        let stack = libc::mmap(null_mut(), STACK, access, kind, -1, 0);
        if stack != libc::MAP_FAILED {
            let mask = signals::block_all();
            frames::on_stack(stack.addr() + STACK, &mut |_| {
                if interrupts {
                    interrupt_others();
                }
                has_returned = start_copy(in_copy).is_some_and(wait_for_copy);
            });
            libc::pthread_sigmask(libc::SIG_SETMASK, &mask, null_mut());
            libc::munmap(stack, STACK);
        }
    }
    has_returned
}

fn interrupt_others() {
    let is_held =
        |id: u32| HELD.iter().take(USED.load(SeqCst)).any(|(thread, _)| thread.load(SeqCst) == id);
    // SAFETY: takes no pointer, and can reach only a thread of this process.
    let send = |id: u32, signal: libc::c_int| unsafe {
        libc::syscall(libc::SYS_tgkill, std::process::id(), id, signal) == 0
    };
    let (mut asked, mut count) = ([0; MOST_THREADS], 0);
    for_each_thread(&mut |id| {
        if count < MOST_THREADS && id != Thread::current().0 && !is_held(id) && send(id, signal()) {
            asked[count] = id;
            count += 1;
        }
    });
    let mut polls = 0;
    for &id in &asked[..count] {
        while polls < ANSWER_POLLS && !is_held(id) && send(id, 0) {
            sleep(POLL);
            polls += 1;
        }
    }
}

/// Unlike [`Thread::all`], it does not allocate.
fn for_each_thread(visit: &mut dyn FnMut(u32)) {
    /// Where a `linux_dirent64` has its length, and its name.
    const LENGTH: usize = 16;
    const NAME: usize = 19;
    let mut buffer = [0u8; 4096];
    // SAFETY: the path is a C string, only the buffer is written, and the descriptor is ours.
    unsafe {
        let folder = libc::open(c"/proc/self/task".as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
        while let length @ 1.. =
            libc::syscall(libc::SYS_getdents64, folder, buffer.as_mut_ptr(), buffer.len())
        {
            let mut rest = &buffer[..length as usize];
            while rest.len() > NAME {
                let name = std::ffi::CStr::from_bytes_until_nul(&rest[NAME..]).unwrap_or_default();
                name.to_str().unwrap_or_default().parse().into_iter().for_each(&mut *visit);
                rest = &rest[u16::from_ne_bytes([rest[LENGTH], rest[LENGTH + 1]]).into()..];
            }
        }
        libc::close(folder);
    }
}

fn start_copy(in_copy: &dyn Fn(&[&Held])) -> Option<libc::pid_t> {
    // `fork` would run handlers that take locks, and a test's `wait` would see a child that sends
    // SIGCHLD. QEMU makes no other kind.
    // SAFETY: the copy shares no memory that was private, and ends below.
    let clone = |signal: libc::c_int| unsafe {
        libc::syscall(libc::SYS_clone, signal as usize, 0usize, 0usize, 0usize, 0usize)
    };
    match Some(clone(0)).filter(|&pid| pid != -1).unwrap_or_else(|| clone(libc::SIGCHLD)) {
        0 => {}
        -1 => return None,
        pid => return Some(pid as libc::pid_t),
    }
    os::die_with_parent();
    // It must not keep a neighbour's pipe open, or a file locked.
    os::close_from(0);
    // SAFETY: takes no pointer. A crash of the copy is not worth a core file.
    unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0) };
    // SAFETY: an entry is cleared before its `Held` goes, and those threads do not run here.
    let held = HELD.iter().filter_map(|(_, entry)| unsafe { entry.load(SeqCst).as_ref() });
    in_copy(&held.collect::<Vec<_>>());
    process::exit_at_once(0)
}

fn wait_for_copy(pid: libc::pid_t) -> bool {
    let (mut status, mut clock, mut last) = (0, 0, (0, 0));
    // SAFETY: the calls write only to their arguments. The copy is killed only while it has not
    // been waited for, so the id is still its own.
    unsafe {
        libc::clock_getcpuclockid(pid, &mut clock);
        for poll in 1.. {
            match libc::waitpid(pid, &mut status, libc::WNOHANG | libc::__WALL) {
                0 => sleep(POLL),
                waited => return waited == pid && status == 0,
            }
            if poll % IDLE_POLLS == 0 {
                let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
                libc::clock_gettime(clock, &mut time);
                let used = (time.tv_sec, time.tv_nsec);
                if poll >= COPY_POLLS || std::mem::replace(&mut last, used) == used {
                    break;
                }
            }
        }
        if libc::waitpid(pid, &mut status, libc::WNOHANG | libc::__WALL) == 0 {
            libc::kill(pid, libc::SIGKILL);
            libc::waitpid(pid, &mut status, libc::__WALL);
        }
    }
    false
}
