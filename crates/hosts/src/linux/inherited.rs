//! The descriptors that this process was started with.

use std::os::fd::BorrowedFd;

use rustix::io::FdFlags;

/// Keeps whatever our own starter left open from being open in every sandbox.
pub(crate) fn withhold_inherited() {
    let open = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    for number in open.filter_map(|it| it.file_name().to_str()?.parse().ok()).filter(|&it| it > 2) {
        #[expect(unsafe_code)]
        // SAFETY: the descriptor is only flagged. If it has been closed meanwhile, the call fails.
        let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
        let _ = rustix::io::fcntl_setfd(descriptor, FdFlags::CLOEXEC);
    }
}
