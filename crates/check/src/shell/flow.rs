//! Control flow: lists, pipelines, functions, processes and traps.

use std::mem::{replace, take};
use std::rc::Rc;

use brush_parser::ast::{self, AndOr, SeparatorOperator};

use super::grammar::Reading;
use super::state::{Flow, State, is_argument};
use super::status::{forgives, passes_code_on, short_if};
use super::syntax::Unit;
use super::walk::{COMMAND_WORK, Context, Function, Shell};
use super::{Cause, Status, Traced, Unread};

impl Shell {
    pub(super) fn is_exhausted(&mut self, at: usize) -> bool {
        if self.budget.is_spent() {
            self.behaviour.unread.get_or_insert((at, Unread::TooComplex));
        }
        self.behaviour.unread.is_some()
    }

    /// Runs text in the current shell.
    pub(super) fn script(&mut self, text: Traced, mut state: State) -> Flow {
        self.budget.work += 8 * text.text.len();
        if self.is_exhausted(text.origin(0)) {
            return Flow::default();
        }
        if self.budget.depth == 0 {
            self.behaviour.code.push(text.clone());
        }
        match Unit::parse(text.clone()) {
            Ok(unit) => self.unit(unit, state),
            Err(why) if self.budget.depth == 0 => {
                self.unparsed(text, why.1, state).unwrap_or_else(|| {
                    self.behaviour.unread = Some(why);
                    Flow::default()
                })
            }
            // What is evaluated may be whole only once the unknown parts are filled in.
            Err(_) => {
                self.hand_on(&text.text, &mut state);
                self.lose_shell(&state.process);
                Flow::either(Some(state))
            }
        }
    }

    fn unit(&mut self, unit: Unit, state: State) -> Flow {
        let unit = Rc::new(unit);
        self.sequence(&unit, unit.program.complete_commands.iter().flat_map(|list| &list.0), state)
    }

    /// Does what bash would with a script that the parser refuses, if that is known.
    fn unparsed(&mut self, mut code: Traced, why: Unread, state: State) -> Option<Flow> {
        if why != Unread::NotShell || self.known.is_other_shell {
            return None;
        }
        let Reading { fault, overruns, .. } = Reading::of(&code.text);
        let Some(fault) = fault else {
            // Bash ends a here-document at the end of the file.
            let open = overruns.iter().find(|it| it.is_open)?;
            code.push(&Traced::new(&format!("\n{}", open.delimiter), code.origin(usize::MAX)));
            return Some(self.unit(Unit::parse(code).ok()?, state));
        };
        let flow = self.unit(Unit::parse(code.part(0..fault.runs_until)).ok()?, state);
        // What follows an `exit`, such as a packed archive, is never parsed.
        if let Some(state) = self.after(flow) {
            let ending = State { status: Status::Fails, last: None, ..state };
            self.leave(Cause::Exit(code.origin(fault.at)), Some(ending));
            self.known.fault.get_or_insert((code, fault));
        }
        Some(Flow::default())
    }

    /// Walks a process to its end, traps included, and gives each way that it can end.
    pub(super) fn process(
        &mut self,
        mut state: State,
        body: impl FnOnce(&mut Self, State) -> Flow,
    ) -> Vec<(Cause, State)> {
        let outer =
            (take(&mut self.jumps.exits), self.jumps.returns.take(), take(&mut self.jumps.loops));
        (state.process.on_exit, state.process.on_error) = (None, None);
        let flow = body(self, state);
        let status = if flow.failed.is_none() { Status::Zero } else { Status::Unknown };
        let last = self.after(flow).map(|state| State { status, ..state });
        let returned = self.jumps.returns.take();
        let last = self.join(last, returned);
        let mut endings = take(&mut self.jumps.exits);
        endings.extend(last.map(|state| (Cause::LastLine, state)));
        for (_, state) in &mut endings {
            if let Some(handler) = state.process.on_exit.take() {
                let first_site = self.behaviour.sites.len();
                let flow = self.handler(&handler, state.clone());
                let (status, last) = (state.status, state.last);
                let mut after = self.after(flow).map(|after| State { status, last, ..after });
                for (_, exit) in take(&mut self.jumps.exits) {
                    after = self.join(after, Some(exit));
                }
                // A handler tests the status to choose whether to signal, which is no path to silence.
                *state = after.unwrap_or_else(|| state.clone());
                state.signalled.extend(
                    self.behaviour.sites[first_site..].iter().filter_map(|site| site.handle),
                );
            }
        }
        (self.jumps.exits, self.jumps.returns, self.jumps.loops) = outer;
        endings
    }

    pub(super) fn handler(&mut self, handler: &Traced, mut state: State) -> Flow {
        state.process.on_error = None;
        self.budget.depth += 1;
        let flow = self
            .within(Context { tested: true, is_in_a_trap: true, ..self.context }, |shell| {
                shell.script(handler.clone(), state)
            });
        self.budget.depth -= 1;
        flow
    }

