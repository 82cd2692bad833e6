//! What following a script finds out.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use itertools::Itertools;
use ros_shell::SyntaxError;
use ros_shell::refusals::{Endless, Refusal};

use super::mistake::BrokenSignal;
use super::{Misuse, Traced};
use crate::marks;

/// What a script can do. Handles are the numbers in their marks, and places are byte offsets.
#[derive(Debug, Default)]
pub(crate) struct Behaviour {
    pub sites: Vec<Site>,
    pub broken_signals: Vec<BrokenSignal>,
    pub certain_failures: Vec<CertainFailure>,
    /// The most signals that one run can add to each handle, those with a fixed id aside.
    pub most: BTreeMap<usize, u32>,
    /// Handles that are signalled in a loop, or go where they cannot be followed.
    pub unbounded: BTreeSet<usize>,
    /// Those of them that another process or a later boot may signal.
    pub handed_on: BTreeSet<usize>,
    pub endings: Vec<Ending>,
    /// Each `ros-notify run --no-handle`.
    pub runs_without_handle: Vec<Site>,
    /// Whether the script starts itself again under `ros-notify run`.
    pub wraps_itself: bool,
    /// Commands that `set -x` prints with a handle in them.
    pub traces: Vec<usize>,
    pub refused: Vec<Refused>,
    /// The commands that never return, by their places, each with whether a test decides if it runs.
    pub endless: BTreeMap<usize, (Endless, bool)>,
    /// Where a PowerShell script can end before it has signalled.
    pub early_ends: Vec<usize>,
    /// Calls of ros-notify and ros-agent.
    pub calls: Vec<ProgramCall>,
    pub misuses: Vec<Misuse>,
    /// Successes with no id that are sent again even if they may have arrived.
    pub repeated_successes: Vec<Site>,
    /// Whether some command looks as if it installs one of those.
    pub fetches: bool,
    /// Whether it writes ROS_HANDLE down, perhaps where a shell picks it up, as in /etc/profile.d.
    pub stores_handle: bool,
    pub data_reads: Vec<DataRead>,
    /// JSON that is given to a signal's command with no `-d` before it.
    pub stray_bodies: Vec<StrayBody>,
    /// Where and why the script could not be followed.
    pub unread: Option<(usize, Unread)>,
    pub broken: Option<Box<Broken>>,
    /// What the shell is given: the script, or the `bootcmd` and the `runcmd` of a #cloud-config.
    pub code: Vec<Traced>,
    /// Whether code that we cannot see runs in the script's shell, and so may end it in any way.
    pub runs_unseen_code: bool,
    /// Whether some command can fail with nothing done about it.
    pub ignores_a_failure: bool,
    /// Whether it has a loop that sleeps.
    pub polls: bool,
    /// Commands whose failure a pipeline hides, though the script acts on the pipeline's.
    pub heeded_pipes: Vec<usize>,
    /// The first commands of the pipelines that nothing tests, and that hide their failure.
    pub hidden_commands: BTreeSet<usize>,
    /// Commands that often fail with no harm done, and that nothing tests.
    pub harmless_commands: BTreeMap<usize, String>,
    /// The last commands of what `ros-notify run` starts, other than the script itself.
    pub wrapped_lasts: Vec<Last>,
    /// The handles that some path sends a success before any FAILURE.
    pub may_succeed_first: BTreeSet<usize>,
    /// For each handle, a FAILURE that is sent while the handle is still in sight.
    pub failures: BTreeMap<usize, usize>,
    /// Starts of units that wait for user data to end.
    pub stuck_starts: Vec<UnitStart>,
    pub exposures: Vec<Exposure>,
}

/// A command that the real program would refuse.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Refused {
    pub at: usize,
    pub refusal: Refusal,
    /// A test decides whether it runs, or the script does not wait for it.
    pub is_conditional: bool,
}

/// Why a command fails on any server.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum CertainFailure {
    /// A `cd` to a folder whose name is a slip for one that the script has made.
    Misspelt { at: usize, typed: String, made: String },
    /// A program that the user has made to fail.
    Injected(String),
}

/// A script that bash gives up on part-way.
#[derive(Debug)]
pub(crate) struct Broken {
    pub code: Traced,
    /// With places in `code`.
    pub fault: SyntaxError,
    /// What the script does until then.
    pub before: Behaviour,
}

#[derive(Debug)]
pub(crate) struct UnitStart {
    pub at: usize,
    pub unit: String,
}

/// Text that can end up in a FAILURE.
#[derive(Debug)]
pub(crate) struct Exposure {
    pub route: Route,
    pub text: Traced,
    /// The values that are masked there, run together.
    pub masks: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Route {
    Sent,
    Printed,
    Traced,
    /// A program may repeat its arguments in an error.
    Argument,
    /// It is in a job of the agent, which is not followed.
    Job,
}

/// The exit code of a process.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Status {
    #[default]
    Unknown,
    Zero,
    /// Not zero, by the `exit` whose number is at this place.
    Exits(usize),
    /// Not zero, by `set -e` or a syntax error.
    Fails,
    /// That of the script itself, started again under `ros-notify run`.
    Rerun,
}

