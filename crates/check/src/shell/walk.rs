//! What holds for the whole walk through a script, or for the construct that it is in.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::rc::Rc;

use ros_shell::{Command, SyntaxError};

use super::machine::Machine;
use super::state::{Process, State};
use super::syntax::Unit;
use super::{Behaviour, Cause, Form, Id, Setting, Site, Traced, Unread};
use crate::marks;

/// In bytes expanded, with each command counting for [`COMMAND_WORK`].
const MAX_WORK: usize = 4 << 20;
pub(super) const COMMAND_WORK: usize = 100;
const MAX_DEPTH: usize = 64;

/// The walker. Each kind of construct has its methods in a file of its own.
#[derive(Default)]
pub(super) struct Shell {
    pub behaviour: Behaviour,
    pub known: Known,
    pub machine: Machine,
    pub jumps: Jumps,
    pub wrapper: Wrapper,
    pub context: Context,
    pub budget: Budget,
}

/// What any path has defined or done so far.
#[derive(Default)]
pub(super) struct Known {
    pub functions: HashMap<String, Rc<Function>>,
    /// What the script has written, by the file's base name.
    pub files: HashMap<String, Traced>,
    /// Those that it has made with `mkdir`, and all above them.
    pub folders: BTreeSet<PathBuf>,
    /// The programs that the user has made to fail.
    pub failing: Vec<String>,
    /// The variables that a signal's trap assigns, and that may so change at any time.
    pub volatile: BTreeSet<String>,
    /// Whether the script copies itself, as to a place from which it runs again at the next boot.
    pub is_copied: bool,
    /// Whether the script may change where values are split.
    pub sets_ifs: bool,
    pub reads_pipe_status: bool,
    /// Whether the first line asks for a shell that takes more than bash does.
    pub is_other_shell: bool,
    /// The syntax error that some path has come to, and the code that holds it.
    pub fault: Option<(Traced, SyntaxError)>,
}

/// The paths that have left the current process, function or loop early.
#[derive(Default)]
pub(super) struct Jumps {
    pub exits: Vec<(Cause, State)>,
    pub returns: Option<State>,
    /// The innermost is the last.
    pub loops: Vec<Loop>,
    /// The variables that the current function has made its own, and that its end gives back.
    pub locals: Vec<String>,
}

/// What a `ros-notify run` means for the commands under it.
#[derive(Default)]
pub(super) struct Wrapper {
    /// The handle under which the script has started itself again. All that follows has it.
    pub own_handle: Option<Traced>,
    /// The handles given to a `run --no-id`, which the calls under it inherit.
    pub numbered: BTreeSet<usize>,
    pub run: Option<RunOptions>,
}

/// How a `ros-notify run` was started.
pub(super) struct RunOptions {
    /// Whether a failure inside a pipeline ends the script.
    pub is_strict: bool,
    /// Whether the script has started itself again with `bash -e`.
    pub has_errexit: bool,
    pub sends: Sends,
    /// `None` where they are not all known.
    pub masks: Option<String>,
}

/// What a FAILURE holds of a script's output.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sends {
    Nothing,
    Errors,
    All,
}

/// What the walk has cost so far.
#[derive(Default)]
pub(super) struct Budget {
    pub work: usize,
    pub depth: usize,
}

#[derive(Default)]
pub(super) struct Loop {
    pub breaks: Option<State>,
    pub continues: Option<State>,
}

#[derive(Default, Clone, Copy)]
pub(super) struct Context {
    /// In a condition, where `set -e` is off.
    pub tested: bool,
    /// Output goes to a pipe, a file or a variable.
    pub captured: bool,
    /// Under `ros-notify run`.
    pub wrapped: bool,
    /// In a shell other than that of the first line.
    pub other_shell: bool,
    /// In a child that the script does not wait for, or not for ever.
    pub is_aside: bool,
    pub is_in_a_trap: bool,
    /// A test decides whether it runs.
    pub is_conditional: bool,
    /// The script has something else to do if it fails.
    pub is_asking: bool,
    /// Its input comes from a pipe or a file.
    pub has_input: bool,
}

