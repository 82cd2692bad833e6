//! The process that stays to pass on what daemons, and a slow `tee`, write after the script's end.

use std::fs;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};

use super::filter::Filter;
use super::sink::Sink;
use crate::linux::procfs::Process;
use crate::linux::watch::KEPT_RECORDS;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Leaves a process that reads `pipe` until its last writer has gone. With no reader, a daemon's
/// next write would kill it. It is a bare fork, because the host may have no `cat` and no /proc.
#[expect(unsafe_code)]
pub(super) fn leave_a_reader(pipe: BorrowedFd<'_>, mut sink: Box<dyn Sink>, mut filter: Filter) {
    // SAFETY: the child of a process with threads must take no lock that another thread may have
    // held. It makes bare system calls, and allocates, which the C library's fork keeps safe. It
    // leaves through `_exit`, so no owner of a descriptor that it closes ever runs again.
    unsafe {
        if libc::fork() != 0 {
            return;
        }
        libc::setsid();
        libc::chdir(c"/".as_ptr());
        crate::linux::stop::allow_only_stops();
        // Above all it must not hold a job's lock.
        let onward = sink.descriptor().map(|it| it.as_raw_fd());
        close_all_but(&[pipe.as_raw_fd(), onward.unwrap_or(pipe.as_raw_fd())]);
        if onward.is_some() {
            pass_on(pipe, &mut *sink, &mut filter);
            close_all_but(&[pipe.as_raw_fd()]);
        }
        while filter.read(pipe, &mut |_| (), &mut |_| ()) > 0 {}
        libc::_exit(0);
    }
}

/// Returns once nothing more can be printed into `pipe`.
///
/// Whoever reads our own output waits for its last writer, so we must let go of it when the script's
/// processes would have. A subshell in the background that has sent its output elsewhere still holds
/// the pipe for its records, and so the end of the pipe may come too late.
fn pass_on(pipe: BorrowedFd<'_>, sink: &mut dyn Sink, filter: &mut Filter) {
    let name = fs::read_link(format!("/proc/self/fd/{}", pipe.as_raw_fd())).unwrap_or_default();
    let (mut next_look, mut pause, mut is_ending) = (Some(Instant::now()), FIRST_PAUSE, false);
    loop {
        if next_look.is_some_and(|time| time <= Instant::now()) {
            next_look = is_held_for_records(&name).then(|| Instant::now() + pause);
            is_ending = next_look.is_some() && !is_held_for_output(&name);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        let patience = if is_ending {
            Some(Duration::ZERO)
        } else {
            next_look.map(|time| time.saturating_duration_since(Instant::now()))
        };
        let patience = patience.and_then(|it| it.try_into().ok());
        match poll(&mut [PollFd::new(&pipe, PollFlags::IN)], patience.as_ref()) {
            Ok(0) if is_ending => break,
            Ok(1..) if filter.read(pipe, &mut |_| (), &mut |bytes| sink.write(bytes)) == 0 => break,
            _ => {}
        }
    }
    sink.write(&filter.finish());
}

fn is_held_for_records(pipe: &Path) -> bool {
    let holds = |it: &Process| fs::read_link(format!("/proc/{}/fd/{KEPT_RECORDS}", it.pid));
    Process::all().iter().any(|process| holds(process).is_ok_and(|name| name == pipe))
}

fn is_held_for_output(pipe: &Path) -> bool {
    // The mode of such a link is the one with which its file was opened.
    let is_for_output = |entry: fs::DirEntry| {
        entry.file_name() != *KEPT_RECORDS.to_string()
            && fs::read_link(entry.path()).is_ok_and(|name| name == pipe)
            && entry.metadata().is_ok_and(|link| link.permissions().mode() & 0o200 != 0)
    };
    let descriptors =
        |it: &Process| fs::read_dir(format!("/proc/{}/fd", it.pid)).into_iter().flatten();
    Process::all().iter().flat_map(descriptors).flatten().any(is_for_output)
}

/// # Safety
/// No owner of any other descriptor may use it again.
#[expect(unsafe_code)]
unsafe fn close_all_but(kept: &[RawFd]) {
    let past_the_last = kept.iter().max().map_or(0, |last| last + 1);
    // SAFETY: the caller has promised it.
    unsafe {
        let has_closed_the_rest =
            libc::syscall(libc::SYS_close_range, past_the_last, u32::MAX, 0) == 0;
        let end = if has_closed_the_rest { past_the_last } else { past_the_last.max(1024) };
        for fd in (0..end).filter(|fd| !kept.contains(fd)) {
            libc::close(fd);
        }
    }
}
