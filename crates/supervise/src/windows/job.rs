//! A job object, which holds a process and all that it starts.
#![expect(unsafe_code, reason = "these are calls of the system")]

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::ptr;

use tokio::process::{Child, Command};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
    TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, IsProcessInJob, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_SUSPENDED, OpenProcess, OpenThread, PROCESS_QUERY_INFORMATION, ResumeThread,
    THREAD_SUSPEND_RESUME,
};

/// Its processes outlive it, so that a service which a script has started goes on.
pub(super) struct Job(OwnedHandle);

impl Job {
    pub(super) fn new() -> io::Result<Self> {
        // SAFETY: both may be null, and the handle is new.
        let job = unsafe { owned(CreateJobObjectW(ptr::null(), ptr::null())) }?;
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        // Some installers ask to leave their job, and fail if they may not.
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
        // SAFETY: the class, the pointer and the size are all those of `limits`.
        unsafe {
            SetInformationJobObject(
                job.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            )
        };
        Ok(Self(job))
    }

    /// The process is held back until it is in the job, so that nothing it starts can be outside.
    pub(super) fn spawn(&self, mut command: std::process::Command) -> io::Result<Child> {
        command.creation_flags(CREATE_SUSPENDED);
        let mut child = Command::from(command).spawn()?;
        let (process, id) = child.raw_handle().zip(child.id()).expect("it has not been waited for");
        // SAFETY: both handles are open.
        if unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process) } == 0 {
            tracing::warn!(
                "a timeout will end only the script's own process: {}",
                io::Error::last_os_error()
            );
        }
        resume(id).inspect_err(|_| _ = child.start_kill())?;
        Ok(child)
    }

    pub(super) fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }

    /// The names of the programs that run in it.
    pub(super) fn programs(&self) -> Vec<String> {
        let (Ok(all), mut names) = (snapshot(TH32CS_SNAPPROCESS), Vec::new()) else {
            return Vec::new();
        };
        let mut entry =
            PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
        // SAFETY: the handle is a snapshot, and `entry` has its size set.
        let mut is_read = unsafe { Process32FirstW(all.as_raw_handle(), &raw mut entry) };
        while is_read != 0 {
            if self.holds(entry.th32ProcessID) {
                let name = entry.szExeFile.split(|&unit| unit == 0).next().unwrap_or_default();
                names.push(String::from_utf16_lossy(name));
            }
            // SAFETY: as above.
            is_read = unsafe { Process32NextW(all.as_raw_handle(), &raw mut entry) };
        }
        names
    }

    fn holds(&self, process: u32) -> bool {
        let mut is_inside = 0;
        // SAFETY: the process's handle is new, and both are open for the call.
        unsafe {
            if let Ok(process) = owned(OpenProcess(PROCESS_QUERY_INFORMATION, 0, process)) {
                IsProcessInJob(process.as_raw_handle(), self.0.as_raw_handle(), &raw mut is_inside);
            }
        }
        is_inside != 0
    }
}

/// The standard library does not give out a new process's thread, so it is looked up.
fn resume(process: u32) -> io::Result<()> {
    let all = snapshot(TH32CS_SNAPTHREAD)?;
    let mut entry =
        THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    // SAFETY: the handle is a snapshot, `entry` has its size set, and each thread's handle is new.
    unsafe {
        let mut is_read = Thread32First(all.as_raw_handle(), &raw mut entry);
        while is_read != 0 {
            if entry.th32OwnerProcessID == process {
                ResumeThread(
                    owned(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID))?
                        .as_raw_handle(),
                );
            }
            is_read = Thread32Next(all.as_raw_handle(), &raw mut entry);
        }
    }
    Ok(())
}

fn snapshot(of: u32) -> io::Result<OwnedHandle> {
    // SAFETY: nothing else owns the new handle.
    let handle = unsafe { HandleOrInvalid::from_raw_handle(CreateToolhelp32Snapshot(of, 0)) };
    handle.try_into().map_err(|_| io::Error::last_os_error())
}

/// # Safety
/// `handle` is what a call has just given: a handle that nothing else owns, or null for an error.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    // SAFETY: the caller has promised it.
    unsafe { HandleOrNull::from_raw_handle(handle) }
        .try_into()
        .map_err(|_| io::Error::last_os_error())
}
