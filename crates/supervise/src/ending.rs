//! The ways in which a script can end.

use std::fmt;
use std::time::Duration;

use ros_clock::duration::show;

/// Windows has larger ones, such as 1603 and 3010.
#[cfg(windows)]
pub type ExitCode = u32;
#[cfg(not(windows))]
pub type ExitCode = u8;

/// How a script ended. Its text is the predicate of a sentence about the script.
#[derive(Debug, Clone, PartialEq)]
pub enum Ending {
    Exited(ExitCode),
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
        /// The check's first program. Its arguments may hold a secret.
        program: String,
        limit: Duration,
        last_output: String,
    },
    /// We were sent this signal, and passed it on.
    Interrupted(i32),
}

impl Ending {
    pub const SUCCESS: Self = Self::Exited(0);

    /// The code that a shell, or `timeout`, would give.
    pub fn exit_code(&self) -> ExitCode {
        match *self {
            Self::Exited(code) => code,
            Self::Killed(signal) | Self::Interrupted(signal) => 128 | signal as ExitCode,
            Self::NotStarted { missing, .. } => 126 + ExitCode::from(missing),
            Self::TimedOut(_) | Self::NotReady { .. } => 124,
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(0) => write!(f, "succeeded"),
            // Those of crashes are known by this form, such as 0xC0000005.
            #[cfg(windows)]
            Self::Exited(code @ 0x8000_0000..) => write!(f, "failed with exit code {code:#010X}"),
            Self::Exited(code) => write!(f, "failed with exit code {code}"),
            Self::Killed(signal) => write!(f, "was killed by {}", signal_name(*signal)),
            Self::NotStarted { cause, .. } => write!(f, "could not start: {cause}"),
            Self::TimedOut(limit) => write!(f, "timed out (timeout {})", show(*limit)),
            Self::NotReady { program, limit, .. } => {
                write!(f, "ran, but the ready check timed out (timeout {})", show(*limit))?;
                if program.is_empty() { Ok(()) } else { write!(f, " at {program}") }
            }
            Self::Interrupted(signal) => write!(f, "was interrupted by {}", signal_name(*signal)),
        }
    }
}

/// For what asks a program to stop on Windows, under the number of the signal that does so on Linux.
#[cfg(not(target_os = "linux"))]
fn signal_name(signal: i32) -> &'static str {
    match signal {
        1 => "the closing of its console",
        2 => "Ctrl-C",
        3 => "Ctrl-Break",
        _ => "a shutdown",
    }
}

#[cfg(target_os = "linux")]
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