    /// Walks a child process, and gives the parent's state after it.
    pub(super) fn child(
        &mut self,
        state: State,
        body: impl FnOnce(&mut Self, State) -> Flow,
    ) -> Flow {
        let mut after = None;
        for (cause, ending) in self.process(state.clone(), body) {
            // A child may be one that the script leaves behind, for which cloud-init does finish.
            if !matches!(cause, Cause::AwaitsCloudInit(_)) {
                after = self.join(after, Some(ending));
            }
        }
        Flow::either(after.map(|after| State { process: state.process, ..after }))
    }

    /// A child that the script does not wait for.
    pub(super) fn background(
        &mut self,
        state: State,
        body: impl FnOnce(&mut Self, State) -> Flow,
    ) -> Flow {
        let context = Context { is_aside: true, ..self.context };
        let after = self.within(context, |shell| shell.child(state.clone(), body)).passed;
        let (slept, status) = (state.slept, Status::Unknown);
        Flow::passes(State { slept, status, last: None, ..after.unwrap_or(state) })
    }

    pub(super) fn list(
        &mut self,
        unit: &Rc<Unit>,
        list: &ast::CompoundList,
        state: Option<State>,
    ) -> Flow {
        state.map(|state| self.sequence(unit, list.0.iter(), state)).unwrap_or_default()
    }

