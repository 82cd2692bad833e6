//! Merges what is known on two paths of a script.

use std::rc::Rc;

use super::Traced;
use super::state::{Flow, Process, State, any_of};
use super::walk::Shell;
use crate::marks;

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
        a.failed = &a.failed & &b.failed;
        a.is_stuck &= b.is_stuck;
        (a.status, a.last) = (a.status.join(b.status), a.last.or(b.last));
        a.slept = a.slept.min(b.slept);
        self.join_processes(&mut a.process, b.process);
        Some(a)
    }

    fn join_processes(&mut self, a: &mut Process, b: Process) {
        if !Rc::ptr_eq(&a.variables, &b.variables) {
            self.budget.work += a.variables.len() + b.variables.len();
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
        a.errtrace |= b.errtrace;
        a.xtrace |= b.xtrace;
        a.pipefail |= b.pipefail;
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
}
