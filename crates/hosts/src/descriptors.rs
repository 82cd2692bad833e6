//! How many files this process may have open. Windows has no such limit.

#[cfg(unix)]
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Lifts the usual soft limit of 1,024. Each client takes one, and each host about eight.
pub fn raise_descriptor_limit() {
    #[cfg(unix)]
    {
        let limit = getrlimit(Resource::Nofile);
        // macOS refuses more than 10,240.
        let most = if cfg!(target_os = "linux") { 65_536 } else { 10_240 };
        let wanted = limit.maximum.unwrap_or(u64::MAX).min(most).max(limit.current.unwrap_or(0));
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

pub fn descriptor_limit() -> Option<u64> {
    #[cfg(unix)]
    return getrlimit(Resource::Nofile).current;
    #[cfg(not(unix))]
    None
}
