//! `cloud-init status`, which answers for our imitation of cloud-init.

use std::ffi::OsString;
use std::fs::{self, File};
use std::process::ExitCode;

use anyhow::Result;
use ros_protocol::{InvocationStatus, TaskResult};

use crate::layout::{USER_DATA_LOCK, USER_DATA_RESULT};

pub(super) fn status(arguments: &[OsString]) -> Result<ExitCode> {
    let has = |flags: [&str; 2]| arguments.iter().any(|it| flags.iter().any(|flag| it == flag));
    // A host with no user data has no lock.
    if let Ok(lock) = File::open(USER_DATA_LOCK) {
        if has(["--wait", "-w"]) {
            lock.lock_shared()?;
        } else if lock.try_lock_shared().is_err() {
            println!("status: running");
            return Ok(ExitCode::SUCCESS);
        }
    }
    let result = fs::read(USER_DATA_RESULT)
        .ok()
        .and_then(|json| serde_json::from_slice::<TaskResult>(&json).ok());
    // User data that cloud-init does not recognise draws only a warning.
    match result.filter(|it| {
        matches!(it.invocation_status, InvocationStatus::Failed | InvocationStatus::Error)
    }) {
        Some(failure) if has(["--long", "-l"]) => {
            println!("status: error\ndetail:\n{}", failure.error_info)
        }
        Some(_) => println!("status: error"),
        None => {
            println!("status: done");
            return Ok(ExitCode::SUCCESS);
        }
    }
    Ok(ExitCode::FAILURE)
}
