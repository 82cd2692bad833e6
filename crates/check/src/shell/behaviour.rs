//! What following a script finds out.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::Hash;

use super::mistake::Misfire;
use super::{Misuse, Traced};
use crate::marks;

/// What a script can do. Handles are the numbers in their marks, and places are byte offsets.
#[derive(Debug, Default)]
pub(crate) struct Behaviour {
    pub sites: Vec<Site>,
    pub misfires: Vec<Misfire>,
    /// The most signals that one run can add to each handle, those with a fixed id aside.
    pub most: BTreeMap<usize, u32>,
    /// Handles that are signalled in a loop, or go where they cannot be followed.
    pub unbounded: BTreeSet<usize>,
    pub endings: Vec<Ending>,
    /// Whether the script starts itself again under `ros-notify run`.
    pub wraps_itself: bool,
    /// Commands that `set -x` prints with a handle in them.
    pub traces: Vec<usize>,
    pub bashisms: Vec<(usize, &'static str)>,
    /// Calls of ros-notify and ros-agent.
    pub calls: Vec<ProgramCall>,
    pub misuses: Vec<Misuse>,
    /// Signals by plain curl, to which a `ros-notify run` above them adds a SUCCESS.
    pub unseen_successes: Vec<Site>,
    /// Whether some command looks as if it installs one of those.
    pub fetches: bool,
    /// Whether it writes ROS_HANDLE down, perhaps where a shell picks it up, as in /etc/profile.d.
    pub stores_handle: bool,
    pub data_reads: Vec<DataRead>,
    /// JSON that is given to a signal's command with no `-d` before it.
    pub stray_bodies: Vec<StrayBody>,
    /// Where and why the script could not be followed.
    pub unread: Option<(usize, Unread)>,
}

impl Behaviour {
    /// What has signalled so far runs again at every boot, so its signals have no bound.
    pub(super) fn repeat_at_each_boot(&mut self) {
        self.unbounded.extend(self.sites.iter().filter_map(|site| site.handle));
    }

    /// A function is walked at each call, but the rules need look at its lines only once.
    pub(super) fn drop_repeats(&mut self) {
        fn unique<T: Clone + Eq + Hash>(items: &mut Vec<T>) {
            let mut seen = HashSet::new();
            items.retain(|item| seen.insert(item.clone()));
        }
        unique(&mut self.sites);
        unique(&mut self.misfires);
        unique(&mut self.misuses);
        unique(&mut self.unseen_successes);
        unique(&mut self.stray_bodies);
        unique(&mut self.data_reads);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unread {
    NotShell,
    TooComplex,
    /// A #cloud-config that our reader refuses, as cloud-init's may not.
    NotYaml,
    /// A #cloud-config that a CurlCli's own quotes, colons and backslashes have broken.
    CurlCliInYaml,
    /// An entry of `runcmd` that YAML reads as a map, for which cloud-init drops them all.
    MapInRuncmd {
        /// Whether the handles are in `runcmd` and nowhere else.
        loses_signals: bool,
    },
}

/// A key that `jq` reads from a wait condition's Data.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct DataRead {
    pub at: usize,
    /// The number in the condition's mark.
    pub condition: usize,
    pub key: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct StrayBody {
    pub body: Traced,
    /// Whether the command is ros-notify, which refuses it. curl takes it for a second URL.
    pub is_refused: bool,
}

/// A command that signals.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub at: usize,
    pub handle: Option<usize>,
    pub form: Form,
    pub id: Id,
    pub may_succeed: bool,
    pub may_fail: bool,
    /// The seconds that the script has surely slept before it.
    pub slept: u32,
    /// Whether it is inside `ros-notify run`.
    pub wrapped: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    /// curl, or ros-notify used like it, with the body if that is on the command line.
    Raw(Option<Body>),
    Send,
    /// `ros-notify run`, with its `--timeout`: `Some(0)` for one that only the script knows.
    Run(Option<u32>),
    /// `ros-agent submit` or `watch-cloud-init`.
    Submit,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Body {
    pub text: Traced,
    /// Whether curl has put it together from several `-d`.
    pub is_joined: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Id {
    /// ROS numbers it.
    None,
    /// Our programs make one up.
    Generated,
    Fixed(String),
    Unknown,
}

impl Id {
    pub(super) fn of(text: &str) -> Self {
        if marks::is_known(text) { Self::Fixed(text.into()) } else { Self::Unknown }
    }
}

#[derive(Debug)]
pub(crate) struct ProgramCall {
    pub at: usize,
    pub program: &'static str,
    pub handle: Given,
}

/// How a call gets its handle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Given {
    Yes,
    /// ROS_HANDLE is set, but not exported.
    Unexported,
    No,
}

/// One way for the script to end.
#[derive(Debug)]
pub(crate) struct Ending {
    pub cause: Cause,
    /// The handles that are surely signalled by then.
    pub signalled: BTreeSet<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    LastLine,
    Exit(usize),
    /// A command fails under the `set -e` at this place.
    ErrExit(usize),
    /// The host is told to go down, and the rest of the script races with that.
    Shutdown(usize),
    /// A command such as `tail -f`, which does not return.
    Blocks(usize),
    /// `cloud-init status --wait`, which does not return if cloud-init runs the script.
    AwaitsCloudInit(usize),
}
