//! What ros-mock and a host's init say to each other: JSON lines on init's stdin and stdout.
//! When its stdin closes, init ends, and with it every process of the host.

use serde::{Deserialize, Serialize};

use ros_model::time::Millis;
use ros_model::{HostEvent, JobId, Lack};

/// The first line down.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Boot {
    /// Written at every boot, as path and content.
    pub files: Vec<(String, String)>,
    /// Written only at the first, which is the only one that has any.
    pub first_files: Vec<(String, String)>,
    /// The paths of `--file`, to be made at the first boot. One that ends in `/` is a folder.
    pub supplied: Vec<String>,
    /// The paths of the author's repository, to be made likewise.
    pub repository: Vec<String>,
    /// Accounts that the host has from the start.
    pub users: Vec<String>,
    /// The loopback port to forward to the control plane; `None` on the real network.
    pub port: Option<u16>,
    pub environment: Vec<(String, String)>,
    pub skipped: Millis,
    /// The name under which the user data of the metadata is to run, if it has yet to.
    pub user_data_job: Option<JobId>,
    /// If not, Cloud Assistant is started only by [`ToGuest::TasksWaiting`].
    pub has_commands: bool,
    pub has_a_stock_image: bool,
    /// The made-up values that its scripts may hold.
    pub made_up: Vec<(String, Lack)>,
    pub lists_steps: bool,
    /// The user data's output is reported while it runs.
    pub sends_output: bool,
    pub disk_mib: u64,
    pub memory_mib: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToGuest {
    /// The clock has jumped; this is the sum of all jumps.
    Skipped(Millis),
    /// Answer with this number once nothing on the host can move by itself.
    ReportIdle(u64),
    /// Send what these jobs have printed.
    Collect(Vec<JobId>),
    /// Its image has been built, and it is to boot from that.
    Restart,
    /// Cloud Assistant has work.
    TasksWaiting,
    /// The disks that came late are now there.
    DisksAttached,
    /// All that came before the oldest unanswered [`FromGuest::Flush`] has been taken in.
    Flushed,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromGuest {
    Event(HostEvent),
    Flush,
    /// The answer to the [`ToGuest::ReportIdle`] with this number.
    Idle(u64, IdleReport),
}

/// What a virtual machine finds in [`crate::layout::VM_BOOT`].
#[derive(Debug, Serialize, Deserialize)]
pub struct VmBoot {
    /// Of this, the files, the users, the environment, the job and `lists_steps` count.
    pub boot: Boot,
    /// The line for /etc/hosts.
    pub hosts_line: String,
    /// The commands that are to be ours.
    pub stubs: Vec<String>,
    pub preinstalled: bool,
    /// This boot is for the image's script, and the next one is the server's first.
    pub builds_its_image: bool,
    /// Whether bash reports its commands.
    pub watches_shells: bool,
}

/// JSON lines on the port [`crate::layout::VM_PORT`], as is [`FromVm`].
#[derive(Debug, Serialize, Deserialize)]
pub enum ToVm {
    /// Report all that has happened, and then answer with this number.
    Flush(u64),
    /// Likewise, once all that was written is on the disks.
    Sync(u64),
    /// Start a root shell on the second serial port, for a terminal of this type and size.
    OpenShell { terminal: String, rows: u16, columns: u16 },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromVm {
    Event(HostEvent),
    Done(u64),
    ShellEnded,
}

/// When a host that is idle will stir again, counted from now.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct IdleReport {
    /// The first end of a pause short enough to belong to a polling loop.
    pub short_sleep: Option<Millis>,
    /// The first end of any longer pause.
    pub long_sleep: Option<Millis>,
    /// It is not idle at all, and gives no sign that it ever will be.
    pub never_idle: bool,
    /// A process in the background waits on the real clock, and is no longer waited for.
    pub has_timers: bool,
}
