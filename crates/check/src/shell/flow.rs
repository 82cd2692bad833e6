//! Control flow: lists, pipelines, functions, processes and traps.

use std::mem::{replace, take};
use std::rc::Rc;

use ros_shell::{Chain, Command, Form, Joint, List, Pipeline, SyntaxError, Word};

use super::state::{Flow, State, is_argument};
use super::status::{forgives, is_a_test, passes_code_on, short_if};
use super::syntax::Unit;
use super::walk::{COMMAND_WORK, Context, Function, Shell};
use super::{Cause, Status, Traced, Unread};

impl Shell {
    /// Runs text in the current shell.
    pub(super) fn script(&mut self, text: Traced, mut state: State) -> Flow {
        self.budget.work += 8 * text.text.len();
        if self.is_exhausted(text.origin(0)) {
            return Flow::default();
        }
        if self.budget.depth == 0 {
            self.behaviour.code.push(text.clone());
        }
        let unit = Unit::read(text.clone());
        let why = match unit.map(|unit| (unit.notes.error.clone(), unit)) {
            Ok((None, unit)) => return self.unit(unit, state),
            // What is evaluated may be whole only once the unknown parts are filled in.
            _ if self.budget.depth > 0 => {
                self.hand_on(&text.text, &mut state);
                self.lose_shell(&state.process);
                return Flow::either(Some(state));
            }
            // An alias can stand for any piece of syntax.
            Ok((Some(error), unit))
                if error.is_certain
                    && !self.known.is_other_shell
                    && !text.text.contains("expand_aliases") =>
            {
                return self.up_to_the_error(unit, error, state);
            }
            Ok((Some(error), _)) => (text.origin(error.at), Unread::NotShell),
            Err(why) => why,
        };
        self.behaviour.unread = Some(why);
        Flow::default()
    }

    fn unit(&mut self, unit: Unit, state: State) -> Flow {
        let unit = Rc::new(unit);
        self.list(&unit, &unit.list, Some(state))
    }

