//! Follows a shell script along all its paths at once, without running it, to learn how it signals.
//!
//! No test is decided, so both arms of a branch are taken, and their states joined after it.
//! Variables, functions, `eval`, traps and files that the script writes and then runs are followed.

mod builtins;
mod commands;
mod compound;
mod expand;
mod flow;
mod misfire;
mod programs;
mod signals;
mod start;
mod state;
mod syntax;
mod traced;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use self::misfire::Misfire;
pub(crate) use self::misfire::Slip;
pub(crate) use self::signals::first_key;
pub(crate) use self::start::{Flaw, Start};
use self::state::{Shell, State};
pub(crate) use self::traced::Traced;
use crate::marks::{self, Mark};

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
    pub calls: Vec<Call>,
    /// Whether some command looks as if it installs one of those.
    pub fetches: bool,
    /// Keys that `jq` reads from Data: the place, the condition's mark and the key.
    pub data_reads: Vec<(usize, usize, String)>,
    /// Where and why the script could not be followed.
    pub unread: Option<(usize, &'static str)>,
}

/// A command that signals.
#[derive(Debug)]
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

#[derive(Debug)]
pub(crate) enum Form {
    /// curl, or ros-notify used like it, with the body if that is on the command line.
    Raw(Option<Traced>),
    Send,
    /// `ros-notify run`, with its `--timeout`: `Some(0)` for one that only the script knows.
    Run(Option<u32>),
    /// `ros-agent submit`.
    Submit,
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

#[derive(Debug)]
pub(crate) struct Call {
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
}

/// Behaviours by script, since most are the same under every condition.
#[derive(Default)]
pub(crate) struct Cache(HashMap<(String, Start, bool), Rc<Behaviour>>);

impl Cache {
    /// `parameters` says whether Cloud Assistant replaces `{{name}}`.
    pub(crate) fn behaviour(
        &mut self,
        text: &str,
        start: &Start,
        parameters: bool,
    ) -> Rc<Behaviour> {
        let entry = self.0.entry((text.into(), start.clone(), parameters));
        entry.or_insert_with(|| Rc::new(follow(text, start, parameters))).clone()
    }
}

fn follow(text: &str, start: &Start, parameters: bool) -> Behaviour {
    let Start::Shell { flags, .. } = start else { return unfollowed(text) };
    let mut shell = Shell { sets_ifs: text.contains("IFS"), ..Shell::default() };
    let mut state = State::default();
    state.set_flags(flags, 0);
    let exits =
        shell.process(state, |shell, state| shell.script(Traced::script(text, parameters), state));
    let mut behaviour = shell.behaviour;
    if behaviour.unread.is_some() {
        return Behaviour { unread: behaviour.unread, ..unfollowed(text) };
    }
    for (cause, state) in exits {
        behaviour.endings.push(Ending { cause, signalled: state.signalled });
    }
    behaviour
}

/// All that can be said of a script unread: it may signal any handle outside a comment.
fn unfollowed(text: &str) -> Behaviour {
    let live = Mark::Handle.find(text).filter(|&(at, _)| !is_comment(text, at));
    let mut unbounded: BTreeSet<_> = live.map(|(_, handle)| handle).collect();
    // With its line breaks lost, a whole script is one comment.
    unbounded.extend(marks::handles(text.lines().next().unwrap_or_default()));
    Behaviour { unbounded, fetches: text.contains("ros-notify"), ..Behaviour::default() }
}

/// The line of `text` that holds `at`, up to there.
pub(crate) fn line_before(text: &str, at: usize) -> &str {
    text[..at].rsplit('\n').next().unwrap_or_default()
}

pub(crate) fn is_comment(text: &str, at: usize) -> bool {
    line_before(text, at).trim_start().starts_with('#')
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