pub(super) struct Function {
    pub unit: Rc<Unit>,
    pub body: Command,
}

impl Function {
    pub(super) fn text(&self) -> &str {
        self.unit.text(&self.body.span)
    }
}

impl Shell {
    pub(super) fn is_exhausted(&mut self, at: usize) -> bool {
        if self.budget.work > MAX_WORK || self.budget.depth > MAX_DEPTH {
            self.behaviour.unread.get_or_insert((at, Unread::TooComplex));
        }
        self.behaviour.unread.is_some()
    }

    /// Gives up counting the signals to the handles in `text`.
    pub(super) fn lose(&mut self, text: &str) {
        self.behaviour.unbounded.extend(marks::handles(text));
        self.behaviour.handed_on.extend(marks::handles(text));
    }

    /// A program that we cannot see runs, and may use any handle in its environment.
    pub(super) fn lose_environment(&mut self, process: &Process) {
        self.lose(&self.wrapper.own_handle.clone().unwrap_or_default().text);
        self.budget.work += process.variables.len();
        for (_, value) in process.variables.iter().filter(|(n, _)| process.exported.contains(*n)) {
            self.lose(&value.text);
        }
    }

    /// Code that we cannot see runs in this very shell, with all its variables and functions.
    pub(super) fn lose_shell(&mut self, process: &Process) {
        (self.behaviour.runs_unseen_code, self.machine.inventory.is_open) = (true, true);
        self.lose_environment(process);
        let values = process.variables.values();
        self.behaviour.unbounded.extend(values.flat_map(|value| marks::handles(&value.text)));
        let bodies: String =
            self.known.functions.values().map(|function| function.text()).collect();
        self.budget.work += process.variables.len() + bodies.len();
        self.behaviour.unbounded.extend(marks::handles(&bodies));
    }

    /// Notes that the handles in `text` are given to something that may signal them.
    pub(super) fn hand_on(&mut self, text: &str, state: &mut State) {
        self.lose(text);
        state.signalled.extend(marks::handles(text));
    }

    pub(super) fn record(&mut self, site: Site, state: &mut State) {
        if let Some(handle) = site.handle {
            state.signalled.insert(handle);
            match site.form {
                // It signals only when its command has ended.
                Form::Run(_) => {}
                _ if site.may_succeed => self.note_success(handle, state),
                // A later signal with the same id would take its place.
                Form::Raw(_) | Form::Send if matches!(site.id, Id::None | Id::Generated) => {
                    self.note_failure(handle, site.at, state);
                }
                _ => {}
            }
            if site.may_succeed && !matches!(site.id, Id::Fixed(_)) {
                let sent = state.sent.entry(handle).or_default();
                *sent += 1;
                let most = self.behaviour.most.entry(handle).or_default();
                *most = (*most).max(*sent);
            }
        }
        self.behaviour.sites.push(site);
    }

    pub(super) fn note_success(&mut self, handle: usize, state: &State) {
        if !state.failed.contains(&handle) {
            self.behaviour.may_succeed_first.insert(handle);
        }
    }

    pub(super) fn note_failure(&mut self, handle: usize, at: usize, state: &mut State) {
        // What is out of sight may have sent a success already.
        if !self.behaviour.unbounded.contains(&handle) && !self.context.is_aside {
            state.failed.insert(handle);
            self.behaviour.failures.entry(handle).or_insert(at);
        }
    }

    /// A signal that may say anything.
    pub(super) fn site(
        &self,
        at: usize,
        handle: Option<usize>,
        form: Form,
        id: Id,
        state: &State,
    ) -> Site {
        let (slept, is_stuck, wrapped) = (state.slept, state.is_stuck, self.context.wrapped);
        let setting = match self.context {
            Context { other_shell: true, .. } => Setting::OtherShell,
            Context { is_aside: true, .. } => Setting::Background,
            Context { is_in_a_trap: true, .. } => Setting::Trap,
            _ => Setting::MainFlow,
        };
        Site { slept, wrapped, is_stuck, setting, ..Site::new(at, handle, form, id) }
    }

    pub(super) fn within<T>(&mut self, context: Context, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = walk(self);
        self.context = outer;
        result
    }
}
