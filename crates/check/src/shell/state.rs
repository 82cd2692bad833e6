//! What is known at one point of a script, over all the paths that lead there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use brush_parser::ast;

use super::syntax::Unit;
use super::{Behaviour, Cause, Form, Id, Site, Traced};
use crate::marks::{self, UNKNOWN};

/// What holds for the whole walk, or for the construct that it is in.
#[derive(Default)]
pub(super) struct Shell {
    pub behaviour: Behaviour,
    pub functions: HashMap<String, Rc<Function>>,
    /// What the script has written, by the file's base name.
    pub files: HashMap<String, Traced>,
    /// The paths that have left the current process, function or loop early.
    pub exits: Vec<(Cause, State)>,
    pub returns: Option<State>,
    /// The innermost is the last.
    pub loops: Vec<Loop>,
    /// The variables that the current function has made its own.
    pub locals: Vec<String>,
    pub context: Context,
    /// The handle under which the script has started itself again. All that follows has it.
    pub own_wrapper: Option<Traced>,
    /// The handle and the id of the SUCCESS that the `ros-notify run` above us will send.
    pub coming_success: Option<(usize, Id)>,
    /// The handles for which a call of ros-notify under that `run` has called the SUCCESS off.
    pub claimed: BTreeSet<Option<usize>>,
    /// The handles given to a `ros-notify run --no-id`, which the calls under it inherit.
    pub numbered: BTreeSet<usize>,
    /// The variables that a signal's trap assigns, and that may so change at any time.
    pub volatile: BTreeSet<String>,
    /// Whether the script copies itself, as to a place from which it runs again at the next boot.
    pub is_copied: bool,
    /// Whether the script may change where values are split.
    pub sets_ifs: bool,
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
}

pub(super) struct Function {
    pub unit: Rc<Unit>,
    pub body: ast::CompoundCommand,
    /// Whether its definition sends its output elsewhere.
    pub redirected: bool,
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub process: Process,
    /// The handles that every path has signalled, or has handed on to something that may.
    pub signalled: BTreeSet<usize>,
    /// The most signals that a path has added to each handle.
    pub sent: BTreeMap<usize, u32>,
    /// The least that a path has slept, in seconds.
    pub slept: u32,
}

/// The part of the state that a child process cannot change.
#[derive(Clone, Default)]
pub(super) struct Process {
    pub variables: Rc<BTreeMap<String, Rc<Traced>>>,
    pub exported: Rc<BTreeSet<String>>,
    /// Whether a file that we cannot see may have set variables.
    pub sourced: bool,
    pub export_all: bool,
    /// Whether `exec` has sent all further output to a file.
    pub redirected: bool,
    /// The place of the `set -e` in force.
    pub errexit: Option<usize>,
    pub xtrace: bool,
    pub on_exit: Option<Rc<Traced>>,
    pub on_error: Option<Rc<Traced>>,
}

/// The states after a command, by its exit status. `None` where no path gets there.
#[derive(Default)]
pub(super) struct Flow {
    pub passed: Option<State>,
    pub failed: Option<State>,
}

impl Flow {
    pub(super) fn passes(state: State) -> Self {
        Self { passed: Some(state), failed: None }
    }

    pub(super) fn either(state: Option<State>) -> Self {
        Self { passed: state.clone(), failed: state }
    }

    pub(super) fn inverted(self) -> Self {
        Self { passed: self.failed, failed: self.passed }
    }
}

impl State {
    pub(super) fn get(&self, name: &str) -> Option<&Traced> {
        self.process.variables.get(name).map(Rc::as_ref)
    }

    pub(super) fn set(&mut self, name: &str, value: Traced) {
        Rc::make_mut(&mut self.process.variables).insert(name.into(), Rc::new(value));
        if self.process.export_all {
            self.export(name);
        }
    }

    pub(super) fn export(&mut self, name: &str) {
        Rc::make_mut(&mut self.process.exported).insert(name.into());
    }

    /// Applies flags such as `-ex` or `+e`, written at `at`.
    pub(super) fn set_flags(&mut self, flags: &str, at: usize) {
        let on = flags.starts_with('-');
        for flag in
            flags.chars().filter(|_| flags.starts_with(['-', '+']) && !flags.starts_with("--"))
        {
            match flag {
                'e' => self.process.errexit = on.then_some(at),
                'x' => self.process.xtrace = on,
                'a' => self.process.export_all = on,
                _ => {}
            }
        }
    }

    /// After code that we cannot see has run in this shell, only a handle is taken to stay put.
    pub(super) fn forget_values(&mut self) {
        self.forget_where(|_, _| true);
    }

    /// Likewise, for the variables that `may_change` picks by name and value.
    pub(super) fn forget_where(&mut self, may_change: impl Fn(&str, &str) -> bool) {
        for (name, value) in Rc::make_mut(&mut self.process.variables) {
            if !is_argument(name)
                && marks::handles(&value.text).next().is_none()
                && may_change(name, &value.text)
            {
                *value = any_of(&[value]);
            }
        }
    }

    /// Sets `$1` and so on.
    pub(super) fn set_arguments(&mut self, arguments: &[Traced]) {
        let variables = Rc::make_mut(&mut self.process.variables);
        variables.retain(|name, _| !is_argument(name));
        variables
            .extend((1..).zip(arguments).map(|(n, value)| (n.to_string(), Rc::new(value.clone()))));
        variables.insert("#".into(), Rc::new(Traced::new(&arguments.len().to_string(), 0)));
    }

    /// `$@`, where it is known.
    pub(super) fn arguments(&self) -> Option<Vec<Traced>> {
        let count: usize = self.get("#")?.text.parse().ok()?;
        (1..=count).map(|n| self.get(&n.to_string()).cloned()).collect()
    }
}

