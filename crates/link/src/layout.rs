//! Where things lie inside a host, and the flags by which ros-mock plays its parts there.

/// Everything of ours inside a host lies here, read-only, out of reach of a script's `rm -rf /usr`.
pub const HOME: &str = "/.ros-mock";
/// The three programs.
pub const BIN: &str = "/.ros-mock/bin";
/// The programs that stubs hide but may still need.
pub const REAL: &str = "/.ros-mock/real";
/// Writable, and empty at each boot.
pub const RUN: &str = "/.ros-mock/run";
/// The control plane, as this host alone sees it.
pub const PLANE_SOCKET: &str = "/.ros-mock/plane/socket";
/// A FIFO of lines `KIND<tab>JOB<tab>TEXT`, on which stubs and shells tell init what happened.
pub const CALLS: &str = "/.ros-mock/run/calls";
/// A FIFO on which init says that it has taken in a line whose writer waits.
pub const ANSWERS: &str = "/.ros-mock/run/answers";
/// The files of `--download` and `--file`, each under the [`download_name`] of its URL or path.
pub const DOWNLOADS: &str = "/.ros-mock/downloads";
/// All that the host has written, read-only.
pub const DISK: &str = "/.ros-mock/disk";
/// Where the agent that stands in for Cloud Assistant keeps its jobs, apart from those of a script's own.
pub const ASSISTANT_STATE: &str = "/var/lib/cloud-assistant";

/// The scripts of `--stub`, as `<job prefix or "all">/<command>`, with each `/` of a command as `%`.
pub const OVERRIDES: &str = "/.ros-mock/run/stubs";
/// In a rehearsal, what the chosen step is to do. With `.bash` after it, which step that is.
pub const FAULT: &str = "/.ros-mock/run/fault";
/// What runs in place of that step.
pub const FAULT_STUB: &str = "ros-mock-fault";
/// The id of the host's image, if that is a public one.
pub const IMAGE: &str = "/.ros-mock/run/image";
/// Exists if something that is not run here may have installed software on the host.
pub const PREPARED: &str = "/.ros-mock/run/prepared";
/// Exists if a script of the host asks for a package, now or later.
pub const INSTALLS: &str = "/.ros-mock/run/installs";
/// The names of the unit files that the host's scripts write, one on each line.
pub const OWN_UNITS: &str = "/.ros-mock/run/own-units";
/// The disks that have yet to be attached, as `vdb` and so on, one on each line.
pub const LATE_DISKS: &str = "/.ros-mock/run/late-disks";
/// The metadata service's answers, under the paths of their URLs.
pub const METADATA: &str = "/.ros-mock/run/metadata";

/// Only ever compared with: stubs and routers answer for it, and connect nowhere.
pub const METADATA_HOST: &str = "100.100.100.200";

/// On a virtual machine [`HOME`] is the seed disk, which holds this.
pub const VM_BOOT: &str = "/.ros-mock/boot.json";
/// The name of the virtio port on which a virtual machine talks to ros-mock.
pub const VM_PORT: &str = "ros-mock";
/// Where a real cloud-init keeps what the user data prints.
pub const VM_OUTPUT: &str = "/var/log/cloud-init-output.log";
/// On a virtual machine's console, it means that our programs cannot run there.
pub const VM_SETUP_FAILED: &str = "ros-mock: the set-up of this host failed";

pub const VM_SETUP_FLAG: &str = "--host-vm-setup";
pub const VM_REPORTER_FLAG: &str = "--host-vm-reporter";
pub const INIT_FLAG: &str = "--host-init";
/// Each stub is a file whose `#!` line names this program, this flag and the command.
pub const STUB_FLAG: &str = "--host-stub=";
pub const CLOUD_INIT_FLAG: &str = "--host-cloud-init";
pub const ALARM_FLAG: &str = "--host-alarm";

/// The file that stands for the command `name`.
pub fn stub_file(name: &str) -> String {
    format!("#!{BIN}/ros-mock {STUB_FLAG}{name}\n")
}

pub fn download_name(url: &str) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(url))
}

/// Locked while the user data runs.
pub const USER_DATA_LOCK: &str = "/.ros-mock/run/user-data.lock";
pub const USER_DATA_RESULT: &str = "/.ros-mock/run/user-data.json";