    fn sequence<'a>(
        &mut self,
        unit: &Rc<Unit>,
        items: impl Iterator<Item = &'a ast::CompoundListItem>,
        state: State,
    ) -> Flow {
        let mut flow = Flow::passes(state);
        for ast::CompoundListItem(chain, separator) in items {
            let Some(state) = self.after(take(&mut flow)) else { break };
            flow = match separator {
                SeparatorOperator::Async => {
                    self.background(state, |shell, state| shell.chain(unit, chain, state))
                }
                SeparatorOperator::Sequence => self.chain(unit, chain, state),
            };
        }
        flow
    }

    /// `a && b || c`, in which only the last can end the script under `set -e`.
    fn chain(&mut self, unit: &Rc<Unit>, chain: &ast::AndOrList, state: State) -> Flow {
        let step =
            |shell: &mut Self, pipeline: &ast::Pipeline, state: Option<State>, is_last: bool| {
                let Some(state) = state else { return Flow::default() };
                let tested = shell.context.tested || !is_last || pipeline.bang;
                let context = Context { tested, ..shell.context };
                let flow =
                    shell.within(context, |shell| shell.pipeline(unit, &pipeline.seq, state));
                if pipeline.bang { flow.inverted() } else { flow }
            };
        let first_site = self.behaviour.sites.len();
        let mut flow = step(self, &chain.first, Some(state), chain.additional.is_empty());
        for (index, link) in chain.additional.iter().enumerate() {
            let is_last = index + 1 == chain.additional.len();
            if !forgives(link) {
                self.heed(flow.failed.as_ref());
            }
            flow = match link {
                AndOr::And(pipeline) => {
                    let next = step(self, pipeline, flow.passed, is_last);
                    Flow { failed: self.join(flow.failed, next.failed), ..next }
                }
                AndOr::Or(pipeline) => {
                    let next = step(self, pipeline, flow.failed, is_last);
                    Flow { passed: self.join(flow.passed, next.passed), ..next }
                }
            };
        }
        // A test before a signal is meant to decide the outcome.
        if let Some(failed) = &mut flow.failed
            && !self.context.tested
            && self.behaviour.sites.len() == first_site
        {
            failed.last = short_if(unit, chain).or(failed.last);
        }
        flow
    }

    fn pipeline(&mut self, unit: &Rc<Unit>, commands: &[ast::Command], mut state: State) -> Flow {
        if let [command] = commands {
            return self.command(unit, command, state, None);
        }
        let mut piped = None;
        for (index, command) in commands.iter().enumerate() {
            let captured = self.context.captured || index + 1 < commands.len();
            let (before, input) = (state.clone(), piped.take());
            let flow = self.within(Context { captured, tested: true, ..self.context }, |shell| {
                shell.child(state, |shell, state| shell.command(unit, command, state, input))
            });
            piped = self.known.files.remove(super::commands::PIPE);
            state = flow.passed.unwrap_or(before);
        }
        (state.status, state.last) = (Status::Unknown, self.hidden_stage(unit, commands, &state));
        let stops = state.process.errexit.is_some()
            || state.process.on_error.is_some()
            || self.wrapper.run.as_ref().is_some_and(|run| run.has_errexit);
        if stops && !self.context.tested {
            self.heed(Some(&state));
        }
        self.checked(Flow::either(Some(state)))
    }

    /// Applies `trap ... ERR` and `set -e` to a command that may have failed.
    pub(super) fn checked(&mut self, mut flow: Flow) -> Flow {
        if self.context.tested {
            return flow;
        }
        if let Some(handler) = flow.failed.as_ref().and_then(|state| state.process.on_error.clone())
        {
            let handled =
                flow.failed.take().map(|state| self.handler(&handler, state)).unwrap_or_default();
            flow.failed = self.after(handled);
        }
        if let Some(at) = flow.failed.as_ref().and_then(|state| state.process.errexit) {
            let ending =
                flow.failed.take().map(|it| State { status: Status::Fails, last: None, ..it });
            self.leave(Cause::ErrExit(at), ending);
        }
        self.behaviour.ignores_a_failure |= flow.failed.is_some();
        flow
    }

    /// Ends the current process along one path.
    pub(super) fn leave(&mut self, cause: Cause, state: Option<State>) {
        let Some(state) = state else { return };
        let same = |(other, earlier): &(Cause, State)| {
            *other == cause
                && earlier.signalled == state.signalled
                && earlier.process.on_exit == state.process.on_exit
        };
        let earlier =
            self.jumps.exits.iter().position(same).map(|index| self.jumps.exits.remove(index).1);
        let joined = self.join(earlier, Some(state));
        self.jumps.exits.extend(joined.map(|state| (cause, state)));
    }

    pub(super) fn command(
        &mut self,
        unit: &Rc<Unit>,
        command: &ast::Command,
        mut state: State,
        input: Option<Traced>,
    ) -> Flow {
        self.budget.work += COMMAND_WORK;
        if self.is_exhausted(0) {
            return Flow::default();
        }
        let is_compound = matches!(command, ast::Command::Compound(..));
        if state.last.is_some() && !is_compound {
            if command.to_string().contains("$?") {
                self.heed(Some(&state));
            }
            if !matches!(command, ast::Command::Simple(simple) if passes_code_on(simple)) {
                state.last = None;
            }
        }
        self.budget.depth += 1;
        let flow = match command {
            ast::Command::Simple(simple) => self.simple(unit, simple, state, input),
            ast::Command::Function(definition) => {
                self.define(unit, definition, &state);
                Flow::passes(state)
            }
            ast::Command::ExtendedTest(test, _) => {
                self.bashism(unit.place(&test.loc), "`[[ ]]`");
                self.expand_all(
                    &Traced::new(&test.expr.to_string(), unit.place(&test.loc)),
                    &mut state,
                );
                self.checked(Flow::either(Some(state)))
            }
            ast::Command::Compound(compound, redirects) => {
                let redirects =
                    self.redirects(unit, redirects.iter().flat_map(|list| &list.0), &mut state);
                self.hand_on(&redirects.input.unwrap_or_default().text, &mut state);
                let captured = self.context.captured || redirects.output.is_some();
                self.within(Context { captured, ..self.context }, |shell| {
                    shell.compound(unit, compound, state)
                })
            }
        };
        self.budget.depth -= 1;
        flow
    }

    fn define(&mut self, unit: &Rc<Unit>, definition: &ast::FunctionDefinition, state: &State) {
        let (name, ast::FunctionBody(body, redirects)) = (&definition.fname, &definition.body);
        if unit.is_after(name, "function") {
            self.bashism(unit.raw(name).origin(0), "`function`");
        }
        // The earlier one may have been defined on another branch, and so still hold there.
        let earlier = self.known.functions.get(&name.value).map(|earlier| earlier.body.to_string());
        if earlier.is_some_and(|earlier| earlier != body.to_string()) {
            self.lose_shell(&state.process);
        }
        let function =
            Function { unit: unit.clone(), body: body.clone(), redirected: redirects.is_some() };
        self.known.functions.insert(name.value.clone(), Rc::new(function));
    }

    pub(super) fn call(
        &mut self,
        function: &Function,
        arguments: &[Traced],
        mut state: State,
    ) -> Flow {
        let callers = state.process.variables.clone();
        state.set_arguments(arguments);
        let (outer, outer_locals) = (self.jumps.returns.take(), take(&mut self.jumps.locals));
        let context =
            Context { captured: self.context.captured || function.redirected, ..self.context };
        let flow =
            self.within(context, |shell| shell.compound(&function.unit, &function.body, state));
        let locals = replace(&mut self.jumps.locals, outer_locals);
        let is_own = |name: &String| is_argument(name) || locals.contains(name);
        let returned = replace(&mut self.jumps.returns, outer);
        let mut flow = Flow {
            passed: self.join(flow.passed, returned.clone()),
            failed: self.join(flow.failed, returned),
        };
        for state in [&mut flow.passed, &mut flow.failed].into_iter().flatten() {
            let variables = Rc::make_mut(&mut state.process.variables);
            variables.retain(|name, _| !is_own(name));
            variables.extend(
                callers
                    .iter()
                    .filter(|(name, _)| is_own(name))
                    .map(|(k, v)| (k.clone(), v.clone())),
            );
        }
        flow
    }
}
