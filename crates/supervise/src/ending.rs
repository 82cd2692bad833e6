//! The ways in which a script can end.

use std::fmt;
use std::time::Duration;

use ros_clock::duration::show;

/// How a script ended. Its text is the predicate of a sentence about the script.
#[derive(Debug, Clone, PartialEq)]
pub enum Ending {
    Exited(u8),
    /// A signal that we did not send killed it.
    Killed(i32),
    NotStarted {
        cause: String,
        /// The program or its interpreter does not exist.
        missing: bool,
    },
    /// We stopped it at this limit.
    TimedOut(Duration),
    /// It succeeded, but the ready check did not pass within `limit`.
    NotReady {
        limit: Duration,
        last_output: String,
    },
    /// We were sent this signal, and passed it on.
    Interrupted(i32),
}

impl Ending {
    pub const SUCCESS: Self = Self::Exited(0);

    /// The code that a shell, or `timeout`, would give.
    pub fn exit_code(&self) -> u8 {
        match *self {
            Self::Exited(code) => code,
            Self::Killed(signal) | Self::Interrupted(signal) => 128 | signal as u8,
            Self::NotStarted { missing, .. } => 126 + u8::from(missing),
            Self::TimedOut(_) | Self::NotReady { .. } => 124,
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(0) => write!(f, "succeeded"),
            Self::Exited(code) => write!(f, "failed with exit code {code}"),
            Self::Killed(signal) => write!(f, "was killed by {}", signal_name(*signal)),
            Self::NotStarted { cause, .. } => write!(f, "could not start: {cause}"),
            Self::TimedOut(limit) => write!(f, "timed out (timeout {})", show(*limit)),
            Self::NotReady { limit, .. } => {
                write!(f, "ran, but the ready check timed out (timeout {})", show(*limit))
            }
            Self::Interrupted(signal) => write!(f, "was interrupted by {}", signal_name(*signal)),
        }
    }
}

pub(crate) fn signal_name(signal: i32) -> String {
    macro_rules! names {
        ($($name:ident)*) => {
            match signal {
                $(libc::$name => stringify!($name).to_owned(),)*
                _ if signal >= libc::SIGRTMIN() => format!("SIGRTMIN+{}", signal - libc::SIGRTMIN()),
                _ => format!("signal {signal}"),
            }
        };
    }
    names!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV
        SIGUSR2 SIGPIPE SIGALRM SIGTERM SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGIO SIGPWR SIGSYS)
}
