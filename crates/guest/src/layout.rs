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
pub(crate) const CALLS: &str = "/.ros-mock/run/calls";

/// The scripts of `--stub`, as `<job prefix or "all">/<command>`, with each `/` of a command as `%`.
pub const OVERRIDES: &str = "/.ros-mock/run/stubs";
/// The metadata service's answers, under the paths of their URLs.
pub const METADATA: &str = "/.ros-mock/run/metadata";

pub const INIT_FLAG: &str = "--host-init";
/// Each stub is a file whose `#!` line names this program, this flag and the command.
pub const STUB_FLAG: &str = "--host-stub=";
pub(crate) const CLOUD_INIT_FLAG: &str = "--host-cloud-init";
pub(crate) const ALARM_FLAG: &str = "--host-alarm";
