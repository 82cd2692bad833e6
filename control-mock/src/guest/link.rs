//! What ros-mock and a host's init say to each other: JSON lines on init's stdin and stdout.
//! When its stdin closes, init ends, and with it every process of the host.

use serde::{Deserialize, Serialize};

use crate::stack::Call;
use crate::time::Millis;

/// The first line down.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Boot {
    /// Written at every boot, as path and content.
    pub files: Vec<(String, String)>,
    /// Written only at the first, which is the only one that has any.
    pub first_files: Vec<(String, String)>,
    /// Accounts that the host has from the start.
    pub users: Vec<String>,
    /// The loopback port to forward to the control plane; `None` on the real network.
    pub port: Option<u16>,
    pub environment: Vec<(String, String)>,
    pub skipped: Millis,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Down {
    /// The clock has jumped; this is the sum of all jumps.
    Skipped(Millis),
    /// Answer with this number once nothing on the host can move by itself.
    Settle(u64),
    /// Send what these jobs have printed.
    Collect(Vec<String>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Up {
    Booted { rc_local: bool },
    Called { job: String, call: Call },
    Settled(u64, Rest),
    Output { job: String, text: String },
    Halt { reboot: bool },
}

/// When a host that has settled will stir again, counted from now.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rest {
    /// The first end of a pause short enough to belong to a polling loop.
    pub nap: Option<Millis>,
    /// The first end of any longer pause.
    pub alarm: Option<Millis>,
    /// It has not settled at all, and gives no sign that it ever will.
    pub restless: Option<Restless>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Restless {
    /// A shell is polling with no pause, which offline will never end.
    Spinning,
    /// A program is computing, or pausing on the real clock, and might have finished in time.
    Occupied,
}
