//! A worker as the supervisor holds it: a process in a job of its own.

use std::io::{self, PipeReader, Read};
use std::os::windows::fs::MetadataExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, SetEvent, WaitForMultipleObjects,
};

use super::job::{self, Job};
use super::link::Ties;
use super::{Reaper, Signals, event, pipe, set_inheritable, signals};
use crate::sys::{Exit, WorkerCommand};

pub(in crate::sys) const OWN_EXECUTABLE: Option<&str> = None;

/// As many as one wait takes. The end of any further worker is noticed at the next poll.
const MOST_WATCHED: usize = 64;

/// A number that changes when the file does.
pub(in crate::sys) fn file_version(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|file| file.last_write_time() ^ file.file_size().rotate_left(40))
}

pub struct Child {
    process: std::process::Child,
    job: Job,
    /// Stands in for SIGTERM.
    request_to_end: OwnedHandle,
    output: Option<PipeReader>,
    /// Whether the last read found anything.
    is_printing: bool,
    is_reaped: bool,
}

impl Child {
    pub fn spawn(launch: WorkerCommand, _: &Arc<Reaper>) -> io::Result<Self> {
        let (job, request_to_end) = (Job::new()?, event()?);
        let (output, far_output) = launch.capture.then(pipe::new).transpose()?.unzip();
        let ties = Ties {
            bell: signals::bell()?,
            request_to_end: request_to_end.as_raw_handle(),
            output: output.as_ref().map_or(std::ptr::null_mut(), AsRawHandle::as_raw_handle),
            job: if launch.outlives { job.0.as_raw_handle() } else { std::ptr::null_mut() },
            memories: launch
                .memories()
                .map(|memory| (memory.section.as_raw_handle(), memory.words)),
        };
        let mut command = launch.command(&ties.token(), far_output)?;
        // A new group is deaf to Ctrl-C, which is the supervisor's to act on.
        command.creation_flags(CREATE_NEW_PROCESS_GROUP);
        // The supervisor starts processes from one thread, so no other child sees these.
        set_inheritable(&ties.handles(), true);
        let spawned = command.spawn();
        set_inheritable(&ties.handles(), false);

        let mut process = spawned?;
        // No test runs before the configuration, which comes after this. One that has died already
        // cannot be adopted, and what it printed says more than this error would.
        if let Err(error) = job.adopt(process.as_raw_handle())
            && !matches!(process.try_wait(), Ok(Some(_)))
        {
            let _ = process.kill();
            return Err(error);
        }
        let (is_printing, is_reaped) = (false, false);
        Ok(Self { process, job, request_to_end, output, is_printing, is_reaped })
    }

    /// Takes output that is already there, without waiting.
    pub fn read_output(&mut self, buffer: &mut [u8]) -> usize {
        let most = self.unread_output().min(buffer.len());
        self.is_printing = most > 0;
        match &mut self.output {
            Some(output) if most > 0 => output.read(&mut buffer[..most]).unwrap_or(0),
            _ => 0,
        }
    }

    fn unread_output(&self) -> usize {
        self.output.as_ref().and_then(pipe::unread).unwrap_or(0)
    }

    /// CPU time of the worker and all that it started. It forks nothing, so the id is its own.
    pub fn cpu_time(&self, _pid: u32) -> Option<Duration> {
        Some(job::cpu_time(self.job.0.as_raw_handle()))
    }

    /// Asks the worker to write out its buffers and end. What it started ends with it.
    pub fn terminate(&self) {
        // SAFETY: takes no pointer.
        unsafe { SetEvent(self.request_to_end.as_raw_handle()) };
    }

    pub fn kill(&self) {
        self.job.kill();
    }

    /// Windows has no Ctrl-Z to ask for this.
    pub fn suspend(&self) {}

    pub fn resume(&self) {}

    /// If the worker has ended, kills what it left in its job and says how it ended.
    pub fn poll_exit(&mut self) -> Option<Exit> {
        if self.is_reaped {
            return None;
        }
        let status = self.process.try_wait().ok()??;
        self.is_reaped = true;
        self.kill();
        Some(Exit::of(status))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.is_reaped {
            self.kill();
            let _ = self.process.wait();
        }
    }
}

/// Sleeps until Ctrl-C, a worker asks for attention or ends, or time is up. Output (if `for_output`) cannot
/// end the sleep, but prevents it, or shortens it if more is likely.
pub fn wait(children: &[&Child], signals: &Signals, for_output: bool, time: Duration) {
    if for_output && children.iter().any(|child| child.unread_output() > 0) {
        return;
    }
    let mut milliseconds = time.as_micros().div_ceil(1000) as u32;
    if children.iter().any(|child| child.is_printing) {
        milliseconds = milliseconds.min(1);
    }
    let mut watched: Vec<HANDLE> = vec![signals.bell()];
    let living = children.iter().filter(|child| !child.is_reaped);
    watched.extend(living.map(|child| child.process.as_raw_handle()).take(MOST_WATCHED - 1));
    // SAFETY: the pointer and length are those of `watched`.
    unsafe { WaitForMultipleObjects(watched.len() as u32, watched.as_ptr(), 0, milliseconds) };
}
