//! Branches and loops.

use std::rc::Rc;

use ros_shell::{Command, Form, List};

use super::Traced;
use super::state::{Flow, State};
use super::syntax::Unit;
use super::walk::{Context, Loop, Shell};
use crate::marks;

impl Shell {
    fn test(&mut self, unit: &Rc<Unit>, list: &List, state: Option<State>) -> Flow {
        let context = Context { tested: true, is_asking: true, ..self.context };
        let mut flow = self.within(context, |shell| shell.list(unit, list, state));
        self.heed(flow.failed.as_ref());
        [&mut flow.passed, &mut flow.failed].into_iter().flatten().for_each(|it| it.last = None);
        flow
    }

    /// Walks what runs only if some test says so.
    fn conditionally(&mut self, walk: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.within(Context { is_conditional: true, ..self.context }, walk)
    }

    fn merge(&mut self, a: Flow, b: Flow) -> Flow {
        Flow { passed: self.join(a.passed, b.passed), failed: self.join(a.failed, b.failed) }
    }

    /// Walks `command` without its redirections.
    pub(super) fn compound(
        &mut self,
        unit: &Rc<Unit>,
        command: &Command,
        mut state: State,
    ) -> Flow {
        let at = unit.place(&command.span);
        match &command.form {
            Form::Simple(_) => self.command(unit, command, state, None),
            Form::Function { name, body, .. } => {
                self.define(unit, name, body, &state);
                Flow::passes(state)
            }
            Form::Test(words) => {
                words.iter().for_each(|word| _ = self.expand(&unit.raw(word), &mut state));
                self.checked(Flow::either(Some(state)))
            }
            Form::Group(list) => self.list(unit, list, Some(state)),
            Form::Subshell(list) => {
                let flow = self.child(state, |shell, state| shell.list(unit, list, Some(state)));
                self.checked(flow)
            }
            Form::Arithmetic(sum) => {
                self.forget_numbers(unit.text(&sum.span), &mut state);
                Flow::either(Some(state))
            }
            Form::If { arms, otherwise } => {
                let (mut untaken, mut result) = (Some(state), Flow::default());
                for (condition, body) in arms {
                    let tested = self.test(unit, condition, untaken);
                    let taken = self.conditionally(|shell| shell.list(unit, body, tested.passed));
                    (result, untaken) = (self.merge(result, taken), tested.failed);
                }
                let last = self.conditionally(|shell| {
                    shell.list(unit, otherwise.as_ref().unwrap_or(&List::default()), untaken)
                });
                self.merge(result, last)
            }
            Form::Case { word, arms } => {
                self.expand(&unit.raw(word), &mut state);
                let mut patterns = arms.iter().flat_map(|arm| &arm.patterns);
                let has_default = patterns.any(|pattern| unit.text(&pattern.span) == "*");
                let mut result =
                    Flow { passed: (!has_default).then(|| state.clone()), failed: None };
                for arm in arms {
                    let taken = self
                        .conditionally(|shell| shell.list(unit, &arm.body, Some(state.clone())));
                    if arm.falls_through {
                        self.lose(unit.text(&command.span));
                    }
                    result = self.merge(result, taken);
                }
                result
            }
            Form::For { name, values, body } => {
                let mut json_safe = true;
                for word in values {
                    let value = self.expand(&unit.raw(word), &mut state);
                    json_safe &= !value.text.contains(marks::UNKNOWN);
                    self.hand_on(&value.text, &mut state);
                }
                let value = if json_safe { Traced::json_safe(at) } else { Traced::unknown(at) };
                state.set(unit.text(&name.span), value);
                self.repeat(unit, None, body, state)
            }
            Form::ArithmeticFor { head, body } => {
                let start = unit.text(&head.span).split(';').next().unwrap_or_default();
                self.forget_numbers(start, &mut state);
                self.repeat(unit, None, body, state)
            }
            Form::While { is_until, condition, body } => {
                self.repeat(unit, Some((condition, *is_until)), body, state)
            }
        }
    }

    /// Only two rounds are walked, so a FAILURE that a later one may replace proves nothing.
    fn discount_failures(&mut self, body: &str, state: &mut State) {
        let is_failure = |value: &str| value.to_ascii_uppercase().contains("FAILURE");
        self.budget.work += state.process.variables.len();
        if state.process.variables.values().any(|value| is_failure(&value.text)) {
            let functions = self.known.functions.values().map(|function| function.text());
            let code: String = functions.chain([body]).collect();
            self.budget.work += code.len();
            state.forget_where(|name, value| {
                is_failure(value) && code.contains(&format!("{name}="))
            });
        }
    }

    /// A loop, with its condition and whether that is inverted. A `for` is taken to run at least
    /// once, unless nothing after it could then be reached.
    fn repeat(
        &mut self,
        unit: &Rc<Unit>,
        condition: Option<(&List, bool)>,
        body: &List,
        mut state: State,
    ) -> Flow {
        self.discount_failures(unit.text(&body.span), &mut state);
        self.jumps.loops.push(Loop::default());
        let (first_site, before) = (self.behaviour.sites.len(), state.sent.clone());
        let test = |shell: &mut Self, state: Option<State>| match condition {
            Some((list, true)) => shell.test(unit, list, state).inverted(),
            Some((list, false)) => shell.test(unit, list, state),
            None => Flow::either(state),
        };
        let (failed, was_stuck, mut may_fail) = (state.failed.clone(), state.is_stuck, false);
        let mut round = |shell: &mut Self, state: Option<State>| {
            let flow = shell.conditionally(|shell| shell.list(unit, body, state));
            may_fail |= flow.failed.is_some();
            let ended = shell.after(flow);
            let continued = shell.jumps.loops.last_mut().and_then(|this| this.continues.take());
            shell.join(ended, continued)
        };
        let first = test(self, Some(state));
        let mut again = round(self, first.passed.clone());
        // A later round may send another signal, since it sees what the first has assigned.
        if self.behaviour.sites.len() > first_site && again.is_some() {
            let any_round = self.join(first.passed, again.clone());
            let later = round(self, any_round);
            again = self.join(again, later);
        }
        if let Some(again) = &again {
            // A fixed id may be a counter's first value, so such a signal may count again too.
            let sites = self.behaviour.sites[first_site..].iter();
            let fixed = sites
                .filter(|site| matches!(site.id, super::Id::Fixed(_)))
                .filter_map(|site| site.handle);
            let added = again
                .sent
                .iter()
                .filter(|&(handle, count)| before.get(handle).unwrap_or(&0) < count);
            let repeated: Vec<_> = added.map(|(handle, _)| *handle).chain(fixed).collect();
            self.behaviour.unbounded.extend(repeated);
        }
        let later = test(self, again).failed;
        let (untaken, skipped) =
            if condition.is_some() { (first.failed, None) } else { (None, first.failed) };
        let ended = self.join(untaken, later);
        let broken = self.jumps.loops.pop().and_then(|this| this.breaks);
        let mut passed = self.join(ended, broken).or(skipped);
        // No error may rest on a `for` having run.
        if let Some(state) = passed.as_mut().filter(|_| condition.is_none()) {
            (state.failed, state.is_stuck) = (failed, was_stuck);
        }
        Flow { failed: passed.clone().filter(|_| may_fail), passed }
    }
}