    /// Does what bash would with a script that has a syntax error.
    fn up_to_the_error(&mut self, mut unit: Unit, error: SyntaxError, state: State) -> Flow {
        let runs = |chain: &Chain| chain.commands().all(|it| it.span.start < error.runs_until);
        unit.list.chains.retain(runs);
        let code = unit.code.clone();
        let flow = self.unit(unit, state);
        // What follows an `exit`, such as a packed archive, is never parsed.
        if let Some(state) = self.after(flow) {
            let ending = State { status: Status::Fails, last: None, ..state };
            self.leave(Cause::Exit(code.origin(error.at)), Some(ending));
            self.known.fault.get_or_insert((code, error));
        }
        Flow::default()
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
        let flow = self.within(
            Context { tested: true, is_in_a_trap: true, is_conditional: true, ..self.context },
            |shell| shell.script(handler.clone(), state),
        );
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

    pub(super) fn list(&mut self, unit: &Rc<Unit>, list: &List, state: Option<State>) -> Flow {
        let mut flow = Flow { passed: state, failed: None };
        for chain in &list.chains {
            let Some(state) = self.after(take(&mut flow)) else { break };
            flow = if chain.in_background {
                self.background(state, |shell, state| shell.chain(unit, chain, state))
            } else {
                self.chain(unit, chain, state)
            };
        }
        flow
    }

    /// `a && b || c`, in which only the last can end the script under `set -e`.
    fn chain(&mut self, unit: &Rc<Unit>, chain: &Chain, state: State) -> Flow {
        let last_or = chain.pipelines.iter().rposition(|it| it.joint == Some(Joint::Or));
        let is_a_branch = |(index, it): (usize, &Pipeline)| {
            it.joint == Some(Joint::Or) || index > 0 && is_a_test(unit, &chain.pipelines[index - 1])
        };
        let first_branch = chain.pipelines.iter().enumerate().position(is_a_branch);
        let step = |shell: &mut Self, index: usize, state: Option<State>| {
            let (Some(state), pipeline) = (state, &chain.pipelines[index]) else {
                return Flow::default();
            };
            let Context { tested, is_asking, is_conditional, .. } = shell.context;
            let context = Context {
                tested: tested || index + 1 < chain.pipelines.len() || pipeline.is_negated,
                is_asking: is_asking || last_or.is_some_and(|it| index < it) || pipeline.is_negated,
                is_conditional: is_conditional || first_branch.is_some_and(|it| index >= it),
                ..shell.context
            };
            let flow =
                shell.within(context, |shell| shell.pipeline(unit, &pipeline.commands, state));
            if pipeline.is_negated { flow.inverted() } else { flow }
        };
        let first_site = self.behaviour.sites.len();
        let mut flow = Flow::passes(state);
        for (index, pipeline) in chain.pipelines.iter().enumerate() {
            if !forgives(unit, pipeline) {
                self.heed(flow.failed.as_ref());
            }
            flow = match pipeline.joint {
                None => step(self, index, flow.passed),
                Some(Joint::And) => {
                    let next = step(self, index, flow.passed);
                    Flow { failed: self.join(flow.failed, next.failed), ..next }
                }
                Some(Joint::Or) => {
                    let next = step(self, index, flow.failed);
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

    fn pipeline(&mut self, unit: &Rc<Unit>, commands: &[Command], mut state: State) -> Flow {
        if self.is_unheeded(&state) {
            self.behaviour.hidden_commands.extend(self.hidden_commands(unit, commands, &state));
        }
        if let [command] = commands {
            return self.command(unit, command, state, None);
        }
        let mut piped = None;
        for (index, command) in commands.iter().enumerate() {
            let captured = self.context.captured || index + 1 < commands.len();
            let (before, input) = (state.clone(), piped.take());
            let flow = self.within(
                Context {
                    captured,
                    tested: true,
                    has_input: self.context.has_input || index > 0,
                    ..self.context
                },
                |shell| {
                    shell.child(state, |shell, state| shell.command(unit, command, state, input))
                },
            );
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
        command: &Command,
        mut state: State,
        input: Option<Traced>,
    ) -> Flow {
        self.budget.work += COMMAND_WORK;
        if self.is_exhausted(0) {
            return Flow::default();
        }
        let is_compound =
            !matches!(command.form, Form::Simple(_) | Form::Test(_) | Form::Function { .. });
        if state.last.is_some() && !is_compound {
            if unit.text(&command.span).contains("$?") {
                self.heed(Some(&state));
            }
            if !passes_code_on(unit, command) {
                state.last = None;
            }
        }
        self.budget.depth += 1;
        let flow = if let Form::Simple(_) = command.form {
            self.simple(unit, command, state, input)
        } else {
            let redirects = self.redirects(unit, command, &mut state);
            self.hand_on(&redirects.input.unwrap_or_default().text, &mut state);
            redirects.output.iter().for_each(|target| self.machine.write(target, None, &state));
            let captured = self.context.captured || redirects.output.is_some();
            self.within(Context { captured, ..self.context }, |shell| {
                shell.compound(unit, command, state)
            })
        };
        self.budget.depth -= 1;
        flow
    }

    pub(super) fn define(&mut self, unit: &Rc<Unit>, name: &Word, body: &Command, state: &State) {
        let (name, function) =
            (unit.text(&name.span), Function { unit: unit.clone(), body: body.clone() });
        // The earlier one may have been defined on another branch, and so still hold there.
        if self.known.functions.get(name).is_some_and(|earlier| earlier.text() != function.text()) {
            self.lose_shell(&state.process);
        }
        self.known.functions.insert(name.into(), Rc::new(function));
    }

    pub(super) fn call(
        &mut self,
        function: &Function,
        arguments: &[Traced],
        mut state: State,
    ) -> Flow {
        let callers = state.process.variables.clone();
        state.set_arguments(arguments);
        let is_inherited = state.process.errtrace;
        let on_error = state.process.on_error.take_if(|_| !is_inherited);
        let (outer, outer_locals) = (self.jumps.returns.take(), take(&mut self.jumps.locals));
        let context = Context {
            captured: self.context.captured || !function.body.redirections.is_empty(),
            ..self.context
        };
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
            state.process.on_error = state.process.on_error.take().or(on_error.clone());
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