/// A command whose exit code may not be what its author means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Last {
    /// `TEST && COMMAND`.
    Test(usize),
    /// A pipeline, with the place of the command whose failure it hides.
    Pipe(usize),
}

impl Behaviour {
    /// Whether the script ends with a code other than zero on every path.
    pub(crate) fn always_exits_badly(&self) -> bool {
        self.ends_only(|ending| ending.status.is_failure())
    }

    /// Whether no success can get to a handle before a FAILURE from this script has.
    pub(crate) fn fails_first(&self, handle: usize) -> bool {
        let is_wrapped =
            self.wraps_itself && self.sites_of(handle).any(|it| matches!(it.form, Form::Run(_)));
        let always = self.ends_only(|ending| {
            ending.failed.contains(&handle) || (is_wrapped && ending.status.is_failure())
        });
        let is_in_sight = !self.unbounded.contains(&handle);
        !self.may_succeed_first.contains(&handle)
            && match self.failures.contains_key(&handle) {
                true => always || (is_in_sight && !is_wrapped),
                false => always && is_in_sight,
            }
    }

    /// Whether the script can end, and every way in which it can passes `test`.
    pub(crate) fn ends_only(&self, test: impl Fn(&Ending) -> bool) -> bool {
        let mut endings = self.endings.iter().filter(|it| it.status != Status::Rerun).peekable();
        !self.runs_unseen_code && endings.peek().is_some() && endings.all(test)
    }

    /// What to add to a finding that a command which surely fails may have brought about.
    pub(crate) fn since(&self) -> String {
        match self.certain_failures.first() {
            Some(CertainFailure::Misspelt { typed, made, .. }) => {
                format!(", since it makes {made} but enters {typed}")
            }
            Some(CertainFailure::Injected(name)) => format!(", since `{name}` is made to fail"),
            None => String::new(),
        }
    }

    /// The place of the number of an `exit` that fails.
    pub(crate) fn failing_exit(&self) -> Option<usize> {
        self.endings.iter().find_map(|ending| match ending.status {
            Status::Exits(at) => Some(at),
            _ => None,
        })
    }

    pub(crate) fn sites_of(&self, handle: usize) -> impl Iterator<Item = &Site> {
        self.sites.iter().filter(move |site| site.handle == Some(handle))
    }

    /// The commands that may send a handle a success.
    pub(crate) fn successes(&self, handle: usize) -> impl Iterator<Item = &Site> {
        self.sites_of(handle).filter(|site| site.may_succeed)
    }

    /// Whether the script may send a handle a success.
    pub(crate) fn may_signal(&self, handle: usize) -> bool {
        self.unbounded.contains(&handle) || self.successes(handle).next().is_some()
    }

    /// What has signalled so far runs again at every boot, so its signals have no bound.
    pub(super) fn repeat_at_each_boot(&mut self) {
        self.unbounded.extend(self.sites.iter().filter_map(|site| site.handle));
        self.handed_on.extend(self.sites.iter().filter_map(|site| site.handle));
    }

    /// A function is walked at each call, but the rules need look at its lines only once.
    pub(super) fn drop_repeats(&mut self) {
        fn unique<T: Clone + Eq + Hash>(items: &mut Vec<T>) {
            *items = items.drain(..).unique().collect();
        }
        unique(&mut self.sites);
        unique(&mut self.runs_without_handle);
        unique(&mut self.broken_signals);
        unique(&mut self.certain_failures);
        unique(&mut self.misuses);
        unique(&mut self.refused);
        unique(&mut self.repeated_successes);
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
    /// Whether every path to it starts a unit that waits for user data to end.
    pub is_stuck: bool,
    pub setting: Setting,
    /// Whether it reads its body from stdin, or has a `--write-out`.
    pub is_special: bool,
}

/// Where a command runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Setting {
    MainFlow,
    Trap,
    Background,
    OtherShell,
}

impl Site {
    pub(crate) fn has_a_computed_id(&self) -> bool {
        let is_read =
            matches!(&self.form, Form::Raw(Some(body)) if body.text.text.contains("\"id\""));
        self.id == Id::Unknown && is_read
    }

    /// One that may give either status, and that nothing comes before.
    pub(super) fn new(at: usize, handle: Option<usize>, form: Form, id: Id) -> Self {
        Self {
            at,
            handle,
            form,
            id,
            may_succeed: true,
            may_fail: true,
            slept: 0,
            wrapped: false,
            is_stuck: false,
            setting: Setting::MainFlow,
            is_special: false,
        }
    }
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
    /// Those that are surely sent a FAILURE.
    pub failed: BTreeSet<usize>,
    pub status: Status,
    pub last: Option<Last>,
    /// The seconds that the script has surely slept by then.
    pub slept: u32,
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
