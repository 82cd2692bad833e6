//! Follows a shell script along all its paths at once, without running it, to learn how it signals.
//!
//! No test is decided, so both arms of a branch are taken, and their states joined after it.
//! Variables, functions, `eval`, traps and files that the script writes and then runs are followed.

mod behaviour;
mod broken_signals;
mod builtins;
mod certain_failures;
mod cloud_config;
mod commands;
mod compound;
mod curl;
mod expand;
mod exposure;
mod flags;
mod flow;
mod hidden_failures;
mod join;
mod jq;
mod machine;
mod mistake;
mod ours;
mod output;
mod programs;
mod refused;
mod start;
mod state;
mod status;
mod syntax;
mod traced;
mod units;
mod usage;
mod walk;
mod windows;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use ros_shell::base_name;

pub(crate) use self::behaviour::{
    Behaviour, Body, Broken, Cause, CertainFailure, Exposure, Form, Given, Id, Last, Refused,
    Route, Setting, Site, Status, StrayBody, Unread,
};
use self::behaviour::{Ending, ProgramCall, UnitStart};
pub(crate) use self::jq::first_key;
use self::machine::Machine;
pub(crate) use self::machine::Surroundings;
pub(crate) use self::start::{Flaw, Start};
use self::state::{Flow, State};
pub(crate) use self::syntax::notes;
pub(crate) use self::traced::Traced;
pub(crate) use self::usage::Misuse;
use self::walk::{Known, Shell};
use crate::guard::Guard;
use crate::marks::{self, Mark};

/// Behaviours by script, since most are the same under every condition.
#[derive(Default)]
pub(crate) struct Cache {
    behaviours: HashMap<(String, Start, bool, Surroundings), Rc<Behaviour>>,
    failing: Vec<String>,
}

impl Cache {
    /// For hosts on which the programs `failing` never succeed.
    pub(crate) fn with_failing(failing: &[String]) -> Self {
        Self { failing: failing.to_vec(), ..Self::default() }
    }

    /// `parameters` says whether Cloud Assistant replaces `{{name}}`.
    pub(crate) fn behaviour(
        &mut self,
        text: &str,
        start: &Start,
        parameters: bool,
        surroundings: Surroundings,
    ) -> Rc<Behaviour> {
        let entry =
            self.behaviours.entry((text.into(), start.clone(), parameters, surroundings.clone()));
        let shell = || {
            let known = Known { failing: self.failing.clone(), ..Known::default() };
            Shell { known, machine: Machine::new(surroundings), ..Shell::default() }
        };
        let follow = || follow(&Guard::blank_out(text), start, parameters, shell());
        entry.or_insert_with(|| Rc::new(follow())).clone()
    }
}

fn follow(text: &str, start: &Start, parameters: bool, shell: Shell) -> Behaviour {
    match start {
        Start::Shell { flags, .. } => walk(text, shell, |shell, mut state| {
            state.set_flags(flags, 0);
            shell.script(Traced::script(text, parameters), state)
        }),
        Start::CloudConfig => walk(text, shell, |shell, state| shell.cloud_config(text, state)),
        Start::Windows => windows::follow(text, parameters),
        Start::Foreign | Start::Broken(_) => unfollowed(text),
    }
}

/// What the process that `body` walks can do. `text` is all that it was given.
fn walk(text: &str, mut shell: Shell, body: impl FnOnce(&mut Shell, State) -> Flow) -> Behaviour {
    let first_line = text.lines().next().unwrap_or_default();
    shell.known = Known {
        sets_ifs: text.contains("IFS"),
        reads_pipe_status: text.contains("PIPESTATUS"),
        is_other_shell: first_line.starts_with("#!")
            && ["zsh", "ksh"].iter().any(|shell| first_line.contains(shell)),
        ..shell.known
    };
    let exits = shell.process(State::default(), body);
    let mut behaviour = shell.behaviour;
    if behaviour.unread.is_some() {
        return Behaviour { unread: behaviour.unread, ..unfollowed(text) };
    }
    behaviour.drop_repeats();
    if shell.known.is_copied {
        behaviour.repeat_at_each_boot();
    }
    for (cause, state) in exits {
        let State { signalled, failed, status, last, slept, .. } = state;
        behaviour.endings.push(Ending { cause, signalled, failed, status, last, slept });
    }
    let Some((code, fault)) = shell.known.fault else { return behaviour };
    // The fault may lie in a made-up value, so for most rules such a script is one that is not read.
    let code_read = std::mem::take(&mut behaviour.code);
    let broken = Some(Box::new(Broken { code, fault, before: behaviour }));
    Behaviour { broken, code: code_read, ..unfollowed(text) }
}

/// All that can be said of a script unread: it may signal any handle outside a comment.
fn unfollowed(text: &str) -> Behaviour {
    let live = Mark::Handle.find(text).filter(|&(at, _)| !is_comment(text, at));
    let mut unbounded: BTreeSet<_> = live.map(|(_, handle)| handle).collect();
    // With its line breaks lost, a whole script is one comment.
    unbounded.extend(marks::handles(text.lines().next().unwrap_or_default()));
    let (fetches, stores_handle) = (names_our_program(text), text.contains("ROS_HANDLE="));
    Behaviour {
        handed_on: unbounded.clone(),
        unbounded,
        fetches,
        stores_handle,
        ..Behaviour::default()
    }
}

/// The line of `text` that holds `at`, up to there.
pub(crate) fn line_before(text: &str, at: usize) -> &str {
    text[..at].rsplit('\n').next().unwrap_or_default()
}

pub(crate) fn is_comment(text: &str, at: usize) -> bool {
    line_before(text, at).trim_start().starts_with('#')
}

fn names_our_program(text: &str) -> bool {
    text.contains("ros-notify") || text.contains("ros-agent")
}
