//! This process's file descriptors.

use std::os::fd::BorrowedFd;

use rustix::io::FdFlags;
use rustix::process::{Resource, Rlimit};

/// Lifts the usual soft limit of 1,024. Each client takes one, and each host about eight.
pub fn raise_descriptor_limit() {
    let limit = rustix::process::getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(65_536).max(limit.current.unwrap_or(0));
    let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
}

/// Keeps whatever our own starter left open from being open in every sandbox.
pub(crate) fn withhold_inherited() {
    let open = procfs::process::Process::myself().and_then(|myself| myself.fd());
    for number in open.into_iter().flatten().flatten().map(|it| it.fd).filter(|&number| number > 2)
    {
        #[expect(unsafe_code)]
        // SAFETY: the descriptor is only flagged. If it has been closed meanwhile, the call fails.
        let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
        let _ = rustix::io::fcntl_setfd(descriptor, FdFlags::CLOEXEC);
    }
}
