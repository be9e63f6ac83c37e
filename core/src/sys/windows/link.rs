//! A worker's end of its ties to the supervisor.

use std::io::{self, PipeReader};
use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use windows_sys::Win32::Foundation::{
    HANDLE, HANDLE_FLAG_PROTECT_FROM_CLOSE, STATUS_PROCESS_IS_TERMINATING, SetHandleInformation,
    WAIT_OBJECT_0,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThreadId, INFINITE, OpenProcess, OpenThread, PROCESS_SYNCHRONIZE,
    SetEvent, THREAD_SYNCHRONIZE, WaitForMultipleObjects, WaitForSingleObject,
};

use super::{SharedMemory, ancestors, crash, own, pipe, process, set_inheritable, signals};

/// For a worker that outlives the supervisor to run its teardowns.
const TEARDOWN_TIMEOUT: Duration = Duration::from_secs(10);

/// What a worker inherits. A handle has the same value on both sides.
pub(super) struct Ties {
    pub bell: HANDLE,
    pub request_to_end: HANDLE,
    /// The reading end of the pipe behind stdout and stderr, or null without capture.
    pub output: HANDLE,
    /// Null unless the worker outlives the supervisor. While it holds this, the supervisor's death spares it.
    pub job: HANDLE,
    /// Each with its number of words.
    pub memories: [(HANDLE, usize); 2],
}

impl Ties {
    pub fn handles(&self) -> [HANDLE; 6] {
        let [(first, _), (second, _)] = self.memories;
        [self.bell, self.request_to_end, self.output, self.job, first, second]
    }

    pub fn token(&self) -> String {
        let mut numbers = vec![std::process::id() as usize, self.memories[0].1, self.memories[1].1];
        numbers.extend(self.handles().map(|handle| handle as usize));
        numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(":")
    }

    /// With the supervisor's id.
    fn parse(token: &str) -> Option<(u32, Self)> {
        let numbers: Vec<usize> = token.split(':').filter_map(|part| part.parse().ok()).collect();
        let (&[supervisor, first_words, second_words], handles) = numbers.split_first_chunk()?;
        let [bell, request_to_end, output, job, first, second] =
            <[usize; 6]>::try_from(handles).ok()?.map(|handle| handle as HANDLE);
        let memories = [(first, first_words), (second, second_words)];
        Some((supervisor as u32, Self { bell, request_to_end, output, job, memories }))
    }
}

/// Its handles are protected from being closed, by a test or by a drop.
pub struct Link {
    supervisor: OwnedHandle,
    bell: ManuallyDrop<OwnedHandle>,
    output: Option<ManuallyDrop<PipeReader>>,
}

impl Link {
    /// Whether `token` was made for this process, and not inherited from a worker.
    pub fn is_addressee(token: &str) -> bool {
        // SAFETY: takes no pointer.
        let parent = ancestors::parent_of(unsafe { GetCurrentProcess() });
        Ties::parse(token).is_some_and(|(supervisor, _)| Some(supervisor) == parent)
    }

    pub fn connect(token: &str) -> io::Result<(Self, [SharedMemory; 2])> {
        let (supervisor, ties) = Ties::parse(token)
            .ok_or_else(|| io::Error::other("the worker's token is malformed"))?;
        set_inheritable(&ties.handles(), false);
        // SAFETY: the supervisor opened these for this process, and nothing else here owns them.
        let take = |handle| unsafe { own(handle) };
        let protect = |handle| {
            let flag = HANDLE_FLAG_PROTECT_FROM_CLOSE;
            // SAFETY: changes only a flag.
            take(handle).inspect(|_| _ = unsafe { SetHandleInformation(handle, flag, flag) })
        };
        let [first, second] =
            ties.memories.map(|(section, words)| SharedMemory::map(take(section)?, words));
        let memories = [first?, second?];
        // SAFETY: the handles are new.
        let (supervisor, main_thread) = unsafe {
            (
                own(OpenProcess(PROCESS_SYNCHRONIZE, 0, supervisor))?,
                own(OpenThread(THREAD_SYNCHRONIZE, 0, GetCurrentThreadId()))?,
            )
        };
        let link = Self {
            supervisor: supervisor.try_clone()?,
            bell: ManuallyDrop::new(protect(ties.bell)?),
            output: protect(ties.output).ok().map(|pipe| ManuallyDrop::new(pipe.into())),
        };
        let watched = [take(ties.request_to_end)?, supervisor, main_thread];
        std::thread::Builder::new().spawn(move || await_end(&watched))?;
        process::HAS_OWN_JOB.store(true, Relaxed);
        signals::leave_to_supervisor();
        Ok((link, memories))
    }

    /// The job that it was put in sees to that.
    pub fn die_with_supervisor(&self) {}

    pub fn is_captured(&self) -> bool {
        self.output.is_some()
    }

    pub fn is_intact(&self) -> bool {
        true
    }

    pub fn is_orphaned(&self) -> bool {
        // SAFETY: takes no pointer.
        unsafe { WaitForSingleObject(self.supervisor.as_raw_handle(), 0) == WAIT_OBJECT_0 }
    }

    /// Wakes the supervisor now, rather than at its next poll.
    pub fn wake_supervisor(&self) {
        // SAFETY: takes no pointer.
        unsafe { SetEvent(self.bell.as_raw_handle()) };
    }

    /// Bytes of output that the supervisor has yet to read; `None` if a test closed the means
    /// of knowing.
    pub fn unread_output(&self) -> Option<u64> {
        match &self.output {
            Some(output) => pipe::unread(output).map(|count| count as u64),
            None => Some(0),
        }
    }
}

/// Ends the process when the supervisor asks, a while after the supervisor has died, or if a test
/// has ended the main thread, which this one would otherwise outlive.
fn await_end(watched: &[OwnedHandle; 3]) {
    let handles = watched.each_ref().map(AsRawHandle::as_raw_handle);
    // SAFETY: the pointer and length are those of `handles`.
    match unsafe { WaitForMultipleObjects(3, handles.as_ptr(), 0, INFINITE) } - WAIT_OBJECT_0 {
        0 | 2 => {}
        1 => std::thread::sleep(TEARDOWN_TIMEOUT),
        _ => return,
    }
    crash::flush_and_die(STATUS_PROCESS_IS_TERMINATING)
}