pub(super) fn is_argument(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit() || c == '#')
}

/// A value that is not known, and is as safe in JSON as all of these are.
fn any_of(values: &[&Rc<Traced>]) -> Rc<Traced> {
    let tame = values.iter().all(|value| !value.text.contains(['"', '\\', '\n', UNKNOWN]));
    let at = values[0].origin(0);
    Rc::new(if tame { Traced::tame(at) } else { Traced::unknown(at) })
}

impl Shell {
    /// Where two paths meet.
    pub(super) fn join(&mut self, a: Option<State>, b: Option<State>) -> Option<State> {
        let (mut a, b) = match (a, b) {
            (Some(a), Some(b)) => (a, b),
            (a, b) => return a.or(b),
        };
        // Where each arm signals a handle of its own, the branch picks a role and loses nothing.
        let roles = !a.signalled.is_subset(&b.signalled) && !b.signalled.is_subset(&a.signalled);
        a.signalled = if roles { &a.signalled | &b.signalled } else { &a.signalled & &b.signalled };
        for (handle, count) in b.sent {
            let most = a.sent.entry(handle).or_default();
            *most = count.max(*most);
        }
        a.slept = a.slept.min(b.slept);
        self.join_processes(&mut a.process, b.process);
        Some(a)
    }

    fn join_processes(&mut self, a: &mut Process, b: Process) {
        if !Rc::ptr_eq(&a.variables, &b.variables) {
            self.work += a.variables.len() + b.variables.len();
            let variables = Rc::make_mut(&mut a.variables);
            for (_, value) in
                variables.iter_mut().filter(|(name, _)| !b.variables.contains_key(*name))
            {
                *value = self.join_values(value, None);
            }
            for (name, value) in b.variables.iter() {
                let joined = self.join_values(value, variables.get(name));
                variables.insert(name.clone(), joined);
            }
        }
        if a.exported != b.exported {
            a.exported = Rc::new(&*a.exported | &*b.exported);
        }
        a.sourced |= b.sourced;
        a.export_all |= b.export_all;
        a.redirected |= b.redirected;
        a.xtrace |= b.xtrace;
        a.errexit = a.errexit.or(b.errexit);
        // Only one handler of each kind can be followed.
        for (kept, dropped) in [(&a.on_exit, &b.on_exit), (&a.on_error, &b.on_error)] {
            if let (Some(kept), Some(dropped)) = (kept, dropped)
                && kept.text != dropped.text
            {
                self.lose(&dropped.text);
                self.lose_shell(a);
            }
        }
        a.on_exit = a.on_exit.take().or(b.on_exit);
        a.on_error = a.on_error.take().or(b.on_error);
    }

    fn join_values(&mut self, a: &Rc<Traced>, b: Option<&Rc<Traced>>) -> Rc<Traced> {
        if b.is_some_and(|b| Rc::ptr_eq(a, b) || a.text == b.text) {
            return a.clone();
        }
        let both = || [Some(a), b].into_iter().flatten();
        let holders: Vec<_> =
            both().filter(|value| marks::handles(&value.text).next().is_some()).collect();
        match holders[..] {
            [one] => one.clone(),
            // Only one can be followed, so neither can be counted.
            [one, other] => {
                self.lose(&one.text);
                self.lose(&other.text);
                one.clone()
            }
            _ => any_of(&both().collect::<Vec<_>>()),
        }
    }

    /// The state after a command, whatever its status.
    pub(super) fn after(&mut self, flow: Flow) -> Option<State> {
        self.join(flow.passed, flow.failed)
    }

    /// Gives up counting the signals to the handles in `text`.
    pub(super) fn lose(&mut self, text: &str) {
        self.behaviour.unbounded.extend(marks::handles(text));
    }

    /// A program that we cannot see runs, and may use any handle in its environment.
    pub(super) fn lose_environment(&mut self, process: &Process) {
        self.lose(&self.own_wrapper.clone().unwrap_or_default().text);
        self.work += process.variables.len();
        for (_, value) in process.variables.iter().filter(|(n, _)| process.exported.contains(*n)) {
            self.lose(&value.text);
        }
    }

    /// Code that we cannot see runs in this very shell, with all its variables and functions.
    pub(super) fn lose_shell(&mut self, process: &Process) {
        self.lose_environment(process);
        process.variables.values().for_each(|value| self.lose(&value.text));
        let bodies: String =
            self.functions.values().map(|function| function.body.to_string()).collect();
        self.work += process.variables.len() + bodies.len();
        self.lose(&bodies);
    }

    /// Notes that the handles in `text` are given to something that may signal them.
    pub(super) fn hand_on(&mut self, text: &str, state: &mut State) {
        self.lose(text);
        state.signalled.extend(marks::handles(text));
    }

    pub(super) fn record(&mut self, site: Site, state: &mut State) {
        if let Some(handle) = site.handle {
            state.signalled.insert(handle);
            if site.may_succeed && !matches!(site.id, Id::Fixed(_)) {
                let sent = state.sent.entry(handle).or_default();
                *sent += 1;
                let most = self.behaviour.most.entry(handle).or_default();
                *most = (*most).max(*sent);
            }
        }
        self.behaviour.sites.push(site);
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
        let (slept, wrapped) = (state.slept, self.context.wrapped);
        Site { at, handle, form, id, may_succeed: true, may_fail: true, slept, wrapped }
    }

    pub(super) fn within<T>(&mut self, context: Context, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = walk(self);
        self.context = outer;
        result
    }

    pub(super) fn bashism(&mut self, at: usize, what: &'static str) {
        if !self.context.other_shell {
            self.behaviour.bashisms.push((at, what));
        }
    }
}
