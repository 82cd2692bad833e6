//! The signals that would end this process in silence.
//!
//! They are blocked, and read from one descriptor. A handler for each of some fifty would slow
//! every start.
#![expect(unsafe_code, reason = "rustix has no signal masks")]

use std::ffi::c_int;
use std::fs::File;
use std::future::pending;
use std::io::{self, Read};
use std::os::fd::FromRawFd;
use std::{mem, ptr};

use libc::{SIGCHLD, SIGCONT, SIGPIPE, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
use rustix::process::Signal;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// These do not end us. Rust ignores PIPE.
const HARMLESS: [c_int; 8] =
    [SIGCHLD, SIGCONT, SIGPIPE, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH];
/// What our caller chose to ignore, as nohup does, stays ignored, except for these. A shell ignores
/// INT and QUIT for any background command, which is no such choice.
const NEVER_IGNORED: [c_int; 3] = [libc::SIGTERM, libc::SIGINT, libc::SIGQUIT];

/// The signals that have been sent to us.
pub(crate) struct StopRequests(AsyncFd<File>);

impl StopRequests {
    /// Call it before any thread is started: only later ones inherit the mask.
    pub(crate) fn intercept() -> io::Result<Self> {
        let fatal = all_but(&HARMLESS);
        // SAFETY: `fatal` is a valid set, and nothing else owns the new descriptor.
        let file = unsafe {
            let fd = libc::signalfd(-1, &fatal, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK);
            if fd < 0 {
                return Err(io::Error::last_os_error());
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &fatal, ptr::null_mut());
            File::from_raw_fd(fd)
        };
        // SAFETY: a `File` keeps its descriptor open for as long as it lives.
        Ok(Self(unsafe { AsyncFd::register_with_interest(file, Interest::READABLE) }?))
    }

    /// Waits for the next one, and returns its number.
    pub(crate) async fn next(&self) -> i32 {
        loop {
            let mut info = [0; size_of::<libc::signalfd_siginfo>()];
            let read = self.0.async_io(Interest::READABLE, |mut file| file.read(&mut info));
            if read.await.is_err() {
                return pending().await;
            }
            // The number is the record's first field.
            let signal = i32::from_ne_bytes([info[0], info[1], info[2], info[3]]);
            if NEVER_IGNORED.contains(&signal) || !is_ignored(signal) {
                return signal;
            }
        }
    }
}

/// What the script is sent when we get `signal`. Only those that ask a program to stop go on as they
/// are: to a server, another may mean "reload", or dump its core.
pub(crate) fn passed_on_as(signal: i32) -> Signal {
    let stops = [Signal::INT, Signal::HUP, Signal::QUIT];
    stops.into_iter().find(|stop| stop.as_raw() == signal).unwrap_or(Signal::TERM)
}

/// Lets every signal through to a script. It is safe between fork and exec.
pub(crate) fn allow_all() {
    // SAFETY: all zeroes is the empty set.
    block_only(&unsafe { mem::zeroed() });
}

/// Lets only TERM, INT and QUIT end a forked helper. It is safe after a fork.
pub(crate) fn allow_only_stops() {
    block_only(&all_but(&NEVER_IGNORED));
}

fn block_only(set: &libc::sigset_t) {
    // SAFETY: both calls are async-signal-safe, and `set` is valid.
    unsafe {
        for signal in NEVER_IGNORED {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, set, ptr::null_mut());
    }
}

fn all_but(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: all zeroes is a valid set, and the calls write only to it.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigfillset(&mut set);
        for &signal in signals {
            libc::sigdelset(&mut set, signal);
        }
        set
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
