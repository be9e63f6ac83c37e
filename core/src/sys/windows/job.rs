//! Job objects, which hold a worker and all that it starts, as a process group does on Unix.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::time::Duration;

use windows_sys::Win32::Foundation::{HANDLE, STATUS_PROCESS_IS_TERMINATING};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};

use super::{check, duration, own, set_inheritable, standard_handles};

/// Has no process of its own: workers' jobs close when the supervisor dies, however it dies.
pub struct Reaper(());

impl Reaper {
    pub fn start() -> io::Result<Self> {
        // Workers would inherit these beside their own, and a process that broke away from its
        // job would then keep whoever reads this one's output waiting.
        set_inheritable(&standard_handles(), false);
        Ok(Self(()))
    }
}

/// Its processes are killed when the last handle to it closes.
#[derive(Debug)]
pub(super) struct Job(pub OwnedHandle);

impl Job {
    pub fn new() -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
            | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
        let (place, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
        // SAFETY: the handle is new, and the pointer and size are those of `limits`.
        unsafe {
            let job = Self(own(CreateJobObjectW(null(), null()))?);
            let class = JobObjectExtendedLimitInformation;
            check(SetInformationJobObject(job.0.as_raw_handle(), class, place, size))?;
            Ok(job)
        }
    }

    pub fn adopt(&self, process: HANDLE) -> io::Result<()> {
        // SAFETY: takes no pointer.
        check(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process) })
    }

    pub fn kill(&self) {
        // SAFETY: takes no pointer.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), STATUS_PROCESS_IS_TERMINATING as u32) };
    }
}

/// An attached worker has a job like any other, which sees to this.
pub fn adopt_descendants() {}

pub fn end_descendants() {}

/// CPU time of every process that has been in a job; null is the job of this process.
pub(super) fn cpu_time(job: HANDLE) -> Duration {
    let mut account = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
    let (place, size) = ((&raw mut account).cast(), size_of_val(&account) as u32);
    // SAFETY: the pointer and size are those of `account`, which a failure leaves at zero.
    unsafe {
        QueryInformationJobObject(job, JobObjectBasicAccountingInformation, place, size, null_mut())
    };
    duration((account.TotalUserTime + account.TotalKernelTime) as u64)
}
