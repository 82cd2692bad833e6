//! The descriptors that this process was started with.

use std::os::fd::BorrowedFd;

use rustix::io::FdFlags;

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
