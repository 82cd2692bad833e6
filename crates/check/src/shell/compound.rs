//! Branches and loops.

use std::rc::Rc;

use brush_parser::ast::{self, CompoundCommand};

use super::Traced;
use super::state::{Flow, State};
use super::syntax::Unit;
use super::walk::{Context, Loop, Shell};
use crate::marks;

impl Shell {
    fn test(&mut self, unit: &Rc<Unit>, list: &ast::CompoundList, state: Option<State>) -> Flow {
        let context = Context { tested: true, ..self.context };
        let mut flow = self.within(context, |shell| shell.list(unit, list, state));
        self.heed(flow.failed.as_ref());
        [&mut flow.passed, &mut flow.failed].into_iter().flatten().for_each(|it| it.last = None);
        flow
    }

    fn merge(&mut self, a: Flow, b: Flow) -> Flow {
        Flow { passed: self.join(a.passed, b.passed), failed: self.join(a.failed, b.failed) }
    }

    pub(super) fn compound(
        &mut self,
        unit: &Rc<Unit>,
        compound: &CompoundCommand,
        mut state: State,
    ) -> Flow {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(unit, &group.list, Some(state)),
            CompoundCommand::Subshell(subshell) => {
                let flow =
                    self.child(state, |shell, state| shell.list(unit, &subshell.list, Some(state)));
                self.checked(flow)
            }
            CompoundCommand::Coprocess(process) => self
                .background(state, |shell, state| shell.command(unit, &process.body, state, None)),
            CompoundCommand::Arithmetic(sum) => {
                self.bashism(unit.place(&sum.loc), "`(( ))`");
                self.forget_numbers(&sum.expr.value, &mut state);
                Flow::either(Some(state))
            }
            CompoundCommand::IfClause(clause) => {
                let others =
                    clause.elses.iter().flatten().map(|arm| (arm.condition.as_ref(), &arm.body));
                let (mut untaken, mut result) = (Some(state), Flow::default());
                for (condition, body) in
                    [(Some(&clause.condition), &clause.then)].into_iter().chain(others)
                {
                    let tested = match condition {
                        Some(condition) => self.test(unit, condition, untaken),
                        None => Flow { passed: untaken, failed: None },
                    };
                    let taken = self.list(unit, body, tested.passed);
                    (result, untaken) = (self.merge(result, taken), tested.failed);
                }
                self.merge(result, Flow { passed: untaken, failed: None })
            }
            CompoundCommand::CaseClause(clause) => {
                self.expand(&unit.raw(&clause.value), &mut state);
                let has_default =
                    clause.cases.iter().flat_map(|arm| &arm.patterns).any(|p| p.value == "*");
                let mut result =
                    Flow { passed: (!has_default).then(|| state.clone()), failed: None };
                for arm in &clause.cases {
                    let taken = match &arm.cmd {
                        Some(list) => self.list(unit, list, Some(state.clone())),
                        None => Flow::passes(state.clone()),
                    };
                    if !matches!(arm.post_action, ast::CaseItemPostAction::ExitCase) {
                        self.lose(&compound.to_string());
                    }
                    result = self.merge(result, taken);
                }
                result
            }
            CompoundCommand::ForClause(clause) => {
                let mut json_safe = true;
                for word in clause.values.iter().flatten() {
                    let value = self.expand(&unit.raw(word), &mut state);
                    json_safe &= !value.text.contains(marks::UNKNOWN);
                    self.hand_on(&value.text, &mut state);
                }
                let at = unit.place(&clause.loc);
                let value = if json_safe { Traced::json_safe(at) } else { Traced::unknown(at) };
                state.set(&clause.variable_name, value);
                self.repeat(unit, None, &clause.body.list, state)
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                self.bashism(unit.place(&clause.loc), "`for (( ))`");
                clause
                    .initializer
                    .iter()
                    .for_each(|sum| self.forget_numbers(&sum.value, &mut state));
                self.repeat(unit, None, &clause.body.list, state)
            }
            CompoundCommand::WhileClause(clause) => {
                self.repeat(unit, Some((&clause.0, false)), &clause.1.list, state)
            }
            CompoundCommand::UntilClause(clause) => {
                self.repeat(unit, Some((&clause.0, true)), &clause.1.list, state)
            }
        }
    }

    /// Only two rounds are walked, so a FAILURE that a later one may replace proves nothing.
    fn discount_failures(&mut self, body: &ast::CompoundList, state: &mut State) {
        let is_failure = |value: &str| value.to_ascii_uppercase().contains("FAILURE");
        self.budget.work += state.process.variables.len();
        if state.process.variables.values().any(|value| is_failure(&value.text)) {
            let functions = self.known.functions.values().map(|function| function.body.to_string());
            let code: String = functions.chain([body.to_string()]).collect();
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
        condition: Option<(&ast::CompoundList, bool)>,
        body: &ast::CompoundList,
        mut state: State,
    ) -> Flow {
        self.discount_failures(body, &mut state);
        self.jumps.loops.push(Loop::default());
        let (first_site, before) = (self.behaviour.sites.len(), state.sent.clone());
        let test = |shell: &mut Self, state: Option<State>| match condition {
            Some((list, true)) => shell.test(unit, list, state).inverted(),
            Some((list, false)) => shell.test(unit, list, state),
            None => Flow::either(state),
        };
        let (failed, was_stuck, mut may_fail) = (state.failed.clone(), state.is_stuck, false);
        let mut round = |shell: &mut Self, state: Option<State>| {
            let flow = shell.list(unit, body, state);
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
