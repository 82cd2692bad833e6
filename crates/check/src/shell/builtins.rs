//! The shell's own commands.

use std::ops::ControlFlow::{self, Break, Continue};
use std::rc::Rc;

use super::commands::Redirects;
use super::state::{Flow, State};
use super::walk::{Loop, Shell};
use super::{Cause, Status, Traced};
use crate::marks;

/// Files that scripts read for their settings, and that hold no signal and no handle.
const SETTINGS: [&str; 6] = ["profile", "bashrc", "-release", "activate", "/functions", "nvm.sh"];

impl Shell {
    /// Gives the state back if `name` is no builtin.
    pub(super) fn builtin(
        &mut self,
        name: &str,
        arguments: &[Traced],
        at: usize,
        redirects: &Redirects,
        mut state: State,
    ) -> ControlFlow<Flow, State> {
        let words: Vec<_> = arguments.iter().map(|argument| argument.text.as_str()).collect();
        let operands = || words.iter().copied().filter(|word| !word.starts_with('-'));
        let may_end_well = ["exit", "return", "exec"].contains(&name)
            && !state.status.is_failure()
            && words != ["1"];
        self.machine.may_have_left |=
            may_end_well && self.context.is_conditional && !self.context.is_in_a_trap;
        match name {
            "wait" if !words.is_empty() => return Break(Flow::either(Some(state))),
            "true" | ":" | "wait" | "umask" => {}
            "false" => return Break(Flow::passes(state).inverted()),
            "exit" => {
                self.leave(Cause::Exit(at), Some(state));
                return Break(Flow::default());
            }
            "return" => {
                let earlier = self.jumps.returns.take();
                self.jumps.returns = self.join(earlier, Some(state));
                return Break(Flow::default());
            }
            "break" | "continue" => return Break(self.jump(name, words.first().copied(), state)),
            // The parser takes the `{fd}` of `exec {fd}>file` for a word.
            "exec" if words.iter().all(|word| word.starts_with('{')) => {
                state.process.redirected |= redirects.output.is_some();
            }
            "exec" => {
                let redirects =
                    Redirects { input: redirects.input.clone(), ..Redirects::default() };
                let was_wrapped = self.behaviour.wraps_itself;
                let flow = self.run(arguments, at, redirects, state);
                let mut after = self.after(flow);
                if let Some(after) =
                    after.as_mut().filter(|_| self.behaviour.wraps_itself != was_wrapped)
                {
                    after.status = Status::Rerun;
                }
                self.leave(Cause::Exit(at), after);
                return Break(Flow::default());
            }
            "eval" => return Break(self.eval(Traced::join(arguments), state)),
            "source" | "." => return Break(self.source(&words, state)),
            "set" if words.is_empty() => self.lose_shell(&state.process),
            "set" => set(arguments, at, &mut state),
            "shift" => {
                match (state.arguments(), words.first().map_or(Ok(1), |count| count.parse())) {
                    (Some(all), Ok(count)) => {
                        // In a loop it shifts again, after which `$1` is not what we take it for.
                        self.lose(&Traced::join(&all).text);
                        state.set_arguments(all.get(count..).unwrap_or_default());
                    }
                    _ => self.lose_shell(&state.process),
                }
            }
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                self.declare(name, arguments, &mut state);
            }
            "unset" => operands().for_each(|variable| state.set(variable, Traced::default())),
            "read" | "mapfile" | "readarray" | "getopts" => {
                self.hand_on(redirects.input.as_ref().map_or("", |input| &input.text), &mut state);
                let is_safe =
                    redirects.input.as_ref().is_some_and(|it| *it == Traced::json_safe(0));
                let value = if is_safe { Traced::json_safe(at) } else { Traced::unknown(at) };
                operands().for_each(|variable| state.set(variable, value.clone()));
                return Break(Flow::either(Some(state)));
            }
            "let" => words.iter().for_each(|sum| self.forget_numbers(sum, &mut state)),
            "sleep" if words == ["infinity"] => return Continue(state),
            "sleep" => {
                self.behaviour.polls |= !self.jumps.loops.is_empty();
                state.slept =
                    words.iter().filter_map(|w| seconds(w)).fold(state.slept, u32::saturating_add)
            }
            "trap" => self.trap(arguments, &mut state),
            _ => return Continue(state),
        }
        Break(Flow::passes(state))
    }

    /// What a declaration does beyond its plain `NAME=value` words, which are already assigned.
    fn declare(&mut self, name: &str, arguments: &[Traced], state: &mut State) {
        let (flags, operands): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|word| word.text.starts_with('-'));
        let has = |letter| flags.iter().any(|flag| flag.text.contains(letter));
        // These print variables or functions, or pass functions on.
        if has('f') || has('p') {
            self.lose_shell(&state.process);
        }
        for operand in operands {
            let variable = operand.text.split('=').next().unwrap_or_default();
            if let Some(value) = operand.after(&format!("{variable}=")) {
                state.set(variable, value);
            }
            state.process.sourced |= !marks::is_known(variable);
            if name == "export" || has('x') {
                state.export(variable);
            }
            if !["export", "readonly"].contains(&name) && !has('g') {
                self.jumps.locals.push(variable.into());
            }
        }
    }

    /// `break` or `continue`, with the number of loops that it leaves.
    fn jump(&mut self, name: &str, levels: Option<&str>, state: State) -> Flow {
        let levels = levels.and_then(|levels| levels.parse().ok()).unwrap_or(1_usize).max(1);
        let index = self.jumps.loops.len().saturating_sub(levels);
        // Outside a loop the shell complains, and goes on.
        let Some(target) = self.jumps.loops.get_mut(index) else {
            return Flow::either(Some(state));
        };
        let Loop { breaks, continues } = std::mem::take(target);
        self.jumps.loops[index] = match name {
            "break" => Loop { breaks: self.join(breaks, Some(state)), continues },
            _ => Loop { breaks, continues: self.join(continues, Some(state)) },
        };
        Flow::default()
    }

    fn eval(&mut self, code: Traced, mut state: State) -> Flow {
        // A command or a file whose output is evaluated may set anything.
        if code.text.trim_start().starts_with(marks::UNKNOWN) {
            state.process.sourced = true;
            state.forget_values();
        }
        self.script(code, state)
    }

    fn source(&mut self, words: &[&str], mut state: State) -> Flow {
        let path = words.first().copied().unwrap_or_default();
        let is_settings = SETTINGS.iter().any(|name| path.contains(name));
        let written = self.file(path);
        state.process.sourced |=
            written.as_ref().is_none_or(|code| !marks::is_known(&code.text)) && !is_settings;
        if let Some(code) = written {
            let outer = self.jumps.returns.take();
            let flow = self.script(code, state);
            let (after, returned) =
                (self.after(flow), std::mem::replace(&mut self.jumps.returns, outer));
            return Flow::either(self.join(after, returned));
        }
        self.hand_on(&words.join(" "), &mut state);
        if !is_settings {
            self.lose_shell(&state.process);
            state.forget_values();
        }
        Flow::either(Some(state))
    }

    /// A signal's handler, which finds any values in the variables, and leaves its own at any time.
    fn interruption(&mut self, code: &Traced, mut state: State) -> Flow {
        state.forget_values();
        let before = state.process.variables.clone();
        self.budget.work += 2 * before.len();
        let flow = self.handler(code, state);
        for after in flow.passed.iter().chain(&flow.failed) {
            let all = after.process.variables.iter();
            let changed = all.filter(|(name, value)| before.get(*name) != Some(value));
            self.known.volatile.extend(changed.map(|(name, _)| name.clone()));
        }
        flow
    }

    fn trap(&mut self, arguments: &[Traced], state: &mut State) {
        let arguments = if arguments.first().is_some_and(|word| word.text == "--") {
            &arguments[1..]
        } else {
            arguments
        };
        self.note_cut_quotes(arguments);
        let Some((code, events)) = arguments.split_first() else { return };
        let handler = (code.text != "-").then(|| Rc::new(code.clone()));
        for event in events {
            match event.text.to_uppercase().as_str() {
                "EXIT" | "0" => state.process.on_exit = handler.clone(),
                "ERR" => state.process.on_error = handler.clone(),
                // It runs at no point that we can name, so only what it sends is noted.
                _ => {
                    let first_site = self.behaviour.sites.len();
                    self.child(state.clone(), |shell, state| shell.interruption(code, state));
                    let sites =
                        self.behaviour.sites[first_site..].iter().filter(|site| site.may_succeed);
                    self.behaviour.unbounded.extend(sites.filter_map(|site| site.handle));
                }
            }
        }
    }
}

fn set(arguments: &[Traced], at: usize, state: &mut State) {
    for (index, argument) in arguments.iter().enumerate() {
        let sign = index
            .checked_sub(1)
            .and_then(|before| arguments[before].text.chars().next())
            .unwrap_or('-');
        match argument.text.as_str() {
            "--" => return state.set_arguments(&arguments[index + 1..]),
            "errexit" => state.set_flags(&format!("{sign}e"), at),
            "pipefail" => state.process.pipefail = sign == '-',
            "errtrace" => state.set_flags(&format!("{sign}E"), at),
            "xtrace" => state.set_flags(&format!("{sign}x"), at),
            "allexport" => state.set_flags(&format!("{sign}a"), at),
            flags => state.set_flags(flags, at),
        }
    }
}

/// `90`, `90s`, `10m`, `2h` or `1d`, in whole seconds.
pub(super) fn seconds(text: &str) -> Option<u32> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86400.0), ("", 1.0)];
    let (number, unit) =
        units.into_iter().find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)))?;
    Some((number.parse::<f64>().ok()? * unit) as u32)
}
