//! What is known at one point of a script, over all the paths that lead there.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{Last, Status, Traced};
use crate::marks::{self, UNKNOWN};

#[derive(Clone, Default)]
pub(super) struct State {
    pub process: Process,
    /// The handles that every path has signalled, or has handed on to something that may.
    pub signalled: BTreeSet<usize>,
    /// The most signals that a path has added to each handle.
    pub sent: BTreeMap<usize, u32>,
    /// The least that a path has slept, in seconds.
    pub slept: u32,
    /// The handles that every path has sent a FAILURE.
    pub failed: BTreeSet<usize>,
    /// Whether every path has started a unit that waits for user data to end.
    pub is_stuck: bool,
    /// It has a meaning only where a process ends, and just after a child has.
    pub status: Status,
    /// The last command on some path, if its exit code is in doubt.
    pub last: Option<Last>,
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
    /// Whether functions inherit the ERR trap.
    pub errtrace: bool,
    pub pipefail: bool,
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
                'E' => self.process.errtrace = on,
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
pub(super) fn any_of(values: &[&Rc<Traced>]) -> Rc<Traced> {
    let json_safe = values.iter().all(|value| !value.text.contains(['"', '\\', '\n', UNKNOWN]));
    let at = values[0].origin(0);
    Rc::new(if json_safe { Traced::json_safe(at) } else { Traced::unknown(at) })
}
